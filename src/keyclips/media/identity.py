"""Know a file by its content, and notice cheaply when that may have changed."""

import stat
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import xxhash

from keyclips.errors import MediaError

_BLOCK = 8 << 20
_TAIL_BYTES = 1 << 16


def stamp(path: Path | str) -> str | None:
    """Changes with any write, even one that restores size and modification time."""
    try:
        status = Path(path).stat()
    except OSError, ValueError:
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


def is_same_file(before: str, now: str) -> bool:
    """Whether two stamps differ by no more than a move to another name makes them."""
    (size, modified, _, inode), later = before.split(":"), now.split(":")
    return [size, modified, inode] == [*later[:2], later[3]]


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
    data: str | None  # a digest of the bytes from `data_start` to `size`, once they are hashed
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


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MediaError(f"{path} cannot be read ({error.strerror}). Check the file.") from error


def sample_content(path: Path, size: int, data_start: int) -> Content:
    """From the size and the two ends alone. That can tell that a content is new, but never that
    it is a known one."""
    with _reading(path):
        head, tail = _tail(path, 0, min(_TAIL_BYTES, size)), _tail(path, data_start, size)
    digest = xxhash.xxh3_64_hexdigest(f"{size} {head} {tail}".encode())
    return Content(f"v{digest[:13]}", Extent(size, data_start, None, tail), continues=False)


def hashing(
    path: Path, size: int, data_start: int = 0, earlier: Extent | None = None
) -> Generator[float, None, Content]:
    """Yields the share that is done. Every one of the first `size` bytes counts: samples would
    miss a patch made in place."""
    whole, data, continues = xxhash.xxh3_64(), xxhash.xxh3_64(), False
    stops = sorted({min(data_start, size), min(earlier.size if earlier else 0, size), size})
    with _reading(path), path.open("rb") as file:
        for stop in stops:
            while block := file.read(min(_BLOCK, stop - file.tell())):
                whole.update(block)
                if stop > data_start:
                    data.update(block)
                yield file.tell() / size
            if earlier and (earlier.data_start, earlier.size) == (data_start, file.tell()):
                continues = data.hexdigest() == earlier.data
        extent = Extent(size, data_start, data.hexdigest(), _tail(path, data_start, size))
    return Content(f"v{whole.hexdigest()[:13]}", extent, continues)


def read_content(
    path: Path,
    size: int,
    progress: Callable[[float], None],
    data_start: int = 0,
    earlier: Extent | None = None,
) -> Content:
    steps = hashing(path, size, data_start, earlier)
    while True:
        try:
            progress(next(steps))
        except StopIteration as end:
            return cast(Content, end.value)
