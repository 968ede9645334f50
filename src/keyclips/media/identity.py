"""Know a file by its content, and notice cheaply when that may have changed."""

import stat
import sys
from collections.abc import Callable
from pathlib import Path

import xxhash

from keyclips.errors import MediaError

_BLOCK = 8 << 20


def stamp(path: Path | str) -> str | None:
    """Changes with any write, even one that restores size and modification time."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    changed = status.st_ctime_ns
    if sys.platform == "win32":  # where st_ctime is the time of creation
        from keyclips.media.windows import change_time

        changed = change_time(path) or changed
    return f"{status.st_size}:{status.st_mtime_ns}:{changed}:{status.st_ino}"


def content_id(path: Path, progress: Callable[[float], None]) -> str:
    """Every byte counts: samples would miss a file that was patched in place."""
    digest = xxhash.xxh3_64()
    size = max(path.stat().st_size, 1)
    try:
        with path.open("rb") as file:
            while block := file.read(_BLOCK):
                digest.update(block)
                progress(file.tell() / size)
    except OSError as error:
        raise MediaError(f"{path} cannot be read ({error.strerror}). Check the file.") from error
    return f"v{digest.hexdigest()[:13]}"
