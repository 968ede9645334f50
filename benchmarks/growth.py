"""Ten hours against one, and a server's memory and open files over 2,000 mixed calls."""

import random
from functools import partial
from pathlib import Path

import anyio
import psutil

from benchmarks import footage, harness
from benchmarks.footage import Labelled
from tests.support import random_models


def _lengths(footage_folder: Path, work: Path) -> None:
    # Mostly still footage at a small size, so that the cost of length is not hidden by the model's.
    calm = footage.still_camera(footage_folder, work, 10).path
    busy = footage.splice(footage_folder, work, 1, 1).path
    small = "-vf scale=320:180,fps=10 -c:v libx264 -preset veryfast -g 50"
    parts = [
        footage.ffmpeg(work / f"small-{n}.mp4", "-i", path, f"-t {seconds}", small)
        for n, (path, seconds) in enumerate([(calm, 570), (busy, 30)])
    ]
    hours = {n: footage.joined(work / f"growth-{n}.mp4", parts * 6 * n) for n in (1, 10)}
    cheap = str(random_models.encoder(work / "cheap-encoder"))
    rows = []
    for state, encoder in (("searchable", "auto"), ("complete", cheap)):
        figures = []
        for video in hours.values():
            harness.use_home(work, "growth", empty=True, encoder=encoder, screen_text="false")
            with harness.peak_memory() as peak:
                taken = harness.seconds(partial(harness.run, "index", video, "--until", state))
            figures.append((taken, peak[0]))
        (time_1, peak_1), (time_10, peak_10) = figures
        times = f"{time_1:.0f} s, {time_10:.0f} s ({time_10 / time_1:.1f}x)"
        peaks = f"{peak_1:.0f} MB, {peak_10:.0f} MB ({peak_10 / peak_1:.2f}x)"
        rows.append((state, "SigLIP2" if encoder == "auto" else "tiny", times, peaks))
    harness.report("1 hour and 10 hours", ("to", "encoder", "time", "peak memory"), rows)


async def _soak(video: Labelled, count: int) -> None:
    chance, path, rows = random.Random(0), str(video.path), []

    def some_call() -> tuple[str, dict[str, object]]:
        start, text = chance.uniform(0, video.seconds - 99), chance.choice(video.queries)["text"]
        where = {"video": path, "start": start}
        return chance.choice(
            [
                ("select_key_clips", {**where, "query": text}),
                ("search_videos", {"query": text}),
                ("get_clip_frames", {**where, "end": start + 2, "max_frames": 3}),
                ("get_transcript", {**where, "end": start + 99}),
                ("get_overview", {**where, "end": start + 99}),
                ("list_videos", {}),
                ("index_video", {"path": path}),
                ("get_clip_frames", {"video": path, "start": "past the end"}),
            ]
        )

    async with harness.client() as session:
        for number in range(1, count + 1):
            await session.call_tool(*some_call())
            if number % (count // 4) == 0 or number == count // 10:
                family = psutil.Process().children(recursive=True)
                memory = sum(process.memory_info().rss for process in family) / 1e6
                files = sum(p.num_handles() if psutil.WINDOWS else p.num_fds() for p in family)
                rows.append((number, f"{memory:.0f}", files, sum(p.num_threads() for p in family)))
    harness.report("mixed calls", ("after", "MB", "open files", "threads"), rows)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", default=["lengths", "calls"])
    args = parser.parse_args()
    if "lengths" in args.parts:
        _lengths(args.footage, args.work)
    if "calls" in args.parts:
        video = footage.splice(args.footage, args.work)
        harness.use_home(args.work, "selection")
        harness.run("index", video.path)
        anyio.run(_soak, video, 2000)


if __name__ == "__main__":
    main()
