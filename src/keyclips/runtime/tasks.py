"""Work that may outlast a call. The same call again waits for the same work."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any

from cachetools import TTLCache

from keyclips.errors import CancelledError, KeyclipsError
from keyclips.runtime.caller import Caller, Progress
from keyclips.states import TrackState

_KEPT_SECONDS, _MOST_KEPT = 900, 64


class UnfinishedError(KeyclipsError):
    """The caller's time ran out first. Tools that have a state report it instead."""

    needs_log = False

    def __init__(self, status: str, partial: Any = None) -> None:
        super().__init__(f"Still working ({status}). Make the same call again to wait further.")
        self.partial = partial


class Task[T](Caller):
    """Acts for the caller that started it: with the same trust, and without the deadline."""

    def __init__(self, caller: Caller, status: str, video_id: str | None) -> None:
        super().__init__(
            trusted=caller.trusted,
            grace_seconds=caller.grace_seconds,
            limits=caller.limits,
            background=caller.background,
            on_progress=self._record,
        )
        self.status, self.video_id = status, video_id
        self.partial: Any = None  # what there is to show so far
        self.future: Future[T] = Future()
        self.waiters = 0

    def _record(self, progress: Progress) -> None:
        if not isinstance(progress, str):
            parts = [
                track.detail or f"{kind} {track.progress:.0%}"
                for video in progress
                for kind, track in video.tracks.items()
                if track.state is TrackState.WORKING
            ]
            progress = f"indexing: {', '.join(parts[:3]) or 'queued'}"
        self.status = progress


class Tasks:
    def __init__(self) -> None:
        self._running: dict[Hashable, Task[Any]] = {}
        self._uncollected: TTLCache[Hashable, Task[Any]] = TTLCache(_MOST_KEPT, _KEPT_SECONDS)
        self._lock = threading.Lock()

    def run[T](
        self,
        caller: Caller,
        key: Hashable,
        status: str,
        work: Callable[[Task[T]], T],
        *,
        deadline: float | None = None,
        video_id: str | None = None,
        still_holds: Callable[[T], bool] = lambda result: True,
    ) -> T:
        """Start the work unless it is under way, and wait until the deadline.

        The result of work that an earlier call began is used only if it `still_holds`.
        Forgetting `video_id` cancels the work.
        """
        deadline = caller.deadline() if deadline is None else deadline
        key = (key, caller.trusted)
        task, is_new = self._join(key, Task(caller, status, video_id), work)
        result = self._wait(caller, key, task, deadline)
        if is_new or still_holds(result):
            return result
        task, _ = self._join(key, Task(caller, status, video_id), work)
        return self._wait(caller, key, task, deadline)

    def cancel(self, video_id: str | None = None) -> None:
        """The tasks of one video, or all."""
        with self._lock:
            for tasks in (self._running, self._uncollected):
                for key, task in list(tasks.items()):
                    if video_id in (None, task.video_id):
                        task.cancelled.set()
                        tasks.pop(key, None)

    def _join[T](
        self, key: Hashable, new: Task[T], work: Callable[[Task[T]], T]
    ) -> tuple[Task[T], bool]:
        with self._lock:
            task = self._running.get(key) or self._uncollected.get(key)
            if task is None or task.cancelled.is_set():
                task = self._running[key] = new
                # Not an executor's thread, which would hold up the program's exit.
                threading.Thread(target=self._work, args=(key, new, work), daemon=True).start()
            task.waiters += 1
        return task, task is new

    def _work[T](self, key: Hashable, task: Task[T], work: Callable[[Task[T]], T]) -> None:
        def finish() -> None:
            with self._lock:
                if self._running.get(key) is task:
                    self._uncollected[key] = self._running.pop(key)

        try:
            result = work(task)
        except BaseException as error:
            finish()
            task.future.set_exception(error)
        else:
            finish()
            task.future.set_result(result)

    def _wait[T](self, caller: Caller, key: Hashable, task: Task[T], deadline: float) -> T:
        try:
            while not wait([task.future], min(max(deadline - time.monotonic(), 0), 0.1)).done:
                caller.report(task.status)
                if time.monotonic() >= deadline:
                    raise UnfinishedError(task.status, task.partial)
        except CancelledError, KeyboardInterrupt:
            if task.waiters == 1:
                task.cancelled.set()
            raise
        finally:
            with self._lock:
                task.waiters -= 1
        with self._lock:
            if self._uncollected.get(key) is task:
                del self._uncollected[key]
        return task.future.result()
