"""Notice where text may have come or gone, at a hundredth of the cost of reading it.

Text is a row of sharp edges that hold still. Edges, not pixels, are compared, so a caption over
moving footage counts as unchanged, and moving footage alone counts as nothing.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from keyclips.arrays import Flags, Pixels

CELL = 12
_SHARP, _FAINT = 40, 18  # levels between pixels two apart
_TEXT_EDGES = 5  # of each direction, in one cell
_CHANGED_EDGES = 5


@dataclass(frozen=True)
class Edges:
    """Signs of the horizontal gradient, at two strengths so that noise does not flip them."""

    sharp: NDArray[np.int8]
    faint: NDArray[np.int8]

    @classmethod
    def of(cls, gray: Pixels) -> "Edges":
        height, width = gray.shape
        slope = np.zeros((-(-height // CELL) * CELL, -(-width // CELL) * CELL), np.int16)
        np.subtract(gray[:, 2:], gray[:, :-2], out=slope[:height, 1 : width - 1], dtype=np.int16)
        sharp, faint = (
            (slope > level).view(np.int8) - (slope < -level).view(np.int8)
            for level in (_SHARP, _FAINT)
        )
        return cls(sharp, faint)

    def also_in(self, other: "Edges") -> NDArray[np.int8]:
        """The sharp edges that the other picture has too."""
        return np.asarray(self.sharp * (self.sharp == other.faint))


def _per_cell(flags: Flags) -> NDArray[np.uint8]:
    rows = flags.view(np.uint8).reshape(-1, CELL, flags.shape[1]).sum(axis=1, dtype=np.uint8)
    return np.asarray(rows.reshape(len(rows), -1, CELL).sum(axis=2, dtype=np.uint8))


def arrived(now: Edges, before: Edges, read: Edges) -> Flags:
    """Cells with text-like edges that held still since `before`, and are new since `read`."""
    steady = now.also_in(before)
    rising, falling = _per_cell(steady > 0), _per_cell(steady < 0)
    held = rising.astype(int) + falling >= 0.7 * _per_cell(now.sharp != 0)

    def with_neighbours(counts: NDArray[np.uint8]) -> NDArray[np.int64]:
        padded = np.pad(counts.astype(np.int64) * held, ((0, 0), (2, 2)))
        return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, 5, axis=1).sum(axis=2))

    strokes = np.minimum(with_neighbours(rising), with_neighbours(falling)) >= 5 * _TEXT_EDGES
    fresh = _per_cell((steady != 0) & (steady != read.faint)) >= _CHANGED_EDGES
    return np.asarray(strokes & held & fresh)


def departed(now: Edges, read: Edges) -> Flags:
    """Cells that have lost edges which they had when they were read."""
    return _per_cell((read.sharp != 0) & (read.sharp != now.faint)) >= _CHANGED_EDGES


def faded(now: Edges, read: Edges, area: tuple[slice, slice]) -> bool:
    """Whether an area has lost half its edges: the test for text too pale for `departed`."""
    sharp = read.sharp[area]
    then = sharp if np.count_nonzero(sharp) >= _CHANGED_EDGES else read.faint[area]
    return bool(2 * np.count_nonzero(then * now.faint[area] > 0) <= np.count_nonzero(then))


def bands(cells: Flags) -> list[tuple[int, int]]:
    """Half-open runs of rows with a flagged cell, joined where only two rows lie between."""
    found: list[tuple[int, int]] = []
    for row in np.flatnonzero(cells.any(axis=1)).tolist():
        if found and row - found[-1][1] <= 2:
            found[-1] = (found[-1][0], row + 1)
        else:
            found.append((row, row + 1))
    return found
