"""What the bundle and the plugin start with `uv run`: add torch once, then run `keyclips`."""

import importlib
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import torch_build


def add_torch() -> None:
    unfinished = Path(sys.prefix, "installing-torch")  # a client may give up half way
    if find_spec("torch") and not unfinished.exists():
        return
    unfinished.touch()
    uv, backends = os.environ.get("UV", "uv"), dict.fromkeys([torch_build.backend(), None])
    if not any(torch_build.install(uv, sys.executable, backend) for backend in backends):
        sys.exit("torch could not be installed. Check the network and free disk space.")
    unfinished.unlink(missing_ok=True)
    importlib.invalidate_caches()


if __name__ == "__main__":
    add_torch()
    from keyclips.cli import main

    main()
