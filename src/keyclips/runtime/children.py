"""Run calls in child processes, so that a native hang, a crash or an out-of-memory kill costs
one call and not the connection.

`multiprocessing`, and Pebble on top of it, would import the user's main script again. loky does
not, but it cannot stop one call, hear its progress or tell a slow call from a hung one.
"""

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from keyclips.errors import CancelledError, KeyclipsError
from keyclips.runtime.child import Message, pulse

_TICK_SECONDS = 0.1
_GRACE_TICKS = 20  # for a cancelled call to stop by itself, which keeps its model loaded
_START_SECONDS = 120
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would hand each frame's memory back to the system, and fault it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}

_alive: set[Child] = set()


class ChildLostError(KeyclipsError):
    """The process died or hung."""

    def __init__(self, message: str, *, hung: bool = False) -> None:
        super().__init__(message)
        self.hung = hung


@atexit.register
def stop_all() -> None:
    for child in list(_alive):
        child.stop()


class Child:
    def __init__(self, role: str) -> None:
        self._role = role
        code = "from keyclips.runtime.child import serve; serve()"
        # A group of its own keeps Ctrl-C and Ctrl-Z for the parent; it ends when its stdin closes.
        apart: dict[str, Any] = (
            {"creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)}
            if os.name == "nt"
            else {"process_group": 0}
        )
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", code, f"keyclips-{role}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ENVIRONMENT | dict(os.environ),
            **apart,
        )
        self._messages: queue.SimpleQueue[tuple[Message, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        _alive.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        _alive.discard(self)
        self._process.kill()
        with suppress(OSError, subprocess.TimeoutExpired):
            self._process.wait(2)
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def call[T](
        self,
        function: Callable[..., T],
        *arguments: Any,
        silence: float | None = None,
        report: Callable[[Any], None] = lambda news: None,
        cancelled: threading.Event | None = None,
    ) -> T:
        """The child is stopped if it shows no life for `silence` seconds."""
        self._send(pickle.dumps((function, arguments, silence)))
        # Ticks are counted, not read off a clock, so a laptop's sleep is not taken for a hang.
        quiet_ticks, grace, allowed = 0, None, max(silence or 0, _START_SECONDS)
        while True:
            if silence:
                pulse()  # this process may be a child too, and this wait has an end
            if grace is None and cancelled and cancelled.is_set():
                self._send(None)
                grace = _GRACE_TICKS
            try:
                kind, value = self._messages.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                quiet_ticks += 1
            else:
                quiet_ticks, allowed = 0, silence or 0
                if kind is Message.RESULT:
                    return value  # type: ignore[no-any-return]
                if kind is Message.ERROR:
                    raise value
                if kind is Message.GONE:
                    raise self._died()
                if kind is Message.REPORT:
                    report(value)
            if grace is not None and (grace := grace - 1) < 0:
                self.stop()
                raise CancelledError
            if silence and quiet_ticks * _TICK_SECONDS > allowed:
                self.stop()
                raise ChildLostError(
                    f"The {self._role} hung: it made no progress for {silence:g} s and was "
                    "stopped. A file may be damaged, or a disk or the network slow. "
                    "Asking again retries.",
                    hung=True,
                )

    def _died(self) -> ChildLostError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        code = self._process.returncode
        self.stop()
        cause = (
            "was killed, probably for lack of memory" if code == -9 else f"crashed (code {code})"
        )
        return ChildLostError(f"The {self._role} {cause}. Asking again retries.")

    def _send(self, message: bytes | None) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # a dead child is noticed by the listener
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        with suppress(Exception), self._process.stdout as pipe:
            while True:
                self._messages.put(pickle.load(pipe))
        self._messages.put((Message.GONE, None))


class Pool:
    """Up to `size` children of one role, kept until they have been idle for a while."""

    def __init__(self, role: str, size: int, idle_seconds: float) -> None:
        self._role, self._idle_seconds = role, idle_seconds
        self._slots = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._idle: list[tuple[Child, threading.Timer]] = []
        self._busy: set[Child] = set()
        self._closed = False

    @contextmanager
    def child(self, cancelled: threading.Event | None = None) -> Iterator[Child]:
        while not self._slots.acquire(timeout=_TICK_SECONDS):
            if cancelled and cancelled.is_set():
                raise CancelledError
        try:
            child = self._take()
            try:
                yield child
            except KeyboardInterrupt:
                child.stop()
                raise
            finally:
                self._keep(child)
        finally:
            self._slots.release()

    def _take(self) -> Child:
        with self._lock:
            if self._closed:
                raise CancelledError("The library was closed.")
            while self._idle:
                child, timer = self._idle.pop()
                timer.cancel()
                if child.alive:
                    break
                child.stop()
            else:
                child = Child(self._role)
            self._busy.add(child)
            return child

    def _keep(self, child: Child) -> None:
        def retire() -> None:
            with self._lock:
                if (child, timer) in self._idle:
                    self._idle.remove((child, timer))
                    child.stop()

        timer = threading.Timer(self._idle_seconds, retire)
        timer.daemon = True
        with self._lock:
            self._busy.discard(child)
            if not self._closed:
                self._idle.append((child, timer))
                timer.start()

    def close(self) -> None:
        """Stop all the children, and start no more."""
        with self._lock:
            self._closed = True
            for child, timer in self._idle:
                timer.cancel()
                child.stop()
            for child in self._busy:
                child.stop()
            self._idle.clear()
