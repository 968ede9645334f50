"""Keep a worker running for as long as this process waits for unfinished tracks."""

import atexit
import secrets
import threading
from contextlib import suppress

from filelock import FileLock, Timeout

from keyclips.errors import CancelledError, KeyclipsError
from keyclips.indexing.children import ChildLostError, Pool
from keyclips.settings import Settings
from keyclips.store import tracks
from keyclips.store.database import Store

_POLL_SECONDS = 0.5
_RENEW_SECONDS = tracks.LEASE_SECONDS / 4
_MOST_CRASHES = 3  # one kill may be chance; this many with no progress between is the file


def worker_lock(settings: Settings) -> FileLock:
    """One worker a home, so that cores and memory are spent once. A kill frees it at once."""
    return FileLock(settings.folder("locks") / "worker.lock", timeout=0)


def _work(settings: Settings) -> None:
    from keyclips.indexing.worker import work

    work(settings)


class Supervisor:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.owner = secrets.token_hex(8)
        self.trouble: KeyclipsError | None = None  # a failure that could not even be recorded
        self._settings, self._store = settings, store
        self._pool = Pool("worker", 1, settings.idle_seconds)
        self._wanted, self._busy, self._closed = (threading.Event() for _ in range(3))
        self._starting = threading.Lock()
        self._started = False
        self._current: int | None = None

    def wake(self) -> None:
        """Call after taking a lease."""
        self.trouble = None
        self._wanted.set()
        with self._starting:
            if not self._started:
                self._started = True
                atexit.register(self.close)
                for loop in (self._supervise, self._renew):
                    threading.Thread(target=loop, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        self._pool.close()
        if self._started and self._store.path.exists():
            with suppress(KeyclipsError), self._store.write() as db:
                tracks.release(db, self.owner, tracks.held(db, self.owner))

    def _renew(self) -> None:
        while not self._closed.wait(_RENEW_SECONDS):
            if self._busy.is_set():
                with suppress(KeyclipsError), self._store.write() as db:
                    tracks.renew(db, self.owner)

    def _supervise(self) -> None:
        while self._wanted.wait() and not self._closed.is_set():
            self._wanted.clear()
            self._busy.set()
            try:
                while not self._closed.is_set() and self._waiting():
                    if not self._run_worker():
                        self._closed.wait(_POLL_SECONDS)
            except CancelledError:
                pass
            except KeyclipsError as error:
                self.trouble = error
            self._busy.clear()

    def _waiting(self) -> bool:
        with self._store.read() as db:
            return bool(tracks.held(db, self.owner))

    def _run_worker(self) -> bool:
        """False if there was nothing that a worker of ours could do."""
        try:
            with worker_lock(self._settings):
                pass
        except Timeout:
            return False
        self._current = None
        try:
            with self._pool.child() as child:
                child.call(
                    _work,
                    self._settings,
                    silence=self._settings.stall_seconds,
                    report=lambda track_id: setattr(self, "_current", track_id),
                    cancelled=self._closed,
                )
        except ChildLostError as error:
            if not self._closed.is_set():
                self._blame(error)
        return self._current is not None

    def _blame(self, error: ChildLostError) -> None:
        with self._store.write() as db:
            # A worker that cannot even start must fail the jobs, not be restarted for ever.
            suspects = tracks.held(db, self.owner) if self._current is None else {self._current}
            for track in filter(None, (tracks.get(db, track_id) for track_id in suspects)):
                given_up = error.hung or track.crashes + 1 >= _MOST_CRASHES
                message = str(error) if given_up else None
                tracks.update(db, track.id, crashes=track.crashes + 1, error=message)
