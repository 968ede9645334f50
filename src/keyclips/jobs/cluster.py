"""The worker of a library that indexes on Ray: it hands out parts, and is their only writer."""

import os
import pickle
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from filelock import FileLock, Timeout

from keyclips.errors import KeyclipsError
from keyclips.jobs import parts
from keyclips.jobs.job import Job
from keyclips.jobs.parts import Part
from keyclips.jobs.ray_data import Nodes, Result, connection
from keyclips.jobs.worker import Worker
from keyclips.runtime import child
from keyclips.runtime.log import Log
from keyclips.states import Outcome, State
from keyclips.store import leases, tracks
from keyclips.store.database import Store
from keyclips.store.tracks import Track
from keyclips.tracks import CHAPTERS, PICTURE, SUBTITLES

_AT_HOME = (SUBTITLES, CHAPTERS)  # they need no model, and speech depends on the subtitles
# A round is one dataset. The next takes in the files and the nodes that have come meanwhile.
_PARTS_A_CORE = 100
_ROUND_BYTES = 1e9


@dataclass
class Writer:
    """Commits one track's parts in time order, so that it resumes like any other track."""

    job: Job
    parts: list[Part]
    written: int = 0
    early: dict[int, Result] = field(default_factory=dict)
    is_open: bool = True  # until the track is finished, has failed or has moved on

    def take(self, number: int, result: Result) -> bool:
        """Whether more parts are wanted."""
        self.early[number] = result
        while self.written in self.early:
            part, found = self.parts[self.written], self.early.pop(self.written)
            if isinstance(found, KeyclipsError):
                raise found
            for batch in part.in_sequence(found):
                if batch.recipe and self.job.track.recipe not in (None, batch.recipe):
                    raise parts.other_model(part.kind)
                is_warned = batch.outcome is self.job.track.outcome is Outcome.PARTIAL
                self.job.commit(replace(batch, note=None) if is_warned else batch)
                child.pulse()
            self.written += 1
            if self.job.track.level >= part.level:
                self.job.embed_words()
                return False
        if self.written == len(self.parts):
            self.job.require_finished()
        return True


class ClusterWorker(Worker):
    closing_seconds = 60  # to embed the last words, and to shut Ray down

    def lock(self) -> FileLock:
        """Not the usual one: a server's own worker can still do what its queries wait for."""
        return FileLock(self.settings.folder("locks") / "cluster.lock", timeout=0)

    def next_track(self, store: Store) -> Track | None:
        return next((track for track, _ in self._leased(store)), None)

    def work(self) -> None:
        assert self.settings.ray
        if not self.settings.verbose:  # Ray prints advice and warnings, some from native code
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        store, log = Store(self.settings.home), Log(self.settings)
        with suppress(Timeout), self.lock(), ExitStack() as stack:
            with _waiting():
                stack.enter_context(connection(self.settings.ray))
            while self.next_track(store):
                self._round(store, log)

    def _leased(self, store: Store) -> list[tuple[Track, int]]:
        """Each with the level that is wanted. Video by video, and its subtitles first."""
        with store.read() as db:
            held = leases.held(db, self.owner)
            found = tracks.by_ids(db, held)
        # A caller who wants less than `complete` is in a hurry to search, so words can wait.
        if any(t.kind == PICTURE and held[t.id] < State.COMPLETE.level for t in found):
            found = [track for track in found if track.kind in (PICTURE, *_AT_HOME)]
        places = {track.video_id: track.id for track in found}
        found.sort(key=lambda track: (places[track.video_id], track.kind not in _AT_HOME))
        return [(track, held[track.id]) for track in found]

    def _round(self, store: Store, log: Log) -> None:
        writers: list[Writer] = []
        unembedded: deque[Job] = deque()  # left until the nodes are busy
        nodes, count, size = Nodes(self.settings), 0, 0
        for track, level in self._leased(store):
            child.pulse()
            if count >= _PARTS_A_CORE * nodes.cores or size >= _ROUND_BYTES:
                break
            if track.kind in _AT_HOME:
                child.report(track.id)
                unembedded.extend(filter(None, [self._attempt(store, log, track, _read_here)]))
                child.report(None)
            elif writer := self._attempt(store, log, track, partial(_plan, store, nodes, level)):
                writers.append(writer)
                count += len(writer.parts)
                size += sum(len(pickle.dumps(part)) for part in writer.parts)

        for writer, number, result in _results(nodes, writers):
            track = writer.job.track
            log.step("part %d of the %s track of %s is back", number, track.kind, track.video_id)
            take = partial(_take, writer, number, result)
            writer.is_open = bool(self._attempt(store, log, track, take, writer.job))
            if unembedded:
                unembedded.popleft().embed_words()
        for job in unembedded:
            job.embed_words()


def _results(nodes: Nodes, writers: list[Writer]) -> Iterator[tuple[Writer, int, Result]]:
    """Each with its part's number, for as long as any is wanted."""
    places = [(writer, number) for writer in writers for number in range(len(writer.parts))]
    # The longest go first, so that no node is left with one of them at the end.
    places.sort(key=lambda place: -(place[0].job.kind.step_seconds or 0))
    with closing(nodes.map([writer.parts[number] for writer, number in places])) as results:
        while any(writer.is_open for writer in writers):
            with _waiting():
                index, result = next(results)
            if places[index][0].is_open:
                yield *places[index], result


@contextmanager
def _waiting() -> Iterator[None]:
    """Waiting for Ray is no hang, however long it takes. The nodes watch their own work."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(0.25):
            child.report(None)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _read_here(job: Job) -> Job:
    for batch in job.kind.run(job.work):
        job.commit(batch)
    job.require_finished()
    return job


def _plan(store: Store, nodes: Nodes, level: int, job: Job) -> Writer:
    work, video_id = job.work, job.track.video_id
    with store.read() as db:
        others = tracks.of_videos(db, [video_id])[video_id] if job.kind.holds_words else []
    words = {track.id: work.stored.cues(track.id) for track in others if track.kind in _AT_HOME}
    settings = work.settings.model_copy(update={"answer_key": None, "token": None})
    work = replace(work, settings=settings)
    cores = nodes.cores_for(job.kind)
    return Writer(job, parts.split(job.kind, work, level, job.extent, cores, words))


def _take(writer: Writer, number: int, result: Result, job: Job) -> bool:
    return writer.take(number, result)
