"""The parts of a frame that get a vector of their own.

SigLIP pools its patches with one attention step. Running that step again, limited to a window of
patches, describes that part of the picture for about a thousandth of the cost of the frame.
"""

import numpy as np

from keyclips.arrays import Box, Flags, Floats

GRID = 14
_MOSTLY = 0.7
_SHARPNESS = 0.008  # in cosine
_NEARLY = 0.2  # of the range of a frame's scores


def _windows(side: int, stride: int) -> list[tuple[int, int, int, int]]:
    starts = range(0, GRID - side + 1, stride)
    return [(left, top, left + side, top + side) for top in starts for left in starts]


# Left, top, right and bottom as fractions: the whole frame, 9 large windows and 36 small ones.
# Stored region vectors follow this order, so a change needs a new version of the picture track.
BOXES: Floats = np.array([*_windows(GRID, 1), *_windows(6, 4), *_windows(4, 2)]) / GRID
SMALL = slice(10, None)
_NEIGHBOURS = np.abs(BOXES[SMALL, None] - BOXES[SMALL]).max(axis=2) < 0.2


def patch_masks(grid: int) -> Flags:
    """For each box, which of grid x grid patches have their centre in it. Shape (boxes, grid²)."""
    centres = (np.arange(grid) + 0.5) / grid
    across, down = (
        (BOXES[:, [axis]] - 1e-9 <= centres) & (centres <= BOXES[:, [axis + 2]] + 1e-9)
        for axis in (0, 1)
    )
    masks: Flags = (down[:, :, None] & across[:, None, :]).reshape(len(BOXES), -1)
    return masks


def area(boxes: Floats) -> Floats:
    return np.asarray(np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(axis=-1))


def clipped(boxes: Floats, region: Box | None) -> Floats:
    return np.clip(boxes, region[:2] * 2, region[2:] * 2) if region else boxes


def share_inside(boxes: Floats, region: Box) -> Floats:
    return area(clipped(boxes, region)) / area(boxes)


def within(region: Box | None) -> Flags:
    """The boxes that lie mostly in the region, or for a small region those that hold it best."""
    shares = share_inside(BOXES, region or (0, 0, 1, 1))
    return np.asarray(shares >= min(_MOSTLY, 0.8 * float(shares.max())))


def most_like(box: Box) -> int:
    """The box that overlaps this one best."""
    both = area(clipped(BOXES, box))
    return int((both / (area(BOXES) + area(np.array(box)) - both)).argmax())


def around(boxes: Floats, wanted: Flags) -> Floats:
    """For each row of `wanted`, the least box that holds those of the `boxes`."""
    starts = [np.where(wanted, side, 1).min(axis=1) for side in boxes.T[:2]]
    return np.stack([*starts, *(np.where(wanted, side, 0).max(axis=1) for side in boxes.T[2:])], 1)


def extent(scores: Floats) -> Floats:
    """For each row of the boxes' scores, a box around all of the match."""
    small = scores[:, SMALL]
    best = small.max(axis=1, keepdims=True)
    worst = np.where(np.isfinite(small), small, best).min(axis=1, keepdims=True)
    is_near = scores >= best - _NEARLY * (best - worst)
    boxes = around(BOXES[SMALL], is_near[:, SMALL])
    return np.asarray(np.where(is_near[:, :1], BOXES[0], boxes))


def focus(scores: Floats) -> Floats:
    """For each row of the boxes' scores, a small box on the middle of the match: the best one,
    moved towards its neighbours as far as they score nearly as well."""
    small, boxes = scores[:, SMALL], BOXES[SMALL]
    weights = np.exp((small - small.max(axis=1, keepdims=True)) / _SHARPNESS)
    weights *= _NEIGHBOURS[small.argmax(axis=1)]
    return np.asarray(weights @ boxes / weights.sum(axis=1, keepdims=True))
