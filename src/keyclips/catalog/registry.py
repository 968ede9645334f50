"""Take a file or a URL into the index: hash it, measure it and record where it is."""

import threading
from dataclasses import asdict, replace
from pathlib import Path

from cachetools import LRUCache, cached

from keyclips.catalog import downloads
from keyclips.catalog.access import Access
from keyclips.catalog.paths import require_file
from keyclips.errors import SourceError
from keyclips.media.identity import content_id, stamp
from keyclips.media.info import PROBE_VERSION, MediaInfo
from keyclips.runtime.caller import Caller
from keyclips.runtime.decoder import Decoder
from keyclips.settings import Settings
from keyclips.store import videos
from keyclips.store.database import Store
from keyclips.store.videos import Location
from keyclips.video import Video


class Registry:
    """Its methods can take long, so they are called inside a task."""

    def __init__(self, settings: Settings, store: Store, decoder: Decoder) -> None:
        self._settings, self._store, self._decoder = settings, store, decoder
        self.probe = cached(
            LRUCache(256), key=lambda _, path: (path, require_file(path)), lock=threading.Lock()
        )(self._probe)

    def _probe(self, caller: Caller, path: Path) -> MediaInfo:
        from keyclips.media.probe import probe

        return self._decoder.call(caller, probe, path)

    def at(self, caller: Caller, path_or_url: Path | str) -> Video | None:
        """The video that was last seen there, whatever is there now."""
        with self._store.read() as db:
            stored = videos.at(db, str(path_or_url))
        return Access(self._settings, self._store, caller).view(stored, Path(path_or_url))

    def add_file(self, caller: Caller, path: Path, url: str | None = None) -> Video:
        """The caller's right to read `path` has been checked. Any caller may read a download."""
        place = Location(str(path), require_file(path), caller.trusted or bool(url), url)
        video = self.at(caller, path)
        if video and path in video.intact:
            old = next(old for old in video.locations if old.path == place.path)
            if old.trusted >= place.trusted and url in (None, old.url) and not video.needs_probe:
                return video
            info = self.probe(caller, path) if video.needs_probe else video.info
            video_id, place = video.id, replace(place, stamp=old.stamp)
        else:
            info = self.probe(caller, path)
            video_id = content_id(
                path, lambda done: caller.report(f"reading {path.name}: {done:.0%}")
            )
            if stamp(path) != place.stamp:
                raise SourceError(f"{path} is still being written. Ask again when it is finished.")
        with self._store.write() as db:
            videos.remember(db, video_id, asdict(info), PROBE_VERSION, place)
            stored = videos.by_id(db, video_id)
        video = Access(self._settings, self._store, caller).view(stored, path)
        assert video
        return video

    def add_url(self, caller: Caller, url: str) -> Video:
        with downloads.exclusively(self._settings, caller, url):
            if (video := self.at(caller, url)) and video.intact:
                return video
            return self.add_file(caller, downloads.fetch(self._settings, caller, url), url)
