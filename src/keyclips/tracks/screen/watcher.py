"""Follow the lines on screen from second to second, and read only what is new."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache

import numpy as np

from keyclips.arrays import Flags, Pixels
from keyclips.media.images import shrunk
from keyclips.media.picture import Frame
from keyclips.models.screen import Place
from keyclips.results import Cue
from keyclips.tracks.screen import text_changes
from keyclips.tracks.screen.reader import LineReader, Text
from keyclips.tracks.screen.text_changes import CELL, Area, Edges, Shift, Signs

Box = tuple[float, ...]  # left, top, right, bottom

_WATCH_SIDE = 1280
_LEAST_DETECTOR_SCALE = 0.5
_MOST_WAITS = 2  # seconds for which a line that is being typed is left to settle
_CALM_SHARE = 0.03  # of the cells; where more change, it is footage, which never settles
_DRAFT_SECONDS = 4
_GLIMPSE_SECONDS = 2
_LONGEST_TICKER = 200


@dataclass(eq=False)
class _Line:
    reading: Text
    start: float
    box: Box  # where it is now, in watched pixels
    first_box: Box  # where it was at `start`; or would have been, had the text not scrolled
    signs: Signs
    end: float = 0
    motion: Shift = (0, 0)  # in the last second


@dataclass(frozen=True)
class _View:
    """One second's picture, and how it differs from the last."""

    time: float
    picture: Pixels
    now: Edges
    before: Edges  # with what has scrolled moved to where it is now
    fresh: Flags  # cells with text that has settled and was not examined yet
    changing: Flags
    scrolls: dict[Shift, Flags]


@lru_cache(maxsize=1024)
def _core(box: Box) -> Area:
    """The pixels of a line's letters. The detector's boxes are generous."""
    left, top, right, bottom = box
    rim = min(bottom - top, right - left) / 5
    rows = slice(max(round(top + rim), 0), max(round(bottom - rim), 0))
    return rows, slice(max(round(left + rim / 2), 0), max(round(right - rim / 2), 0))


