"""Keep a worker running for as long as this process waits for unfinished tracks."""

import atexit
import threading
import time
from contextlib import suppress

from filelock import Timeout

from keyclips.errors import CancelledError, KeyclipsError
from keyclips.jobs.worker import Worker
from keyclips.runtime.children import ChildLostError, Pool
from keyclips.runtime.log import Log
from keyclips.store import leases, tracks
from keyclips.store.database import Store

_POLL_SECONDS = 0.2
_RENEW_SECONDS = leases.LEASE_SECONDS / 4
MOST_CRASHES = 3  # one kill may be chance; this many with no progress between is the file


class Supervisor:
    def __init__(self, worker: Worker, store: Store, log: Log) -> None:
        self.error: KeyclipsError | None = None  # why no work is being done, for those who wait
        self._worker, self._owner, self._store, self._log = worker, worker.owner, store, log
        self._pool = Pool("worker", 1, worker.settings.short_idle_seconds)
        self._wanted, self._busy, self._closed = (threading.Event() for _ in range(3))
        self._starting = threading.Lock()
        self._started = False
        self._current: int | None = None

    def wake(self) -> None:
        """Call after taking a lease."""
        with self._starting:
            if self._closed.is_set():
                return
            self.error = None
            self._wanted.set()
            if not self._started:
                self._started = True
                atexit.register(self.close)
                for loop in (self._supervise, self._renew):
                    threading.Thread(target=loop, daemon=True).start()

    def close(self) -> None:
        deadline = time.monotonic() + self._worker.closing_seconds
        with suppress(KeyclipsError):
            while time.monotonic() < deadline and self._busy.is_set() and not self._has_leases():
                time.sleep(_POLL_SECONDS / 4)
        with self._starting:
            self._closed.set()
            self.error = CancelledError("The library was closed.")
        atexit.unregister(self.close)
        self._wanted.set()
        self._pool.close()
        if self._started and self._store.path.exists():
            with suppress(KeyclipsError), self._store.write() as db:
                leases.release(db, self._owner, leases.held(db, self._owner))

    def _renew(self) -> None:
        while not self._closed.wait(_RENEW_SECONDS):
            if self._busy.is_set():
                with suppress(KeyclipsError, OSError), self._store.write() as db:
                    leases.renew(db, self._owner)

    def _supervise(self) -> None:
        while self._wanted.wait() and not self._closed.is_set():
            self._wanted.clear()
            self._busy.set()
            try:
                while not self._closed.is_set() and self._has_leases():
                    if not self._run_worker():
                        self._closed.wait(_POLL_SECONDS)
            except Exception as error:  # whatever it was, the next `wake` tries again
                if not self._closed.is_set():
                    self.error = self._log.failure("the worker", error)
            self._busy.clear()

    def _has_leases(self) -> bool:
        with self._store.read() as db:
            return bool(leases.held(db, self._owner))

    def _run_worker(self) -> bool:
        """False if there was nothing that a worker of ours could do."""
        try:
            with self._worker.lock():
                pass
        except Timeout:
            return False
        if not self._worker.next_track(self._store):
            return False
        self._current = None
        try:
            with self._pool.child() as process:
                process.call(
                    self._worker.work,
                    silence=self._worker.settings.stall_seconds,
                    report=lambda track_id: setattr(self, "_current", track_id),
                    cancelled=self._closed,
                )
        except ChildLostError as error:
            if not self._closed.is_set():
                self._count_crash(error)
        return self._current is not None

    def _count_crash(self, error: ChildLostError) -> None:
        message = str(self._log.failure("the worker", error))
        with self._store.write() as db:
            # A worker that cannot even start must fail the jobs, not be restarted for ever.
            suspects = [self._current] if self._current else leases.held(db, self._owner)
            for track in tracks.by_ids(db, suspects):
                if error.hung or track.crashes + 1 >= MOST_CRASHES:
                    tracks.fail(db, track.id, self._owner.environment, message)
                else:
                    tracks.update(db, track.id, crashes=track.crashes + 1)
