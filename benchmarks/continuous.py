"""Ranking, `match`, occurrences, boxes and activity in real unbroken footage, through MCP."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean, median

import anyio
import numpy as np
from mcp import Client

from benchmarks import footage, harness
from benchmarks.footage import Json, Labelled, is_right
from benchmarks.harness import percent

# The bounds of `none` and `strong`, as shares of the things that are there and of those that are not.
_NONE, _STRONG = (0.05, 0.55), (0.65, 0.03)


@dataclass(frozen=True)
class Asked:
    video: Labelled
    query: Json
    result: Json
    seconds: float
    confidence: float | None  # of the best moment: weak from 0, strong from 1

    @property
    def clips(self) -> list[Json]:
        return sorted(self.result["clips"], key=lambda clip: clip["rank"])

    def is_found(self, within: int) -> bool:
        return any(is_right(clip["peak_seconds"], self.query) for clip in self.clips[:within])


async def _ask(session: Client, video: Labelled, query: Json, held_out: bool) -> Asked:
    call = partial(harness.call, session, video=str(video.path), query=query["text"])
    began = time.perf_counter()
    result = await call("select_key_clips", budget=8)
    seconds = time.perf_counter() - began
    confidence = (await call("search_videos"))["moments"][0]["score"] if held_out else None
    return Asked(video, query, result, seconds, confidence)


def _touches(one: Sequence[float], other: Sequence[float]) -> bool:
    return one[0] < other[1] + 1 and other[0] - 1 < one[1]


def _of(asked: Iterable[Asked], kind: str) -> list[Asked]:
    return [one for one in asked if one.query["kind"] == kind]


def _ranking(asked: Sequence[Asked], videos: Sequence[Labelled]) -> None:
    groups = {video.path.stem: [a for a in asked if a.video is video] for video in videos}
    rows = [
        (name, len(present), *(percent(a.is_found(n) for a in present) for n in (1, 3, 8)))
        for name, group in (groups | {"all": asked}).items()
        for present in [_of(group, "present")]
    ]
    harness.report("the right moment", ("video", "queries", "rank 1", "in 3", "in 8"), rows)


def _refitted(asked: Sequence[Asked], one: Asked) -> str:
    """`match` with both thresholds set on the other videos alone. `strong` begins midway between
    its bounds. A false `none` is the worst fault, so `weak` begins at the lower of its bounds."""
    others = [other for other in asked if other.video is not one.video]
    present, absent = ([a.confidence for a in _of(others, k)] for k in ("present", "absent"))
    weak = min(np.quantile(present, _NONE[0]), np.quantile(absent, _NONE[1]))
    strong = (np.quantile(present, 1 - _STRONG[0]) + np.quantile(absent, 1 - _STRONG[1])) / 2
    return "none" if one.confidence < weak else "strong" if one.confidence >= strong else "weak"


def _matches(asked: Sequence[Asked]) -> None:
    judges = {"as shipped": lambda one: one.result["match"]}
    if asked[0].confidence is not None:
        judges["each video left out"] = partial(_refitted, asked)
    rows = [
        (
            name,
            kind,
            len(said),
            *(percent(s == m for s in said) for m in ("none", "weak", "strong")),
        )
        for name, judge in judges.items()
        for kind in ("present", "absent")
        for said in [[judge(one) for one in _of(asked, kind)]]
    ]
    harness.report("match", ("thresholds", "things", "count", "none", "weak", "strong"), rows)


def _occurrences(present: Sequence[Asked]) -> None:
    pairs = [(one.query["spans"], one.result.get("matching_ranges", [])) for one in present]
    found = [[any(_touches(s, r) for r in ranges) for s in spans] for spans, ranges in pairs]
    right = [[any(_touches(s, r) for s in spans) for r in ranges] for spans, ranges in pairs]
    rows = [
        (name, percent(x for each in flags for x in each), percent(map(fmean, filter(None, flags))))
        for name, flags in (("recall", found), ("precision", right))
    ]
    harness.report("occurrences", ("", "pooled", "mean over queries"), rows)


async def _boxes(session: Client, present: Sequence[Asked]) -> None:
    """In the one frame of each query that has a labelled box."""
    holds = []
    for one in present:
        video, at, label = str(one.video.path), one.query["at"], one.query["box"]
        start = min(np.ceil(at - 0.01), one.video.seconds - 0.5)
        asking = {"query": one.query["text"], "start": start, "end": start + 0.5, "budget": 1}
        (clip,) = (await harness.call(session, "select_key_clips", video=video, **asking))["clips"]
        (first, last), centre = np.reshape(clip["box"], (2, 2)), np.reshape(label, (2, 2)).mean(0)
        holds.append((all(first <= centre) and all(centre <= last), (last - first).prod()))
    share, area = percent(h for h, _ in holds), median(area for _, area in holds)
    print(
        f"\n`box` holds the middle of the labelled box in {share}, and covers {area:.0%} at the median"
    )


async def _activity(session: Client, videos: Sequence[Labelled]) -> None:
    rows = []
    for video in (video for video in videos if video.of("passage")):
        events = (await harness.call(session, "find_activity", video=str(video.path)))["events"]
        ranges = [(event["start_seconds"], event["end_seconds"]) for event in events]
        found = [any(_touches(p["spans"][0], r) for r in ranges) for p in video.of("passage")]
        flagged = sum(end - start for start, end in ranges) / video.seconds
        rows.append(
            (video.path.stem, f"{sum(found)} of {len(found)}", len(events), f"{flagged:.0%}")
        )
    harness.report("activity", ("video", "passages", "events", "of the time"), rows)


async def _measure(videos: Sequence[Labelled], held_out: bool) -> None:
    async with harness.client() as session:
        asked = [
            await _ask(session, video, query, held_out)
            for video in videos
            for query in video.of("present", "absent")
        ]
        _ranking(asked, videos)
        _matches(asked)
        _occurrences(_of(asked, "present"))
        await _boxes(session, _of(asked, "present"))
        await _activity(session, videos)
    print(f"\nA selection takes {median(one.seconds for one in asked):.2f} s at the median")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--states", nargs="+", default=["ready", "complete"])
    args = parser.parse_args()
    videos = footage.continuous(args.footage)
    for state in args.states:
        print(f"\n=== {state} ===")
        home = harness.index_continuous(args.work, videos, state)
        hours = sum(video.seconds for video in videos) / 3600
        print(f"The index takes {(home / 'index.db').stat().st_size / 1e6 / hours:.0f} MB an hour")
        anyio.run(_measure, videos, state == "complete")


if __name__ == "__main__":
    main()
