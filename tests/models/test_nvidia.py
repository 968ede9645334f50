"""Cards that torch cannot use. The driver's program and torch's answers are faked."""

import os
import shlex
import subprocess
import sys

import pytest
import torch

from keyclips.cli import diagnosis
from keyclips.models import catalogue, nvidia
from keyclips.settings import Settings
from tests.support.programs import need, posix_only
from tests.support.sounds import recording

pytestmark = posix_only

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040). Please update"
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nSearch for"


def forget():
    for known in (nvidia.card, nvidia.failure, nvidia._torch_cuda, catalogue.resolve_device):
        known.cache_clear()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def set_up(card, cuda, error=None):
        def ones(size, device, on_cpu=torch.ones):
            if error:
                raise RuntimeError(error)
            return on_cpu(size)

        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{card}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
        (tmp_path / "version.py").write_text(f"cuda = {cuda!r}")
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setattr(torch.__spec__, "submodule_search_locations", [str(tmp_path)])
        monkeypatch.setattr(torch, "ones", ones)
        forget()

    yield set_up
    forget()


@pytest.mark.parametrize(
    ("card", "cuda", "error", "cause", "remedy"),
    [
        ("RTX 4070, 581.29, 8.9", None, None, "CPU build", "--torch-backend cu130"),
        ("RTX 3060, 550.120, 8.6", "13.0", OLD_DRIVER, "too old", "--torch-backend cu126"),
        ("GTX 1080, 580.95.05, 6.1", "13.0", NO_KERNEL, "no kernel", "--torch-backend cu126"),
        ("RTX 5090, 570.86, 12.0", "13.0", OLD_DRIVER, "too old", "driver from 570 to 580"),
        ("GTX 780, 470.256, 3.5", "12.6", OLD_DRIVER, "too old", "No build"),
    ],
)
def test_an_unusable_card_means_the_cpu_and_a_remedy(machine, card, cuda, error, cause, remedy):
    machine(card, cuda, error)
    (note,) = nvidia.advice(Settings())
    assert catalogue.resolve_device("auto") == "cpu" and cause in note and remedy in note
    assert nvidia.advice(Settings(device="cpu")) == []


def test_doctor_and_indexing_give_the_command_for_this_environment(machine, library, tmp_path):
    machine("RTX 4070, 581.29, 8.9", None)
    (note,) = library.index_video(recording(tmp_path / "talk.wav")).notes
    assert f"pip install --python {shlex.quote(sys.executable)} --torch-backend" in note
    assert note in diagnosis.lines(diagnosis.diagnose(library))


def test_a_card_that_works_is_used(machine):
    machine("RTX 4070, 581.29, 8.9", "13.0")
    assert catalogue.resolve_device("auto") == "cuda"
    assert nvidia.advice(Settings(speech_model="off"), thorough=True) == []


@pytest.mark.skipif(sys.platform != "linux", reason="builds an ELF library")
def test_cublas_is_found_by_name_once_it_is_loaded_from_its_wheel(tmp_path):
    folder = tmp_path / "nvidia" / "cublas" / "lib"
    folder.mkdir(parents=True)
    for name in ("libcublasLt.so.12", "libcublas.so.12"):
        build = [need("cc"), "-shared", f"-Wl,-soname,{name}", "-xc", os.devnull]
        subprocess.run([*build, "-o", folder / name], check=True)
    code = (
        "from keyclips.models.nvidia import *; assert load_cublas(); ctypes.CDLL('libcublas.so.12')"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == 0
