"""Put the lines of one screen in reading order, with their indentation."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from keyclips.results import Cue

Box = tuple[float, ...]  # left, top, right, bottom

_BLOCK_GAP = 3  # line heights
_LONGEST_STEP, _MOST_INDENT = 8, 40


class Row(NamedTuple):
    indent: int
    cues: list[Cue]  # from left to right

    @property
    def text(self) -> str:
        return " " * self.indent + "  ".join(cue.text for cue in self.cues)


Block = list[Row]


def _box(cue: Cue) -> Box:
    assert cue.box
    return cue.box


def _middle(cue: Cue) -> float:
    return (_box(cue)[1] + _box(cue)[3]) / 2


def _height(cue: Cue) -> float:
    return _box(cue)[3] - _box(cue)[1]


def blocks(lines: Sequence[Cue]) -> list[Block]:
    """Panes and columns one after another, each from the top down."""
    if not all(line.box for line in lines):  # an index from before places were stored
        return [[Row(0, [line]) for line in lines]]
    numbers = _line_numbers(lines)
    columns = _columns(sorted((line for line in lines if line not in numbers), key=_middle))
    # An editor's code starts at its first line number, and is not indented against the tabs above.
    code_top = min((_box(number)[1] for number in numbers), default=0)
    parts = (rows for column in columns for rows in _split_at_gaps(_rows(column), code_top))
    return [_indented(rows) for rows in parts]


def _line_numbers(lines: Sequence[Cue]) -> set[Cue]:
    """An editor's margin: four or more numbers, each just under the one before it."""
    numbers = sorted((c for c in lines if c.text.isdecimal() and len(c.text) < 6), key=_middle)
    runs: list[list[Cue]] = []
    for number in numbers:
        for run in runs:
            step, last = int(number.text) - int(run[-1].text), _box(run[-1])
            near = _middle(number) - _middle(run[-1]) < (step + 1) * 1.6 * _height(number)
            if 0 < step <= 3 and near and abs(_box(number)[2] - last[2]) < last[2] - last[0]:
                run.append(number)
                break
        else:
            runs.append([number])
    margins = [(_box(run[-1])[0], _box(run[-1])[2]) for run in runs if len(run) >= 4]
    return {n for n in numbers if any(a < _box(n)[2] and _box(n)[0] < b for a, b in margins)}


def _columns(lines: list[Cue]) -> list[list[Cue]]:
    """Cut at the gutter that runs past most lines, then cut each part. `lines` run down."""
    if len(lines) < 4:
        return [lines] if lines else []
    left, top, right, bottom = np.array([_box(line) for line in lines]).T
    beside = (top[:, None] < bottom) & (top < bottom[:, None]) & (right[:, None] <= left)
    best, most = None, (0, 0)
    for x in np.unique(np.floor(left[beside.any(axis=0)] * 200) / 200):
        crossing = np.flatnonzero((left < x) & (x < right))
        for above, below in pairwise([-1, *crossing, len(lines)]):
            if below - above - 1 < max(most[0], 4):
                continue
            run = np.arange(above + 1, below)
            west, east = run[left[run] < x], run[left[run] >= x]
            pairs = beside[np.ix_(west, east)]
            count = min(pairs.any(axis=0).sum(), pairs.any(axis=1).sum())
            # Two comments at the ends of lines of code are not a column.
            apart = east.size and west.size and left[east].min() - right[west].max() > 0.04
            real = count > 3 or (count > 1 and 4 * count >= len(run)) or (apart and len(run) > 20)
            if real and (len(run), count) > most:
                best = (range(above + 1), west, east, range(below, len(lines)))
                most = (len(run), count)
    if best is None:
        return [lines]
    above_it, first, second, below_it = ([lines[at] for at in part] for part in best)
    middle = [first + second] if _is_table(first, second) else _columns(first) + _columns(second)
    return _columns(above_it) + middle + _columns(below_it)


def _is_table(first: list[Cue], second: list[Cue]) -> bool:
    """Cells that line up are read across: three columns or more, or labels and their values."""
    sides = [len(_rows(side)) for side in (first, second)]
    rows = _rows(first + second)
    if len(rows) > max(sides) + 1 or min(sides) < 0.7 * len(rows):
        return False
    values = sum(2 * sum(map(str.isdigit, cue.text)) >= len(cue.text) / 2 for cue in second)
    labels = sum(cue.text.endswith(":") or len(cue.text) < 3 for cue in first)
    return median(map(len, rows)) >= 3 or 2 * max(values, labels) > len(rows)


def _rows(lines: list[Cue]) -> list[list[Cue]]:
    rows: list[list[Cue]] = []
    for line in sorted(lines, key=_middle):
        first = rows[-1][0] if rows else None
        if first and _middle(line) - _middle(first) < 0.4 * max(_height(line), _height(first)):
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=_box) for row in rows]


def _split_at_gaps(rows: list[list[Cue]], cut: float) -> list[list[list[Cue]]]:
    parts = [[rows[0]]]
    for upper, lower in pairwise(rows):
        height = max(_height(cue) for cue in upper + lower)
        above, below = _middle(upper[0]), _middle(lower[0])
        if below - above > (1 + _BLOCK_GAP) * height or above < cut <= below:
            parts.append([])
        parts[-1].append(lower)
    return parts


def _indented(rows: list[list[Cue]]) -> Block:
    firsts = [row[0] for row in rows]
    boxes = np.array([_box(cue) for cue in firsts])
    lengths = np.array([len(cue.text) for cue in firsts])
    widths = (boxes[:, 2] - boxes[:, 0]) / (lengths + 0.5)  # the boxes have a small margin
    letter = float(np.median(widths[lengths >= np.median(lengths)]))
    centres = (boxes[:, 0] + boxes[:, 2]) / 2
    # Indentation is for code and lists, in one size of letter.
    mixed = np.ptp(widths[lengths > 3]) > 1.2 * letter if (lengths > 3).any() else False
    if (
        letter <= 0 or mixed or np.ptp(centres) < 2 * letter < np.ptp(boxes[:, 0]) * 2
    ):  # centred text
        return [Row(0, row) for row in rows]
    # A lone bracket's box is narrower than its place in the line.
    lefts = np.where(lengths == 1, centres - 0.75 * letter, boxes[:, 0]) / letter
    order = np.argsort(lefts)
    levels = np.split(order, np.flatnonzero(np.diff(lefts[order]) > 0.7) + 1)
    indents = np.zeros(len(rows), int)
    for outer, inner in pairwise(levels):
        step = round(float(np.median(lefts[inner]) - np.median(lefts[outer])))
        indents[inner] = min(indents[outer[0]] + min(step, _LONGEST_STEP), _MOST_INDENT)
    return [Row(int(indent), row) for indent, row in zip(indents, rows, strict=True)]
