"""Work that may outlast a call. The same call again waits for the same work."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from keyclips.errors import CancelledError, KeyclipsError
from keyclips.tools.caller import Caller

T = TypeVar("T")

_KEPT_SECONDS = 900


class UnfinishedError(KeyclipsError):
    """The caller's time ran out first. Tools that have a state report it instead."""

    def __init__(self, status: str, partial: Any = None) -> None:
        super().__init__(f"Still working ({status}). Make the same call again to wait further.")
        self.partial = partial


class Task(Generic[T]):
    def __init__(self, status: str) -> None:
        self.status = status
        self.partial: Any = None
        self.cancelled = threading.Event()
        self.done = threading.Event()
        self.waiters = 0
        self.finished_at = 0.0
        self.result: T
        self.error: Exception | None = None

    def say(self, status: str) -> None:
        if self.cancelled.is_set():
            raise CancelledError("The call was cancelled.")
        self.status = status

    def run(self, work: "Callable[[Task[T]], T]") -> None:
        try:
            self.result = work(self)
        except Exception as error:
            self.error = error
        self.finished_at = time.monotonic()
        self.done.set()


class Tasks:
    def __init__(self) -> None:
        self._tasks: dict[Hashable, Task[Any]] = {}
        self._lock = threading.Lock()

    def run(
        self,
        key: Hashable,
        status: str,
        work: Callable[[Task[T]], T],
        caller: Caller,
        deadline: float | None = None,
    ) -> T:
        """Start the work unless it is under way, and wait until the deadline."""
        deadline = caller.deadline() if deadline is None else deadline
        task = self._join(key, status, work)
        try:
            while not task.done.wait(min(max(deadline - time.monotonic(), 0), 0.1)):
                caller.pause(0)
                if caller.progress:
                    caller.progress(task.status)
                if time.monotonic() >= deadline:
                    raise UnfinishedError(task.status, task.partial)
        except (CancelledError, KeyboardInterrupt):
            if task.waiters == 1:
                task.cancelled.set()
            raise
        else:
            self._drop(key, task)
        finally:
            with self._lock:
                task.waiters -= 1
        if task.error:
            raise task.error
        return task.result

    def cancel(self, belongs: Callable[[Hashable], bool]) -> None:
        with self._lock:
            for key in [key for key in self._tasks if belongs(key)]:
                self._tasks.pop(key).cancelled.set()

    def _join(self, key: Hashable, status: str, work: Callable[[Task[T]], T]) -> Task[T]:
        with self._lock:
            old = time.monotonic() - _KEPT_SECONDS
            self._tasks = {
                name: task
                for name, task in self._tasks.items()
                if not task.cancelled.is_set() and not 0 < task.finished_at < old
            }
            if key not in self._tasks:
                self._tasks[key] = Task(status)
                threading.Thread(target=self._tasks[key].run, args=(work,), daemon=True).start()
            self._tasks[key].waiters += 1
            return self._tasks[key]

    def _drop(self, key: Hashable, task: Task[Any]) -> None:
        with self._lock:
            if self._tasks.get(key) is task:
                del self._tasks[key]
