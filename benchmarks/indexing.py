"""Time to each state against the plain pipeline, and how many of its right best frames are kept."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import keyclips
from benchmarks import footage, harness
from benchmarks.footage import Labelled, is_right
from keyclips.functions import default_library
from keyclips.selection.timeline import Timeline


def _baseline(what: str, source: Path, target: Path, times: int = 1) -> float:
    """Seconds, if the part after loading were done `times` times."""
    command = [sys.executable, "-m", "benchmarks.baseline", what, str(source), str(target)]
    began = time.perf_counter()
    printed = subprocess.run(command, check=True, capture_output=True).stdout
    return time.perf_counter() - began + (times - 1) * float(printed or 0)


def _timeline(video: Labelled) -> Timeline:
    return default_library().retriever.timeline(harness.tracks_of(video.path)["picture"])


def _kept(video: Labelled, plain: np.ndarray, texts: np.ndarray, kinds: tuple[str, ...]) -> str:
    """Both indexes are asked with the same float32 text vectors, so only the index differs."""
    line = _timeline(video)
    line = line.keep(line.embedded)
    asked = [(q, text) for q, text in zip(video.queries, texts, strict=True) if q["kind"] in kinds]
    theirs = [is_right(int((plain @ text).argmax()), query) for query, text in asked]
    ours = [is_right(line.times[line.relevance(text).argmax()], query) for query, text in asked]
    same = sum(a and b for a, b in zip(theirs, ours, strict=True))
    return f"{sum(ours)} right to the baseline's {sum(theirs)}; {same} of the same"


def _planted(video: Labelled) -> str:
    found = first = matched = 0
    for query in video.queries:
        result = keyclips.select_key_clips(video.path, query["text"], preview=False)
        found += any(is_right(t, query) for clip in result.clips for t in clip.frame_seconds)
        first += is_right(min(result.clips, key=lambda clip: clip.rank).peak_seconds, query)
        matched += result.match != "none"
    return f"of {len(video.queries)} planted events: {found} found, {first} first, {matched} match"


def measure(name: str, video: Labelled, work: Path, states: list[str], decord: bool) -> None:
    vectors, texts = work / f"{name}-plain.npy", work / f"{name}-texts.npy"
    source, times = video.path, 1
    if name == "still":  # the baseline does the same work every minute, so a twelfth will do
        source, times = footage.ffmpeg(work / "twelfth.mp4", "-i", source, "-t 300 -c copy"), 12
    plain_seconds = _baseline("pyav", source, vectors, times)
    rows = [("baseline, PyAV", f"{plain_seconds:.1f}", "1.0x", "", "")]
    if decord:
        taken = _baseline("decord", source, work / "decord.npy", times)
        rows.append(("baseline, decord", f"{taken:.1f}", f"{plain_seconds / taken:.1f}x", "", ""))
    listed = work / "texts.json"
    listed.write_text(
        json.dumps([" ".join([q["text"], *q.get("options", [])]) for q in video.queries])
    )
    _baseline("texts", listed, texts)

    for state in states:  # each from nothing, in a new process, as the plain install does it
        plainly = {"index_until": state, "screen_text": "false"}
        home = harness.use_home(work, f"{name}-{state}", empty=True, **plainly)
        with harness.peak_memory() as peak:
            taken = harness.seconds(lambda: harness.run("index", video.path, "--until", state))  # noqa: B023
        kinds = ("scene", "question") if state == "searchable" else ("scene", "question", "event")
        plain = np.load(vectors)
        quality = _planted(video) if name == "still" else _kept(video, plain, np.load(texts), kinds)
        line = _timeline(video)
        size = (home / "index.db").stat().st_size / 1e6 * 3600 / video.seconds
        cost = f"{len(line.vectors)} vectors, {size:.1f} MB/h, {peak[0]:.0f} MB RAM"
        if state == "complete":
            grid = line.keep(line.on_grid & (line.times % 1 == 0) & (line.times < len(plain)))
            cosines = (grid.vectors[grid.rows] * plain[grid.times.astype(int)]).sum(axis=1)
            quality += f"; mean cosine {cosines.mean():.4f}"
        rows.append((state, f"{taken:.1f}", f"{plain_seconds / taken:.1f}x", cost, quality))
    if states[-1] == "complete":
        harness.use_home(work, home.name)
        with harness.peak_memory() as peak:
            taken += harness.seconds(lambda: harness.run("index", video.path))
        speed = f"{plain_seconds / taken:.1f}x"
        rows.append(("and screen text", f"{taken:.1f}", speed, f"{peak[0]:.0f} MB RAM", ""))
    harness.report(
        f"{name}: {video.seconds:.0f} s", ("to", "seconds", "speed", "cost", "quality"), rows
    )


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--cases", nargs="+", default=["splice", "1080p", "still"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--decord", action="store_true", help="needs: pip install decord")
    args = parser.parse_args()
    source = args.footage, args.work
    cases = {
        "splice": (lambda: footage.splice(*source, args.seed), ["searchable", "ready", "complete"]),
        "1080p": (lambda: footage.splice(*source, args.seed, 10, 1080), ["searchable", "ready"]),
        "still": (lambda: footage.still_camera(*source), ["ready"]),
    }
    for name in args.cases:
        make, states = cases[name]
        measure(name, make(), args.work, states, args.decord)


if __name__ == "__main__":
    main()
