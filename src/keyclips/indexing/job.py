"""One track being worked on: its source, and how its steps are committed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from keyclips.errors import MediaError
from keyclips.media.identity import stamp
from keyclips.media.info import MediaInfo
from keyclips.settings import Settings
from keyclips.store import tracks, videos
from keyclips.store.database import Database, Store
from keyclips.store.tracks import SupersededError, Track
from keyclips.store.videos import Location, StoredVideo

_INFO = TypeAdapter(MediaInfo)


def info_of(video: StoredVideo) -> MediaInfo:
    return _INFO.validate_python(video.info)


def intact(video: StoredVideo) -> list[Location]:
    """The places where the video's content still is."""
    return [place for place in video.locations if stamp(place.path) == place.stamp]


def lost_source(video: StoredVideo) -> MediaError:
    if Path(video.last_path).exists():
        return MediaError(
            f"{video.last_path} has changed since it was indexed as {video.id}. "
            "Call index_video with that path, and use the id that it returns."
        )
    return MediaError(
        f"The source of {video.id}, {video.last_path}, is missing. If it was moved, call "
        "index_video with its new path (nothing is indexed twice); if not, call forget_video."
    )


class Job:
    def __init__(self, settings: Settings, store: Store, track: Track) -> None:
        self.settings, self.store, self.track = settings, store, track
        with store.read() as db:
            video = videos.by_id(db, track.video_id)
        if video is None:
            raise SupersededError
        self.places = intact(video)
        if not self.places:
            raise lost_source(video)
        self.path = Path(self.places[0].path)
        self.info = info_of(video)
        self._began: tuple[float, float] | None = None
        self._said = 0.0

    def say(self, activity: str) -> None:
        """Tell whoever waits what is taking the time."""
        if time.monotonic() - self._said > 0.5 or "GB" not in activity:
            self._said = time.monotonic()
            with self.store.write() as db:
                tracks.update(db, self.track.id, activity=activity)

    def start_clock(self) -> None:
        self._began = (time.monotonic(), self.track.progress)

    @contextmanager
    def step(self, progress: float, level: int = 1, **changes: Any) -> Iterator[Database]:
        """A transaction for one step's work. At a `progress` of 1 the track reaches `level`."""
        if stamp(self.path) != self.places[0].stamp:
            raise SupersededError  # what was just read may be of other content
        left = None
        if self._began and self._began[1] < progress < 1:
            pace = (time.monotonic() - self._began[0]) / (progress - self._began[1])
            left = pace * (1 - progress)
        changes |= {"progress": progress} if progress < 1 else {"progress": 0, "level": level}
        with self.store.write() as db:
            advanced = tracks.advance(db, self.track, seconds_left=left, **changes)
            yield db
        self.track = advanced
