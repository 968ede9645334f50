"""The screen-text track: read a band of the picture whenever its text may have changed."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from keyclips.arrays import Pixels
from keyclips.indexing import inside, text_changes
from keyclips.indexing.job import Job
from keyclips.indexing.lanes import side_by_side
from keyclips.indexing.text_changes import CELL, Edges
from keyclips.media.frames import FrameReader
from keyclips.media.images import shrunk
from keyclips.media.picture import Frame
from keyclips.models import screen
from keyclips.models.catalogue import cores
from keyclips.results import Cue
from keyclips.store import words

_STEP_SECONDS = 60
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

    def touches(self, first: int, last: int) -> bool:
        return bool(self.cells[0].start < last and self.cells[0].stop > first)


class _Watcher:
    """Follows the lines on screen from second to second."""

    def __init__(self) -> None:
        self.shown: list[_Shown] = []
        self.ended: list[Cue] = []
        self._before: Edges | None = None
        self._read: Edges | None = None

    def see(self, time: float, frame: Frame, now: Edges, *, alone: bool) -> None:
        if self._read is None or self._read.sharp.shape != now.sharp.shape:
            self._end(self.shown, time)
            self._read = Edges(np.zeros_like(now.sharp), np.zeros_like(now.sharp))
            self._before = now if alone else None
        read, before, self._before = self._read, self._before, now
        if before is None:
            return
        if self.shown:
            lost = text_changes.departed(now, read)
            for line in [line for line in self.shown if lost[line.cells].any()]:
                self._end([line], time)
                # What is left of the line is new again, and will be read once it holds still.
                rows, columns = (slice(s.start * CELL, s.stop * CELL) for s in line.cells)
                read.sharp[rows, columns] = read.faint[rows, columns] = 0
        bands = text_changes.bands(text_changes.arrived(now, before, read).any(axis=1))
        picture = frame.rgb() if bands else None
        for first, last in bands:
            assert picture is not None
            scale = CELL * max(picture.shape[:2]) / min(max(picture.shape[:2]), _WATCH_SIDE)
            self._read_band(max(time - 1, 0), picture, scale, first, last)
            rows = slice(first * CELL, last * CELL)
            read.sharp[rows], read.faint[rows] = now.also_in(before)[rows], now.faint[rows]

    def _read_band(
        self, since: float, picture: Pixels, scale: float, first: int, last: int
    ) -> None:
        replaced = [line for line in self.shown if line.touches(first, last)]
        top = min([first - _CONTEXT_CELLS, *(line.box[1] - 1 for line in replaced)])
        bottom = max([last + _CONTEXT_CELLS, *(line.box[3] + 1 for line in replaced)])
        offset = max(round(top * scale), 0)
        with inside.patience():
            lines = screen.open_reader().read(picture[offset : round(bottom * scale)])
        found = [
            _Shown(line.text, since, tuple(np.add(line.box, (0, offset, 0, offset)) / scale))
            for line in lines
        ]
        earlier = {line.text: line.since for line in replaced}
        kept = [line for line in found if line.touches(first, last)]
        texts = {line.text for line in kept}
        self._end([line for line in replaced if line.text not in texts], since)
        self.shown = [line for line in self.shown if line not in replaced]
        self.shown += [replace(line, since=earlier.get(line.text, since)) for line in kept]

    def _end(self, lines: list[_Shown], time: float) -> None:
        self.ended += [Cue(line.since, max(time, line.since + 1), line.text) for line in lines]
        self.shown = [line for line in self.shown if line not in lines]

    def cues_until(self, time: float) -> list[Cue]:
        """All that has ended since the last call, and what is still shown, as far as `time`."""
        cues = self.ended + [Cue(line.since, time, line.text) for line in self.shown]
        self.ended = []
        return sorted((cue._replace(end=min(cue.end, time)) for cue in cues), key=lambda c: c.start)


def index_screen(job: Job) -> Generator[None]:
    screen.require()
    end = job.info.picture_end
    resume = round(job.track.progress * end)
    times = [float(time) for time in range(max(resume - 1, 0), math.ceil(end))]

    def look(pulse: Callable[[], None]) -> Iterator[tuple[Frame, Edges] | None]:
        with FrameReader(job.path, job.info, pulse, min(cores(), 4)) as reader:
            for frame in reader.frames_at(times):
                yield frame and (frame, Edges.of(frame.gray(shrunk(frame.size, _WATCH_SIDE))))

    watcher = _Watcher()
    job.start_clock()
    with closing(side_by_side([look], ahead=6)) as looks:
        for time, seen in zip(times, looks, strict=True):
            if seen:
                watcher.see(time, *seen, alone=len(times) == 1)
            done = min(time + 1, end)
            if done == end or (done > resume and done % _STEP_SECONDS == 0):
                with job.step(done / end) as db:
                    words.add_or_extend(db, job.track.id, watcher.cues_until(done))
                yield
