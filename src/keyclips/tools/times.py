"""The recording's own clock at the edge of every tool. Inside, all times are seconds: a date and
time in an argument becomes seconds on the way in, and results gain theirs on the way out."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from keyclips.catalog import clocks
from keyclips.catalog.clocks import Clocks
from keyclips.catalog.paths import to_path
from keyclips.errors import InputError
from keyclips.jobs import waiting
from keyclips.results import Result, VideoStatus
from keyclips.runtime.caller import Caller
from keyclips.states import ClockSource
from keyclips.store import videos

if TYPE_CHECKING:
    from keyclips.library import Library

_MOMENT = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d|\+\d{4})?"
_RANGE = re.compile(rf"({_MOMENT})\s*(?:-|/|to)\s*({_MOMENT})")
_LISTS_OF_RANGES = ("exclude", "ranges")
_FIELDS = {"at": "seconds"} | {f"{name}_at": f"{name}_seconds" for name in ("start", "end", "peak")}


def _moment(value: object) -> datetime | None:
    if isinstance(value, str) and re.fullmatch(_MOMENT, value.strip()):
        try:
            return datetime.fromisoformat(value.strip())
        except ValueError as error:
            raise InputError(f"{value!r} is not a date and time ({error}). Correct it.") from None
    return value if isinstance(value, datetime) else None


class _Resolver:
    """Turns dates and times into the seconds of one video."""

    def __init__(self, library: "Library", caller: Caller, name: object) -> None:
        self._library, self._caller, self._name = library, caller, name

    @cached_property
    def _clocks(self) -> tuple[str, Clocks]:
        video = self._library.catalog.find(self._caller, str(self._name))
        waiting.until_clock_is_read(self._library.jobs, self._caller, video)
        with self._library.store.read() as db:
            found = clocks.clocks_of(db, [video])[video.id]
        if not found or not found[0].has_time:
            known = f"only its date, {found[0].start}, is known" if found else "it has no clock"
            raise InputError(
                f"The time of day at which {video.path.name} was recorded is unknown: {known} in "
                "its picture, tags or name. Give seconds from its start, or a time such as 1:30."
            )
        return video.path.name, found

    def _outside(self, asked: str) -> InputError:
        name, found = self._clocks
        spans = " or ".join(clock.describe() for clock in found)
        return InputError(
            f"{name} was not recording {asked}. It covers {spans}. Give a time in that."
        )

    def point(self, moment: datetime) -> float:
        found = [seconds for clock in self._clocks[1] for seconds in clock.seconds_at(moment)]
        if not found:
            raise self._outside(f"at {moment.isoformat()}")
        if len(found) > 1:
            raise InputError(
                f"The clock was set back, so it shows {moment.isoformat()} at "
                f"{' and '.join(f'{seconds:g}' for seconds in found)} s. Give one of those."
            )
        return found[0]

    def period(self, start: datetime | None, end: datetime) -> tuple[float, float]:
        """As much of it as was recorded."""
        for clock in self._clocks[1]:
            if ranges := clock.between(start, end):
                return ranges[0][0], ranges[-1][1]
        since = f"from {start.isoformat()} " if start else ""
        raise self._outside(f"{since}up to {end.isoformat()}")

    def ranges(self, value: Any) -> Any:
        def as_seconds(start: Any, end: Any) -> str:
            first, last = self.period(_moment(start), _moment(end) or end)
            return f"{first}-{last}"

        if isinstance(value, str):
            return _RANGE.sub(lambda match: as_seconds(*match.groups()), value)
        if isinstance(value, list | tuple):
            if len(value) == 2 and all(map(_moment, value)):
                return as_seconds(*value)
            return [self.ranges(item) for item in value]
        return value


def in_seconds(library: "Library", caller: Caller, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, before they are checked, with each date and time replaced."""
    changed = dict(given)
    if given.get("video"):
        resolver = _Resolver(library, caller, given["video"])
        start, end = _moment(given.get("start")), _moment(given.get("end"))
        if end and end != start:
            first, changed["end"] = resolver.period(start, end)
            changed |= {"start": first} if start else {}
        elif start:
            changed |= dict.fromkeys(["start", "end"] if end else ["start"], resolver.point(start))
        changed |= {
            name: resolver.ranges(given[name]) for name in _LISTS_OF_RANGES if name in given
        }
    name, _, when = str(given.get("image", "")).rpartition("@")
    if name and (moment := _moment(when)) and not to_path(str(given["image"])).exists():
        changed["image"] = f"{name}@{_Resolver(library, caller, name).point(moment)}"
    return changed


def _parts(model: BaseModel, video_id: str | None) -> Iterator[tuple[BaseModel, str | None]]:
    """The model and all that it lists, each with the video that it is about."""
    video_id = getattr(model, "video_id", video_id)
    yield model, video_id
    for value in vars(model).values():
        for item in value if isinstance(value, list) else ():
            if isinstance(item, BaseModel):
                yield from _parts(item, video_id)


def add_clock_times(library: "Library", caller: Caller, result: Result, name: object) -> None:
    """`name` is the call's `video`, for a result that has no id."""
    parts = [
        (part, video_id)
        for part, video_id in _parts(result, None)
        if (isinstance(part, VideoStatus) and video_id) or not _FIELDS.keys().isdisjoint(vars(part))
    ]
    if not parts:
        return
    access = library.catalog.access(caller)
    with library.store.read() as db:
        stored = videos.by_ids(db, {video_id for _, video_id in parts if video_id}).values()
        known = clocks.clocks_of(db, [*filter(None, map(access.view, stored))])
    needs_file = name and any(video_id is None for _, video_id in parts)
    of_file = _clocks_of_file(library, caller, str(name)) if needs_file else []
    for part, video_id in parts:
        readings = known.get(video_id, []) if video_id else of_file
        if isinstance(part, VideoStatus):
            _describe(part, readings)
        elif len(readings) == 1:
            for field in _FIELDS.keys() & vars(part).keys():
                if (seconds := getattr(part, _FIELDS[field])) is not None:
                    setattr(part, field, readings[0].at(seconds, is_end=field == "end_at"))


def _clocks_of_file(library: "Library", caller: Caller, name: str) -> Clocks:
    path, info = library.catalog.find_file(caller, name)
    video = library.catalog.registry.at(caller, path)
    if not video or path not in video.intact:
        return clocks.from_file(path, info)
    with library.store.read() as db:
        return clocks.clocks_of(db, [video])[video.id]


def _describe(status: VideoStatus, readings: Clocks) -> None:
    status.recorded_at_source = readings[0].source if readings else ClockSource.NONE
    if len(readings) == 1:
        status.recorded_at = readings[0].start
    elif readings:
        starts = " or ".join(clock.start for clock in readings)
        remark = f"The day and month of recording are ambiguous: it began at {starts}."
        status.warning = " ".join(filter(None, [status.warning, remark]))
