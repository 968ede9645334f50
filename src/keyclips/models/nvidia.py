"""Whether this machine's NVIDIA card can be used and, if not, the command that repairs it.

Importing torch takes seconds, so the driver and torch's version file are asked first.
"""

import ctypes
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
import warnings
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from keyclips import extras
from keyclips.settings import Settings


class Card(NamedTuple):
    name: str
    driver: int
    capability: float


class Build(NamedTuple):
    """A CUDA build of torch, under the name that uv's `--torch-backend` takes."""

    name: str
    cuda: int
    least_driver: int
    capabilities: tuple[float, float]  # the first that it has kernels for, and the first beyond

    def suits(self, card: Card) -> bool:
        least, beyond = self.capabilities
        return card.driver >= self.least_driver and least <= card.capability < beyond


# The capabilities are those of torch.cuda.PYTORCH_RELEASES_CODE_CC.
_BUILDS = (Build("cu130", 13, 580, (7.5, 13)), Build("cu126", 12, 525, (5, 10)))
_CUBLAS = (
    ("cublasLt64_12.dll", "cublas64_12.dll")
    if sys.platform == "win32"
    else ("libcublasLt.so.12", "libcublas.so.12")
)


@cache
def card() -> Card | None:
    """The first card, if there is one with a working driver."""
    if program := shutil.which("nvidia-smi"):
        with suppress(OSError, subprocess.SubprocessError, ValueError):
            listed = subprocess.check_output(
                [program, "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                text=True,
                timeout=10,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            name, driver, capability = listed.partition("\n")[0].rsplit(",", 2)
            return Card(name, int(driver.partition(".")[0]), float(capability))
    return None


def _folders_of(package: str) -> list[Path]:
    spec = find_spec(package)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]


@cache
def _torch_cuda() -> int | None:
    """The major version of CUDA that the installed torch was built for."""
    version = runpy.run_path(str(_folders_of("torch")[0] / "version.py"))["cuda"]
    return int(version.partition(".")[0]) if version else None


@cache
def failure() -> str | None:
    """Why torch cannot compute on the card. It reports a card without kernels as available, so
    only a trial tells."""
    if _torch_cuda() is None:
        return "the installed torch is a CPU build"
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0].partition(". ")[0][:200]
    return None


def is_usable() -> bool:
    return shutil.which("nvidia-smi") is not None and failure() is None


@cache
def load_cublas() -> bool:
    """CTranslate2 asks for cuBLAS 12 by name, and so finds it once it is loaded. Wheels put it
    where the system does not look."""
    holder = _wheel_with_cublas()
    try:
        for name in _CUBLAS:
            ctypes.CDLL(str(holder / name) if holder else name)
    except OSError:
        return False
    return True


def _wheel_with_cublas() -> Path | None:
    folders = [root / "lib" for root in _folders_of("torch")]
    folders += [root / "cublas" / end for root in _folders_of("nvidia") for end in ("lib", "bin")]
    return next((folder for folder in folders if (folder / _CUBLAS[-1]).exists()), None)


def advice(settings: Settings, *, thorough: bool = False) -> list[str]:
    """Notes on a card that stands idle. Unless `thorough`, torch is tried only where its build
    does not suit the card."""
    if settings.device != "auto" or not (found := card()):
        return []
    build = next((build for build in _BUILDS if build.suits(found)), None)
    looks_right = build and build.cuda == _torch_cuda()
    if (thorough or not looks_right) and (cause := failure()):
        return [
            f"The {found.name} is not used ({cause}), so the work is done on the CPU, which is "
            f"slower. {_remedy(found, build)} KEYCLIPS_DEVICE=cpu hides this note."
        ]
    has_speech = settings.speech_model != "off" and extras.installed()["speech"]
    if has_speech and not (_wheel_with_cublas() or load_cublas()):
        return [
            f"Speech is transcribed on the CPU, since Whisper needs cuBLAS 12 for the {found.name}."
            f" The user can run this, then restart keyclips: {_install('nvidia-cublas-cu12')}"
        ]
    return []


def _remedy(found: Card, build: Build | None) -> str:
    if build:
        packages = ["--reinstall-package", "torch", "--reinstall-package", "torchvision"]
        command = _install("--torch-backend", build.name, *packages, "torch", "torchvision")
        return (
            f"The user can stop keyclips and run `{command}` or, if uvx starts it, give uvx "
            f"`--torch-backend {build.name}`."
        )
    newest = _BUILDS[0].least_driver
    if any(other.suits(found._replace(driver=newest)) for other in _BUILDS):
        return f"The user can update the NVIDIA driver from {found.driver} to {newest} or later."
    return f"No build of torch that keyclips knows has kernels for capability {found.capability}."


def _install(*arguments: str) -> str:
    """A command for this very environment, which may have no pip."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    uv = os.environ.get("UV") or shutil.which("uv", path=sysconfig.get_path("scripts"))
    install = ["pip", "install", "--python", sys.executable, *arguments]
    if uv := uv or shutil.which("uv"):
        return join([uv, *install])
    python = [sys.executable, "-m"]
    return f"{join([*python, 'pip', 'install', 'uv'])}; {join([*python, 'uv', *install])}"
