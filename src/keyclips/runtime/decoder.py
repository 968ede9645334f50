"""Decode in child processes during a call, so that a damaged file cannot take the caller down."""

from collections.abc import Callable
from typing import Any

from keyclips.runtime import child
from keyclips.runtime.caller import Caller
from keyclips.runtime.children import Pool
from keyclips.settings import Settings

_PROCESSES = 4
_LONGEST_STALL_SECONDS = 15  # a hang must be reported within the call that met it


class Decoder:
    def __init__(self, settings: Settings) -> None:
        self._pool = Pool("decoder", _PROCESSES, settings.short_idle_seconds)
        self._stall_seconds = min(settings.stall_seconds, _LONGEST_STALL_SECONDS)

    def call[T](self, caller: Caller, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function of `media`, whose last parameter is a pulse."""
        with self._pool.child(caller.cancelled) as process:
            return process.call(
                function,
                *arguments,
                child.pulse,
                silence=self._stall_seconds,
                cancelled=caller.cancelled,
            )

    def close(self) -> None:
        self._pool.close()
