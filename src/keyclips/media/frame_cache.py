"""Keep one decoded frame a second for the passes that follow, so that a video is decoded once.

To reach a frame, a decoder must work through all those before it. Reading it back from here takes
a tenth of that time or less, and gives the very same pixels. The files have no names, so they go
with the process however it ends.
"""

import shutil
import tempfile
import threading
from bisect import bisect_right
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from contextlib import ExitStack, suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from weakref import finalize

import av
import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from keyclips.arrays import Pixels
from keyclips.media.frames import FrameReader
from keyclips.media.picture import Frame, Painter

MOST_BYTES, _SHARE_OF_FREE_DISK = 4 << 30, 0.1
_MOST_MINUTES = 100  # each is an open file, of which macOS allows 256
_SPECK = 16  # pixels
_QUICKLY: dict[str, Any] = {"interpolation": "POINT", "threads": 1}

_Layout = tuple[int, int, str]  # width, height and pixel format


def _layout(frame: VideoFrame) -> _Layout:
    return frame.width, frame.height, frame.format.name


def _rows(frame: VideoFrame) -> list[Pixels]:
    """Each plane's memory. A row may end in padding."""
    return [
        np.frombuffer(plane, np.uint8).reshape(plane.height, plane.line_size)
        for plane in frame.planes
    ]


def _can_be_kept(frame: VideoFrame) -> bool:
    upright = all(plane.line_size > 0 for plane in frame.planes)
    return (
        upright
        and frame.height > _SPECK
        and not (frame.interlaced_frame or frame.format.has_palette)
    )


@dataclass(frozen=True)
class _Entry:
    first: float  # from here to `last`, a player shows this frame
    last: float
    seconds: float
    tags: VideoFrame  # a speck of it, since scaling is the one way to copy all its colour tags
    offset: int
    changed: list[NDArray[np.intp]]  # the rows of each plane that are stored at `offset`


class _Minute:
    """Frames of one size, each stored as the rows that differ from the frame before."""

    def __init__(self, folder: Path, frame: Frame) -> None:
        self.layout, self.painter = _layout(frame.decoded), frame.painter
        blank = VideoFrame(*self.layout)
        pairs = zip(_rows(blank), _rows(frame.decoded), strict=True)
        self.shapes = [min(one.shape, other.shape) for one, other in pairs]
        self.entries: list[_Entry] = []
        self.size = 0
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._scalers = VideoReformatter(), VideoReformatter()
        self._lock = threading.Lock()
        finalize(self, self._file.close)

    def takes(self, frame: VideoFrame) -> bool:
        return _layout(frame) == self.layout and self.shapes == [
            plane.shape for plane in self._planes(frame)
        ]

    def _planes(self, frame: VideoFrame) -> list[Pixels]:
        return [rows[:, :width] for rows, (_, width) in zip(_rows(frame), self.shapes, strict=True)]

    def add(self, time: float, frame: Frame, before: Frame | None) -> None:
        planes = self._planes(frame.decoded)
        if before:
            pairs = zip(planes, self._planes(before.decoded), strict=True)
            changed = [np.flatnonzero((now != then).any(axis=1)) for now, then in pairs]
        else:
            changed = [np.arange(len(plane)) for plane in planes]
        with self._lock:
            tags = self._scalers[0].reformat(frame.decoded, _SPECK, _SPECK, **_QUICKLY)
            offset = self._file.seek(self.size)
            for plane, rows in zip(planes, changed, strict=True):
                if self._file.write((data := plane[rows]).data) != data.size:
                    raise OSError("the disk is full")
                self.size += data.size
        first, last = sorted((time, frame.seconds))
        self.entries.append(_Entry(first, last, frame.seconds, tags, offset, changed))

    def find(self, time: float) -> int | None:
        at = bisect_right(self.entries, time, key=lambda entry: entry.first) - 1
        return at if at >= 0 and time <= self.entries[at].last else None

    def restore(self, at: int, earlier: tuple[int, VideoFrame] | None) -> VideoFrame:
        """`earlier` is a frame that was restored before, with its number."""
        with self._lock:
            frame = self._scalers[1].reformat(self.entries[at].tags, *self.layout[:2], **_QUICKLY)
        planes, start = self._planes(frame), 0
        if earlier and earlier[0] <= at:
            start = earlier[0] + 1
            for plane, old in zip(planes, self._planes(earlier[1]), strict=True):
                plane[:] = old
        # Backwards, so that nothing is read that a later frame would cover.
        lacking = [np.ones(len(plane), bool) for plane in planes]
        for entry in reversed(self.entries[start : at + 1]):
            offset = entry.offset
            for plane, rows, wanted in zip(planes, entry.changed, lacking, strict=True):
                if (new := wanted[rows]).any():
                    with self._lock:
                        self._file.seek(offset)
                        data = np.fromfile(self._file, np.uint8, len(rows) * plane.shape[1])
                    plane[rows[new]] = data.reshape(len(rows), -1)[new]
                    wanted[rows] = False
                offset += len(rows) * plane.shape[1]
        return frame


