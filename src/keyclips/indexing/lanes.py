"""Decode on other threads while the caller runs the model."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from keyclips.errors import CancelledError
from keyclips.indexing import inside

T = TypeVar("T")
Lane = Callable[[Callable[[], None]], Iterator[T]]


def side_by_side(lanes: Sequence[Lane[T]], ahead: int = 1) -> Generator[T]:
    """Items as the lanes make them, at most `ahead` a lane in advance. Each lane is given a pulse
    to call. A lane's error is raised here, and closing this generator stops them all."""
    items: queue.Queue[tuple[T] | Exception | None] = queue.Queue(ahead * len(lanes))
    stopped = threading.Event()

    def pulse() -> None:
        if stopped.is_set():
            raise CancelledError
        inside.pulse()

    def hand_over(item: tuple[T] | Exception | None) -> None:
        while not stopped.is_set():
            with suppress(queue.Full):
                return items.put(item, timeout=0.1)
        return None

    def run(lane: Lane[T]) -> None:
        try:
            for item in lane(pulse):
                hand_over((item,))
            hand_over(None)
        except Exception as error:
            hand_over(error)

    for lane in lanes:
        threading.Thread(target=run, args=(lane,), daemon=True).start()
    try:
        running = len(lanes)
        while running:
            item = items.get()
            if isinstance(item, Exception):
                raise item
            if item is None:
                running -= 1
            else:
                yield item[0]
    finally:
        stopped.set()
