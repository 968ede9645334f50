"""Set up `.venv` in this clone and run a task in it. Needs nothing but Python 3.11 or later.

python scripts/dev.py demo            answer a question about a sample video
python scripts/dev.py test [ARGS]     run the tests; ARGS go to pytest
python scripts/dev.py lint            ruff, mypy and the import rules
python scripts/dev.py gpu FOOTAGE     the GPU tests and benchmark
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from launcher import torch_build

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: str | Path) -> None:
    if code := subprocess.run([BIN / program, *arguments], cwd=ROOT, check=False).returncode:
        sys.exit(code)


def set_up(extras: str) -> None:
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    done = VENV / f"installed-{extras}-{digest}"
    if not done.exists():
        if not BIN.exists():
            venv.create(VENV, with_pip=True)
        has_torch = any(VENV.glob("[Ll]ib/**/site-packages/torch-*.dist-info"))
        if not has_torch and (backend := torch_build.backend()):
            run("python", "-m", "pip", "install", "uv")
            torch_build.install(BIN / "uv", shutil.which("python", path=BIN), backend)
        run("python", "-m", "pip", "install", "--editable", f".[{extras}]", *torch_build.packages())
        done.touch()


def demo() -> None:
    set_up("all,sample")
    video, page = ROOT / "build" / "sample.mp4", ROOT / "build" / "timeline.html"
    if not video.exists():
        video.parent.mkdir(exist_ok=True)
        run("python", "examples/sample_video.py", video)
    run("keyclips", "ask", video, "What colour are the tabby cat's eyes?", "--html", page)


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
    tasks = {task.__name__: task for task in (demo, test, lint, gpu)}
    if sys.version_info < (3, 11) or len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    tasks[sys.argv[1]](*sys.argv[2:])
