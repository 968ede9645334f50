"""Start sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects and no garbage, so collecting during them is a tenth wasted."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
