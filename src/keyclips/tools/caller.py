"""Who is calling: what they may read, how long they can wait, and whether they still do."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from keyclips.errors import CancelledError
from keyclips.results import VideoStatus

MCP_PATIENCE_SECONDS = 20  # the strictest clients give up after 30


@dataclass
class Caller:
    """The default is the user's own program, which may read anything and wait for ever."""

    over_mcp: bool = False
    stays: bool = True  # False for a command that exits, for which background work is pointless
    progress: Callable[[Sequence[VideoStatus] | str], None] | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)
    began: float = field(default_factory=time.monotonic)

    def deadline(self, wait_seconds: float | None = None) -> float:
        """On the monotonic clock."""
        wait = math.inf if wait_seconds is None else wait_seconds
        return self.began + (min(wait, MCP_PATIENCE_SECONDS) if self.over_mcp else wait)

    def pause(self, seconds: float) -> None:
        if self.cancelled.wait(seconds):
            raise CancelledError("The call was cancelled.")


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
