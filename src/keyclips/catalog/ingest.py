"""Take a file, a folder or a URL into the index, and ask for its tracks."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from keyclips.catalog import paths
from keyclips.catalog.folders import list_folder
from keyclips.catalog.lookup import Catalog
from keyclips.errors import CancelledError, InputError, KeyclipsError, StoreError
from keyclips.jobs.queue import JobQueue, Ticket
from keyclips.media.identity import has_grown, stamp
from keyclips.results import VideoStatus
from keyclips.runtime.caller import Caller
from keyclips.runtime.tasks import Task, Tasks
from keyclips.states import State
from keyclips.tracks import KINDS, PICTURE
from keyclips.video import Video

_LEAST_URL_WAIT_SECONDS = 3  # long enough to hear that a URL is refused


@dataclass
class Ingested:
    videos: list[Video] = field(default_factory=list)
    refused: list[VideoStatus] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    leases: set[int] = field(default_factory=set)
    stamps: dict[Path, str | None] = field(default_factory=dict)  # of the files that were seen


def _stamps(path: Path) -> dict[Path, str | None]:
    return list_folder(path).stamps if os.path.isdir(path) else {path: stamp(path)}  # noqa: PTH112


def _printable(text: object) -> str:
    return str(text).encode(errors="replace").decode()


@dataclass(frozen=True)
class Ingestion:
    catalog: Catalog
    queue: JobQueue
    tasks: Tasks
    level: int

    def run(self, caller: Caller, text: str, wait_seconds: float | None) -> tuple[Ticket, Ingested]:
        """The ticket to wait on, and what was found."""
        found, batch = self._ingest(caller, text, wait_seconds)
        ticket = Ticket(found.videos, self.level, list(KINDS), batch=batch, leases=found.leases)
        return self.queue.request(ticket, retry=list(KINDS)), found

    def _ingest(self, caller: Caller, text: str, wait: float | None) -> tuple[Ingested, str | None]:
        registry = self.catalog.registry
        if paths.is_url(text):
            url = text.strip()
            deadline = caller.deadline(wait if wait is None else max(wait, _LEAST_URL_WAIT_SECONDS))
            return self._task(
                caller, url, lambda task: Ingested([registry.add_url(task, url)]), deadline
            ), None
        path = paths.to_path(text)
        if not os.path.lexists(path) and Path(text).name == text:  # an id or an indexed name
            return Ingested([self.catalog.find(caller, text)]), None
        self.catalog.access(caller).require(path)
        if os.path.isdir(path):  # noqa: PTH112
            return self._task(caller, path, lambda task: self._add_folder(task, path)), str(path)
        return self._task(
            caller,
            path,
            lambda task: Ingested(stamps=_stamps(path), videos=[registry.add_file(task, path)]),
        ), None

    def _task(
        self,
        caller: Caller,
        source: Path | str,
        add: Callable[[Task[Ingested]], Ingested],
        deadline: float | None = None,
    ) -> Ingested:
        def work(task: Task[Ingested]) -> Ingested:
            found = add(task)
            # Asked for inside the task, so that indexing starts even if nobody calls again.
            self.queue.request(
                Ticket(
                    found.videos, self.level, list(KINDS), batch=str(source), leases=found.leases
                )
            )
            return found

        def still_holds(found: Ingested) -> bool:
            known = {video.id for video in self.catalog.access(caller).videos()}
            now = {} if isinstance(source, str) else _stamps(source)
            # A recording that keeps growing would otherwise never let a result hold.
            unchanged = now.keys() == found.stamps.keys() and all(
                now[file] == then or has_grown(then, now[file])
                for file, then in found.stamps.items()
            )
            return unchanged and known.issuperset(video.id for video in found.videos)

        status = f"reading {source.name}" if isinstance(source, Path) else "downloading"
        key = ("ingest", source, self.level)
        return self.tasks.run(caller, key, status, work, deadline=deadline, still_holds=still_holds)

    def _add_folder(self, task: Task[Ingested], folder: Path) -> Ingested:
        listing = list_folder(folder)
        notes = [_printable(note) for note in listing.notes(folder)]
        if not listing.stamps:
            raise InputError(
                " ".join([f"{folder} holds no video or sound files. Check the path.", *notes])
            )
        found = task.partial = Ingested(stamps=listing.stamps, notes=notes)
        access = self.catalog.access(task)
        for number, file in enumerate(found.stamps, 1):
            task.report(f"reading file {number} of {len(found.stamps)}")
            try:
                path = Path(os.path.realpath(file))
                paths.require_file(path)
                access.require(path)
                video = self.catalog.registry.add_file(task, path)
                self.queue.request(
                    Ticket([video], 1, [PICTURE], batch=str(folder), leases=found.leases)
                )
            except CancelledError, StoreError:
                raise
            except KeyclipsError as error:
                failed = {"path": _printable(file), "error": _printable(error)}
                found.refused.append(VideoStatus(video_id=None, state=State.FAILED, **failed))
            else:
                found.videos.append(video)
        return found
