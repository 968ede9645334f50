"""One pass over one track: find its source, run it, and commit its batches."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from keyclips.errors import MediaError, ModelError
from keyclips.jobs.hashes import hash_unless_awaited
from keyclips.media.identity import has_grown, read_content, size_in, stamp
from keyclips.media.info import PROBE_VERSION, MediaInfo
from keyclips.runtime import child
from keyclips.settings import Settings
from keyclips.store import blobs, pictures, tracks, videos, words
from keyclips.store.database import Store
from keyclips.store.reader import Reader
from keyclips.store.tracks import SupersededError, Track
from keyclips.tracks import KINDS, PICTURE
from keyclips.tracks.kind import Batch, Kind, Work
from keyclips.video import Video

if TYPE_CHECKING:
    from keyclips.models.embedder import Embedder


class SourceAwayError(Exception):
    """No file has the video's content now. The track waits for one; it has not failed."""


def _stored_video(store: Store, video_id: str) -> Video:
    with store.read() as db:
        if stored := videos.by_id(db, video_id):
            return Video.of(stored)
    raise SupersededError


def _verified_video(store: Store, video_id: str) -> Video:
    """A file whose times or permissions have changed is hashed again, and used if the same."""
    video = _stored_video(store, video_id)
    is_provable = video.is_hashed and not (video.intact or video.growing)
    for path in video.touched if is_provable else ():
        with suppress(MediaError):
            before = stamp(path)
            content = read_content(path, size_in(before or "0"), lambda done: child.pulse())
            is_same = content.digest == video.digest
            if before and (stamp(path) == before or not is_same):
                with store.write() as db:
                    videos.restamp(
                        db, video_id, str(path), before if is_same else videos.OVERWRITTEN
                    )
    if (video := _stored_video(store, video_id)).source:
        raise SourceAwayError
    return video


def _current_info(store: Store, video: Video) -> MediaInfo:
    if not video.needs_probe:
        return video.info
    from keyclips.media.probe import probe

    info = probe(video.path, child.pulse)
    with store.write() as db:
        videos.update_info(db, video.id, asdict(info), PROBE_VERSION)
    return info


@lru_cache(maxsize=1)
def _resident_embedder(settings: Settings) -> Embedder:
    from keyclips.jobs import word_indexes

    return word_indexes.open_embedder(settings, lambda text: child.pulse())


class Job:
    def __init__(self, settings: Settings, store: Store, kind: Kind, track: Track) -> None:
        self._settings, self._store, self.kind, self.track = settings, store, kind, track
        video = _verified_video(store, track.video_id)
        self.path: Path = video.path
        info = _current_info(store, video)
        self.work = Work(track, self.path, info, settings, Reader(store), self._say)
        self._stamp = next(p.stamp for p in video.locations if Path(p.path) == video.path)
        self.extent = video.extent
        self._unhashed = None if video.is_hashed else video
        self._began = (time.monotonic(), track.progress)

    @property
    def source_is_intact(self) -> bool:
        """Growth does no harm: the pass reads only as far as the video was measured."""
        now, extent = stamp(self.path), self.extent
        if extent and has_grown(self._stamp, now):
            return extent.seems_kept(self.path)
        return now == self._stamp

    def steps(self) -> Generator[None]:
        """Yields after each commit and while hashing, and ends with the pass."""
        yield from self._hash_before(self.track.level + 1)
        with closing(self.kind.run(self.work)) as batches:
            for batch in batches:
                self.commit(batch)
                if batch.progress >= 1:
                    self.embed_words()
                yield
        self.require_finished()

    def _hash_before(self, level: int) -> Iterator[None]:
        """A large file is hashed before the first long pass that no query is waiting for."""
        is_long = self.kind.stages[level - 1].order >= KINDS[PICTURE].stages[1].order
        if self._unhashed and is_long:
            yield from hash_unless_awaited(self._store, self._unhashed, self.track, self._say)

    def require_finished(self) -> None:
        if self.track.level == self.work.track.level:
            raise RuntimeError(f"the {self.kind.name} track ended before its progress was 1")

    def embed_words(self) -> None:
        """After the last commit, so that the words can be read and searched meanwhile. If this
        fails or is cut short, the first search does it."""
        if not self.kind.holds_words or self.track.is_empty:
            return
        from keyclips.jobs import word_indexes

        with child.computing(), suppress(ModelError):
            index = word_indexes.load(self._store, self.track)
            if index.lacks_vectors:
                embedder = _resident_embedder(self._settings)
                word_indexes.embed(self._store, self.track, index, embedder, child.pulse)

    def _say(self, activity: str) -> None:
        child.pulse()
        self._began = (time.monotonic(), self.track.progress)  # loading is no part of the pace
        with self._store.write() as db:
            tracks.update(db, self.track.id, activity=activity)

    def _seconds_left(self, progress: float) -> float | None:
        began, done_then = self._began
        if not done_then < progress < 1:
            return None
        return (time.monotonic() - began) / (progress - done_then) * (1 - progress)

    def commit(self, batch: Batch) -> None:
        if batch.progress >= 1:  # a GPU's one pass, and a cluster, come here unhashed
            for _ in self._hash_before(batch.level or self.track.level + 1):
                child.pulse()
        if not self.source_is_intact:
            raise SupersededError  # what was just read may be of other content
        given = {"outcome": batch.outcome, "note": batch.note, "recipe": batch.recipe}
        changes: dict[str, object] = {k: value for k, value in given.items() if value is not None}
        changes |= {"progress": batch.progress, "seconds_left": self._seconds_left(batch.progress)}
        if batch.progress >= 1:
            changes |= {"progress": 0, "level": batch.level or self.track.level + 1}
        with self._store.write() as db:
            advanced = tracks.advance(db, self.track, **changes)
            (words.add_or_extend if batch.extends_cues else words.add)(db, advanced.id, batch.cues)
            if batch.chunk:
                pictures.save(db, advanced.id, batch.chunk, batch.previews)
            blobs.save(db, advanced.id, batch.blobs)
        self.track = advanced
