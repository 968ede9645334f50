"""Paths as people type them, and the files that they lead to."""

import errno
import os
import re
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from keyclips.errors import InputError, SourceError
from keyclips.media.identity import stamp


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
    typed = os.path.expanduser(text if os.path.exists(text) else bare)  # noqa: PTH110, PTH111
    return Path(os.path.realpath(_as_on_disk(Path(typed))))


def plain_name(name: str) -> str:
    """The same for names that look alike. An accented letter has two spellings, and macOS puts a
    narrow space before AM and PM in the names of screen recordings."""
    return re.sub(r"\s", " ", unicodedata.normalize("NFC", name))


def _as_on_disk(path: Path) -> Path:
    """Each name that does not exist is replaced with the one beside it that looks the same."""
    found = Path(path.anchor)
    for name in path.relative_to(path.anchor).parts:
        alike = []
        if not os.path.lexists(found / name):
            with suppress(OSError, ValueError):
                alike = [p for p in found.iterdir() if plain_name(p.name) == plain_name(name)]
        found = alike[0] if len(alike) == 1 else found / name
    return found


def lies_in(path: str | Path, folder: Path) -> bool:
    """Both have their links resolved. Whether `videos` is `Videos` is for the disk to say."""
    text = str(path) + os.sep
    if text.startswith(str(folder).rstrip(os.sep) + os.sep):
        return True
    start = Path(*Path(path).parts[: len(folder.parts)])
    if plain_name(str(start)).casefold() == plain_name(str(folder)).casefold():
        with suppress(OSError, ValueError):
            return start.samefile(folder)
    return False


def refusal(path: Path, error: PermissionError) -> SourceError:
    # A file's own permissions give EACCES. EPERM comes from the privacy settings.
    if sys.platform == "darwin" and error.errno == errno.EPERM:
        return SourceError(
            f"macOS does not let this app read {path}. In System Settings > Privacy & Security > "
            "Files & Folders, the user can grant its folder or drive to the app that runs keyclips "
            "(the MCP client or the terminal), or give that app Full Disk Access; then restart it."
        )
    return SourceError(
        f"{path} may not be read. Check its permissions, and that no other program has locked it."
    )


def require_file(path: Path) -> str:
    """The file's stamp."""
    now = stamp(path)
    try:
        if now:
            path.open("rb").close()
        else:
            os.scandir(path).close()
    except PermissionError as error:
        raise refusal(path, error) from None
    except OSError, ValueError:
        cause = "is not an ordinary file" if os.path.exists(path) else "does not exist"  # noqa: PTH110
        raise SourceError(
            f"{path} {cause}. Check the path; list_videos shows what is indexed."
        ) from None
    if not now:
        raise InputError(f"{path} is a folder. Name one video; index_video takes folders.")
    if any(0xD800 <= ord(character) <= 0xDFFF for character in str(path)):
        raise SourceError(f"The name {path.name!a} is not valid Unicode. Rename the file.")
    return now
