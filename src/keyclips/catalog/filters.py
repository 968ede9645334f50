"""Narrow the library by folder, and by the date and time of recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from pathlib import Path

from keyclips.catalog.clocks import clocks_of
from keyclips.catalog.paths import to_path
from keyclips.errors import InputError
from keyclips.store.database import Store
from keyclips.video import Video


@dataclass
class Filtered:
    videos: list[Video]
    # By id, for the videos of which only a part was recorded in the period.
    parts: dict[str, tuple[tuple[float, float], ...]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _period(after: date | None, before: date | None) -> tuple[datetime | None, datetime | None]:
    """A date alone is its midnight, except that the same date twice is that whole day."""
    if before and before == after and not isinstance(before, datetime):
        before += timedelta(days=1)
    first, last = (
        day if day is None or isinstance(day, datetime) else datetime.combine(day, time())
        for day in (after, before)
    )
    if first and last and first.timestamp() >= last.timestamp():
        raise InputError(f"after ({after}) must be earlier than before ({before}). Swap them.")
    return first, last


def _in_folder(videos: Sequence[Video], folder: str) -> list[Video]:
    path = to_path(folder)
    kept = [v for v in videos if any(Path(p.path).is_relative_to(path) for p in v.locations)]
    if not kept and not path.is_dir():
        raise InputError(f"{path} is not a folder of any indexed video. Check the path.")
    return kept


def narrow(
    store: Store,
    videos: Sequence[Video],
    folder: str | None,
    after: date | None,
    before: date | None,
) -> Filtered:
    found = Filtered(_in_folder(videos, folder) if folder else list(videos))
    if after or before:
        period, undated, ambiguous = _period(after, before), [], []
        with store.read() as db:
            clocks = clocks_of(db, found.videos)
        candidates, found.videos = found.videos, []
        for video in candidates:
            readings = [clock.between(*period) for clock in clocks[video.id]]
            if not readings:
                undated.append(video.path.name)
            elif ranges := next(filter(None, readings), None):
                found.videos.append(video)
                ambiguous += [video.path.name] * (not all(readings))
                if sum(end - start for start, end in ranges) < video.info.duration - 0.01:
                    found.parts[video.id] = tuple(ranges)
        for names, remark in (
            (undated, "Left out, as the time of recording is not known"),
            (ambiguous, "Included, though the day and month are ambiguous"),
        ):
            found.notes += [f"{remark}: {len(names)} ({', '.join(names[:5])})."] * bool(names)
    if videos and not found.videos:
        found.notes.append(f"None of the {len(videos)} videos passes folder, after and before.")
    return found
