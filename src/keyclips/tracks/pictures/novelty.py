"""Which frames are worth embedding, and where the cuts are, judged from thumbnails."""

from collections.abc import Sequence

import numpy as np

from keyclips.arrays import Flags, Floats, Pixels

THUMBNAIL = (64, 36)

# Distances are the RMS difference of colour levels (0 to 255) between outlines.
_SPARSE_FLOOR, _SPARSE_CEILING = 2.0, 18.0
SPARSE_CUT = 35.0
CUT_FLOOR = 14.0
_SURE_CUT = 70.0
_TIMES_THE_USUAL = 2.5
_SLIDES = 0.1  # with fewer new frames than this share of the looks, each may be a new slide
# For one block of a frame: the least and the most change that makes it new, and between them
# the multiple of the root of its usual change.
_BLOCK_FLOOR, _BLOCK_CEILING, _TIMES_THE_ROOT = 3.0, 60.0, 12
_AGEING_SECONDS = 5
_REPEAT_LEVELS = 5


def _halved(thumbnails: Pixels | Floats) -> Floats:
    x = thumbnails.astype(np.float64)
    rows = x[..., ::2, :, :] + x[..., 1::2, :, :]
    return (rows[..., ::2, :] + rows[..., 1::2, :]) / 4


def outline(thumbnail: Pixels) -> Floats:
    """The thumbnail at half its size, scaled so that the Euclidean distance between two outlines
    is the RMS difference."""
    cells = _halved(thumbnail)
    scaled: Floats = cells.ravel() / cells.size**0.5
    return scaled


def distances(outlines: Sequence[Floats] | Floats) -> Floats:
    rows = np.asarray(outlines)
    lengths = (rows**2).sum(axis=1)
    squares = lengths[:, None] + lengths[None] - 2 * rows @ rows.T
    np.fill_diagonal(squares, 0)
    squares = np.maximum(squares, 0)
    return np.asarray(np.sqrt(squares))


def is_repeat(thumbnail: Pixels, earlier: Pixels) -> bool:
    return bool(np.abs(thumbnail.astype(np.int16) - earlier).max() <= _REPEAT_LEVELS)


def _usual(steps: Floats, reach: int) -> Floats:
    """The median of the steps around each one."""
    padded = np.pad(steps, reach, mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1)
    return np.asarray(np.median(windows, axis=1))


def local_novelty(thumbnails: Pixels, times: Floats) -> Floats:
    """How new each frame (row) is beside each other (column). Above 1, it is worth embedding.

    The most changed of twelve blocks decides, so something small is not averaged away. A block
    that is usually still notices a small change, and one that is always moving only a large one.
    """
    cells = _halved(_halved(thumbnails))  # coarse enough to overlook a shaking camera
    blocks = cells.reshape(-1, 3, 3, 4, 4, 3).transpose(1, 3, 0, 2, 4, 5).reshape(12, -1, 36) / 6
    novelty = np.zeros((len(times), len(times)))
    for between in map(distances, blocks):
        usual = _usual(np.append(np.diagonal(between, 1), 0), 5)
        threshold = np.clip(_TIMES_THE_ROOT * np.sqrt(usual), _BLOCK_FLOOR, _BLOCK_CEILING)
        novelty = np.maximum(novelty, between / threshold[:, None])
    # Frames that are seconds apart differ in more than their colours show, up to twice as much.
    apart = np.abs(times[:, None] - times) / _AGEING_SECONDS
    return np.asarray(novelty * np.minimum(np.hypot(1, apart), 2))


def sparse_threshold(between: Floats) -> float:
    """One threshold for all the frames of the sparse pass."""
    usual = float(np.median(np.diagonal(between, 1))) if len(between) > 1 else 0
    return min(max(2 * usual, _SPARSE_FLOOR), _SPARSE_CEILING)


def most_different_first(
    novelty: Floats, known: Sequence[int], most: int | None = None
) -> list[int]:
    """Add the frame farthest from all embedded ones, until none is farther than 1."""
    chosen = [] if known else [0]
    nearest = novelty[:, [*known, *chosen]].min(axis=1)
    while nearest.max() > 1 and len(chosen) != most:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, novelty[:, chosen[-1]])
    return chosen


def cuts(steps: Floats, is_new_frame: Flags) -> Flags:
    """Which steps between successive looks are jumps, and not the scene's own motion."""
    if is_new_frame.sum() < _SLIDES * len(steps):
        return _jumps(steps)
    # A camera that records a frame every second or two moves far with each, and not in between.
    found = np.zeros(len(steps), bool)
    found[is_new_frame] = _jumps(steps[is_new_frame])
    return found


def _jumps(steps: Floats) -> Flags:
    if not len(steps):
        return np.zeros(0, bool)
    usual = _usual(steps, 4) if len(steps) > 4 else np.zeros(len(steps))
    return steps > np.clip(_TIMES_THE_USUAL * usual, CUT_FLOOR, np.maximum(_SURE_CUT, 1.5 * usual))
