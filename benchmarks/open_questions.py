"""Open questions of every kind, asked of the default answer model.

FOOTAGE is the folder of the videos. QUESTIONS is a JSON list of objects, each with `video` (a path
from that folder), `kind` (any label), `question`, and what makes an answer right:

    "declined": true           its premise is false, so it must be declined
    "says": REGEX              is found in the answer, in any case
    "count": N                 is the answer's first number
    "spans": [[START, END]]    the answer's first clock time is within 3 s of one of them
    "touches": [[START, END]]  `matching_ranges` touch at least half of them
"""

import json
import re
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

import keyclips
from benchmarks import harness
from keyclips.answering.checks import times_in
from keyclips.results import Answer

_SLACK_SECONDS = 3


def _is_right(asked: dict[str, Any], result: Answer) -> bool:
    text = result.answer or ""
    if "spans" in asked:
        first = times_in(text)[:1]
        slack = _SLACK_SECONDS
        return any(a - slack <= time <= b + slack for time in first for a, b in asked["spans"])
    if "count" in asked:
        return re.findall(r"\d+", text)[:1] == [str(asked["count"])]
    if "touches" in asked:
        ranges = result.matching_ranges
        touched = [any(c < b and a < d for c, d in ranges) for a, b in asked["touches"]]
        return 2 * sum(touched) >= len(touched)
    return "says" in asked and bool(re.search(asked["says"], text, re.IGNORECASE))


def grade(asked: dict[str, Any], result: Answer) -> str:
    if result.basis == "declined":
        return "declined"
    return "right" if _is_right(asked, result) else "wrong"


def _cpu_seconds() -> float:
    used = time.process_time()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            used += sum(process.cpu_times()[:2])
    return used


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--verbose", action="store_true", help="print every answer")
    args = parser.parse_args()
    harness.use_home(args.work, "open-questions")
    questions = json.loads(args.questions.read_bytes())
    videos = [args.footage / name for name in dict.fromkeys(q["video"] for q in questions)]
    for video in videos:
        keyclips.index_video(video, until="complete")
    keyclips.answer_question(videos[0], "What colour is it?", force=True)  # loads the models

    grades: dict[str, Counter[str]] = defaultdict(Counter)
    wall, cpu = [], []
    for asked in questions:
        began, used = time.perf_counter(), _cpu_seconds()
        result = keyclips.answer_question(args.footage / asked["video"], asked["question"])
        wall.append(time.perf_counter() - began)
        cpu.append(_cpu_seconds() - used)
        verdict = grade(asked, result)
        for group in (asked["kind"], "all"):
            grades[group][verdict] += 1
        grades["to decline" if asked.get("declined") else "answerable"][verdict] += 1
        if args.verbose:
            print(f"{verdict}, {cpu[-1]:.1f} s: {asked['question']}")
            print(f"    {result.basis}: {result.answer}", flush=True)
    rows = [(name, c.total(), c["right"], c["declined"], c["wrong"]) for name, c in grades.items()]
    rows.sort(key=lambda row: row[0] in ("all", "answerable", "to decline"))
    harness.report("Open questions", ("kind", "asked", "right", "declined", "wrong"), rows)
    print(f"Longest answer: {max(wall):.1f} s; most CPU time: {max(cpu):.1f} s")


if __name__ == "__main__":
    main()
