"""Know a file by its content, and notice cheaply when that may have changed."""

import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import xxhash

from keyclips.errors import MediaError

_BLOCK = 8 << 20
_TAIL_BYTES = 1 << 16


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


def size_in(stamped: str) -> int:
    return int(stamped.partition(":")[0])


def has_grown(before: str | None, now: str | None) -> bool:
    """Whether two stamps are of one file, which has become longer."""
    if not before or not now:
        return False
    return size_in(now) > size_in(before) and now.split(":")[-1] == before.split(":")[-1]


@dataclass(frozen=True)
class Extent:
    """How far a file went when it was read. By this it is known again after it has grown."""

    size: int
    data_start: int
    data: str  # a digest of the bytes from `data_start` to `size`
    tail: str  # of the last few, for a quick look

    def seems_kept(self, path: Path | str) -> bool:
        with suppress(OSError):
            return _tail(Path(path), self.data_start, self.size) == self.tail
        return False


@dataclass(frozen=True)
class Content:
    digest: str
    extent: Extent
    continues: bool  # it begins with all the data of the earlier extent


def _tail(path: Path, start: int, end: int) -> str:
    with path.open("rb") as file:
        first = file.seek(max(end - _TAIL_BYTES, start))
        return xxhash.xxh3_64_hexdigest(file.read(max(end - first, 0)))


def read_content(
    path: Path,
    size: int,
    progress: Callable[[float], None],
    data_start: int = 0,
    earlier: Extent | None = None,
) -> Content:
    """Every one of the first `size` bytes counts: samples would miss a patch made in place."""
    whole, data, continues = xxhash.xxh3_64(), xxhash.xxh3_64(), False
    stops = sorted({min(data_start, size), min(earlier.size if earlier else 0, size), size})
    try:
        with path.open("rb") as file:
            for stop in stops:
                while block := file.read(min(_BLOCK, stop - file.tell())):
                    whole.update(block)
                    if stop > data_start:
                        data.update(block)
                    progress(file.tell() / size)
                if earlier and (earlier.data_start, earlier.size) == (data_start, file.tell()):
                    continues = data.hexdigest() == earlier.data
        extent = Extent(size, data_start, data.hexdigest(), _tail(path, data_start, size))
    except OSError as error:
        raise MediaError(f"{path} cannot be read ({error.strerror}). Check the file.") from error
    return Content(f"v{whole.hexdigest()[:13]}", extent, continues)
