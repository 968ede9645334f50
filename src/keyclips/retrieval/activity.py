"""Find when something happens in a video, with no query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage

from keyclips.arrays import Box, Floats, Pixels, unit
from keyclips.errors import ForgottenError
from keyclips.media import images, lighting
from keyclips.models import regions
from keyclips.selection import activity
from keyclips.selection.moments import Stretch, stretches_above
from keyclips.selection.timeline import Range
from keyclips.store import pictures
from keyclips.store.database import Database
from keyclips.store.pictures import CHUNK_SECONDS, Chunk

_REACH = 5  # chunks on either side, with which a frame is compared
_OTHERS = 66  # frames from them
_APART_SECONDS = 30  # someone who stands still for less does not become usual
_WALKER = 0.23  # the distance that a small thing crossing the view is worth
_COMPACT = 0.25  # of the frame; for larger changes the regions give a better box than the pixels
_BEYOND_DOUBT = 0.3  # a distance that neither light nor noise reaches
_FEWEST_PIXELS, _SMALL_SHARE = 20, 0.03


@dataclass(frozen=True)
class Change:
    stretch: Stretch
    box: Sequence[float]


@dataclass(frozen=True)
class _Minute:
    times: Floats
    ends: Floats
    distances: Floats  # for each sample and region, from what is usual there
    steps: Floats  # from the sample before
    look_alikes: Floats  # for each sample, three times
    walkers: Floats  # the box of a small thing that crosses the view, or NaN


def _walkers(chunk: Chunk, region: Box | None) -> Floats:
    """Things too small for a region to notice. A clock or a lamp changes without moving."""
    boxes = np.full((len(chunk.samples), 4), np.nan)
    for number in np.unique(chunk.blobs["cut_out"])[::-1]:
        blobs = chunk.blobs[chunk.blobs["cut_out"] == number]
        starts, ends = blobs["box"][:, :2], blobs["box"][:, 2:]
        if len(blobs) >= 3 and (starts.max(axis=0) > ends.min(axis=0)).any():
            blobs = blobs[regions.share_inside(blobs["box"], region or (0, 0, 1, 1)) >= 0.5]
            boxes[blobs["sample"]] = blobs["box"]
    return boxes


class _Reader:
    """Goes through a track in order, and keeps only the chunks within reach."""

    def __init__(self, db: Database, track_id: int, duration: float, region: Box | None) -> None:
        self._db, self._track_id, self._duration, self._region = db, track_id, duration, region
        self._stride = max(round(min(duration, (2 * _REACH + 1) * CHUNK_SECONDS) / _OTHERS), 1)
        self.boxes = regions.BOXES[:1]
        self._read = lru_cache(2 * _REACH + 2)(self._load)

    def _load(self, number: int) -> tuple[Chunk, Floats] | None:
        chunks = pictures.load(self._db, self._track_id, number, with_regions=True)
        if not chunks or not len((chunk := chunks[0]).samples):
            return None
        if not chunk.regions:
            return chunk, unit(chunk.vectors[:, None])
        wanted = regions.within(self._region)
        wanted[: regions.SMALL.start] = False
        self.boxes = regions.BOXES[wanted]
        return chunk, unit(chunk.regions.vectors(chunk.vectors)[:, wanted])

    def minute(self, number: int) -> _Minute | None:
        near = [self._read(at) for at in range(number - _REACH, number + _REACH + 1)]
        if not (own := near[_REACH]):
            return None
        some = [(chunk.samples[:: self._stride], vectors) for chunk, vectors in filter(None, near)]
        parts = [vectors.take(samples["row"], axis=0) for samples, vectors in some]
        others = np.concatenate(parts)
        other_times = np.concatenate([samples["time"] for samples, _ in some])
        samples, frames = own[0].samples, own[1][own[0].samples["row"]]
        apart = min(_APART_SECONDS, self._duration / 4)
        far, likest = activity.distances(frames, samples["time"], others, other_times, apart)
        before = near[_REACH - 1]
        first = before[1][before[0].samples["row"][-1:]] if before else frames[:1]
        steps = 1 - np.einsum("frd,frd->fr", frames, np.concatenate([first, frames[:-1]]))
        walkers = _walkers(own[0], self._region)
        return _Minute(samples["time"], samples["end"], far, steps, likest, walkers)


class _Previews:
    """A second opinion from the pixels, with the light taken out."""

    def __init__(self, db: Database, track_id: int) -> None:
        self._db, self._track_id = db, track_id
        self._at = lru_cache(256)(self._load)

    def _load(self, time: float) -> Pixels:
        preview = pictures.preview(self._db, self._track_id, time)
        if not preview:
            raise ForgottenError
        return lighting.shrunk(images.tile_picture(preview[1]))

    def changed_box(self, time: float, usual_times: Floats, within: Floats) -> Floats | None:
        """Around what differs from all the usual frames, where those agree with each other."""
        usual = np.stack([self._at(other) for other in usual_times.tolist()])
        changed = lighting.difference(usual, self._at(time)).min(axis=0) > lighting.CHANGE
        restless = lighting.difference(usual[1:], usual[0]).max(axis=0) > lighting.CHANGE
        if restless.mean() < _SMALL_SHARE:  # a clock or some leaves, and not other people
            changed &= ~ndimage.maximum_filter(restless, 7)
        changed = ndimage.binary_opening(changed, np.ones((2, 2)))
        left, top, right, bottom = np.rint(within * np.tile(lighting.SIZE, 2)).astype(int)
        places = np.argwhere(changed[top:bottom, left:right])[:, ::-1] + (left, top)
        if len(places) < _FEWEST_PIXELS:
            return None
        first, last = np.percentile(places, [1, 99], axis=0)
        box: Floats = np.clip(np.append(first - 1, last + 2) / np.tile(lighting.SIZE, 2), 0, 1)
        return box


def _judged(
    minute: _Minute, context: Floats, boxes: Floats, previews: _Previews, span: Range
) -> tuple[Floats, Floats]:
    """Each sample's strength, and where in the frame it comes from."""
    is_lasting = activity.strength(activity.excess(minute.distances, context)) >= 1
    # What comes and then stays is usual at once, so only the step of its arrival shows.
    is_step = ~is_lasting & ~np.append(False, is_lasting[:-1])
    far = np.where(is_step[:, None], minute.steps, minute.distances)
    excess = activity.excess(far, context)
    strength = activity.strength(excess) * ((minute.times >= span[0]) & (minute.times < span[1]))
    places = regions.around(boxes, excess >= 0.6 * excess.max(axis=1, keepdims=True))

    is_plain = activity.strength(far) >= _BEYOND_DOUBT
    is_compact = regions.area(places) <= _COMPACT
    for at in np.flatnonzero((strength >= 1) & (is_compact | ~is_plain)):
        time = minute.times[at]
        usual = time - np.array([1, 2, 3]) if is_step[at] else minute.look_alikes[at]
        box = previews.changed_box(time, usual, places[at])
        if box is None and not is_plain[at]:
            strength[at] = 0
        elif box is not None and is_compact[at]:
            places[at] = box

    # A restless view is full of blobs that are only light, and there they count for less than 1.
    worth = min(float(np.median(activity.excess(np.full(len(boxes), _WALKER), context))), 1)
    walking = ~np.isnan(minute.walkers[:, 0]) & (strength < worth)
    return np.where(walking, worth, strength), np.where(walking[:, None], minute.walkers, places)


