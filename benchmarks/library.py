"""Search in 100 and 1,000 hours: time, memory, and agreement with exact search."""

import shutil
from functools import partial

import anyio
import psutil

from benchmarks import harness, synthetic
from keyclips.functions import default_library
from keyclips.jobs.versions import VideoTracks
from keyclips.results import Moment
from keyclips.retrieval import moments
from keyclips.retrieval.relevance import Search
from keyclips.runtime.caller import Caller


async def _over_mcp(texts: list[str]) -> tuple[float, float, float]:
    """Seconds for the first search and for a warm one, and the MB that the library adds."""
    async with harness.client() as session:
        search = partial(harness.call, session, "search_videos")
        await search(query="warm up", video="hour-0")
        (server,) = (p for p in psutil.Process().children() if "serve" in p.cmdline())
        before = server.memory_info().rss
        first = await harness.typical_seconds([partial(search, query="the first")])
        warm = await harness.typical_seconds(partial(search, query=text) for text in texts)
        return first, warm, (server.memory_info().rss - before) / 1e6


def _agreement(texts: list[str]) -> str:
    """Searching each video by itself is exact."""
    library, caller = default_library(), Caller()
    everyone = library.jobs.tracks(library.catalog.access(caller).videos())

    def best(scope: list[VideoTracks], text: str) -> list[Moment]:
        return moments.find(library.retriever, caller, scope, Search(text)).moments

    harness.remember_text_vectors()
    same = total = 0
    for text in texts:
        quick = best(everyone, text)
        alone = sorted((m.score for own in everyone for m in best([own], text)), reverse=True)
        same += sum(moment.score >= alone[len(quick) - 1] for moment in quick)
        total += len(quick)
    return f"{same} of {total}"


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--hours", type=int, nargs="+", default=[100, 1000], help="7 GB for 1,000")
    parser.add_argument(
        "--exact", type=int, default=10, help="queries to check against exact search"
    )
    args = parser.parse_args()
    text = harness.text_encoding_seconds()
    maker = synthetic.Maker(args.footage, args.work)
    texts = [query["text"] for query in maker.real.of("scene", "event", "absent")][::-1]
    rows, built = [], 0
    for hours in args.hours:
        home = harness.use_home(args.work, "library", empty=not built, screen_text="false")
        for number in range(built, hours):
            maker.add(f"hour-{number}", 1)
        built = hours
        first, warm, memory = anyio.run(_over_mcp, texts[::4])
        agreed = _agreement(texts[:: len(texts) // args.exact][: args.exact])
        rows.append(
            (hours, f"{first:.1f}", f"{warm:.2f}", f"{warm / text:.1f}", f"{memory:.0f}", agreed)
        )
    shutil.rmtree(home)
    header = ("hours", "first (s)", "warm (s)", "text encodings", "MB", "top ten as exact search")
    harness.report("library", header, rows)


if __name__ == "__main__":
    main()
