"""The paper's rules for choosing anchors. Each takes a relevance curve and returns sorted,
distinct positions: `count` of them, or all if the curve is shorter."""

import math
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np

from keyclips.arrays import Floats, Ints

AnchorRule = Literal["watershed", "uniform", "top_k", "bolt", "aks"]

BOLT_ALPHA = 2.5
AKS_THRESHOLD = 0.1
AKS_DEPTH = 5


def ranked(scores: Floats) -> Ints:
    """Positions from best to worst, the earlier of two equals first."""
    return np.argsort(-scores, kind="stable")


def _filled(chosen: Iterable[int], scores: Floats, count: int) -> list[int]:
    """Spend what a rule left of the budget on the best frames that it passed over."""
    picks = dict.fromkeys(int(position) for position in chosen)
    for position in ranked(scores)[: 2 * count]:
        if len(picks) < count:
            picks[int(position)] = None
    return sorted(picks)


def _normalised(scores: Floats) -> Floats:
    scaled: Floats = (scores - scores.min()) / max(float(np.ptp(scores)), 1e-12)
    return scaled


def uniform(scores: Floats, count: int) -> list[int]:
    return sorted({int((i + 0.5) * len(scores) / count) for i in range(count)})


def top_k(scores: Floats, count: int) -> list[int]:
    return _filled([], scores, count)


def basin_peaks(scores: Floats) -> Ints:
    """Algorithm 1, lines 2 and 3: the highest frame between each two valleys."""
    steps = np.flatnonzero(np.diff(scores, prepend=np.inf))  # a plateau counts once
    heights = np.concatenate([[-np.inf], scores[steps], [-np.inf]])
    return steps[(heights[1:-1] > heights[:-2]) & (heights[1:-1] > heights[2:])]


def watershed(scores: Floats, count: int) -> list[int]:
    """Algorithm 1: cluster the peaks by time, and keep the best of each cluster."""
    peaks = basin_peaks(scores)
    if len(peaks) > count:
        from sklearn.cluster import KMeans

        # A random start makes a quarter of the anchors differ from run to run.
        start = peaks[uniform(scores[peaks], count), None].astype(float)
        clusters = KMeans(count, init=start, n_init=1).fit_predict(peaks[:, None].astype(float))
        members = (peaks[clusters == cluster] for cluster in np.unique(clusters))
        peaks = np.array([group[scores[group].argmax()] for group in members])
    return _filled(peaks, scores, count)


def bolt(scores: Floats, count: int) -> list[int]:
    """Inverse transform sampling of the sharpened curve (appendix D.4)."""
    mass = np.cumsum(_normalised(scores) ** BOLT_ALPHA + 1e-9, dtype=float)
    picks = np.searchsorted(mass, (np.arange(count) + 0.5) / count * mass[-1])
    return _filled(picks, scores, count)


def aks(scores: Floats, count: int) -> list[int]:
    """Halve the video until a part's best frames stand out, then take those (appendix D.4)."""
    curve = _normalised(scores)
    deepest = min(AKS_DEPTH, int(math.log2(count)))  # deeper parts would get no frame at all

    def split(positions: Ints, depth: int) -> list[int]:
        best = positions[ranked(curve[positions])]
        stands_out = curve[best[:count]].mean() - curve[positions].mean() > AKS_THRESHOLD
        if stands_out or depth == deepest or len(positions) < 2:
            return [int(position) for position in best[: count >> depth]]
        return [pick for half in np.array_split(positions, 2) for pick in split(half, depth + 1)]

    return _filled(split(np.arange(len(scores)), 0), scores, count)


RULES: dict[AnchorRule, Callable[[Floats, int], list[int]]] = {
    "watershed": watershed,
    "uniform": uniform,
    "top_k": top_k,
    "bolt": bolt,
    "aks": aks,
}
