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
STILL_FLOOR = 1.0
_AGEING_SECONDS = 5
_REPEAT_LEVELS = 5


def outline(thumbnail: Pixels, *, coarse: bool = False) -> Floats:
    """The thumbnail at half its size, or if `coarse` a quarter, which overlooks a shaking camera.
    Scaled so that the Euclidean distance between two outlines is the RMS difference."""
    cells = thumbnail.astype(np.float64)
    for _ in range(1 + coarse):
        cells = (cells[::2, ::2] + cells[::2, 1::2] + cells[1::2, ::2] + cells[1::2, 1::2]) / 4
    scaled: Floats = cells.ravel() / cells.size**0.5
    return scaled


def distances(outlines: Sequence[Floats]) -> Floats:
    rows = np.stack(outlines)
    lengths = (rows**2).sum(axis=1)
    squares = lengths[:, None] + lengths[None] - 2 * rows @ rows.T
    np.fill_diagonal(squares, 0)
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def is_repeat(thumbnail: Pixels, earlier: Pixels) -> bool:
    return bool(np.abs(thumbnail.astype(np.int16) - earlier).max() <= _REPEAT_LEVELS)


def _usual(steps: Floats, reach: int) -> Floats:
    """The median of the steps around each one."""
    padded = np.pad(steps, reach, mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1)
    return np.asarray(np.median(windows, axis=1))


def thresholds(between: Floats) -> Floats:
    """How different each frame must be to count as new. A still camera notices a small change;
    a shaking one notices only a large one."""
    usual = _usual(np.append(np.diagonal(between, 1), 0), 5)
    return np.asarray(np.maximum(np.minimum(3 * usual, 6 * np.sqrt(usual)), STILL_FLOOR))


def aged(between: Floats, times: Floats) -> Floats:
    """Frames that are seconds apart differ in more than their colours show, up to twice as much."""
    apart = np.abs(times[:, None] - times) / _AGEING_SECONDS
    return np.asarray(between * np.minimum(np.hypot(1, apart), 2))


def sparse_threshold(between: Floats) -> float:
    """One threshold for all the frames of the sparse pass."""
    usual = float(np.median(np.diagonal(between, 1))) if len(between) > 1 else 0
    return min(max(2 * usual, _SPARSE_FLOOR), _SPARSE_CEILING)


def most_different_first(
    between: Floats, threshold: Floats | float, known: Sequence[int], most: int | None = None
) -> list[int]:
    """Add the frame farthest from all embedded ones, until none is farther than its threshold."""
    novelty = between / np.reshape(threshold, (-1, 1))
    chosen = [] if known else [0]
    nearest = novelty[:, [*known, *chosen]].min(axis=1)
    while nearest.max() > 1 and len(chosen) != most:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, novelty[:, chosen[-1]])
    return chosen


def cuts(steps: Floats) -> Flags:
    """Which steps between successive frames are jumps, and not the scene's own motion."""
    if not len(steps):
        return np.zeros(0, bool)
    usual = _usual(steps, 4) if len(steps) > 4 else np.zeros(len(steps))
    return steps > np.clip(_TIMES_THE_USUAL * usual, CUT_FLOOR, np.maximum(_SURE_CUT, 1.5 * usual))
