"""The worker: take the most urgent track, commit one batch of it, and look again."""

import sys
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import psutil
from filelock import FileLock, Timeout

from keyclips.errors import CancelledError
from keyclips.jobs.schedule import next_job
from keyclips.runtime import child
from keyclips.runtime.log import Log
from keyclips.settings import Settings
from keyclips.store import leases, tracks
from keyclips.store.database import Store
from keyclips.store.leases import Owner
from keyclips.store.tracks import SupersededError, Track
from keyclips.tracks.kind import Kind, RecipeChangedError

if TYPE_CHECKING:
    from keyclips.jobs.job import Job


@dataclass(frozen=True)
class Worker:
    """Works only on what its owner asked for, since it has the owner's device and extras."""

    settings: Settings
    owner: Owner
    kinds: Mapping[str, Kind]
    closing_seconds: ClassVar[float] = 0  # how long it may go on after its last track

    def lock(self) -> FileLock:
        """One worker a home, so that cores and memory are spent once. A kill frees it at once."""
        return FileLock(self.settings.folder("locks") / "worker.lock", timeout=0)

    def next_track(self, store: Store) -> Track | None:
        """None if nothing is wanted, or if it is another process's turn."""
        with store.read() as db:
            job = next_job(leases.wanted(db), self.kinds)
        return job.track if job and self.owner.id in job.owners else None

    def work(self) -> None:
        """Runs in the child process. Returns at once if another worker is at it."""
        _lower_priority()
        store, log = Store(self.settings.home), Log(self.settings)
        with suppress(Timeout), self.lock():
            while track := self.next_track(store):
                child.pulse()
                child.report(track.id)
                log.step("working on %s", _name(track))
                self._attempt(store, log, track, partial(self._advance, store, log))

    def _advance(self, store: Store, log: Log, job: Job) -> None:
        with closing(job.steps()) as steps:
            for _ in steps:
                child.pulse()
                track = job.track
                log.step("%s: %d passes and %.2f", _name(track), track.level, track.progress)
                if (urgent := self.next_track(store)) is None or urgent.id != track.id:
                    return

    def _attempt[T](
        self,
        store: Store,
        log: Log,
        track: Track,
        use: Callable[[Job], T],
        job: Job | None = None,
    ) -> T | None:
        """`use` the track's job, which is made unless given. None if the track has failed, was set
        aside or has moved on."""
        from keyclips.jobs.job import Job, SourceAwayError

        what = _name(track)
        try:
            job = job or Job(self.settings, store, self.kinds[track.kind], track)
            return use(job)
        except SupersededError:
            pass
        except (SourceAwayError, RecipeChangedError) as error:
            log.step("%s is set aside: %r", what, error)
            with store.write() as db:
                tracks.update(db, track.id, activity=None)
                leases.release(db, self.owner, [track.id])
        except CancelledError:
            raise
        except Exception as error:
            if job and not job.source_is_intact:  # the next attempt finds out where it went
                return None
            message = str(log.failure(what, error))
            if job:  # another caller may know the video by another copy, and not of this one
                message = message.replace(str(job.path), "The file")
            with store.write() as db:
                tracks.fail(db, track.id, self.owner.environment, message)
        return None


def _name(track: Track) -> str:
    return f"the {track.kind} track of {track.video_id}"


def _lower_priority() -> None:
    """Queries come first."""
    with suppress(psutil.Error):
        if sys.platform == "win32":
            psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            psutil.Process().nice(max(psutil.Process().nice(), 15))
