"""Warm calls through MCP on stdio, each against its yardstick; then the CLI and Python."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import anyio

import keyclips
from benchmarks import footage, harness, synthetic
from benchmarks.footage import Labelled
from keyclips.answering import model

_BARE_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("bare")
server.tool(name="echo")(lambda text: text)
server.run()
"""
Row = tuple[str, float, float, str]


async def _handshakes() -> Row:
    async def once(*command: str) -> float:
        began = time.perf_counter()
        async with harness.client(command) as session:
            await session.list_tools()
            return time.perf_counter() - began

    pairs = [
        (await once(*harness.KEYCLIPS, "serve"), await once(sys.executable, "-c", _BARE_SERVER))
        for _ in range(7)
    ]
    return "handshake and tool list", *map(median, zip(*pairs, strict=True)), "a bare MCP server"


async def _selects(hour: Path, ten: Path, real: Labelled, busy: Path, text: float) -> list[Row]:
    async with harness.client() as session:

        async def typical(video: Path, kind: str = "scene") -> float:
            select = partial(harness.call, session, "select_key_clips", video=str(video))
            await select(query="warm up")
            return await harness.typical_seconds(
                partial(select, query=q["text"], options=q.get("options"))
                for q in real.of(kind)[:25]
            )

        yardstick = "one float32 text encoding"
        rows = [
            ("select, 1 hour", await typical(hour), text, yardstick),
            (
                "select, 1 hour, question with options",
                await typical(hour, "question"),
                text,
                yardstick,
            ),
            ("select, 10 hours", await typical(ten), text, yardstick),
        ]
        await harness.call(session, "index_video", path=str(busy), wait_seconds=3)
        rows.append(
            ("select, 1 hour, while indexing", await typical(hour), rows[0][1], "the same, idle")
        )
        await harness.call(session, "forget_video", video=str(busy))
    return rows


async def _frames(video: Labelled, work: Path) -> list[Row]:
    rows = []
    async with harness.client() as session:
        look = partial(
            harness.call, session, "get_clip_frames", video=str(video.path), max_side=768
        )
        await look(start=0)
        for place, first in (("start", 1.0), ("end", video.seconds - 25)):
            for count in (1, 8):
                starts, ours, theirs = [first + 2.3 * n for n in range(7)], [], []
                for start in starts:
                    end = {"end": start + count} if count > 1 else {}
                    ours.append(await harness.typical_seconds([partial(look, start=start, **end)]))
                    command = [
                        "ffmpeg",
                        "-v",
                        "error",
                        "-y",
                        "-ss",
                        str(start),
                        "-i",
                        str(video.path),
                    ]
                    command += [
                        "-vf",
                        "fps=1," * (count > 1) + "scale=768:-2",
                        "-frames:v",
                        str(count),
                    ]
                    command += ["-q:v", "3", str(work / "frame-%d.jpg")]
                    theirs.append(harness.seconds(partial(subprocess.run, command, check=True)))
                rows.append(
                    (
                        f"{count} frames, {place} of 1080p",
                        median(ours),
                        median(theirs),
                        "ffmpeg -ss",
                    )
                )
    return rows


def _answers(video: Labelled) -> Row:
    """In this process, where the time spent inside the model's process can be told apart."""
    from keyclips.runtime.children import Child

    inner, call = [], Child.call

    def timed(child: Child, function, *arguments, **options):
        began = time.perf_counter()
        result = call(child, function, *arguments, **options)
        if function is model._generate:
            inner.append(time.perf_counter() - began)
        return result

    Child.call = timed
    whole = [
        harness.seconds(
            partial(keyclips.answer_question, video.path, q["text"], q["options"], force=True)
        )
        for q in video.of("question")[:6]
    ]
    Child.call = call
    rest = median(w - i for w, i in zip(whole[1:], inner[1:], strict=True))
    return "answer, all but the model", rest, median(whole[1:]), "the whole call"


def main() -> None:
    args = harness.parser(__doc__).parse_args()
    text = harness.text_encoding_seconds()
    hd = footage.splice(args.footage, args.work, 3, 10, 1080)
    long_hd = Labelled(
        footage.joined(args.work / "hour-1080.mp4", [hd.path] * 6), hd.seconds * 6, []
    )
    maker = synthetic.Maker(args.footage, args.work)
    rows = [_answers(maker.real)]
    harness.use_home(args.work, "queries", empty=True, screen_text="false")
    hour, ten = (maker.add(f"{n}-hours", n) for n in (1, 10))
    rows += [anyio.run(_handshakes), *anyio.run(_selects, hour, ten, maker.real, hd.path, text)]
    rows += anyio.run(_frames, long_hd, args.work)

    def repeated(work) -> float:
        return median(harness.seconds(work) for _ in range(5))

    yardstick = "one float32 text encoding"
    rows.append(
        (
            "Python select, 1 hour",
            repeated(lambda: keyclips.select_key_clips(hour, "a dog")),
            text,
            yardstick,
        )
    )
    rows.append(
        ("Python overview, 10 hours", repeated(lambda: keyclips.get_overview(ten)), text, yardstick)
    )
    python = repeated(
        lambda: subprocess.run([sys.executable, "-c", "import pydantic.main"], check=True)
    )
    for command in (["--help"], ["list"], ["select", hour, "a dog"]):
        rows.append(
            (
                f"keyclips {command[0]}",
                repeated(partial(harness.run, *command)),
                python,
                "importing pydantic",
            )
        )
    harness.report(
        "queries",
        ("call", "ms", "ratio", "to"),
        [
            (name, f"{a * 1000:.0f}", f"{a / b:.2f}", f"{what} ({b * 1000:.0f} ms)")
            for name, a, b, what in rows
        ],
    )


if __name__ == "__main__":
    main()
