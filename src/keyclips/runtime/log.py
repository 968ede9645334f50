"""The log file in the home. It holds failures with their tracebacks, and each step if verbose."""

import copy
import logging
import os
from contextlib import suppress
from functools import cached_property

from keyclips.errors import KeyclipsError, explain
from keyclips.settings import Settings

MOST_BYTES = 1_000_000  # in each of the log and its one backup


class Log:
    def __init__(self, settings: Settings) -> None:
        self.path = settings.home / "keyclips.log"
        self._verbose = settings.verbose

    def step(self, message: str, *values: object) -> None:
        if self._verbose:
            self._logger.info(message, *values)

    def failure(self, what: str, error: BaseException) -> KeyclipsError:
        """Log the traceback, and return the error to show, which says where that is."""
        shown = explain(error)
        if not shown.needs_log:
            self.step("%s: %s", what, shown)
            return shown
        self._logger.error("%s failed", what, exc_info=error)
        if not os.path.exists(self.path):  # noqa: PTH110
            return shown
        shown = copy.copy(shown)  # several callers may hold the same error
        shown.args, shown.needs_log = (f"{shown} Details are in {self.path}.",), False
        return shown

    @cached_property
    def _logger(self) -> logging.Logger:
        # The standard library's rotation is not safe when several processes share the file.
        from concurrent_log_handler import ConcurrentRotatingFileHandler

        class FileHandler(ConcurrentRotatingFileHandler):
            def handleError(self, record: logging.LogRecord) -> None:
                """A full disk must not bury the failure that is being reported."""

        # Outside the global tree of loggers, since each library in a process has its own file.
        logger = logging.Logger("keyclips")
        handlers: list[logging.Handler] = [
            logging.StreamHandler() if self._verbose else logging.NullHandler()
        ]
        with suppress(OSError):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            handlers.append(
                FileHandler(self.path, "a", MOST_BYTES, 1, encoding="utf-8", keep_file_open=False)
            )
        for handler in handlers:
            handler.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(message)s"))
            logger.addHandler(handler)
        return logger
