"""Close-ups of what changes before a still camera.

The encoder describes a frame as a whole, so something that fills a ninth of it scores as if it
were absent. Cut out and embedded by itself, it scores like any other scene.
"""

from dataclasses import dataclass

import numpy as np

from keyclips.arrays import Floats, Ints, Pixels
from keyclips.media import images
from keyclips.media.picture import Frame
from keyclips.tracks.pictures import novelty

Box = tuple[float, float, float, float]  # left, top, right and bottom, as fractions

_MOST_A_CHUNK = 6
_SHORTEST_VIEW = 8  # samples; fewer do not show what it is usually like
_CHANGE_LEVELS = 24
# Shares of the frame. In a busier view close-ups bring as many false matches as true ones.
_USUALLY_CHANGED, _LEAST_CHANGED, _LARGEST_BOX = 0.01, 0.002, 0.4
_MOST_OBLONG, _SMALLEST_SIDE = 2, 0.2


@dataclass(frozen=True)
class Change:
    sample: int  # whose frame is cut
    box: Box
    shown_in: Ints  # all the samples that the close-up stands for


def _largest_box(changed: Floats) -> Box | None:
    from scipy import ndimage

    parts, _ = ndimage.label(ndimage.maximum_filter(changed > 0, 3))
    part = np.bincount(parts.ravel(), changed.ravel()).argmax()
    rows, columns = np.nonzero((parts == part) & (changed > 0))
    height, width = changed.shape
    left, right = columns.min() / width, (columns.max() + 1) / width
    top, bottom = rows.min() / height, (rows.max() + 1) / height
    fits = (
        len(rows) >= _LEAST_CHANGED * changed.size
        and (right - left) * (bottom - top) < _LARGEST_BOX
    )
    return (left, top, right, bottom) if fits else None


def _changes(thumbnails: Pixels) -> dict[int, Box | None]:
    """The frames of one view that differ from its usual picture, if it has one. Each has the box
    of its change, unless that is too large or too scattered to cut out."""
    difference = np.abs(thumbnails - np.median(thumbnails, axis=0)).max(axis=3)
    if np.median((difference > _CHANGE_LEVELS).mean(axis=(1, 2))) > _USUALLY_CHANGED:
        return {}
    # Leaves and clocks are always changing, so they must change more to count.
    difference[difference <= _CHANGE_LEVELS + 3 * np.median(difference, axis=0)] = 0
    differing = np.flatnonzero((difference > 0).mean(axis=(1, 2)) >= _LEAST_CHANGED)
    return {at: _largest_box(difference[at]) for at in differing.tolist()}


def _views(thumbnails: Pixels) -> list[Ints]:
    """Runs of samples that share most of their picture. A lorry's arrival can pass for a cut."""
    steps = np.abs(np.diff(thumbnails.astype(np.int16), axis=0)).max(axis=3) > _CHANGE_LEVELS
    starts = np.flatnonzero(steps.mean(axis=(1, 2)) > _LARGEST_BOX) + 1
    runs = np.split(np.arange(len(thumbnails)), starts)
    return [run for run in runs if len(run) >= _SHORTEST_VIEW]


def _most_different(boxes: dict[int, Box], between: Floats) -> list[Change]:
    """Each different change gets its turn, and the samples that look much like it share it."""
    unchanged = [at for at in range(len(between)) if at not in boxes]
    chosen = novelty.most_different_first(between, novelty.STILL_FLOOR, unchanged, _MOST_A_CHUNK)
    if not chosen:
        return []
    alike = between[:, chosen].min(axis=1) < between[:, unchanged].min(axis=1, initial=np.inf) / 2
    nearest = np.take(chosen, between[:, chosen].argmin(axis=1))
    return [Change(at, boxes[at], np.flatnonzero(alike & (nearest == at))) for at in chosen]


def find(thumbnails: Pixels, between: Floats) -> list[Change]:
    """What deserves a close-up among the samples of a chunk, in time order."""
    boxes: dict[int, Box] = {}
    arrivals = []
    for view in _views(thumbnails):
        changes = _changes(thumbnails[view])
        boxes |= {int(view[at]): box for at, box in changes.items() if box}
        # What comes early and stays is part of the usual picture, and the time before the change.
        usual = [at for at in range(len(view)) if at not in changes]
        if usual and (box := changes.get(usual[0] - 1)):
            arrivals.append(Change(int(view[usual[0]]), box, view[usual]))
    return sorted(_most_different(boxes, between) + arrivals, key=lambda change: change.sample)


def cut_out(frame: Frame, box: Box, size: tuple[int, int]) -> Pixels:
    """`box` at the encoder's `size`, with little around it: the surroundings dilute the match."""
    whole = np.array(frame.size)
    first, last = np.reshape(box, (2, 2)) * whole
    least = max((last - first).max() / _MOST_OBLONG, whole.min() * _SMALLEST_SIDE)
    sides = np.minimum(np.maximum(last - first, least), whole)
    corner = np.clip((first + last - sides) / 2, 0, whole - sides)
    return images.part_of(frame.rgb(), (*corner, *np.minimum(corner + sides, whole)), size)
