"""Right answers on the labelled questions, with the default model and equal frames."""

import time

import anyio

import keyclips
from benchmarks import footage, harness
from benchmarks.footage import Labelled
from keyclips.evaluation import runner
from keyclips.evaluation.datasets import Question
from keyclips.functions import default_library


async def _over_mcp(video: Labelled) -> None:
    """`answer_question` itself, which may decline to answer, and how long its calls take."""
    right, longest = 0, 0.0
    async with harness.client() as session:
        for query in video.of("question"):
            asked = {"question": query["text"], "options": query["options"]}
            result = {"state": "working"}
            while result["state"] == "working":
                began = time.perf_counter()
                result = await harness.call(
                    session, "answer_question", video=str(video.path), **asked
                )
                longest = max(longest, time.perf_counter() - began)
            right += result["choice"] == query["answer"]
    print(f"auto, over MCP: {right} of {len(video.of('question'))}; longest call {longest:.1f} s")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--strategies", nargs="*", default=["auto", "none", "uniform", "f2c"])
    args = parser.parse_args()
    harness.use_home(args.work, "selection")
    video = footage.splice(args.footage, args.work, args.seed)
    keyclips.index_video(video.path, until="complete")
    questions = [
        Question("splice", str(n), "", video.path, q["text"], tuple(q["options"]), q["answer"])
        for n, q in enumerate(video.of("question"))
    ]
    for name in args.strategies:
        if name == "auto":
            anyio.run(_over_mcp, video)
            continue
        setting = runner.Setting(None if name == "none" else name, 8, subtitles=False)
        (args.work / "answers.jsonl").unlink(missing_ok=True)
        log = args.work / "answers.jsonl"
        outcomes, _ = runner.run(default_library(), questions, [setting], log, lambda _: None)
        print(f"{name}: {sum(o.right for o in outcomes)} of {len(outcomes)}", flush=True)


if __name__ == "__main__":
    main()
