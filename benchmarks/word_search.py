"""Finding what was said, through a real MCP client: in meetings, a screencast and other languages.

The folder holds transcripts/meetings (QMSum as WebVTT, with questions.json) and the files that
spoken_questions.json names.
"""

import asyncio
import json
import random
import shutil
import time
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from mcp import Client

from benchmarks import footage, harness
from benchmarks.footage import Json
from keyclips.functions import default_library
from keyclips.jobs import word_indexes
from keyclips.store import words
from keyclips.text.index import build

_UNRELATED_EACH = 12
_FILM_SECONDS = 7000


def _with_subtitles(subtitles: Path, seconds: float, work: Path, suffix: str) -> Path:
    """A blank video (.mp4) or silence (.flac) of that length, unlike any other."""
    colour = zlib.crc32(subtitles.name.encode()) & 0x7F7F7F
    source = f"color=0x{colour:06x}:s=64x36:r=1" if suffix == ".mp4" else "anullsrc=r=1000:cl=mono"
    work.mkdir(exist_ok=True)
    if not (work / subtitles.name).exists():  # a new copy would be indexed again
        shutil.copyfile(subtitles, work / subtitles.name)
    target = (work / subtitles.name).with_suffix(suffix)
    return footage.ffmpeg(target, f"-f lavfi -i {source} -t {seconds + 1:.1f}")


def _indexed_meetings(folder: Path, work: Path, suffix: str) -> dict[Path, list[Json]]:
    source, name = folder / "transcripts" / "meetings", f"meetings-{suffix[1:]}"
    meetings = json.loads((source / "questions.json").read_bytes())["meetings"]
    files = {
        _with_subtitles(source / f"{key}.vtt", value["seconds"], work / name, suffix): value[
            "queries"
        ]
        for key, value in meetings.items()
    }
    harness.use_home(
        work, f"{name}-home", screen_text="false", speech_model="off", index_until="ready"
    )
    harness.run("index", work / name)
    return files


async def _ask(client: Client, tool: str, video: Path, query: str) -> tuple[str, list[float]]:
    """The verdict, and the peaks, best first."""
    more = {"preview": False} if tool == "select_key_clips" else {}
    result = await harness.call(client, tool, video=str(video), query=query, **more)
    found = result.get("moments") or sorted(result.get("clips", ()), key=lambda c: c["rank"])
    return result["match"], [item["peak_seconds"] for item in found]


async def _row(
    client: Client,
    tool: str,
    present: Sequence[tuple[Path, Json]],
    absent: Sequence[tuple[Path, str]],
    slack: float,
) -> list[str]:
    first = in_five = denied = 0
    for video, query in present:
        match, peaks = await _ask(client, tool, video, query["text"])
        right = [any(a - slack <= t <= b + slack for a, b in query["spans"]) for t in peaks]
        first, in_five = first + any(right[:1]), in_five + any(right[:5])
        denied += match == "none"
    verdicts = [(await _ask(client, tool, *pair))[0] for pair in absent]
    counts = [(count, len(present)) for count in (first, in_five, denied)]
    counts += [(verdicts.count(match), len(absent)) for match in ("strong", "none")]
    return [f"{count} of {total} ({count / total:.0%})" for count, total in counts]


_HEADER = ("", "right at rank 1", "in 5", "called none", "absent: strong", "absent: none")


async def _meetings(tool: str, suffix: str, folder: Path, work: Path) -> None:
    videos = _indexed_meetings(folder, work, suffix)
    present = [(video, query) for video, queries in videos.items() for query in queries]
    absent, chance = [], random.Random(0)
    for video in videos:  # meetings of one kind, such as "product", share their topics
        kind = video.stem.split("-")[0]
        others = [query["text"] for other, query in present if not other.stem.startswith(kind)]
        absent += [(video, text) for text in chance.sample(others, _UNRELATED_EACH)]
    async with harness.client() as client:
        counts = await _row(client, tool, present, absent, slack=5)
    harness.report("meetings", _HEADER, [(tool, *counts)])


async def _spoken(folder: Path, work: Path) -> None:
    sets = json.loads(Path(__file__).with_name("spoken_questions.json").read_bytes())["sets"]
    harness.use_home(work, "spoken")
    rows = []
    for labels in sets:
        video = folder / labels["file"]
        if video.suffix == ".srt":
            video = _with_subtitles(video, _FILM_SECONDS, work, ".flac")
        harness.run("index", video)
        tool = "select_key_clips" if video.suffix == ".mp4" else "search_videos"
        present = [(video, query) for query in labels["queries"]]
        absent = [(video, text) for text in labels["absent"]]
        async with harness.client() as client:
            counts = await _row(client, tool, present, absent, slack=1)
        rows.append((f"{video.stem}, {labels['set']}", *counts))
    harness.report("questions in other words, or in another language", _HEADER, rows)


async def _cost(folder: Path, work: Path) -> None:
    videos = list(_indexed_meetings(folder, work, ".flac"))[::3]
    library, size, hours = default_library(), 0, 0.0
    embedder = word_indexes.open_embedder(library.settings, print)
    began, used = time.perf_counter(), time.process_time()
    for own in map(harness.tracks_of, videos):
        with library.store.read() as db:
            cues = [cue for _, cue in words.between(db, own.words(), 0, own.video.info.duration)]
        index = build(cues, 1, on_screen=False)
        size += len(index.with_vectors(embedder.encode(index.texts_to_embed())).to_bytes())
        hours += own.video.info.duration / 3600
    costs = (time.perf_counter() - began, time.process_time() - used, size / 1e6)
    row = [f"{cost / hours:.2f}" for cost in costs]
    harness.report("indexing an hour of speech", ("seconds", "CPU seconds", "MB"), [row])


def main() -> None:
    parts = {
        "meetings": partial(_meetings, "search_videos", ".flac"),
        "clips": partial(_meetings, "select_key_clips", ".mp4"),
        "spoken": _spoken,
        "cost": _cost,
    }
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=list(parts))
    args = parser.parse_args()
    for name in args.parts:
        asyncio.run(parts[name](args.footage, args.work))


if __name__ == "__main__":
    main()
