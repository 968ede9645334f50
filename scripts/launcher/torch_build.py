"""Install the build of torch that suits this machine. Needs only the standard library and uv.

The default build is for CUDA on Linux, where it adds 4 GB that only a card can use, and for the
CPU on Windows, where it ignores the card. KEYCLIPS_TORCH names a `--torch-backend` of uv (`auto`
unless set), or `default`.
"""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path


def packages() -> list[str]:
    """Whisper runs on CTranslate2, which needs cuBLAS 12 whichever version torch brings."""
    has_card = shutil.which("nvidia-smi") and platform.machine() in ("x86_64", "AMD64")
    return ["torch", "torchvision", *(["nvidia-cublas-cu12"] if has_card else [])]


def backend() -> str | None:
    chosen = os.environ.get("KEYCLIPS_TORCH") or "auto"
    return None if chosen == "default" or sys.platform == "darwin" else chosen


def install(uv: str | Path, python: str | Path, backend: str | None) -> bool:
    """False if it failed, as it does behind a firewall that hides PyTorch's own index."""
    command = [uv, "pip", "install", "--python", python, *packages()]
    command += ["--torch-backend", backend] if backend else []
    # An MCP client owns stdin and stdout. In the launcher's folder, uv would leave torch out.
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=sys.stderr, cwd=Path.home(), check=False
    )
    if done.returncode and backend:
        print(f"torch's {backend} build is not to be had; taking the default.", file=sys.stderr)
    return done.returncode == 0
