"""All that keyclips asks of Ray: connect, check the nodes, and map parts over pools of actors.

This runs in the worker's process, so the environment that it sets goes no further.
"""

import logging
import math
import os
import pickle
import secrets
import socket
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from keyclips import extras
from keyclips.errors import KeyclipsError
from keyclips.jobs.parts import Part
from keyclips.jobs.supervisor import MOST_CRASHES
from keyclips.models.catalogue import cores
from keyclips.runtime.children import ChildLostError, Pool
from keyclips.settings import Settings, load_settings
from keyclips.tracks import PICTURE, SPEECH
from keyclips.tracks.kind import Batch, Kind
from keyclips.version import __version__

Result = list[Batch] | KeyclipsError
Check = Callable[[], str | None]

LOCAL = "local"
_GPU_KINDS = (PICTURE, SPEECH)
_ACTOR_BYTES = 1.5e9  # with all its models loaded
_CONNECT_SECONDS = 10


class ClusterError(KeyclipsError):
    """Ray or one of its nodes cannot be used."""

    needs_log = False


@contextmanager
def connection(address: str, **resources: int) -> Iterator[str]:
    """Yields the cluster's address. `resources` are for the one that `local` starts."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == LOCAL:
        # Ray's one switch for listening on loopback only. It works on Linux too.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        os.environ.setdefault("RAY_AUTH_MODE", "token")  # or any user here could run code in it
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
        resources = {"num_cpus": cores(), **resources}
    elif address != "auto":
        _require_listener(address)
    import ray
    from ray._private.node import Node

    quiet = {"logging_level": logging.ERROR, "log_to_driver": False, "include_dashboard": False}
    try:
        # With the dashboard and the reports both off, a head still starts this server, which asks
        # the clouds' metadata addresses where it is. Ray has no switch for that.
        with mock.patch.object(Node, "start_api_server"):
            context = ray.init(address, **quiet, **resources)
    except Exception as error:
        raise _unreachable(address, str(error).strip().partition("\n")[0]) from error
    try:
        yield context.address_info["gcs_address"]
    finally:
        ray.shutdown()


def _require_listener(address: str) -> None:
    """Ray would keep trying for many minutes."""
    try:
        place = urlsplit(f"//{address}")
        if not place.hostname or not place.port:
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise _unreachable(address, str(error)) from None


def _unreachable(address: str, cause: str) -> ClusterError:
    return ClusterError(
        f"Ray cannot be used at {address} ({cause}). On a machine of the cluster, give the "
        "HOST:PORT of its head, or `auto`. `local` starts one here."
    )


def _node_check(settings: Settings) -> Check:
    """A closure, which Ray sends whole: the node may have another keyclips, or none."""
    used = {"speech": settings.speech_model != "off", "screen": settings.screen_text}
    needed = [extra for extra in used if used[extra] and extras.is_installed(extra)]
    ours = __version__

    def problem() -> str | None:
        try:
            import keyclips

            if keyclips.__version__ != ours:
                return f"has keyclips {keyclips.__version__}. Install {ours} there"
            from keyclips.extras import is_installed
        except ImportError as error:
            return f"cannot import keyclips ({error}). Install {ours} there"
        lacking = ",".join(extra for extra in needed if not is_installed(extra))
        return f"lacks an extra. Install keyclips[{lacking}] there" if lacking else None

    return problem


def _name(node: dict[str, Any]) -> str:
    return f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']}, {node['NodeID'][:8]})"


@dataclass(frozen=True)
class _Actors:
    """The shape of one pool."""

    count: int
    cores: int
    on_gpu: bool


class Nodes:
    """The nodes that are alive now."""

    def __init__(self, settings: Settings) -> None:
        import ray

        self._settings, self._check = settings, _node_check(settings)
        alive = [node for node in ray.nodes() if node["Alive"]]
        self._nodes = [node for node in alive if node["Resources"].get("CPU", 0) >= 1]
        if not self._nodes:
            raise ClusterError("No node of the Ray cluster has a CPU to offer. Start one.")
        sizes = [node["Resources"] for node in self._nodes]
        self.cores = sum(int(size["CPU"]) for size in sizes)
        # One core an actor wastes least, where there is the memory for that many.
        each = max(math.ceil(size["CPU"] * _ACTOR_BYTES / size["memory"]) for size in sizes)
        each = min(each, *(int(size["CPU"]) for size in sizes))
        self._cpus = _Actors(sum(int(size["CPU"]) // each for size in sizes), each, on_gpu=False)
        self._gpus = None
        if settings.device != "cpu" and (sizes := [s for s in sizes if s.get("GPU", 0) >= 1]):
            each = min(math.ceil(size["CPU"] / size["GPU"]) for size in sizes)
            self._gpus = _Actors(sum(int(size["GPU"]) for size in sizes), each, on_gpu=True)

    def _actors_for(self, kind: Kind) -> _Actors:
        return self._gpus if self._gpus and kind.name in _GPU_KINDS else self._cpus

    def cores_for(self, kind: Kind) -> int:
        """How many cores work on one part."""
        return self._actors_for(kind).cores

    def _require_fit(self, paths: list[str]) -> None:
        """A node that could do nothing is one error, and not one for each file."""
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as OnNode

        check = self._check

        def problem() -> str | None:
            if any(map(os.path.exists, paths)):
                return check()
            return f"cannot see {paths[0]}. Mount its folder at the same path on every node"

        pins = (OnNode(node["NodeID"], soft=False) for node in self._nodes)
        task = ray.remote(num_cpus=0, max_retries=0)(problem)
        replies = [task.options(scheduling_strategy=pin).remote() for pin in pins]
        for node, reply in zip(self._nodes, replies, strict=True):
            try:
                found = ray.get(reply)
            except ray.exceptions.RayError:  # it has just died, and will get no work
                continue
            if found:
                raise ClusterError(f"The Ray node {_name(node)} {found}, then ask again.")

    def map(self, parts: Sequence[Part]) -> Generator[tuple[int, Result]]:
        """Each part's index and result, as they finish. Ray runs a dead node's parts again."""
        import ray.data

        self._require_fit(list(dict.fromkeys(str(part.work.path) for part in parts)))
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        context.execution_no_progress_timeout_s = -1  # each actor has a watchdog
        # The parts of one span share a row, and so an actor, which then decodes the span once.
        rows: dict[_Actors, dict[object, dict[int, Part]]] = defaultdict(lambda: defaultdict(dict))
        for index, part in enumerate(parts):
            rows[self._actors_for(part.kind)][part.work.path, part.work.span][index] = part
        datasets = (self._dataset(actors, list(own.values())) for actors, own in rows.items())
        results = reduce(ray.data.Dataset.union, datasets)
        for block in results.iter_batches(batch_size=None, prefetch_batches=0):
            for row in block["results"]:
                yield from pickle.loads(row).items()

    def _dataset(self, actors: _Actors, rows: list[dict[int, Part]]) -> Any:
        import ray.data

        count = min(actors.count, len(rows))
        items = [{"parts": pickle.dumps(row)} for row in rows]
        # The pool may shrink, so that in a full cluster a dead node's actors find room to restart.
        return ray.data.from_items(items, override_num_blocks=len(rows)).map(
            _Actor,
            fn_constructor_args=(actors, self._check),
            compute=ray.data.ActorPoolStrategy(
                min_size=1, initial_size=count, max_size=count, max_tasks_in_flight_per_actor=1
            ),
            # A GPU's actor reserves no cores, or the other pool could leave it no room.
            num_cpus=0 if actors.on_gpu else actors.cores,
            num_gpus=int(actors.on_gpu),
        )


class _Actor:
    """Runs parts in a child process, which keeps the models. So a file that hangs or crashes a
    decoder is met by the usual watchdog, and is not retried by Ray."""

    def __init__(self, actors: _Actors, check: Check) -> None:
        import ray

        os.environ["PYTHON_CPU_COUNT"] = str(actors.cores)
        here = ray.get_runtime_context().get_node_id()
        self._node = next(_name(node) for node in ray.nodes() if node["NodeID"] == here)
        self._device = "auto" if actors.on_gpu else "cpu"
        self._problem = check()  # the node may have joined after the others were checked
        self._pool = Pool("indexer", 1, idle_seconds=86400)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        results = {index: self._result(part) for index, part in pickle.loads(row["parts"]).items()}
        with suppress(ChildLostError), self._pool.child() as process:
            process.call(_drop_frames)
        return {"results": pickle.dumps(results)}

    def _result(self, part: Part) -> Result:
        try:
            if self._problem:
                raise ClusterError(f"It {self._problem}, then ask again.")
            return self._run(part)
        except KeyclipsError as error:
            error.args = (f"On the Ray node {self._node}: {error}",)
            return error

    def _run(self, part: Part, crashes: int = 0) -> list[Batch]:
        settings = part.work.settings
        # A node needs a home only for its converted models.
        home = settings.home if os.access(settings.home, os.W_OK) else load_settings().home
        settings = settings.model_copy(update={"home": home, "device": self._device})
        try:
            with self._pool.child() as process:
                track = replace(part.work.track, crashes=crashes)
                here = replace(part, work=replace(part.work, settings=settings, track=track))
                return process.call(here.run, silence=settings.stall_seconds)
        except ChildLostError as error:
            if error.hung or crashes + 1 >= MOST_CRASHES:
                raise
        return self._run(part, crashes + 1)


def _drop_frames() -> None:
    """No later part has a use for them, and every actor of a node has a cache on its disk."""
    from keyclips.tracks.frames import drop_cached_frames

    drop_cached_frames()
