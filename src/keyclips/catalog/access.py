"""Which files and videos a caller may read."""

import os
from dataclasses import replace
from pathlib import Path

from keyclips.catalog.paths import lies_in
from keyclips.errors import AccessError
from keyclips.runtime.caller import Caller
from keyclips.settings import Settings
from keyclips.store import videos
from keyclips.store.database import Store
from keyclips.store.videos import StoredVideo
from keyclips.video import Video


class Access:
    def __init__(self, settings: Settings, store: Store, caller: Caller) -> None:
        self._store = store
        self._folders = None if caller.trusted else settings.readable_folders()

    def _inside(self, path: str | Path) -> bool:
        return self._folders is None or any(lies_in(path, folder) for folder in self._folders)

    def allows(self, path: Path) -> bool:
        if self._inside(path):
            return True
        with self._store.read() as db:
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

    def view(self, stored: StoredVideo | None, preferred: Path | None = None) -> Video | None:
        """The video with only the locations that this caller may know of, if there are any.
        Every `Video` that a tool works with is made here."""
        if stored is None:
            return None
        if places := [p for p in stored.locations if p.trusted or self._inside(p.path)]:
            return Video.of(replace(stored, last_path=places[0].path, locations=places), preferred)
        if not stored.locations and self.allows(Path(stored.last_path)):
            return Video.of(stored)
        return None

    def videos(self) -> list[Video]:
        with self._store.read() as db:
            stored = videos.everything(db)
        return list(filter(None, map(self.view, stored)))
