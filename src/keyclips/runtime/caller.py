"""Who is calling: what they may read, how long they can wait, and how much they can take."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from keyclips.errors import CancelledError
from keyclips.results import VideoStatus

Progress = Sequence[VideoStatus] | str


@dataclass(frozen=True)
class OutputLimits:
    """The most that one result may hold."""

    images: int = 10**6
    image_side: int = 10**6
    image_bytes: int = 10**10  # of all the images together, like `pixels`
    pixels: int = 400_000_000
    transcript_bytes: int = 10**12
    listed_videos: int = 10**9


@dataclass
class Caller:
    """The default is the user's own program, which may read anything and wait for ever."""

    trusted: bool = True  # False: only the allowed folders, and what the user indexed
    max_wait_seconds: float = math.inf
    # How long a query waits for a better index than the first that can be searched.
    grace_seconds: float = math.inf
    limits: OutputLimits = field(default_factory=OutputLimits)
    background: bool = True  # False for a command, which exits when it has its result
    on_progress: Callable[[Progress], None] | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)
    began: float = field(default_factory=time.monotonic)

    def deadline(self, wait_seconds: float | None = None) -> float:
        """On the monotonic clock."""
        wait = math.inf if wait_seconds is None else wait_seconds
        return self.began + min(wait, self.max_wait_seconds)

    def sleep(self, seconds: float) -> None:
        if self.cancelled.wait(seconds):
            raise CancelledError

    def report(self, progress: Progress) -> None:
        self.sleep(0)
        if self.on_progress:
            self.on_progress(progress)


_current: ContextVar[Caller | None] = ContextVar("caller", default=None)


def current_caller() -> Caller:
    return _current.get() or Caller()


@contextmanager
def calling_as(caller: Caller) -> Iterator[Caller]:
    token = _current.set(caller)
    try:
        yield caller
    finally:
        _current.reset(token)
