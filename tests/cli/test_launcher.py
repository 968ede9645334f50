"""The first start of the bundle and the plugin, with uv and the driver's program faked."""

import subprocess
import sys
import venv

import pytest

from scripts.build_bundle import LAUNCHER
from tests.support.programs import posix_only

pytestmark = [posix_only, pytest.mark.skipif(sys.platform == "darwin", reason="has one build")]

# PyTorch's own index is out of reach, and the default one works.
UV = """#!/bin/sh
echo "$@" >> "$HOME/calls"; echo noise
case "$*" in *--torch-backend*) exit 1;; esac
echo > "$HOME/path/torch.py"
"""


def test_torch_is_chosen_by_the_card_installed_once_and_kept_off_stdout(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    (path := tmp_path / "path").mkdir()
    for name in ("uv", "nvidia-smi"):
        (path / name).write_text(UV)
        (path / name).chmod(0o755)
    env = {"HOME": str(tmp_path), "PATH": str(path), "PYTHONPATH": f"{path}:{LAUNCHER}"}
    command = [tmp_path / "venv/bin/python", "-B", "-c", "import launch; launch.add_torch()"]
    assert [subprocess.check_output(command, env=env) for _ in range(2)] == [b"", b""]
    first, second = (tmp_path / "calls").read_text().splitlines()
    assert first == f"{second} --torch-backend auto" and "torch torchvision" in second
