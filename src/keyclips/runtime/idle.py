"""Give memory back when no call has come for a while."""

import ctypes
import gc
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

_M_ARENA_MAX = -8


def _tell_glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl has no such calls, and does not need them
            getattr(ctypes.CDLL(None), function)(*arguments)


def use_one_heap() -> None:
    """Call before any thread starts. The end of a thread's own heap is never given back."""
    _tell_glibc("mallopt", _M_ARENA_MAX, 1)


def _return_free_memory() -> None:
    """glibc keeps what was freed in the middle of its heap until it is told not to."""
    gc.collect()
    _tell_glibc("malloc_trim", 0)


class IdleTimers:
    """Each action runs once its number of seconds has passed since the last call ended."""

    def __init__(self, actions: Sequence[tuple[float, Callable[[], None]]]) -> None:
        self._actions = actions
        self._timers: list[threading.Timer] = []
        self._calls = 0
        self._lock = threading.Lock()

    @contextmanager
    def busy(self) -> Iterator[None]:
        with self._lock:
            self._calls += 1
            self.cancel()
        try:
            yield
        finally:
            with self._lock:
                self._calls -= 1
                if not self._calls:
                    self._timers = [self._start(*action) for action in self._actions]

    def cancel(self) -> None:
        for timer in self._timers:
            timer.cancel()

    @staticmethod
    def _start(seconds: float, action: Callable[[], None]) -> threading.Timer:
        def run() -> None:
            action()
            _return_free_memory()

        timer = threading.Timer(seconds, run)
        timer.daemon = True
        timer.start()
        return timer
