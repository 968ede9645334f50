"""Find what moves before a fixed camera, so that it can be cut out and embedded by itself.

Even a region is too large for a person far away. Cut out, the person fills the encoder's picture.
Things are followed from second to second, and one cut-out stands for a few seconds of each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from keyclips.arrays import Box, Flags, Floats, Ints, Pixels
from keyclips.media import images, lighting
from keyclips.media.picture import Frame
from keyclips.store.pictures import BLOB

_MOST_WHEN_READY, MOST = 6, 30  # cut-outs a chunk
_LEAST_SOURCE_PIXELS = 56  # along the longer side: a quarter of the encoder's picture

_SHORTEST_VIEW = 8  # samples; fewer do not show what it is usually like
_NEW_VIEW, _NEW_LEVELS = 0.6, 24  # the share of pixels that change at a cut, and by how much
_BUSIEST = 0.12  # the share that usually differs from the background; more means a moving camera
_FEWEST_PIXELS, _LARGEST_SHARE, _LEAST_FILLED = 10, 0.25, 0.2
_SURROUND, _CHANGED_AROUND = 6, 0.15
_MOST_A_FRAME = 6
_LEAST_LONE_MASS = 15
_SECONDS_EACH = 6
_PADDING, _MOST_OBLONG, _SMALLEST_SIDE = 1.15, 1.5, 0.12


@dataclass(frozen=True)
class _Blob:
    sample: int
    corners: Floats  # [[left, top], [right, bottom]], in pixels
    mass: float  # the sum of its differences from the background
    colour: Floats

    def distance(self, other: _Blob) -> float:
        """Under 1 if the two may be the same thing, a second or two apart."""
        sides = [float(np.ptp(blob.corners, axis=0).max()) for blob in (self, other)]
        moved = np.linalg.norm((self.corners - other.corners).mean(axis=0)) / max(sides)
        grown = np.log(max(sides) / min(sides))
        return float((moved + grown) / 1.5 + np.abs(self.colour - other.colour).max())


def _views(thumbnails: Pixels) -> list[Ints]:
    """Runs of samples that share much of their picture."""
    steps = np.abs(np.diff(thumbnails[:, ::3, ::3].astype(np.int16), axis=0)).max(axis=3)
    starts = np.flatnonzero((steps > _NEW_LEVELS).mean(axis=(1, 2)) > _NEW_VIEW) + 1
    runs = np.split(np.arange(len(thumbnails)), starts)
    return [run for run in runs if len(run) >= _SHORTEST_VIEW]


def _usual(pictures: NDArray[Any]) -> NDArray[Any]:
    """The median over time of up to 15 of them."""
    some = pictures[np.unique(np.linspace(0, len(pictures) - 1, 15).round().astype(int))]
    return np.asarray(np.sort(some, axis=0)[len(some) // 2])


def _edges(patch: Pixels) -> float:
    return sum(float(np.abs(np.diff(lighting.LOG[patch], axis=axis)).mean()) for axis in (0, 1))


def _widened(place: tuple[slice, ...], by: int) -> tuple[slice, ...]:
    return tuple(slice(max(side.start - by, 0), side.stop + by) for side in place)


def _blobs(
    sample: int, picture: Pixels, background: Pixels, excess: Floats, changed: Flags
) -> Iterator[_Blob]:
    moving = excess > 0
    if moving.sum() < _FEWEST_PIXELS:
        return
    parts = ndimage.label(ndimage.maximum_filter(moving, 3))[0] * moving
    places = ndimage.find_objects(parts)
    for part in np.flatnonzero(np.bincount(parts.ravel())[1:] >= _FEWEST_PIXELS):
        rows, columns = place = places[part]
        own = parts[place] == part + 1
        around, near = changed[_widened(place, _SURROUND)], _widened(place, 1)
        is_compact = min(own.shape) >= 3 and own.mean() >= _LEAST_FILLED
        # Part of something larger is left to the regions.
        is_alone = around.sum() - changed[place].sum() <= _CHANGED_AROUND * (around.size - own.size)
        # Where something has left, it is the background that has the edges.
        is_there = is_compact and _edges(picture[near]) >= _edges(background[near])
        if is_there and is_alone and own.size <= _LARGEST_SHARE * moving.size:
            corners = np.array([[columns.start, rows.start], [columns.stop, rows.stop]], float)
            colour = lighting.LOG[picture[place][own]].mean(axis=0)
            yield _Blob(sample, corners, float(excess[place][own].sum()), colour)


def _followed(frames: Sequence[list[_Blob]]) -> list[list[_Blob]]:
    """Each blob joins the path that it continues best, or starts one."""
    paths: list[list[_Blob]] = []
    for blobs in filter(None, frames):
        recent = [path for path in paths if blobs[0].sample - path[-1].sample <= 2]
        pairs = [
            (path[-1].distance(blob), at, place)
            for at, path in enumerate(recent)
            for place, blob in enumerate(blobs)
        ]
        left = dict(enumerate(blobs))
        for distance, at, place in sorted(pairs):
            if distance < 1 and place in left and recent[at][-1].sample < blobs[0].sample:
                recent[at].append(left.pop(place))
        paths += [[blob] for blob in left.values()]
    return [path for path in paths if len(path) > 1 or path[0].mass >= _LEAST_LONE_MASS]


def _paths(thumbnails: Pixels, view: Ints) -> list[list[_Blob]]:
    pictures = thumbnails[view]
    background = _usual(pictures)
    difference = lighting.difference(pictures, background)
    if np.median((difference > lighting.CHANGE).mean(axis=(1, 2))) > _BUSIEST:
        return []
    # Leaves and clocks are always changing, so they must change more to count.
    floor = lighting.CHANGE + 2 * ndimage.maximum_filter(_usual(difference), 3)

    def blobs_in(at: int, picture: Pixels, behind: Pixels) -> list[_Blob]:
        changed = difference[at] > 0.75 * lighting.CHANGE
        return list(_blobs(int(view[at]), picture, behind, difference[at] - floor, changed))

    # What comes early or leaves late is in the median. One end of the view shows what it hides.
    if hidden := [(at, b) for at in (0, -1) for b in blobs_in(at, background, pictures[at])]:
        for at, blob in hidden:
            place = _widened(tuple(slice(*ends) for ends in blob.corners.T[::-1].astype(int)), 1)
            background[place] = pictures[at][place]
        difference = lighting.difference(pictures, background)
    frames = [
        sorted(blobs_in(at, picture, background), key=lambda blob: -blob.mass)[:_MOST_A_FRAME]
        for at, picture in enumerate(pictures)
    ]
    return _followed(frames)


def find(thumbnails: Pixels) -> NDArray[Any]:
    """The BLOB records of a chunk, given its samples at `lighting.SIZE`.

    Cut-outs are numbered by importance, and the first blob of each is the one to cut out.
    """
    pieces: list[tuple[float, list[_Blob]]] = []
    for path in (path for view in _views(thumbnails) for path in _paths(thumbnails, view)):
        parts = np.array_split(np.arange(len(path)), -(-len(path) // _SECONDS_EACH))
        groups = [sorted((path[at] for at in part), key=lambda b: -b.mass) for part in parts]
        # Every thing gets its first cut-out before a similar one gets its second.
        for turn, group in enumerate(sorted(groups, key=lambda group: -group[0].mass), 1):
            pieces.append((len(group) * group[0].mass ** 0.5 / turn, group))
    records = [
        (blob.sample, number, (blob.corners / lighting.SIZE).ravel())
        for number, (_, group) in enumerate(sorted(pieces, key=lambda piece: -piece[0])[:MOST])
        for blob in group
    ]
    return np.array(records, BLOB)


def firsts(blobs: NDArray[Any]) -> NDArray[Any]:
    """For each cut-out in turn, the blob to cut out."""
    return blobs[np.unique(blobs["cut_out"], return_index=True)[1]]


def are_sharp(blobs: NDArray[Any], size: images.Size) -> Flags:
    """Which cut-outs have enough pixels in a frame of that size. A blur matches by chance."""
    boxes = firsts(blobs)["box"]
    return np.asarray(((boxes[:, 2:] - boxes[:, :2]) * size).max(axis=1) >= _LEAST_SOURCE_PIXELS)


def by_urgency(blobs: NDArray[Any], size: images.Size, embedded: Flags) -> tuple[NDArray[Any], int]:
    """The blobs numbered anew, sharp cut-outs first, and how many of those `ready` needs.

    The others can wait if a frame that shows them is `embedded` and its preview has all the
    source's pixels, since a closer look then sees as much as the cut-out.
    """
    sharp = are_sharp(blobs, size)
    is_seen = np.bincount(blobs["cut_out"], embedded[blobs["sample"]], len(sharp)) > 0
    urgent = sharp & ~(is_seen & (images.preview_size(size) == size))
    renumbered = blobs.copy()
    renumbered["cut_out"] = np.argsort(np.lexsort((~urgent, ~sharp)))[blobs["cut_out"]]
    return renumbered, min(int(urgent.sum()), _MOST_WHEN_READY)


def framed(box: Box, size: tuple[int, int]) -> Box:
    """`box` with little around it, as the surroundings dilute the match, and not too oblong."""
    whole = np.array(size)
    first, last = np.reshape(box, (2, 2)) * whole
    sides = (last - first) * _PADDING
    sides = np.maximum(sides, max(sides.max() / _MOST_OBLONG, whole.min() * _SMALLEST_SIDE))
    return images.box_around((first + last) / 2 / whole, sides / whole)


def cut_out(frame: Frame, box: Box, size: tuple[int, int]) -> Pixels:
    return images.part_of(frame.rgb(), framed(box, frame.size), size)
