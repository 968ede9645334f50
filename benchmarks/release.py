"""This tree against an earlier release, in one run and through the command and MCP alone."""

import os
import shutil
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import anyio
import psutil

from benchmarks import footage, harness

_IDLE_SECONDS = 35
_LARGE_BYTES = 30 * 10**9
_PARTS = ["splice", "tracks", "large"]


def _use(source: Path, work: Path, **settings: str) -> None:
    """Children import keyclips from `source`, and get an empty index with converted models."""
    os.environ["PYTHONPATH"] = str(source)
    harness.use_home(work, "release", empty=True, **settings)


def _run(*arguments: str | Path) -> float:
    return harness.seconds(partial(harness.run, *arguments))


def _megabytes() -> float:
    """Of the server and its children."""
    return sum(p.memory_info().rss for p in psutil.Process().children(recursive=True)) / 1e6


async def _served(video: Path, texts: list[str]) -> dict[str, float]:
    async with harness.client() as session:
        select = partial(harness.call, session, "select_key_clips", video=str(video))
        frames = partial(harness.call, session, "get_clip_frames", video=str(video))

        async def typical(texts: list[str]) -> float:
            return await harness.typical_seconds(partial(select, query=text) for text in texts)

        await session.list_tools()
        await anyio.sleep(4)
        found = {"a server that has listed its tools (MB)": _megabytes()}
        found["its first `select_key_clips`"] = await typical(texts[:1])
        found["`select_key_clips`, warm"] = await typical(texts[1:-1])
        await frames()
        shown = (partial(frames, start=str(n * 50)) for n in range(9))
        found["`get_clip_frames`, warm"] = await harness.typical_seconds(shown)
        await anyio.sleep(_IDLE_SECONDS)
        found[f"the server, idle for {_IDLE_SECONDS} s (MB)"] = _megabytes()
        found["its next `select_key_clips`"] = await typical(texts[-1:])
        return found


def _splice(source: Path, work: Path, splice: footage.Labelled) -> Iterator[tuple[str, float]]:
    _use(source, work, screen_text="false", index_until="ready")
    yield "the splice to `searchable`", _run("index", splice.path, "--until", "searchable")
    yield "from there to `ready`", _run("index", splice.path, "--until", "ready")
    texts = [query["text"] for query in splice.of("scene")[:11]]
    yield from anyio.run(_served, splice.path, texts).items()
    yield "`keyclips list`, cold", median(_run("list") for _ in range(5))
    for command in (["select", splice.path], ["search"]):
        yield f"`keyclips {command[0]}`, cold", median(_run(*command, text) for text in texts[:7])


def _first_searches(source: Path, work: Path, video: Path) -> Iterator[tuple[str, float]]:
    """The large file is the same MP4 with an empty box at its end, which takes no disk. So it is
    read from memory, far faster than a real one."""
    large = Path(shutil.copyfile(video, work / "large.mp4"))
    with large.open("ab") as file:
        file.write(struct.pack(">I4sQ", 1, b"free", _LARGE_BYTES))
        file.truncate(file.tell() + _LARGE_BYTES - 16)
    for name, path in ((video.name, video), ("the same, padded to 30 GB", large)):
        _use(source, work)
        yield f"the first search of {name}", _run("select", path, "a person")
    large.unlink()


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("release", type=Path, help="a checkout of the earlier release")
    parser.add_argument("videos", type=Path, nargs="+", help="to index whole; the last is an MP4")
    parser.add_argument("--parts", nargs="+", default=_PARTS, choices=_PARTS)
    args = parser.parse_args()
    splice = footage.splice(args.footage, args.work)
    sources = [args.release.resolve() / "src", Path(__file__).resolve().parent.parent / "src"]
    for source in sources:  # each converts the models in its own way
        os.environ["PYTHONPATH"] = str(source)
        shutil.rmtree(args.work / "release", ignore_errors=True)
        (args.work / "prepared" / "index.db").unlink(missing_ok=True)
        harness.use_home(args.work, "release")

    def measure(source: Path) -> Iterator[tuple[str, float]]:
        if "splice" in args.parts:
            yield from _splice(source, args.work, splice)
        for video in args.videos if "tracks" in args.parts else ():
            _use(source, args.work)
            yield f"every track of {video.name}", _run("index", video)
        if "large" in args.parts:
            yield from _first_searches(source, args.work, args.videos[-1])

    old, new = (dict(measure(source)) for source in sources)
    rows = [
        (name, f"{old[name]:.3f}", f"{new[name]:.3f}", f"{old[name] / new[name]:.2f}x")
        for name in old
    ]
    harness.report("seconds", ("", "release", "now", "gain"), rows)


if __name__ == "__main__":
    main()
