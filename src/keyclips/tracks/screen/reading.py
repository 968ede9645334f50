"""Read a band of the picture whenever its text may have changed."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from keyclips.arrays import Flags, Pixels
from keyclips.media.frames import FrameReader
from keyclips.media.images import shrunk
from keyclips.media.picture import Frame
from keyclips.models import screen
from keyclips.models.catalogue import cores
from keyclips.results import Cue
from keyclips.runtime import child
from keyclips.tracks.kind import Batch, Work
from keyclips.tracks.lanes import in_turn
from keyclips.tracks.screen import text_changes
from keyclips.tracks.screen.text_changes import CELL, Edges

_STEP_SECONDS = 60
_MOST_LANES = 6
_WATCH_SIDE = 1280
_CONTEXT_CELLS = 3


@dataclass(frozen=True)
class _Shown:
    text: str
    since: float
    box: tuple[float, ...]  # left, top, right, bottom, in cells

    @property
    def cells(self) -> tuple[slice, slice]:
        left, top, right, bottom = self.box
        rim = (bottom - top) / 4  # the detector's boxes are generous
        rows = slice(int(top + rim), math.ceil(bottom - rim))
        return rows, slice(int(left + rim), math.ceil(right - rim))

    @property
    def pixels(self) -> tuple[slice, slice]:
        rows, columns = (slice(part.start * CELL, part.stop * CELL) for part in self.cells)
        return rows, columns

    def touches(self, first: int, last: int) -> bool:
        return bool(self.cells[0].start < last and self.cells[0].stop > first)


class _Watcher:
    """Follows the lines on screen from second to second."""

    def __init__(self, lane: int) -> None:
        self._lane = lane
        self.shown: list[_Shown] = []
        self.ended: list[Cue] = []
        self._before: Edges | None = None
        self._read: Edges | None = None

    def see(self, time: float, frame: Frame, *, alone: bool) -> None:
        """`alone` is for a video of one second, whose text has no time to hold still."""
        now = Edges.of(frame.gray(shrunk(frame.size, _WATCH_SIDE)))
        if self._read is None or self._read.sharp.shape != now.sharp.shape:
            self._end(self.shown, time)
            self._read = Edges(np.zeros_like(now.sharp), np.zeros_like(now.sharp))
            self._before = now if alone else None
        read, before, self._before = self._read, self._before, now
        if before is None:
            return
        if self.shown:
            lost = text_changes.departed(now, read)
            for line in list(self.shown):
                faded = text_changes.faded(now, read, line.pixels)
                if not faded and not lost[line.cells].any():
                    continue
                self._end([line], time)
                # What is left of the line is new again, and will be read once it holds still.
                read.sharp[line.pixels] = read.faint[line.pixels] = 0
        bands = text_changes.bands(text_changes.arrived(now, before, read))
        if not bands:
            return
        picture = frame.rgb()
        scale = CELL * max(picture.shape[:2]) / min(max(picture.shape[:2]), _WATCH_SIDE)
        moved = text_changes.departed(now, before) | text_changes.departed(before, now)
        for first, last in bands:
            self._read_band(time, moved, picture, scale, (first, last))
            rows = slice(first * CELL, last * CELL)
            read.sharp[rows], read.faint[rows] = now.also_in(before)[rows], now.faint[rows]

    def _read_band(
        self, time: float, moved: Flags, picture: Pixels, scale: float, band: tuple[int, int]
    ) -> None:
        first, last = band
        replaced = [line for line in self.shown if line.touches(first, last)]
        top = min([first - _CONTEXT_CELLS, *(line.box[1] - 1 for line in replaced)])
        bottom = max([last + _CONTEXT_CELLS, *(line.box[3] + 1 for line in replaced)])
        offset = max(round(top * scale), 0)
        with child.computing():
            lines = screen.open_reader(self._lane).read(picture[offset : round(bottom * scale)])
        found = [
            _Shown(line.text, time, tuple(np.add(line.box, (0, offset, 0, offset)) / scale))
            for line in lines
        ]
        earlier = {line.text: line.since for line in replaced}
        # A line that has not moved for a second was there a second ago.
        kept = [
            line if moved[line.cells].any() else replace(line, since=max(time - 1, 0))
            for line in found
            if line.touches(first, last)
        ]
        texts = {line.text for line in kept}
        self._end([line for line in replaced if line.text not in texts], time)
        self.shown = [line for line in self.shown if line not in replaced]
        self.shown += [replace(line, since=earlier.get(line.text, line.since)) for line in kept]

    def _end(self, lines: list[_Shown], time: float) -> None:
        self.ended += [Cue(line.since, max(time, line.since + 1), line.text) for line in lines]
        self.shown = [line for line in self.shown if line not in lines]

    def cues_until(self, time: float) -> list[Cue]:
        """All that has ended, and what is still shown, as far as `time`."""
        cues = self.ended + [Cue(line.since, time, line.text) for line in self.shown]
        return sorted((cue._replace(end=min(cue.end, time)) for cue in cues), key=lambda c: c.start)


def _read_steps(
    work: Work, steps: Sequence[int], lane: int, pulse: Callable[[], None]
) -> Iterator[tuple[float, list[Cue]]]:
    """Where each step ends, and its text. A step starts afresh, one second early."""
    spans = [
        (step * _STEP_SECONDS, min((step + 1) * _STEP_SECONDS, work.info.picture_end))
        for step in steps
    ]
    plans = [range(max(start - 1, 0), math.ceil(end)) for start, end in spans]
    with FrameReader(work.path, work.info, pulse, threads=1) as reader:
        frames = reader.frames_at(sorted({time for plan in plans for time in plan}))
        latest: tuple[int, Frame | None] = (-1, None)
        for (_, end), plan in zip(spans, plans, strict=True):
            watcher = _Watcher(lane)
            for time in plan:
                latest = latest if latest[0] == time else (time, next(frames))
                if frame := latest[1]:
                    watcher.see(time, frame, alone=len(plan) == 1)
            yield end, watcher.cues_until(end)


def read(work: Work) -> Generator[Batch]:
    end = work.info.picture_end
    steps = range(round(work.track.progress * end / _STEP_SECONDS), math.ceil(end / _STEP_SECONDS))
    # These small networks gain little from threads of their own, so each core takes a step.
    count = min(cores(), _MOST_LANES, len(steps))
    lanes = [partial(_read_steps, work, steps[lane::count], lane) for lane in range(count)]
    with closing(in_turn(lanes)) as finished:
        for done, cues in finished:
            yield Batch(done / end, cues, extends_cues=True)
