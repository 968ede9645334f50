"""Open questions of every kind, asked of the default answer model over MCP.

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
from pathlib import Path
from statistics import median
from typing import Any

import anyio
from mcp import Client

from benchmarks import harness
from keyclips.answering.checks import times_in
from keyclips.results import Answer
from keyclips.store.database import Store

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


async def _answer(session: Client, **arguments: Any) -> Answer:
    while (reply := await harness.call(session, "answer_question", **arguments))[
        "state"
    ] == "working":
        pass
    return Answer.model_validate(reply)


async def _ask_all(folder: Path, questions: list[dict[str, Any]], verbose: bool) -> None:
    grades: dict[str, Counter[str]] = defaultdict(Counter)
    first, again = [], []
    async with harness.client() as session:
        video = str(folder / questions[0]["video"])
        await _answer(session, video=video, question="What colour is it?", force=True)
        for asked in questions:
            for taken in (first, again):
                began, video = time.perf_counter(), str(folder / asked["video"])
                result = await _answer(session, video=video, question=asked["question"])
                taken.append(time.perf_counter() - began)
            verdict = grade(asked, result)
            for group in (asked["kind"], "all"):
                grades[group][verdict] += 1
            grades["to decline" if asked.get("declined") else "answerable"][verdict] += 1
            if verbose:
                print(f"{verdict}, {first[-1]:.1f} s: {asked['question']}")
                print(f"    {result.basis}: {result.answer}", flush=True)
    rows = [(name, c.total(), c["right"], c["declined"], c["wrong"]) for name, c in grades.items()]
    rows.sort(key=lambda row: row[0] in ("all", "answerable", "to decline"))
    harness.report("Open questions", ("kind", "asked", "right", "declined", "wrong"), rows)
    times = [
        (name, f"{median(taken):.2f}", f"{max(taken):.2f}")
        for name, taken in (("first", first), ("again", again))
    ]
    harness.report("Seconds", ("asked", "median", "most"), times)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--verbose", action="store_true", help="print every answer")
    args = parser.parse_args()
    home = harness.use_home(args.work, "open-questions")
    questions = json.loads(args.questions.read_bytes())
    for name in dict.fromkeys(asked["video"] for asked in questions):
        harness.run("index", args.footage / name)
    with Store(home).write() as db:
        db.execute("DELETE FROM answers")  # of an earlier run
    anyio.run(_ask_all, args.footage, questions, args.verbose)


if __name__ == "__main__":
    main()
