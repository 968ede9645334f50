"""Notice where text may have come or gone, at a hundredth of the cost of reading it.

Text is a row of sharp edges that hold still. Edges, not pixels, are compared, so a caption over
moving footage counts as unchanged, and moving footage alone counts as nothing.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from keyclips.arrays import Flags, Pixels

CELL = 12
_SHARP, _FAINT = 40, 18  # levels between pixels two apart
_TEXT_EDGES = 5  # of each direction, in one cell
_CHANGED_EDGES = 5
_LEAST_SCROLLED_CELLS = 8
_MOST_LAGS = 6

Signs = NDArray[np.int8]
Shift = tuple[int, int]  # pixels down and to the right
Area = tuple[slice, slice]  # rows and columns


@dataclass(frozen=True)
class Edges:
    """Signs of the horizontal gradient, at two strengths so that noise does not flip them."""

    sharp: Signs
    faint: Signs

    @classmethod
    def of(cls, gray: Pixels) -> Edges:
        height, width = gray.shape
        slope = np.zeros((-(-height // CELL) * CELL, -(-width // CELL) * CELL), np.int16)
        np.subtract(gray[:, 2:], gray[:, :-2], out=slope[:height, 1 : width - 1], dtype=np.int16)
        sharp, faint = (
            (slope > level).view(np.int8) - (slope < -level).view(np.int8)
            for level in (_SHARP, _FAINT)
        )
        return cls(sharp, faint)

    def also_in(self, other: Edges) -> Signs:
        """The sharp edges that the other picture has too."""
        return np.asarray(self.sharp * (self.sharp == other.faint))

    def shifted(self, shift: Shift) -> Edges:
        return Edges(_shifted(self.sharp, shift), _shifted(self.faint, shift))

    def patched(self, other: Edges, cells: Flags) -> Edges:
        """With the other picture's edges in some cells."""
        where = _per_pixel(cells)
        return Edges(
            np.where(where, other.sharp, self.sharp), np.where(where, other.faint, self.faint)
        )


def _shifted(signs: Signs, shift: Shift) -> Signs:
    (down, right), (height, width) = shift, signs.shape
    padded = np.pad(signs, ((max(down, 0), max(-down, 0)), (max(right, 0), max(-right, 0))))
    return padded[max(-down, 0) :, max(-right, 0) :][:height, :width]


def _per_pixel(cells: Flags) -> Flags:
    return cells.repeat(CELL, axis=0).repeat(CELL, axis=1)


def _per_cell(flags: Flags) -> NDArray[np.uint8]:
    rows = flags.view(np.uint8).reshape(-1, CELL, flags.shape[1]).sum(axis=1, dtype=np.uint8)
    return np.asarray(rows.reshape(len(rows), -1, CELL).sum(axis=2, dtype=np.uint8))


def along_rows(counts: NDArray[np.uint8] | Flags, reach: int) -> NDArray[np.int64]:
    """Each cell's sum with its neighbours to the left and right."""
    padded = np.pad(counts.astype(np.int64), ((0, 0), (reach, reach)))
    return np.asarray(sliding_window_view(padded, 2 * reach + 1, axis=1).sum(axis=2))


def inked(now: Edges) -> Flags:
    return _per_cell(now.sharp != 0) >= _CHANGED_EDGES


def held(now: Edges, before: Edges) -> Flags:
    """Cells with text-like edges that were in the same place before."""
    steady = now.also_in(before)
    rising, falling = _per_cell(steady > 0), _per_cell(steady < 0)
    still = rising.astype(int) + falling >= 0.7 * _per_cell(now.sharp != 0)
    strokes = np.minimum(along_rows(rising * still, 2), along_rows(falling * still, 2))
    return np.asarray((strokes >= 5 * _TEXT_EDGES) & still)


def gained(signs: Signs, earlier: Edges) -> Flags:
    """Cells in which `signs` has edges that the earlier picture lacks."""
    return _per_cell((signs != 0) & (signs != earlier.faint)) >= _CHANGED_EDGES


def pattern(now: Edges, before: Edges, area: Area) -> Signs:
    """The steady edges of a line, by which it is followed. Pale text has only faint ones."""
    steady = now.faint[area] * (now.faint[area] == before.faint[area])
    sharp = steady * (now.sharp[area] != 0)
    return np.asarray(sharp if np.count_nonzero(sharp) >= _CHANGED_EDGES else steady)


def is_intact(signs: Signs, found: Signs, slack: float = 0) -> bool:
    """Whether no character has lost edges, beyond the share `slack` of those that it had."""
    had, lost = (
        np.convolve(np.count_nonzero(edges, axis=0), np.ones(CELL, int))
        for edges in (signs, signs * (signs != found))
    )
    return bool((lost < _CHANGED_EDGES + slack * had).all())


def kept_share(signs: Signs, found: Signs) -> float:
    return int(np.count_nonzero(signs * found > 0)) / max(int(np.count_nonzero(signs)), 1)


def scrolls(now: Edges, before: Edges) -> dict[Shift, Flags]:
    """The shifts that explain changed text, with their cells: one up or down, and one sideways."""
    changed = gained(now.sharp, before)
    if changed.sum() < _LEAST_SCROLLED_CELLS:
        return {}
    new = now.sharp * _per_pixel(along_rows(changed, 1) > 0)
    old = before.sharp * _per_pixel(along_rows(gained(before.sharp, now), 1) > 0)
    upright = [(lag, 0) for lag in _lags(new[:, ::3].T, old[:, ::3].T)]
    sideways = [(0, lag) for lag in _lags(new[::3], old[::3])]
    found: dict[Shift, Flags] = {}
    for shifts in (upright, sideways):
        best, most = {}, _LEAST_SCROLLED_CELLS
        for shift in shifts:
            moved = before.shifted(shift)
            cells = changed & held(now, moved)
            # Lines that are much alike also match their neighbours, but not in every character.
            if (exact := int((cells & ~gained(now.sharp, moved)).sum())) >= most:
                best, most = {shift: along_rows(cells, 1) > 0}, exact + 1
        found |= best
    return found


def _lags(new: Signs, old: Signs) -> list[int]:
    """How far the rows of `old` may have moved along themselves to become those of `new`."""
    from scipy import fft

    rows = new.any(axis=1) & old.any(axis=1)
    size = fft.next_fast_len(2 * new.shape[1], real=True)
    first, second = (fft.rfft(signs[rows].astype(np.float32), size) for signs in (new, old))
    match = fft.irfft((first * second.conj()).sum(axis=0), size)
    match[0] = 0
    peaks = (match >= np.roll(match, 1)) & (match > np.roll(match, -1))
    likely = np.flatnonzero(peaks & (match > 0.6 * match.max()))
    lags = likely[np.argsort(-match[likely])][:_MOST_LAGS].tolist()
    return [lag if lag < size // 2 else lag - size for lag in lags]
