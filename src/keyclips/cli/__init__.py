"""The `keyclips` command."""

import io
import os
import sys
from collections.abc import Sequence

from keyclips.cli.startup import importing
from keyclips.errors import KeyclipsError, explain


def main(arguments: Sequence[str] | None = None) -> None:
    # NumPy's threads take 0.05 s to start, and spin against those of the models.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with importing():
        from keyclips.cli.app import build_app

    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # JSON is UTF-8, whatever the locale
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    try:
        build_app(arguments[0] if arguments else None)(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (KeyclipsError, OSError) as error:
        from keyclips.cli.printing import plain, with_commands

        sys.exit(f"Error: {plain(with_commands(str(explain(error))))}")