def find(
    db: Database,
    track_id: int,
    duration: float,
    span: Range,
    region: Box | None,
    on_progress: Callable[[float], None],
) -> list[Change]:
    """Strongest first. The minutes around `span` are read too, to learn what is usual."""
    reader, minutes = _Reader(db, track_id, duration, region), []
    first, last = (int(time // CHUNK_SECONDS) for time in span)
    numbers = range(max(first - _REACH, 0), last + _REACH + 1)
    for number in numbers:
        on_progress((number - numbers.start) / len(numbers) / 2)
        if minute := reader.minute(number):
            minutes.append(minute)
    previews, judged = _Previews(db, track_id), []
    for at, minute in enumerate(minutes):
        on_progress(0.5 + at / len(minutes) / 2)
        near = minutes[max(at - 2 * _REACH, 0) : at + 2 * _REACH + 1]
        context = np.concatenate([other.distances for other in near])
        curves = (
            minute.times,
            minute.ends,
            *_judged(minute, context, reader.boxes, previews, span),
        )
        judged.append(np.column_stack(curves)[(minute.times >= span[0]) & (minute.times < span[1])])
    rows = np.concatenate([np.zeros((0, 7)), *judged])
    (times, ends, strength), boxes = rows[:, :3].T, regions.clipped(rows[:, 3:], region)
    stretches = stretches_above(times, np.minimum(ends, span[1]), strength, 1)
    return [
        Change(stretch, boxes[np.abs(times - stretch.peak).argmin()].tolist())
        for stretch in sorted(stretches, key=lambda stretch: -stretch.confidence)
    ]
