"""The child's side of `children.Child`: run calls, show life, and end with the parent."""

import faulthandler
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from keyclips.errors import CancelledError, explain

_PULSE_SECONDS = 0.25


class _Line:
    def __init__(self) -> None:
        self.outbox: IO[bytes] | None = None
        self.lock = threading.Lock()
        self.cancelled = threading.Event()
        self.silence: float | None = None
        self.last_sent = 0.0

    def send(self, kind: str, value: Any = None) -> None:
        with self.lock:
            self.last_sent = time.monotonic()
            if self.outbox:
                try:
                    self.outbox.write(pickle.dumps((kind, value)))
                    self.outbox.flush()
                except OSError:
                    os._exit(0)
            if self.silence:
                # If the parent is gone too, only this timer can end a hang that holds the GIL.
                faulthandler.dump_traceback_later(2 * self.silence, exit=True)


_line = _Line()


def pulse() -> None:
    """Show that work is moving, and stop it if the call was cancelled."""
    if _line.cancelled.is_set():
        raise CancelledError("The call was cancelled.")
    if time.monotonic() - _line.last_sent > _PULSE_SECONDS:
        _line.send("pulse")


def report(news: Any) -> None:
    _line.send("report", news)


@contextmanager
def patience() -> Iterator[None]:
    """Around work that is long and quiet by nature, such as loading or running a model."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_PULSE_SECONDS):
            _line.send("pulse")

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def serve() -> None:
    # Whatever a library prints or reads must not touch the pipes.
    inbox, _line.outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                if (call := pickle.load(inbox)) is None:
                    _line.cancelled.set()
                else:
                    _line.cancelled.clear()
                    calls.put(call)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        call = calls.get()
        try:
            function, arguments, _line.silence = pickle.loads(call)
            _line.send("pulse")
            reply = "result", function(*arguments)
        except Exception as error:
            reply = "error", explain(error)
        _line.silence = None
        faulthandler.cancel_dump_traceback_later()
        _line.send(*reply)
        del reply
