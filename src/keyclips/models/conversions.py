"""Converted copies of models, made once for each home and made again if they are damaged."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock


def load_converted[T](
    path: Path, convert: Callable[[Path], object], load: Callable[[Path], T]
) -> T:
    """`convert` writes a file or a folder at the path that it is given."""
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            try:
                return load(path)
            except MemoryError:
                raise
            except Exception:  # each runtime has errors of its own for a truncated file
                pass
        draft = path.with_suffix(".part")
        try:
            _remove(draft)
            convert(draft)
            _remove(path)
            draft.rename(path)
        finally:
            _remove(draft)
        return load(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
