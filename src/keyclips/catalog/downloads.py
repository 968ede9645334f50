"""Videos fetched from a URL, each into a folder of its own in the home."""

import shutil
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


def folder_of(settings: Settings, url: str) -> Path:
    return settings.folder("downloads") / xxhash.xxh3_64_hexdigest(url.encode())


@contextmanager
def exclusively(settings: Settings, caller: Caller, url: str) -> Iterator[None]:
    """Around fetching one URL. After a failure, only what can be resumed is kept."""
    folder = folder_of(settings, url)
    lock = FileLock(settings.folder("locks") / f"download-{folder.name}.lock", timeout=0.2)
    while not lock.is_locked:
        caller.sleep(0)
        with suppress(Timeout):
            lock.acquire()
    try:
        yield
    except (CancelledError, TransferError, ChildLostError):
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
        path = process.call(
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
    return path.resolve()


def delete(settings: Settings, url: str) -> int:
    """Returns the bytes freed."""
    if not (folder := folder_of(settings, url)).exists():
        return 0
    size = sum(file.stat().st_size for file in folder.iterdir())
    shutil.rmtree(folder)
    return size