def _cells(area: Area) -> Area:
    rows, columns = (slice(part.start // CELL, -(-part.stop // CELL)) for part in area)
    return rows, columns


def _overlap(first: Box, second: Box) -> bool:
    (rows, columns), (other_rows, other_columns) = _core(first), _core(second)
    level = rows.start < other_rows.stop and other_rows.start < rows.stop
    return bool(level and columns.start < other_columns.stop and other_columns.start < columns.stop)


def _regions(fresh: Flags, ink: Flags) -> list[Area]:
    """Rectangles of cells round what is new, each wide enough for the lines that it touches."""
    from scipy import ndimage

    runs, _ = ndimage.label(
        text_changes.along_rows(ink | fresh, 2) > 0, [[0] * 3, [1] * 3, [0] * 3]
    )
    wanted = ndimage.binary_dilation(np.isin(runs, runs[fresh]), np.ones((5, 3), bool))
    while True:  # until no two rectangles overlap
        regions: list[Area] = ndimage.find_objects(ndimage.label(wanted)[0])
        if all(wanted[region].all() for region in regions):
            return regions
        for region in regions:
            wanted[region] = True


def _stitched(earlier: str, later: str) -> str | None:
    """Two views of a ticker as one text. The letters at the edge of each may be cut."""
    first, second, size = SequenceMatcher(None, earlier, later, False).find_longest_match()
    if size < 6 or len(earlier) > _LONGEST_TICKER:
        return None
    head = max(earlier[:first], later[:second], key=len)
    return head + max(later[second:], earlier[first:-1], key=len)


def _is_same_text(first: Text, second: Text) -> bool:
    """A pointer or a caret over a line changes its reading a little, and makes it less sure."""
    one, other = (text.text.casefold() for text in (first, second))
    same_digits = [*filter(str.isdigit, one)] == [*filter(str.isdigit, other)]
    unsure = min(first.score, second.score) < 0.95 and abs(len(one) - len(other)) <= 1
    alike = unsure and same_digits and SequenceMatcher(None, one, other).ratio() > 0.9
    return alike or one == other


def _continued(old: _Line, new: _Line) -> Text | None:
    """The text of both, if a line that was just read is one that has just ended."""
    if any(old.motion) and any(new.motion) and old.reading.text == new.reading.text:
        return new.reading
    if new.motion[1] and _overlap(old.box, new.box):
        joined = _stitched(old.reading.text, new.reading.text)
        return replace(new.reading, text=joined) if joined else None
    if _overlap(old.first_box, new.box) and _is_same_text(old.reading, new.reading):
        return max(old.reading, new.reading, key=lambda reading: reading.score)
    return None


def _is_draft(old: _Line, new: _Line) -> bool:
    """Whether the old line is the new one half typed. A number that grows is another number."""
    was, text = old.reading.text, new.reading.text
    grew = 1 < len(was) < len(text) and text.startswith(was[:-1]) and not was[-1].isdigit()
    return grew and old.end - old.start <= _DRAFT_SECONDS and _overlap(old.box, new.box)


class Watcher:
    def __init__(self, reader: LineReader) -> None:
        self._reader = reader
        self._shown: list[_Line] = []
        self._ended: list[_Line] = []
        self._before: Edges | None = None
        self._size = (0, 0)
        self._rolled = 0  # pixels, since text began to scroll up or down
        self._cues: list[Cue] = []  # from before the picture changed its size

    def see(self, time: float, frame: Frame, *, alone: bool = False) -> None:
        """`alone` is for a video of one second, whose text has no time to hold still."""
        size = shrunk(frame.size, _WATCH_SIDE)
        now = Edges.of(frame.gray(size))
        if size != self._size:
            self._cues, self._shown, self._ended = self.cues_until(time), [], []
            self._size, self._before = size, now if alone else None
            self._examined = Edges(np.zeros_like(now.sharp), np.zeros_like(now.sharp))
            self._waits = np.zeros_like(text_changes.inked(now), int)
        before, self._before = self._before, now
        if before is None:
            return
        scrolls = text_changes.scrolls(now, before)
        self._follow(time, now, scrolls)
        scrolled = np.zeros(self._waits.shape, bool)
        for shift, cells in scrolls.items():
            # What has only moved has held still, and may have been read.
            before = before.patched(before.shifted(shift), cells)
            self._examined = self._examined.patched(self._examined.shifted(shift), cells)
            scrolled |= cells
        for line in self._shown:
            if any(line.motion):
                self._examined.faint[_core(line.box)][line.signs != 0] = line.signs[line.signs != 0]
        changing = text_changes.gained(now.sharp, before)
        fresh = text_changes.held(now, before)
        fresh &= text_changes.gained(now.also_in(before), self._examined)
        waiting = fresh & (text_changes.along_rows(changing, 3) > 0) & ~scrolled
        waiting &= (self._waits < _MOST_WAITS) & (changing.mean() < _CALM_SHARE)
        fresh &= text_changes.along_rows(waiting, 12) == 0
        if fresh.any():
            view = _View(time, frame.rgb(), now, before, fresh, changing, scrolls)
            for region in _regions(fresh, text_changes.inked(now)):
                self._read_region(view, region)
        self._waits = (self._waits + 1) * waiting

    def _follow(self, time: float, now: Edges, shifts: Collection[Shift]) -> None:
        """Each line has stayed, moved with the scroll, or gone."""
        moved_back = {shift: now.shifted((-shift[0], -shift[1])) for shift in shifts}
        for line in list(self._shown):
            area = _core(line.box)
            found = now.faint[area]
            kept = text_changes.kept_share(line.signs, found)
            pale = not np.any(now.sharp[area])
            if kept > 0.5 and (pale or text_changes.is_intact(line.signs, found)):
                if any(line.motion):  # at rest, it gets a cue with its new place
                    self._ended.append(replace(line, end=time - 1))
                    line.start, line.first_box, line.motion = time - 1, line.box, (0, 0)
            elif not any(self._move(line, now, back, s) for s, back in moved_back.items()):
                self._end(line, time)
                # What is left of it is new again, and is read once it holds still.
                self._examined.faint[area] = 0
        rolling = next((line.motion[0] for line in self._shown if line.motion[0]), 0)
        self._rolled = self._rolled + rolling if rolling else 0

    def _move(self, line: _Line, now: Edges, moved: Edges, shift: Shift) -> bool:
        area = _core(line.box)
        left, top, right, bottom = np.add(line.box, (*shift[::-1], *shift[::-1])).tolist()
        columns = np.arange(area[1].start, area[1].start + line.signs.shape[1]) + shift[1]
        signs = line.signs * ((columns >= 0) & (columns < self._size[0]))  # a ticker runs out
        found = moved.faint[area]
        # A scroll by a fraction of a pixel blurs some edges away.
        intact = text_changes.is_intact(signs, found, slack=0.12)
        if not intact or text_changes.kept_share(signs, found) < 0.8:
            return False
        line.box = (max(left, 0), top, min(right, self._size[0]), bottom)
        line.signs, line.motion = text_changes.pattern(now, now, _core(line.box)), shift
        return bool(line.signs.size)

    def _read_region(self, view: _View, region: Area) -> None:
        zoom = view.picture.shape[1] / self._size[0]
        rows, columns = (slice(part.start * CELL, part.stop * CELL) for part in region)
        if not any(_overlap(line.box, (0, rows.start, 1e6, rows.stop)) for line in self._shown):
            columns = slice(0, self._size[0])  # pale text beside it is found this way too
        unsettled, earlier = [], set(self._shown)
        for place in self._detect(view, (columns.start, rows.start, columns.stop, rows.stop), zoom):
            left, top, right, bottom = (edge / zoom for edge in place.box)
            box = (left, top, right, bottom)
            area, cells = _core(box), _cells(_core(box))
            replaced = [line for line in self._shown if line in earlier and _overlap(line.box, box)]
            if not view.now.faint[area].size or (replaced and not view.fresh[cells].any()):
                continue
            motion = next(
                (s for s, where in view.scrolls.items() if where[cells].mean() > 0.4), (0, 0)
            )
            entering = motion[0] and (top < 3 or bottom > self._size[1] - 3)
            held = text_changes.kept_share(view.now.sharp[area], view.before.faint[area])
            if entering or (
                held < 0.6 and view.now.sharp[area].any() and not view.fresh[cells].any()
            ):
                unsettled.append(area)
            elif reading := self._reader.read(view.picture, place):
                waited = int(self._waits[cells].max())
                start = (
                    view.time
                    - waited
                    - (any(motion) or held > 0.9 or not view.changing[cells].any())
                )
                signs = text_changes.pattern(view.now, view.before, area)
                rolled = self._rolled * bool(motion[0])
                on_page = (left, top - rolled, right, bottom - rolled)
                self._add(_Line(reading, max(start, 0), box, on_page, signs, 0, motion), replaced)
        steady = view.now.faint[rows, columns] == view.before.faint[rows, columns]
        self._examined.faint[rows, columns] = view.now.faint[rows, columns] * steady
        for area in unsettled:
            self._examined.faint[area] = 0

    def _detect(self, view: _View, region: Box, zoom: float, tries: int = 3) -> list[Place]:
        """The whole lines in a region, which grows if its edge cuts a new one."""
        height, width = view.picture.shape[:2]
        limits = (width, height, width, height)
        left, top, right, bottom = (
            np.clip(np.multiply(region, zoom), 0, limits).astype(int).tolist()
        )
        scale = max(1 / zoom, _LEAST_DETECTOR_SCALE)
        whole, grown = [], region
        for place in self._reader.detector.find(view.picture[top:bottom, left:right], scale):
            box = np.add(place.box, (left, top, left, top))
            at_edge = np.abs(box - (left, top, right, bottom)) < 2
            if not (at_edge & (left > 0, top > 0, right < width, bottom < height)).any():
                corners = None if place.corners is None else np.add(place.corners, (left, top))
                whole.append(Place(tuple(box.tolist()), place.score, corners))
            elif view.fresh[_cells(_core(tuple(box / zoom)))].any():
                wider = (box + np.multiply((-6, -1, 6, 1), box[3] - box[1]) * at_edge) / zoom
                grown = (*np.minimum(grown[:2], wider[:2]), *np.maximum(grown[2:], wider[2:]))
        return self._detect(view, grown, zoom, tries - 1) if grown != region and tries else whole

    def _add(self, line: _Line, replaced: list[_Line]) -> None:
        for old in replaced:
            self._end(old, max(line.start, old.start + 1))
        continued, earliest = False, 0.0  # not while another line stood in its place
        for old in [old for old in self._ended if old.end >= line.start - 1]:
            if reading := _continued(old, line):
                self._ended.remove(old)
                line.reading, line.first_box = reading, old.first_box
                line.start, continued = old.start, True
            elif _is_draft(old, line):
                self._ended.remove(old)
            elif _overlap(old.box, line.box):
                earliest = max(earliest, old.end)
        line.start = line.start if continued else max(line.start, earliest)
        self._shown.append(line)

    def _end(self, line: _Line, time: float) -> None:
        self._shown.remove(line)
        line.end = time
        self._ended.append(line)

    @property
    def unread(self) -> list[float]:
        """When lines appeared that could not be read, but for those that a camera swept past."""
        lasted = (line for line in self._ended if line.end - line.start >= _GLIMPSE_SECONDS)
        return [line.start for line in (*lasted, *self._shown) if line.reading.unread]

    def cues_until(self, time: float) -> list[Cue]:
        """All that has been shown up to `time`. Lines that scroll into view get boxes beyond the
        picture, as on one long page, so that they keep their order."""
        width, height = self._size
        cues = list(self._cues)
        for line in [*self._ended, *(replace(line, end=time) for line in self._shown)]:
            shares = np.divide(line.first_box, (width, height, width, height)).round(4)
            end = min(max(line.end, line.start + 1), time)
            cues.append(Cue(line.start, end, line.reading.text, box=tuple(shares.tolist())))
        return sorted((cue for cue in cues if cue.text), key=lambda cue: cue.start)
