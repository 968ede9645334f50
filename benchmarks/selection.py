"""Every strategy at K = 8, 16 and 32 on labelled splices, with a picture of each one's picks."""

import gzip
import json
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import get_args

import numpy as np

import keyclips
from benchmarks import footage, harness
from benchmarks.footage import Json, Labelled, is_right
from benchmarks.harness import percent
from keyclips.arrays import unit
from keyclips.results import KeyClips
from keyclips.selection import anchors, auto
from keyclips.selection.timeline import Timeline
from keyclips.tools.arguments import StrategyName

STRATEGIES = get_args(StrategyName)


def _select(video: Labelled, query: Json, strategy: StrategyName, k: int) -> KeyClips:
    options = query.get("options", ())
    return keyclips.select_key_clips(
        video.path, query["text"], options, k, strategy=strategy, preview=False
    )


def _row(videos: list[Labelled], strategy: StrategyName, k: int) -> list[object]:
    seen: dict[str, list[float]] = defaultdict(list)
    for video in videos:
        for query in video.of("scene", "question", "event"):
            result = _select(video, query, strategy, k)
            on = [is_right(time, query) for clip in result.clips for time in clip.frame_seconds]
            best = min(result.clips, key=lambda clip: clip.rank)
            seen[f"{query['kind']} found"].append(any(on))
            seen[f"{query['kind']} on"].append(fmean(on))
            seen[f"{query['kind']} best"].append(is_right(best.peak_seconds, query))
            seen["tokens"].append(result.visual_tokens)
    keys = (
        "event found",
        "question found",
        "question on",
        "scene best",
        "question best",
        "event best",
    )
    return [strategy, k, *(percent(seen[key]) for key in keys), round(fmean(seen["tokens"]))]


def _honesty(videos: list[Labelled]) -> None:
    rows = []
    for name, kinds in (("absent", ["absent"]), ("present", ["scene", "question", "event"])):
        matches = [_select(v, q, "auto", 8).match for v in videos for q in v.of(*kinds)]
        shares = (percent([m == match for m in matches]) for match in ("none", "weak", "strong"))
        rows.append((name, len(matches), *shares))
    harness.report("match", ("queries", "count", "none", "weak", "strong"), rows)

    def longest_gap(video: Labelled, strategy: StrategyName) -> float:
        clips = _select(video, {"text": "summarise this video"}, strategy, 8).clips
        edges = [0, *(t for c in clips for t in (c.start_seconds, c.end_seconds)), video.seconds]
        return max(np.diff(edges)[::2])

    ratio = max(longest_gap(video, "auto") / longest_gap(video, "uniform") for video in videos)
    print(f'"summarise this video": the longest unseen gap is {ratio:.2f} times uniform\'s')


def _curve_anchors(rule: str, scores: np.ndarray, k: int) -> list[int]:
    if rule != "auto":
        return anchors.RULES[rule](scores, k)
    # These curves come without pictures, so no two points look alike and no cut is known.
    times, places = np.arange(len(scores)) * 2.0 + 1, np.arange(len(scores))
    flags = np.ones(len(scores), bool)
    line = Timeline(times, times, times + 2, 0 * places, flags, flags, places, _unlike(len(scores)))
    return auto.choose(line, (scores - np.median(scores)) / scores.std(), k)


@cache
def _unlike(count: int) -> np.ndarray:
    return unit(np.random.default_rng(0).normal(size=(count, 48)))


def _curves(path: Path, budgets: list[int]) -> None:
    """QVHighlights (Lei et al.): is an anchor within 2 s of a moment that people marked?"""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        queries = [json.loads(line) for line in file]

    def found(query: Json, rule: str, k: int) -> bool:
        picks = np.array(_curve_anchors(rule, np.array(query["curve_x1000"]) / 1000, k))
        times = (picks - query["own_start"]) * 2 + 1
        return bool(np.abs(times[:, None] - query["position_s"]).min() <= 2)

    rows = [
        (rule, *(percent([found(query, rule, k) for query in queries]) for k in budgets))
        for rule in ("auto", *anchors.RULES)
    ]
    harness.report("curves", ("anchors", *(f"K = {k}" for k in budgets)), rows)


def _figure(video: Labelled, target: Path) -> None:
    from matplotlib.figure import Figure

    query = video.of("question")[0]
    figure = Figure(figsize=(11, 10), layout="constrained")
    figure.suptitle(query["text"])
    for axes, strategy in zip(
        figure.subplots(len(STRATEGIES), sharex=True), STRATEGIES, strict=True
    ):
        result = _select(video, query, strategy, 8)
        curve = result.backdrop
        frames = [time for clip in result.clips for time in clip.frame_seconds]
        axes.axvspan(*query["spans"][0], color="tab:green", alpha=0.3)
        axes.plot(curve.times, curve.scores, linewidth=0.6)
        axes.plot(frames, np.interp(frames, curve.times, curve.scores), ".", color="tab:red")
        axes.set_ylabel(strategy)
    axes.set_xlabel("seconds (green: the evidence; red: the frames picked)")
    figure.savefig(target)
    print(f"Drew {target}")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--budgets", type=int, nargs="+", default=[8, 16, 32])
    parser.add_argument("--strategies", nargs="+", default=STRATEGIES, choices=STRATEGIES)
    parser.add_argument("--labels", type=Path, help="default: labels.json in the footage folder")
    parser.add_argument("--curves", type=Path, help="qvhighlights-val.jsonl.gz")
    args = parser.parse_args()
    harness.use_home(args.work, "selection")
    videos = [
        footage.splice(args.footage, args.work, seed, labels=args.labels) for seed in args.seeds
    ]
    for video in videos:
        keyclips.index_video(video.path, until="complete")
    harness.remember_text_vectors()
    header = ("strategy", "K", "events found", "questions found", "frames on evidence")
    header += ("best: scenes", "best: questions", "best: events", "tokens")
    harness.report(
        "clips", header, [_row(videos, s, k) for k in args.budgets for s in args.strategies]
    )
    _honesty(videos)
    if args.curves:
        _curves(args.curves, args.budgets)
    _figure(videos[0], args.work / "picks.png")


if __name__ == "__main__":
    main()
