"""What a process keeps between calls, for one set of settings."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from keyclips.indexing import inside
from keyclips.indexing.children import Pool
from keyclips.indexing.supervisor import Supervisor
from keyclips.models.catalogue import encoder_name
from keyclips.settings import Settings, load_settings
from keyclips.store.database import Store
from keyclips.tools.core.tasks import Task, Tasks

T = TypeVar("T")

_DECODERS = 4
_CALL_STALL_SECONDS = 15  # a hang must be reported within the call that met it


class Recent(Generic[T]):
    """The values last used, each kept until its version changes."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[Hashable, tuple[Hashable, T]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, version: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            entry = self._values.get(key)
        if entry is None or entry[0] != version:
            entry = (version, make())
        with self._lock:
            self._values[key] = entry
            self._values.move_to_end(key)
            while len(self._values) > self._size:
                self._values.popitem(last=False)
        return entry[1]

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._values.pop(key, None)


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.encoder = encoder_name(settings)
        self.store = Store(settings.home)
        self.supervisor = Supervisor(settings, self.store)
        self.decoders = Pool("decoder", _DECODERS, settings.idle_seconds)
        self.answerers = Pool("answer model", 1, settings.idle_seconds)
        self.tasks = Tasks()
        self.awaited: set[int] = set()  # tracks whose failure would still be news to the caller
        self.probes: Recent[Any] = Recent(256)
        self.timelines: Recent[Any] = Recent(4)
        self.codes: Recent[Any] = Recent(100_000)

    def decode(self, task: Task[Any], function: Callable[..., T], *arguments: Any) -> T:
        """Call a function of `media`, whose last parameter is a pulse, in a child process."""
        with self.decoders.child(task.cancelled) as child:
            return child.call(
                function,
                *arguments,
                inside.pulse,
                silence=min(self.settings.stall_seconds, _CALL_STALL_SECONDS),
                cancelled=task.cancelled,
            )

    def close(self) -> None:
        self.tasks.cancel(lambda key: True)
        self.supervisor.close()
        self.decoders.close()
        self.answerers.close()


_sessions: dict[Hashable, Session] = {}
_lock = threading.Lock()


def current_session() -> Session:
    """The environment is read at each call, so a program can change its settings as it runs."""
    key = tuple(item for item in os.environ.items() if item[0].upper().startswith("KEYCLIPS_"))
    with _lock:
        if key not in _sessions:
            _sessions[key] = Session(load_settings())
        return _sessions[key]


def close_sessions() -> None:
    with _lock:
        while _sessions:
            _sessions.popitem()[1].close()
