"""Paths as people type them, and which of them a caller may read."""

import os
import unicodedata
from pathlib import Path
from urllib.parse import urlsplit

from keyclips.errors import AccessError, InputError
from keyclips.store import videos
from keyclips.store.videos import StoredVideo
from keyclips.tools.caller import Caller
from keyclips.tools.core.session import Session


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


class Access:
    def __init__(self, session: Session, caller: Caller) -> None:
        self._session = session
        self._folders = session.settings.readable_folders() if caller.over_mcp else None

    def _inside(self, path: str | Path) -> bool:
        text = os.path.normcase(path) + os.sep
        return self._folders is None or any(
            text.startswith(os.path.normcase(folder).rstrip(os.sep) + os.sep)
            for folder in self._folders
        )

    def allows(self, path: Path) -> bool:
        if self._inside(path):
            return True
        with self._session.store.read() as db:
            video = videos.at(db, str(path))
        return bool(video and any(p.trusted and p.path == str(path) for p in video.locations))

    def require(self, path: Path) -> None:
        if not self.allows(path):
            folders = os.pathsep.join(map(str, self._folders or ())) or "none"
            raise AccessError(
                f"{path} is outside the folders that keyclips may read ({folders}). To allow it, "
                "the user can add its folder to KEYCLIPS_ALLOWED_DIRS in this server's "
                "configuration, or run `keyclips index` on the file in a terminal."
            )

    def visible(self, video: StoredVideo) -> StoredVideo | None:
        """The video with only the places that this caller may know of, if there are any."""
        places = [p for p in video.locations if p.trusted or self._inside(p.path)]
        if places:
            return StoredVideo(video.id, video.info, places[0].path, places)
        if not video.locations and self.allows(Path(video.last_path)):
            return video
        return None

    def library(self) -> list[StoredVideo]:
        with self._session.store.read() as db:
            stored = videos.everything(db)
        return list(filter(None, map(self.visible, stored)))
