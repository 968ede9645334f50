"""When a video was recorded: by a clock on its picture, else its tags, else its name."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from keyclips import dates
from keyclips.media.info import MediaInfo
from keyclips.states import ClockSource
from keyclips.store import blobs, tracks
from keyclips.store.database import Database
from keyclips.tracks import CLOCK
from keyclips.video import Video
from keyclips.wall_clock import WallClock

Clocks = list[WallClock]  # none if unknown; several if the day and the month could be swapped

_DAY = 86400


def from_file(path: Path, info: MediaInfo) -> Clocks:
    named, has_time = dates.read_in_name(path.stem)
    if info.tagged_start:
        start = datetime.fromisoformat(info.tagged_start)
        # Many cameras write their local time into the tag that is meant for UTC. Their names tell.
        mislabelled = start.tzinfo is UTC and any(
            abs((moment - start.replace(tzinfo=None)).total_seconds()) <= info.duration + 60
            for moment in named
            if has_time and not moment.tzinfo
        )
        if not mislabelled:
            start = start.astimezone() if start.tzinfo is UTC else start
            return [WallClock.starting(ClockSource.TAGS, start, info.duration)]
        named = [min(named, key=lambda moment: abs(moment - start.replace(tzinfo=None)))]
    return [
        WallClock.starting(ClockSource.NAME, m, info.duration, has_time=has_time) for m in named
    ]


def clocks_of(db: Database, videos: Sequence[Video]) -> dict[str, Clocks]:
    stored, found = tracks.of_videos(db, (video.id for video in videos)), {}
    for video in videos:
        stated = from_file(video.path, video.info)
        read = [t for t in stored[video.id] if t.kind == CLOCK and t.level and not t.is_empty]
        readings = json.loads(blobs.load(db, read[-1].id)[0]) if read else []
        burnt_in = [WallClock(ClockSource.PICTURE, runs) for runs in readings]
        # The file's own date settles which is the day and which the month.
        confirmed = [
            clock
            for clock in burnt_in
            if any(abs(clock.runs[0][0][1] - other.runs[0][0][1]) <= _DAY for other in stated)
        ]
        found[video.id] = confirmed or burnt_in or stated
    return found
