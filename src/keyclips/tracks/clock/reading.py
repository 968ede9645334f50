"""Find a burnt-in clock, and read it: sparsely, and more closely wherever it may have jumped."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from keyclips import dates
from keyclips.arrays import Pixels
from keyclips.media.frames import FrameReader
from keyclips.media.info import MediaInfo
from keyclips.models import screen
from keyclips.runtime import child
from keyclips.tracks.clock import fitting
from keyclips.wall_clock import Knot, wall_seconds

Box = tuple[int, int, int, int]  # left, top, right, bottom, in pixels

_BAND = 0.2  # of the height, at the top and at the bottom: where recorders put their clock
_LOOKING_WIDTH = 960
_MOST_LINES = 6  # of a band, from the edge inwards; a screen recording has dozens
_LOOKS, _MORE_LOOKS = (0.5, 0.15, 0.85), (0.3, 0.7, 0.05, 0.95, 0.4, 0.6)  # shares of the length
_LEAST_READINGS, _LONGEST_STEP_SECONDS = 24, 60
_JUMP_PRECISION_SECONDS = 0.25
_SECONDS_A_READING = 4  # at most, on average, beyond the first 200
_LEAST_COVERAGE = 0.5


def _pictures(
    path: Path, info: MediaInfo, times: Iterable[float]
) -> Iterator[tuple[float, Pixels]]:
    with FrameReader(path, info, child.pulse) as reader:
        for frame in filter(None, reader.frames_at(sorted(times))):
            child.pulse()
            yield frame.seconds, frame.rgb((info.width, info.height))


def _lines(picture: Pixels, converted: Path) -> Iterator[tuple[Box, str]]:
    """The lines of text in the two bands."""
    detector, recogniser = screen.bundled(converted)
    height, width = picture.shape[:2]
    rows = max(round(height * _BAND), 1)
    for offset in (0, height - rows):
        band = picture[offset : offset + rows]
        places = detector.find(band, min(_LOOKING_WIDTH / width, 2))
        for place in sorted(places, key=lambda p: p.box[1], reverse=offset > 0)[:_MOST_LINES]:
            left, top, right, bottom = place.box
            if 2.5 < (right - left) / (bottom - top) < 30:
                text = recogniser.read(screen.cut_out(band, place)).text
                yield (left, top + offset, right, bottom + offset), text


def _locate(path: Path, info: MediaInfo, converted: Path) -> list[Box]:
    """The boxes of the date and the time, which may be one."""
    has_a_part = False
    for share in (*_LOOKS, *_MORE_LOOKS):
        if share in _MORE_LOOKS and not has_a_part:
            break
        for _, picture in _pictures(path, info, [share * info.picture_end]):
            lines = list(_lines(picture, converted))
            timed = [line for line in lines if dates.TIME_ON_SCREEN.search(line[1])]
            dated = [line for line in lines if dates.DATE_ON_SCREEN.search(line[1])]
            has_a_part |= bool(timed) or any(re.search(r"20\d\d", text) for _, text in dated)
            for parts in [[t] for t in timed] + [[d, t] for t in timed for d in dated]:
                text = " ".join(text for _, text in parts)
                if any(dates.read_on_screen(text, order) for order in dates.ORDERS):
                    return [box for box, _ in parts]
    return []


def _text(picture: Pixels, boxes: Sequence[Box], converted: Path) -> str:
    recogniser, texts = screen.bundled(converted)[1], []
    for left, top, right, bottom in boxes:
        margin = (bottom - top) // 2  # other digits may be wider
        line = picture[top:bottom, max(left - margin, 0) : right + margin]
        texts.append(recogniser.read(line).text)
    return " ".join(texts)


def _best_fits(texts: dict[float, str]) -> list[tuple[list[list[Knot]], float]]:
    """One fit for each order of day, month and year that explains the readings equally well."""
    fits = []
    for order in dates.ORDERS:
        moments = ((seconds, dates.read_on_screen(text, order)) for seconds, text in texts.items())
        fit = fitting.agreeing_runs([(s, wall_seconds(moment)) for s, moment in moments if moment])
        if fit not in fits:
            fits.append(fit)
    most = max(sum(map(len, runs)) for runs, _ in fits)
    fits = [fit for fit in fits if sum(map(len, fit[0])) >= 0.8 * most]
    fewest = min(len(runs) for runs, _ in fits)  # with the wrong order, midnight is a jump
    return [fit for fit in fits if len(fit[0]) == fewest]


def read_clock(path: Path, info: MediaInfo, converted: Path) -> list[list[list[Knot]]]:
    """For each way in which the date can be read, its runs. Empty if no clock can be trusted.
    `converted` is the folder of converted models."""
    with child.computing():
        boxes = _locate(path, info, converted)
    if not boxes:
        return []
    end = info.picture_end
    count = max(_LEAST_READINGS, math.ceil(end / _LONGEST_STEP_SECONDS))
    wanted = {round(n * (end - 0.01) / count, 2) for n in range(count + 1)}
    tried: set[float] = set()
    texts: dict[float, str] = {}
    while wanted and len(tried) < 200 + end / _SECONDS_A_READING:
        tried |= wanted
        for seconds, picture in _pictures(path, info, wanted):
            texts[seconds] = texts.get(seconds) or _text(picture, boxes, converted)
        fits = _best_fits(texts)
        if len({text for text in texts.values() if dates.TIME_ON_SCREEN.search(text)}) < 3:
            return []  # a date that stands still is no clock
        spans = [(run[0][0], run[-1][0]) for run in fits[0][0]]
        wanted = {
            round((before + after) / 2, 2)
            for before, after in pairwise(sorted(texts))
            if after - before > _JUMP_PRECISION_SECONDS
            and not any(first <= before and after <= last for first, last in spans)
            and any(dates.TIME_ON_SCREEN.search(texts[time]) for time in (before, after))
        } - tried
    if sum(last - first for first, last in spans) < _LEAST_COVERAGE * end:
        return []
    return [fitting.fitted(runs, rate, info.duration) for runs, rate in fits]
