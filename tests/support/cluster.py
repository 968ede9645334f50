"""A real Ray cluster in a network namespace that has only loopback.

Run as a module, this is one node: the head, or with an address another that joins it.
"""

import os
import secrets
import shutil
import socket
import struct
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

_UNSHARE = ["unshare", "--map-root-user", "--net"]
_MODULE = [sys.executable, "-m", __spec__.name]
_ROOT = Path(__file__).parents[2]
_SET_FLAGS, _UP = 0x8914, 1


def can_isolate():
    found = shutil.which("unshare") and shutil.which("nsenter")
    return bool(found) and subprocess.run([*_UNSHARE, "true"], check=False).returncode == 0


def kill(process):
    """With all its descendants at once, as a power cut would."""
    with suppress(psutil.Error):
        for each in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.Error):
                each.kill()
    process.communicate()


class Network(ExitStack):
    """Whatever is started in it is killed when it closes."""

    def __init__(self):
        super().__init__()
        self.address, self._enter, self._token = None, [], secrets.token_hex(16)
        holder, _ = self._serving([*_UNSHARE, *_MODULE, "loopback"])
        self._enter = ["nsenter", f"--target={holder.pid}", "--net", "--user"]
        self._enter.append("--preserve-credentials")

    def start(self, command, **variables):
        variables = {
            "HF_HUB_OFFLINE": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": self._token,
            # Ray would take half a minute to miss a node.
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "500",
            **variables,
        }
        environment = {k: v for k, v in (os.environ | variables).items() if v is not None}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*self._enter, *map(str, command)]
        process = subprocess.Popen(command, env=environment, cwd=_ROOT, text=True, **pipes)
        self.callback(lambda: process.returncode is None and kill(process))
        return process

    def add_node(self, cpus=1, gpus=0, before=(), **variables):
        """The first is the head. `before` is a command that runs the node's."""
        command = [*before, *_MODULE, self.address or "local", cpus, gpus]
        node, self.address = self._serving(command, **variables)
        return node

    def _serving(self, command, **variables):
        process = self.start(command, **variables)
        line = process.stdout.readline().strip()
        assert line, process.stderr.read()
        return process, line


def _serve(address, cpus=0, gpus=0):
    resources = {"num_cpus": int(cpus), "num_gpus": int(gpus), "object_store_memory": 500_000_000}
    with ExitStack() as stack:
        if address == "loopback":
            import fcntl

            fcntl.ioctl(socket.socket(), _SET_FLAGS, struct.pack("16sh22x", b"lo", _UP))
        elif address == "local":
            from keyclips.jobs.ray_data import connection

            address = stack.enter_context(connection(address, **resources))
        else:  # `ray start` refuses to join on loopback only
            from ray._private.node import Node
            from ray._private.parameter import RayParams

            stack.node = Node(RayParams(gcs_address=address, **resources), head=False)
        print(address, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
