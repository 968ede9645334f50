"""The worker: take the most urgent track, do one step of it, and look again."""

import sys
from collections.abc import Callable, Generator
from contextlib import closing, suppress

import psutil
from filelock import Timeout

from keyclips.errors import CancelledError, explain
from keyclips.indexing import inside
from keyclips.indexing.job import Job
from keyclips.indexing.pictures import index_pictures
from keyclips.indexing.schedule import next_job
from keyclips.indexing.screen import index_screen
from keyclips.indexing.supervisor import worker_lock
from keyclips.indexing.words import index_speech, index_subtitles
from keyclips.settings import Settings
from keyclips.store import tracks
from keyclips.store.database import Store
from keyclips.store.tracks import SupersededError, Track

# Each yields after every committed step, and ends with its pass.
_PASSES: dict[str, Callable[[Job], Generator[None]]] = {
    "picture": index_pictures,
    "subtitles": index_subtitles,
    "speech": index_speech,
    "screen": index_screen,
}


def work(settings: Settings) -> None:
    """Returns when nothing is wanted, or at once if another worker is at it."""
    with suppress(psutil.Error):  # queries come first
        if sys.platform == "win32":
            psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            psutil.Process().nice(max(psutil.Process().nice(), 15))
    store = Store(settings.home)
    with suppress(Timeout), worker_lock(settings):
        while track := _most_urgent(store):
            inside.report(track.id)
            try:
                _run(settings, store, track)
            except SupersededError:
                continue
            except CancelledError:
                raise
            except Exception as error:
                with store.write() as db:
                    tracks.update(db, track.id, error=str(explain(error)), activity=None)


def _most_urgent(store: Store) -> Track | None:
    inside.pulse()
    with store.read() as db:
        job = next_job(tracks.wanted(db))
    return job.track if job else None


def _run(settings: Settings, store: Store, track: Track) -> None:
    with closing(_PASSES[track.kind](Job(settings, store, track))) as steps:
        for _ in steps:
            urgent = _most_urgent(store)
            if urgent is None or urgent.id != track.id:
                return
