"""This tree against an earlier release, in one run and through the command and MCP alone."""

import os
import shutil
from functools import partial
from pathlib import Path
from statistics import median

import anyio
import psutil

from benchmarks import footage, harness


def _use(source: Path, work: Path, **settings: str) -> None:
    """Children import keyclips from `source`, and get an empty index with converted models."""
    os.environ["PYTHONPATH"] = str(source)
    harness.use_home(work, "release", empty=True, **settings)


async def _warm(video: Path, texts: list[str]) -> dict[str, float]:
    async with harness.client() as session:
        call = partial(harness.call, session, video=str(video))
        await call("select_key_clips", query="warm up")
        await call("get_clip_frames")
        selects = (partial(call, "select_key_clips", query=text) for text in texts)
        frames = (partial(call, "get_clip_frames", start=str(n * 50)) for n in range(9))
        (server,) = (p for p in psutil.Process().children() if "serve" in p.cmdline())
        return {
            "`select_key_clips` over MCP, warm": await harness.typical_seconds(selects),
            "`get_clip_frames` over MCP, warm": await harness.typical_seconds(frames),
            "the server's memory after those (GB)": server.memory_info().rss / 1e9,
        }


def _measure(source: Path, splice: footage.Labelled, screencast: Path, work: Path) -> dict:
    def run(*arguments: str | Path) -> float:
        return harness.seconds(partial(harness.run, *arguments))

    _use(source, work, screen_text="false", index_until="ready")
    found = {"the splice to `searchable`": run("index", splice.path, "--until", "searchable")}
    found["from there to `ready`"] = run("index", splice.path, "--until", "ready")
    found |= anyio.run(_warm, splice.path, [query["text"] for query in splice.of("scene")[:9]])
    for command in (["list"], ["select", splice.path, "a dog"], ["search", "a dog"]):
        found[f"`keyclips {command[0]}`, cold"] = median(run(*command) for _ in range(3))
    _use(source, work)
    found["every track of the screencast"] = run("index", screencast)
    return found


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("screencast", type=Path)
    parser.add_argument("release", type=Path, help="a checkout of the earlier release")
    args = parser.parse_args()
    splice = footage.splice(args.footage, args.work)
    sources = [args.release.resolve() / "src", Path(__file__).resolve().parent.parent / "src"]
    for source in sources:  # each converts the models in its own way
        os.environ["PYTHONPATH"] = str(source)
        shutil.rmtree(args.work / "release", ignore_errors=True)
        (args.work / "prepared" / "index.db").unlink(missing_ok=True)
        harness.use_home(args.work, "release")
    old, new = (_measure(source, splice, args.screencast, args.work) for source in sources)
    rows = [
        (name, f"{old[name]:.3f}", f"{new[name]:.3f}", f"{old[name] / new[name]:.2f}x")
        for name in old
    ]
    harness.report("seconds", ("", "release", "now", "gain"), rows)


if __name__ == "__main__":
    main()
