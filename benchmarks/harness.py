"""What the benchmarks share."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import Any

import psutil
from mcp import Client, StdioServerParameters

from benchmarks.footage import Labelled
from keyclips.cli.printing import table
from keyclips.functions import close_default_libraries, default_library
from keyclips.jobs.versions import VideoTracks
from keyclips.runtime.caller import Caller

KEYCLIPS = [sys.executable, "-m", "keyclips"]


def parser(description: str | None) -> argparse.ArgumentParser:
    def folder(text: str) -> Path:
        Path(text).mkdir(parents=True, exist_ok=True)
        return Path(text).resolve()

    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("footage", type=lambda text: Path(text).resolve(strict=True))
    default = str(Path(tempfile.gettempdir(), "keyclips-benchmarks"))
    arguments.add_argument(
        "--work", type=folder, default=default, help="videos and indexes go here"
    )
    return arguments


def use_home(work: Path, name: str, *, empty: bool = False, **settings: str) -> Path:
    """Point this process and its children at an index whose models are already converted."""
    close_default_libraries()
    for key in [key for key in os.environ if key.startswith("KEYCLIPS_")]:
        if key not in ("KEYCLIPS_DEVICE", "KEYCLIPS_ANSWER_MODEL"):
            del os.environ[key]
    prepared, home = work / "prepared", work / name
    if not (prepared / "index.db").exists():
        environment = os.environ | {"KEYCLIPS_HOME": str(prepared)}
        subprocess.run([*KEYCLIPS, "doctor", "--fetch"], env=environment, check=True)
    if empty:
        shutil.rmtree(home, ignore_errors=True)
    if not home.exists():
        shutil.copytree(prepared / "models", home / "models", copy_function=os.link)
    settings |= {"home": str(home), "allowed_dirs": str(work)}
    os.environ.update({f"KEYCLIPS_{key.upper()}": value for key, value in settings.items()})
    return home


def tracks_of(video: Path) -> VideoTracks:
    library = default_library()
    return library.jobs.tracks([library.catalog.find(Caller(), str(video))])[0]


def client(command: Sequence[str] = (*KEYCLIPS, "serve")) -> Client:
    server = StdioServerParameters(command=command[0], args=[*command[1:]], env=dict(os.environ))
    return Client(server)


async def call(session: Client, tool: str, **arguments: Any) -> dict[str, Any]:
    result = await session.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(result.content[0].text)
    return json.loads(result.content[0].text)


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


async def typical_seconds(calls: Iterable[Callable[[], Awaitable[object]]]) -> float:
    taken = []
    for make in calls:
        began = time.perf_counter()
        await make()
        taken.append(time.perf_counter() - began)
    return median(taken)


def run(*arguments: str | Path) -> None:
    subprocess.run([*KEYCLIPS, *map(str, arguments)], check=True, capture_output=True)


def index_continuous(work: Path, videos: Iterable[Labelled], state: str) -> Path:
    """Enter a home in which the videos' pictures are indexed as far as `state`."""
    settings = {"index_until": state, "screen_text": "false", "speech_model": "off"}
    home = use_home(work, f"continuous-{state}", **settings)
    for video in videos:
        run("index", video.path)
    return home


@contextmanager
def peak_memory() -> Iterator[list[float]]:
    """Yields a list whose one item ends as the most MB that all descendants held together."""
    peak, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            with suppress(psutil.Error):
                family = psutil.Process().children(recursive=True)
                peak[0] = max(peak[0], sum(p.memory_info().rss for p in family) / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def text_encoding_seconds() -> float:
    """The yardstick for queries: one text through the float32 tower in stock transformers."""
    command = [sys.executable, "-m", "benchmarks.baseline", "text"]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def percent(values: Iterable[float]) -> str:
    return f"{100 * fmean(values):.1f}%"


def report(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}", *table(header, rows), sep="\n", flush=True)


def remember_text_vectors() -> None:
    """For benchmarks of quality, which ask the same queries many times. Never while timing."""
    tower = default_library().retriever.encoder(Caller()).texts()
    encode = cache(tower.encode)
    tower.encode = lambda texts: encode(tuple(texts))
