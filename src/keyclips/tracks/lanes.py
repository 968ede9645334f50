"""Work on several parts of a video at once, on threads."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress

from keyclips.errors import CancelledError
from keyclips.runtime import child

type Lane[T] = Callable[[Callable[[], None]], Iterator[T]]


def in_turn[T](lanes: Sequence[Lane[T]], ahead: int = 1) -> Generator[T]:
    """An item from each lane in turn, each lane working at most `ahead` items in advance. A lane
    is given a pulse to call. Its error is raised here, and closing this generator stops all."""
    stopped = threading.Event()

    def pulse() -> None:
        if stopped.is_set():
            raise CancelledError
        child.pulse()

    def run(lane: Lane[T], items: queue.Queue[tuple[T] | Exception | None]) -> None:
        def hand_over(item: tuple[T] | Exception | None) -> None:
            while not stopped.is_set():
                with suppress(queue.Full):
                    items.put(item, timeout=0.1)
                    return

        try:
            for item in lane(pulse):
                hand_over((item,))
            hand_over(None)
        except Exception as error:
            hand_over(error)

    running: deque[queue.Queue[tuple[T] | Exception | None]] = deque()
    for lane in lanes:
        running.append(queue.Queue(ahead))
        threading.Thread(target=run, args=(lane, running[-1]), daemon=True).start()
    try:
        while running:
            item = (items := running.popleft()).get()
            if isinstance(item, Exception):
                raise item
            if item:
                running.append(items)
                yield item[0]
    finally:
        stopped.set()
