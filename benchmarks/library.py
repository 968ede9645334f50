"""Search in 100 and 1,000 hours: time, memory, and whether real footage among them is found."""

import shutil
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median

import anyio
import psutil

from benchmarks import footage, harness, synthetic
from benchmarks.footage import Json, Labelled, is_right
from benchmarks.harness import percent

_WHOLE_HOURS = 100  # the rest have no regions on disk, which would take 130 GB


async def _over_mcp(videos: Sequence[Labelled], every: int) -> list[str]:
    def is_found(moments: list[Json], video: Labelled, query: Json) -> bool:
        return any(
            moment["name"] == video.path.name and is_right(moment["peak_seconds"], query)
            for moment in moments
        )

    async with harness.client() as session:
        search = partial(harness.call, session, "search_videos")
        await search(query="warm up", video="hour-0")
        (server,) = (p for p in psutil.Process().children() if "serve" in p.cmdline())
        before = server.memory_info().rss
        first = await harness.typical_seconds([partial(search, query="the first")])
        seconds, found = [], []
        for video, query in [(v, query) for v in videos for query in v.of("present")][::every]:
            began = time.perf_counter()
            among = (await search(query=query["text"]))["moments"]
            seconds.append(time.perf_counter() - began)
            alone = (await search(query=query["text"], video=str(video.path)))["moments"]
            found.append([is_found(best, video, query) for best in (alone[:1], among[:1], among)])
        memory = (server.memory_info().rss - before) / 1e6
    shares = map(percent, zip(*found, strict=True))
    return [f"{first:.1f}", f"{median(seconds):.2f}", f"{memory:.0f}", *shares]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("continuous", type=Path, help="the folder of unbroken footage")
    parser.add_argument("--hours", type=int, nargs="+", default=[100, 1000], help="22 GB for 1,000")
    parser.add_argument("--every", type=int, default=1, help="ask only every nth query")
    args = parser.parse_args()
    maker = synthetic.Maker(args.footage, args.work)
    # The other hours are made from the clips, so a clip would compete with its own copies.
    videos = [v for v in footage.continuous(args.continuous) if args.footage not in v.path.parents]
    indexed = harness.index_continuous(args.work, videos, "complete")
    home = harness.use_home(args.work, "library", empty=True, screen_text="false")
    shutil.copy(indexed / "index.db", home)
    rows, built = [], 0
    for hours in args.hours:
        for number in range(built, hours):
            maker.add(f"hour-{number}", 1, whole=number < _WHOLE_HOURS)
        built = hours
        rows.append((hours, *anyio.run(_over_mcp, videos, args.every)))
    shutil.rmtree(home)
    header = ("hours", "first (s)", "warm (s)", "MB", "rank 1 alone", "among them", "in 10")
    harness.report("library", header, rows)


if __name__ == "__main__":
    main()
