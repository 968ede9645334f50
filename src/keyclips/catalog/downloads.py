"""Videos fetched from a URL, each into a folder of its own in the home."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash
from filelock import FileLock, Timeout

from keyclips.errors import CancelledError, TransferError
from keyclips.runtime import child
from keyclips.runtime.caller import Caller
from keyclips.runtime.children import Child, ChildLostError
from keyclips.settings import Settings

_WARNINGS = ".warnings"  # in a download's folder, one a line
_FORGOTTEN = ".forgotten"  # beside a folder that is still to be deleted
_RELEASE_SECONDS = 3  # for a worker to notice that its video has gone, and close the file


def _lock(settings: Settings, folder: Path) -> FileLock:
    return FileLock(settings.folder("locks") / f"download-{folder.name}.lock", timeout=0.2)


def folder_of(settings: Settings, url: str) -> Path:
    return settings.folder("downloads") / xxhash.xxh3_64_hexdigest(url.encode())


@contextmanager
def exclusively(settings: Settings, caller: Caller, url: str) -> Iterator[None]:
    """Around fetching one URL. After a failure, only what can be resumed is kept."""
    folder = folder_of(settings, url)
    lock = _lock(settings, folder)
    while not lock.is_locked:
        caller.sleep(0)
        with suppress(Timeout):
            lock.acquire()
    try:
        folder.with_suffix(_FORGOTTEN).unlink(missing_ok=True)
        yield
    except CancelledError, TransferError, ChildLostError:
        with suppress(OSError):
            folder.rmdir()
        raise
    except Exception:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    finally:
        lock.release()


def fetch(settings: Settings, caller: Caller, url: str) -> Path:
    from keyclips.media import download

    with Child("downloader") as process:  # a new one each time: its socket guard stays on
        path, warnings = process.call(
            download.download,
            url,
            folder_of(settings, url),
            int(settings.max_download_mb * 1e6),
            None if settings.allow_private_urls else download.is_public,
            child.report,
            silence=settings.long_stall_seconds,
            report=caller.report,
            cancelled=caller.cancelled,
        )
    if warnings:
        path.with_name(_WARNINGS).write_text("\n".join(warnings), encoding="utf-8")
    return path.resolve()


def warnings_of(settings: Settings, url: str) -> list[str]:
    """What went wrong when this URL was downloaded, short of failing."""
    try:
        return (folder_of(settings, url) / _WARNINGS).read_text(encoding="utf-8").splitlines()
    except FileNotFoundError:
        return []


def delete(settings: Settings, url: str) -> int | None:
    """Returns the bytes freed, or None if a file is in use: Windows does not delete those. The
    folder is then left to `sweep`."""
    if not (folder := folder_of(settings, url)).exists():
        return 0
    size = sum(file.stat().st_size for file in folder.iterdir())
    folder.with_suffix(_FORGOTTEN).touch()
    deadline = time.monotonic() + _RELEASE_SECONDS
    while not _remove(folder):
        if time.monotonic() > deadline:
            return None
        time.sleep(0.1)
    return size


def sweep(settings: Settings) -> None:
    """Delete the forgotten downloads that were in use at the time."""
    for mark in (settings.home / "downloads").glob(f"*{_FORGOTTEN}"):
        with suppress(Timeout), _lock(settings, folder := mark.with_suffix("")):
            if mark.exists():  # else the URL has been asked for again
                _remove(folder)


def _remove(folder: Path) -> bool:
    shutil.rmtree(folder, ignore_errors=True)
    if is_gone := not folder.exists():
        folder.with_suffix(_FORGOTTEN).unlink(missing_ok=True)
    return is_gone
