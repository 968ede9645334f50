"""Sizes and token counts on Qwen2.5-VL's grid (Eq. 3 and 4), and merging (section 6.4)."""

import math
from collections import Counter
from dataclasses import dataclass, replace

Size = tuple[int, int]  # width, height

GRID = 28
LARGEST_FRAME = 1932 * 1092  # 1080p on the grid; a 4K video does not quadruple the budget


@dataclass(frozen=True)
class Pick:
    """A clip as positions on a timeline."""

    samples: tuple[int, ...]
    peak: int
    priority: float  # higher ranks first
    size: Size


def scaled(size: Size, scale: float) -> Size:
    width, height = (max(round(side / scale / GRID), 1) * GRID for side in size)
    return width, height


def full_size(size: Size) -> Size:
    on_grid = scaled(size, 1)
    return scaled(on_grid, max(math.sqrt(on_grid[0] * on_grid[1] / LARGEST_FRAME), 1))


def tokens(frames: int, size: Size) -> int:
    """Qwen pairs frames, so an odd one costs as much as two."""
    return math.ceil(frames / 2) * (size[0] // GRID) * (size[1] // GRID)


def token_budget(budget: int, size: Size) -> int:
    """Eq. 3: the tokens of K full frames."""
    return max(budget * tokens(2, full_size(size)) // 2, 1)


def count_tokens(picks: list[Pick], *, stills: bool) -> int:
    """Each clip is a video of its own; stills of one size make one video together."""
    if stills:
        return sum(tokens(n, size) for size, n in Counter(pick.size for pick in picks).items())
    return sum(tokens(len(pick.samples), pick.size) for pick in picks)


def merge(picks: list[Pick]) -> list[Pick]:
    """Overlapping clips of one size join. A frame in two sizes stays once, at the larger."""
    joined: list[Pick] = []
    for pick in sorted(picks, key=lambda p: (-p.size[0] * p.size[1], p.size, p.samples[0])):
        last = joined[-1] if joined else None
        if last and last.size == pick.size and pick.samples[0] <= last.samples[-1]:
            best = max(last, pick, key=lambda p: p.priority)
            joined[-1] = replace(best, samples=tuple(sorted({*last.samples, *pick.samples})))
        else:
            joined.append(pick)
    kept: list[Pick] = []
    for pick in joined:
        pieces: list[list[int]] = [[]]
        for sample in pick.samples:
            owner = next((i for i, other in enumerate(kept) if sample in other.samples), None)
            if owner is None:
                pieces[-1].append(sample)
                continue
            pieces.append([])
            if sample == pick.peak and pick.priority > kept[owner].priority:
                kept[owner] = replace(kept[owner], peak=sample, priority=pick.priority)
        for piece in filter(None, pieces):
            peak = min(piece, key=lambda sample: abs(sample - pick.peak))
            priority = pick.priority - (1e-9 if peak != pick.peak else 0)
            kept.append(Pick(tuple(piece), peak, priority, pick.size))
    return sorted(kept, key=lambda pick: pick.samples[0])


def _one_step_smaller(size: Size, full: Size) -> Size:
    longer = max(size) - GRID
    return scaled(full, max(full) / longer) if longer else size


def fit(picks: list[Pick], limit: int, full: Size, *, stills: bool) -> list[Pick]:
    """Shrink the dearest clips a grid step at a time until the total is within the limit."""
    picks = list(picks)

    def cost(pick: Pick) -> float:
        pairs = math.ceil(len(pick.samples) / 2) * 2
        return tokens(len(pick.samples), pick.size) * (1 + pairs - len(pick.samples)) / pairs

    while count_tokens(picks, stills=stills) > limit:
        shrinkable = [pick for pick in picks if max(pick.size) > GRID]
        if not shrinkable:  # a picture of a few pixels: only frames are left to give up
            worst = min(picks, key=lambda pick: pick.priority)
            at = picks.index(worst)
            picks[at : at + 1] = [replace(worst, samples=(worst.peak,))] * (len(worst.samples) > 1)
            continue
        dearest = max(shrinkable, key=lambda pick: (cost(pick), -pick.priority))
        smaller = _one_step_smaller(dearest.size, full)
        picks = [
            replace(pick, size=smaller)
            if pick is dearest or (stills and pick.size == dearest.size)
            else pick
            for pick in picks
        ]
    return picks
