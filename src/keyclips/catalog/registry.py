"""Take a file or a URL into the index: hash it, measure it and record where it is."""

import threading
from dataclasses import asdict, replace
from pathlib import Path

from cachetools import LRUCache, cached

from keyclips.catalog import downloads
from keyclips.catalog.access import Access
from keyclips.catalog.paths import require_file
from keyclips.errors import ForgottenError, SourceError
from keyclips.jobs import growth
from keyclips.jobs.hashes import record_hash
from keyclips.media.identity import (
    Content,
    Extent,
    has_grown,
    is_same_file,
    read_content,
    sample_content,
    size_in,
    stamp,
)
from keyclips.media.info import PROBE_VERSION, MediaInfo
from keyclips.runtime.caller import Caller
from keyclips.runtime.decoder import Decoder
from keyclips.settings import Settings
from keyclips.store import videos
from keyclips.store.database import Database, Store
from keyclips.store.videos import Location
from keyclips.video import Video

HASHED_AT_ONCE_BYTES = 256 << 20  # a larger file is searchable first, and hashed afterwards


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
        video, content, unproven = self.at(caller, path), None, None
        if video and path in video.intact:
            old = next(old for old in video.locations if old.path == place.path)
            if old.trusted >= place.trusted and url in (None, old.url) and not video.needs_probe:
                return video
            info = self.probe(caller, path) if video.needs_probe else video.info
            place = replace(place, stamp=old.stamp)
        else:
            info = self.probe(caller, path)
            content, unproven = self._identify(caller, video, place, info)
            if (now := stamp(path)) != place.stamp and not has_grown(place.stamp, now):
                raise SourceError(f"{path} is being rewritten. Ask again when it is finished.")
        with self._store.write() as db:
            if unproven and _was_renamed(unproven, place):
                videos.keep_only(db, unproven.id, [place.path])
            elif unproven:
                videos.clear(db, unproven.id, keeping=place.path)
            video_id = unproven.id if unproven else _id_of(db, video, path, info, content)
            videos.remember(db, video_id, asdict(info), PROBE_VERSION, place)
            if content:
                videos.set_content(db, video_id, content.digest, asdict(content.extent))
            stored = videos.by_id(db, video_id)
        video = Access(self._settings, self._store, caller).view(stored, path)
        assert video
        return video

    def _identify(
        self, caller: Caller, known: Video | None, place: Location, info: MediaInfo
    ) -> tuple[Content, Video | None]:
        """The content at a place, and the video that it probably is, if nothing can prove that
        because the file grew, moved or was touched before it was hashed. Such a video keeps its
        id and, unless it was only renamed, starts again."""
        path, size = Path(place.path), size_in(place.stamp)

        def read(path: Path, earlier: Extent | None = None) -> Content:
            def report(done: float) -> None:
                caller.report(f"reading {path.name}: {done:.0%}")

            return read_content(path, size, report, info.data_start, earlier)

        if known and path in known.growing:
            return read(path, known.extent), None if known.is_hashed else known
        if size <= HASHED_AT_ONCE_BYTES:
            return read(path), None
        sample = sample_content(path, size, info.data_start)
        with self._store.read() as db:
            alike = [Video.of(stored) for stored in videos.of_size(db, size)]
        alike = [v for v in alike if not v.extent or v.extent.tail == sample.extent.tail]
        if not alike:
            return sample, None
        if len(alike) == 1 and not alike[0].is_hashed and _was_there(alike[0], place):
            return sample, alike[0]
        for other in (other for other in alike if other.intact and not other.is_hashed):
            content = read(other.path)  # the new file may be a copy of it
            with self._store.write() as db:
                record_hash(db, other, content)
        return read(path), None

    def add_url(self, caller: Caller, url: str) -> Video:
        with downloads.exclusively(self._settings, caller, url):
            if (video := self.at(caller, url)) and video.intact:
                return video
            return self.add_file(caller, downloads.fetch(self._settings, caller, url), url)


def _was_renamed(video: Video, place: Location) -> bool:
    gone = (old for old in video.locations if old.stamp and not stamp(old.path))
    return any(is_same_file(old.stamp, place.stamp) for old in gone)


def _was_there(video: Video, place: Location) -> bool:
    return _was_renamed(video, place) or any(old.path == place.path for old in video.locations)


def _id_of(
    db: Database, known: Video | None, path: Path, info: MediaInfo, content: Content | None
) -> str:
    """`known` was at `path` before. It keeps its id if the file is untouched or has only grown."""
    stored = known and videos.by_id(db, known.id)
    if content is None:
        if not stored:
            raise ForgottenError
        return stored.id
    if known and stored and content.continues:
        now = Video.of(stored)
        is_alone = set(now.intact) <= {path}  # a copy elsewhere has not grown, and keeps the id
        if is_alone and _is_same_picture(now.info, info) and stored.digest != content.digest:
            growth.reopen(db, stored.id, now.info, info)
            for other in (p for p in stored.locations if Path(p.path) != path):
                videos.restamp(db, stored.id, other.path, videos.OVERWRITTEN)
            return stored.id
    return videos.id_for(db, content.digest)


def _is_same_picture(old: MediaInfo, new: MediaInfo) -> bool:
    """The header may have been rewritten, which must not change what the old data shows."""
    fields = ("width", "height", "orientation", "picture_start", "scrambled")
    return all(getattr(old, name) == getattr(new, name) for name in fields)
