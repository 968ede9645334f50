"""What every command does first."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

if TYPE_CHECKING:
    from keyclips.library import Library

Verbose = Annotated[bool, Parameter(negative=(), help="Show each step and tracebacks on stderr")]


def open_library(verbose: bool, **settings: Any) -> Library:
    from keyclips.library import Library

    if verbose:  # without the flag, the environment decides
        settings["verbose"] = True
    return Library(**settings)


@contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects and no garbage, so collecting during them is a tenth wasted."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
