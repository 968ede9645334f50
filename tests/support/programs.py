"""Running the product and other programs."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from importlib import import_module

import psutil
import pytest

KEYCLIPS = [sys.executable, "-m", "keyclips"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals or links")


def need(*names):
    """A missing program skips a test on a developer's machine, and fails it in CI."""
    for name in names:
        if not shutil.which(name):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return shutil.which(names[0])


def need_module(name):
    """Likewise for a library that has to be compiled."""
    return import_module(name) if os.environ.get("CI") else pytest.importorskip(name)


def cli(*arguments, check=True, **options):
    command = [*KEYCLIPS, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def cli_json(*arguments):
    return json.loads(cli(*arguments, "--json").stdout)


def eventually(condition, seconds=90):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def descendants(word=""):
    """This process's live descendants whose command line has the word."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if is_alive(process) and word in " ".join(process.cmdline()):
                found.append(process)
    return found


def is_alive(process):
    """A killed process shows as a zombie before its other threads have ended."""
    try:
        running = process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        return running and process.is_running()
    except psutil.Error:
        return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def listening(command, port, **options):
    """A server of the test's own on loopback."""

    def accepts():
        assert process.poll() is None, "the server exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = subprocess.Popen(command, **options)
    try:
        eventually(accepts, 180)
        yield process
    finally:
        process.kill()
        process.wait()