class FrameCache:
    """Several threads may use it at once. When it is full, other videos go first, and then this
    video's latest minutes: the next pass starts from the beginning."""

    def __init__(self) -> None:
        self._minutes: dict[tuple[Hashable, int], _Minute] = {}
        self._lock = threading.Lock()

    def find(self, video: Hashable, time: float) -> tuple[_Minute, int] | None:
        for number in (int(time // 60), int(time // 60) + 1):  # a frame may begin before its minute
            if (minute := self._minutes.get((video, number))) and (
                at := minute.find(time)
            ) is not None:
                return minute, at
        return None

    def begin(self, video: Hashable, number: int, folder: Path, frame: Frame) -> _Minute:
        """Raises OSError if there is no room."""
        minute = _Minute(folder, frame)
        needed = 60 * sum(rows * width for rows, width in minute.shapes)
        with self._lock:
            self._minutes.pop((video, number), None)
            used = sum(other.size for other in self._minutes.values())
            room = min(MOST_BYTES, _SHARE_OF_FREE_DISK * (shutil.disk_usage(folder).free + used))
            if needed > room:
                raise OSError("too little free disk")
            others = [key for key in self._minutes if key[0] != video]
            finished = [
                key
                for key, own in reversed(self._minutes.items())
                if key[0] == video and len(own.entries) == 60
            ]
            for key in others + finished:
                if used + needed > room or len(self._minutes) >= _MOST_MINUTES:
                    used -= self._minutes.pop(key).size
            if used + needed > room or len(self._minutes) >= _MOST_MINUTES:
                raise OSError("the cache is full")
            self._minutes[video, number] = minute
        return minute


class CachedReader:
    """As a `FrameReader`, which it opens only for frames that the cache lacks. `video` must change
    whenever the file does. The whole seconds of the minutes in `keep` are added to the cache."""

    def __init__(
        self,
        cache: FrameCache,
        video: Hashable,
        folder: Path,
        open_reader: Callable[[], FrameReader],
        keep: Container[int] = (),
    ) -> None:
        self._cache, self._video, self._folder = cache, video, folder
        self._open_reader, self._keep = open_reader, keep
        self._reader: FrameReader | None = None
        self._opened = ExitStack()
        self._kept: tuple[float, Frame | None, _Minute | None] = (-1, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def met_damage(self) -> bool:
        return bool(self._reader and self._reader.met_damage)

    def frames_at(self, times: Sequence[float]) -> Iterator[Frame | None]:
        found = [None if self._keep else self._cache.find(self._video, time) for time in times]
        decoded: Iterator[Frame | None] = iter(())
        if missing := [time for time, place in zip(times, found, strict=True) if not place]:
            self._reader = self._opened.enter_context(self._open_reader())
            decoded = self._reader.frames_at(missing)
        latest: tuple[_Minute, Painter, tuple[int, VideoFrame] | None] | None = None
        for time, place in zip(times, found, strict=True):
            if place is None:
                if (frame := next(decoded)) and time % 1 == 0 and time // 60 in self._keep:
                    self._add(time, frame)
                yield frame
                continue
            minute, at = place
            if latest is None or latest[0] is not minute:
                latest = (minute, copy(minute.painter), None)
            restored = minute.restore(at, latest[2])
            latest = (minute, latest[1], (at, restored))
            yield Frame(minute.entries[at].seconds, restored, latest[1])

    def _add(self, time: float, frame: Frame) -> None:
        """After a frame that cannot be kept, the rest of its minute is not."""
        then, before, minute = self._kept
        if time == then:
            return
        self._kept = (time, frame, None)
        with suppress(OSError, av.FFmpegError):
            if not _can_be_kept(frame.decoded):
                return
            if time // 60 != then // 60:
                minute = self._cache.begin(self._video, int(time // 60), self._folder, frame)
                before = None
            if minute and minute.takes(frame.decoded):
                minute.add(time, frame, before)
                self._kept = (time, frame, minute)
