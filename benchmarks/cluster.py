"""`--ray` on two nodes of this machine against a local run on the same cores, and the most that one
writer can take. Linux only: all runs in a network namespace that has only loopback."""

import itertools
import math
import os
import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

from benchmarks import footage, harness
from keyclips import Library
from keyclips.jobs.job import Job
from keyclips.media.probe import probe
from keyclips.models.catalogue import cores
from keyclips.runtime.caller import Caller
from keyclips.store import pictures, tracks
from keyclips.store.database import Store
from keyclips.store.reader import Reader
from keyclips.tracks import KINDS
from keyclips.tracks.kind import Batch
from tests.support.cluster import Network
from tests.support.contents import differences
from tests.support.stored import sql


def _archive(source: Path, work: Path, minutes: float) -> tuple[Path, float]:
    """A folder with the same share of each video, and its hours."""
    lengths = {path: probe(path).duration for path in sorted(source.glob("*.mp4"))}
    share = min(60 * minutes / sum(lengths.values()), 1)
    folder = work / f"archive-{source.name}-{minutes:g}"
    folder.mkdir(exist_ok=True)
    for path, seconds in lengths.items():
        footage.ffmpeg(folder / path.name, "-i", path, f"-t {share * seconds:.2f} -c copy")
    return folder, share * sum(lengths.values()) / 3600


@contextmanager
def _processor_time() -> Iterator[dict[str, float]]:
    """Of all descendants, and of the worker alone. They are sampled, since nobody waits for Ray's."""
    used, done = {}, threading.Event()
    seen: dict[psutil.Process, tuple[float, float, bool]] = {}

    def sample() -> None:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                now = sum(process.cpu_times()[:2])
                first, _, is_worker = seen.get(
                    process, (0 if watcher.is_alive() else now, 0, False)
                )
                seen[process] = first, now, is_worker or "keyclips-worker" in process.cmdline()

    def watch() -> None:
        while not done.wait(0.5):
            sample()

    watcher = threading.Thread(target=watch, daemon=True)
    sample()
    watcher.start()
    yield used
    done.set()
    watcher.join()
    used["all"] = sum(last - first for first, last, _ in seen.values())
    used["worker"] = sum(last - first for first, last, is_worker in seen.values() if is_worker)


def _index(network: Network, folder: Path, *options: str) -> dict[str, float]:
    began = time.perf_counter()
    with _processor_time() as used:
        process = network.start([*harness.KEYCLIPS, "index", folder, *options])
        errors = process.communicate()[1]
    assert not process.returncode, errors
    return used | {"wall": time.perf_counter() - began}


def _batches(home: Path, track: int) -> list[Batch]:
    """A finished track as the nodes sent it: a batch a minute."""
    store = Store(home)
    with store.read() as db:
        chunks = pictures.load(db, track, with_regions=True)
    previews = sql(home, f"SELECT seconds, jpeg FROM previews WHERE track_id = {track}")
    minutes = itertools.groupby(Reader(store).cues(track), lambda cue: cue.start // 60)
    return [
        *(
            Batch(0, chunk=chunk, previews={s: p for s, p in previews if s // 60 == chunk.number})
            for chunk in chunks
        ),
        *(Batch(0, list(cues), extends_cues=True) for _, cues in minutes),
    ]


def _writer_seconds(source: Path, folder: Path) -> tuple[float, float]:
    """The time for writing the index of `source` again: commits, and words' vectors."""
    commits = words = 0.0
    with Library() as library:
        ids = {library.catalog.find(Caller(), str(path)).id for path in folder.iterdir()}
        with Store(source).read() as db:
            finished = list(itertools.chain(*tracks.of_videos(db, ids).values()))
        for old in finished:
            sent = pickle.dumps(batches := _batches(source, old.id))
            with library.store.write() as db:
                track = tracks.add(db, old.video_id, old.kind, old.variant, None, old.version)
            began = time.perf_counter()
            job = Job(library.settings, library.store, KINDS[old.kind], track)
            for batch in pickle.loads(sent):
                job.commit(batch)
            commits += (middle := time.perf_counter()) - began
            if batches:
                job.embed_words()
            words += time.perf_counter() - middle
    return commits, words


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--minutes", type=float, default=math.inf, help="use only so much footage")
    args = parser.parse_args()
    folder, hours = _archive(args.footage, args.work, args.minutes)
    with Network() as network:
        local_home = harness.use_home(args.work, "cluster-local", empty=True)
        local = _index(network, folder)
        home = harness.use_home(args.work, "cluster-ray", empty=True)
        for cpus in filter(None, (cores() - cores() // 2, cores() // 2)):
            network.add_node(cpus, RAY_health_check_period_ms=None)
        ray = _index(network, folder, "--ray", network.address)
    rows = [
        (name, f"{local[key]:.1f}", f"{ray[key]:.1f}", f"{ray[key] / local[key]:.2f}")
        for name, key in (("wall", "wall"), ("processor", "all"))
    ]
    title = f"seconds for {60 * hours:.1f} minutes on {cores()} cores"
    harness.report(title, ("", "local", "two nodes", "ratio"), rows)
    print("tables that differ:", differences(home, local_home) or "none")

    harness.use_home(args.work, "cluster-writer", empty=True)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with threadpool_limits(1):
        commits, words = _writer_seconds(home, folder)
    costs = {
        "commits": commits,
        "commits and words' vectors": commits + words,
        "all of its processor time in the run above": ray["worker"],
    }
    nodes = ray["all"] - ray["worker"]
    rows = [
        (name, f"{seconds / hours:.2f}", f"{3600 * hours / seconds:.0f}", f"{nodes / seconds:.0f}")
        for name, seconds in costs.items()
    ]
    header = ("", "seconds an hour of footage", "times real time", "cores that it feeds")
    harness.report("the writer, on one core", header, rows)


if __name__ == "__main__":
    main()
