"""The child's side of `children.Child`: run calls, show life, and end with the parent."""

import faulthandler
import os
import pickle
import queue
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from typing import IO, Any

from keyclips.errors import CancelledError, explain

_PULSE_SECONDS = 0.25
_BUSY_SHARE = 0.01  # of a core; threads that only wait use less
_COMPUTING_STALLS = 20  # how many times the allowed silence one computation may last


class Message(Enum):
    """What a child sends to its parent."""

    PULSE = auto()
    REPORT = auto()
    RESULT = auto()
    ERROR = auto()
    GONE = auto()  # added by the parent when the pipe closes


class _Pipe:
    def __init__(self) -> None:
        self.outbox: IO[bytes] | None = None
        self.lock = threading.Lock()
        self.cancelled = threading.Event()
        self.silence: float | None = None
        self.last_sent = 0.0

    def send(self, kind: Message, value: Any = None) -> None:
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


_pipe = _Pipe()


def pulse() -> None:
    """Show that work is moving, and stop it if the call was cancelled."""
    if _pipe.cancelled.is_set():
        raise CancelledError
    if time.monotonic() - _pipe.last_sent > _PULSE_SECONDS:
        _pipe.send(Message.PULSE)


def report(news: Any) -> None:
    _pipe.send(Message.REPORT, news)


@contextmanager
def computing() -> Iterator[None]:
    """Around work that cannot pulse, such as loading or running a model.

    Using the processor counts as life, for a limited time. So a deadlock or a dead connection is
    stopped as soon as any other hang, and an endless loop later.
    """
    done = threading.Event()

    def beat() -> None:
        used = time.process_time()
        for _ in range(round(_COMPUTING_STALLS * (_pipe.silence or 0) / _PULSE_SECONDS)):
            if done.wait(_PULSE_SECONDS):
                return
            before, used = used, time.process_time()
            if used - before > _BUSY_SHARE * _PULSE_SECONDS:
                _pipe.send(Message.PULSE)

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def serve() -> None:
    # Whatever a library prints or reads must not touch the pipes.
    inbox, _pipe.outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                if (call := pickle.load(inbox)) is None:
                    _pipe.cancelled.set()
                else:
                    _pipe.cancelled.clear()
                    calls.put(call)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        call = calls.get()
        try:
            function, arguments, _pipe.silence = pickle.loads(call)
            _pipe.send(Message.PULSE)
            reply = Message.RESULT, function(*arguments)
        except Exception as error:
            # A traceback cannot be pickled, so it travels as a note, which the log prints.
            trace, shown = traceback.format_exc(), explain(error)
            shown.add_note(f"In the child process:\n{trace}")
            reply = Message.ERROR, shown
        _pipe.silence = None
        faulthandler.cancel_dump_traceback_later()
        _pipe.send(*reply)
        del reply
