"""How unusual each moment of a view is, from the vectors of its regions.

A region is usual if it looks the same at several other times nearby. That holds for an empty room
even when it is seldom empty, and mostly for sunlight and noise, which the encoder hardly notices.
"""

import numpy as np

from keyclips.arrays import Floats

_LOOK_ALIKES = 4  # other times that must show the same
_QUIET_PERCENTILE = 20
_REGIONS = 4  # the most changed ones count, which is about as many as one thing touches
# Activity begins at a multiple of the view's own restlessness, within these bounds.
_TIMES_THE_QUIET, _LEAST, _MOST = 3.1, 0.09, 0.24


def distances(
    vectors: Floats, times: Floats, others: Floats, other_times: Floats, apart: float
) -> tuple[Floats, Floats]:
    """For each frame and region, the cosine distance to its look-alikes among the `others` that
    are at least `apart` seconds away; and for each frame, the times of three of those.

    Vectors have the shape (frames, regions, dimensions).
    """
    cosines = vectors.transpose(1, 0, 2) @ others.transpose(1, 2, 0)
    is_far = np.abs(times[:, None] - other_times) >= apart
    ordered = np.sort(np.where(is_far, 1 - cosines, np.inf), axis=2)
    # With few others, as in a short video, fewer must agree.
    ranks = np.minimum(is_far.sum(axis=1) // 8, _LOOK_ALIKES - 1)
    nearest = ordered[:, np.arange(len(times)), ranks].T
    likest = np.argsort(np.where(is_far, -cosines.mean(axis=0), np.inf), axis=1)
    three = np.take_along_axis(likest, (ranks[:, None] + np.arange(3)) % len(others), axis=1)
    return np.where(np.isfinite(nearest), nearest, 0), other_times[three]


def excess(far: Floats, context: Floats) -> Floats:
    """The distances above their quiet level in `context`, in units of where activity begins."""
    quiet = np.percentile(context, _QUIET_PERCENTILE, axis=0)
    threshold = np.clip(_TIMES_THE_QUIET * np.median(quiet), _LEAST, _MOST)
    return np.asarray((far - quiet) / threshold)


def strength(regions: Floats) -> Floats:
    """For each frame, given its regions' excess. 1 is where activity begins."""
    return np.asarray(np.sort(regions, axis=1)[:, -_REGIONS:].mean(axis=1))
