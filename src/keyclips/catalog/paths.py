"""Paths as people type them, and the files that they lead to."""

import os
import unicodedata
from pathlib import Path
from urllib.parse import urlsplit

from keyclips.errors import InputError, SourceError
from keyclips.media.identity import stamp
from keyclips.media.info import EXTENSIONS

MAX_FOLDER_FILES = 10_000


def is_url(text: str) -> bool:
    return text.strip().lower().startswith(("http://", "https://"))


def to_path(text: str) -> Path:
    """Absolute, with links resolved. It need not exist."""
    bare = text.strip().strip("\"'")
    if bare.lower().startswith("file:"):
        from urllib.request import url2pathname

        parts = urlsplit(bare.replace("#", "%23").replace("?", "%3F"))
        if parts.netloc.lower() not in ("", "localhost"):
            raise InputError(f"{bare} names another machine. Give a path on this one.")
        text = bare = url2pathname(parts.path)
    elif "://" in bare[:12]:
        raise InputError(f"{bare[:80]} is not a local path. index_video takes http and https URLs.")
    # An accented letter has two spellings that look alike, and most disks tell them apart.
    forms = [text, bare, unicodedata.normalize("NFC", bare), unicodedata.normalize("NFD", bare)]
    paths = [os.path.expanduser(form) for form in forms]  # noqa: PTH111
    return Path(os.path.realpath(next((p for p in paths if os.path.exists(p)), paths[1])))  # noqa: PTH110


def require_file(path: Path) -> str:
    """The file's stamp."""
    if now := stamp(path):
        if any(0xD800 <= ord(character) <= 0xDFFF for character in str(path)):
            raise SourceError(f"The name {path.name!a} is not valid Unicode. Rename the file.")
        return now
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{path} is a folder. Name one video; index_video takes folders.")
    cause = "is not an ordinary file" if os.path.exists(path) else "does not exist"  # noqa: PTH110
    raise SourceError(f"{path} {cause}. Check the path; list_videos shows what is indexed.")


def files_in(folder: Path) -> list[Path]:
    """Hidden files and folders are passed over; they hold thumbnails, caches and bins."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in EXTENSIONS]
        if len(found) > MAX_FOLDER_FILES:
            raise InputError(
                f"{folder} holds over {MAX_FOLDER_FILES:,} videos. Index its folders one by one."
            )
    if not found:
        raise InputError(f"{folder} holds no video or sound files. Check the path.")
    return found
