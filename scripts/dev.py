"""Set up `.venv` in this clone and run a task in it. Needs nothing but Python.

python scripts/dev.py demo            answer a question about a sample video
python scripts/dev.py install         only install what the tasks below need
python scripts/dev.py test [ARGS]     run the tests; ARGS go to pytest
python scripts/dev.py lint            ruff, mypy and the import rules
python scripts/dev.py gpu FOOTAGE     the GPU tests and benchmark
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from launcher import torch_build

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = (ROOT / ".python-version").read_text("utf-8").strip()


def run(program: str | Path, *arguments: str | Path) -> None:
    if code := subprocess.run([BIN / program, *arguments], cwd=ROOT, check=False).returncode:
        sys.exit(code)


def is_right_python(python: str | None) -> bool:
    if not python:
        return False
    version = subprocess.run([python, "--version"], capture_output=True, text=True, check=False)
    return version.stdout.startswith(f"Python {PYTHON}.")


def create_environment() -> None:
    """Under another Python, uv finds the project's on this machine, or downloads it."""
    if is_right_python(sys.executable):
        venv.create(VENV, clear=True, with_pip=True)
        return
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        programs = Path(folder, BIN.name)
        run(programs / "python", "-m", "pip", "install", "uv")
        run(programs / "uv", "venv", "--clear", "--python", PYTHON, VENV)
    run("python", "-m", "ensurepip", "--default-pip")


def build_editors() -> None:
    """OpenTimelineIO is built from source, which takes minutes and needs a C++ compiler."""
    command = [BIN / "python", "-m", "pip", "install", "--editable", ".[editors]"]
    # Its build would otherwise take the first Python on the PATH.
    environment = os.environ | {"CMAKE_ARGS": "-DPYBIND11_FINDPYTHON=ON"}
    if subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode:
        print("Going on without the editors extra, whose tests will skip.", file=sys.stderr)


def set_up(extras: str) -> None:
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    done = VENV / f"installed-{extras}-{digest}"
    if not done.exists():
        if not is_right_python(shutil.which("python", path=BIN)):
            create_environment()
        has_torch = any(VENV.glob("[Ll]ib/**/site-packages/torch-*.dist-info"))
        if not has_torch and (backend := torch_build.backend()):
            run("python", "-m", "pip", "install", "uv")
            torch_build.install(BIN / "uv", shutil.which("python", path=BIN), backend)
        run("python", "-m", "pip", "install", "--editable", f".[{extras}]", *torch_build.packages())
        if extras == "dev":
            build_editors()
        done.touch()


def demo() -> None:
    set_up("all,sample")
    video, page = ROOT / "build" / "sample.mp4", ROOT / "build" / "timeline.html"
    if not video.exists():
        video.parent.mkdir(exist_ok=True)
        run("python", "examples/sample_video.py", video)
    run("keyclips", "ask", video, "What colour are the tabby cat's eyes?", "--html", page)


def install() -> None:
    set_up("dev")


def test(*arguments: str) -> None:
    set_up("dev")
    run("python", "-m", "pytest", *arguments)


def lint() -> None:
    set_up("dev")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")


def gpu(footage: str) -> None:
    test("-m", "gpu")
    run("python", "-m", "benchmarks.gpu", Path(footage).resolve())


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (demo, install, test, lint, gpu)}
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    tasks[sys.argv[1]](*sys.argv[2:])
