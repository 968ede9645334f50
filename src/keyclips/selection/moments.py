"""Stretches of a relevance curve: the moments of a search, and the ranges of a count."""

from dataclasses import dataclass

import numpy as np

from keyclips.arrays import Floats

_TOUCHING_SECONDS = 2.0
_FALL = 0.7  # of confidence, by which a moment's edges may lie below its peak


@dataclass(frozen=True)
class Stretch:
    start: float
    end: float
    peak: float
    confidence: float


def _above(times: Floats, ends: Floats, confidence: Floats, floor: float) -> list[Stretch]:
    high = np.flatnonzero(confidence >= floor)
    gaps = np.flatnonzero(times[high[1:]] - ends[high[:-1]] >= _TOUCHING_SECONDS) + 1
    stretches = []
    for run in np.split(high, gaps) if len(high) else ():
        peak = run[confidence[run].argmax()]
        span = float(times[run[0]]), float(ends[run[-1]])
        stretches.append(Stretch(*span, float(times[peak]), float(confidence[peak])))
    return stretches


def like_the_best(times: Floats, ends: Floats, confidence: Floats) -> list[Stretch]:
    """In time order, every stretch that stands out from the background as the best one does."""
    best, background = float(confidence.max()), float(np.percentile(confidence, 20))
    return _above(times, ends, confidence, max(best - min(0.4 * (best - background), 1), 0))


def best_moments(times: Floats, ends: Floats, confidence: Floats, count: int) -> list[Stretch]:
    """Best first. Each takes in its neighbours that score nearly as well, and the flanks of a
    better moment are not moments of their own."""
    left = confidence.astype(float)
    joined = np.append(times[1:] - ends[:-1] < _TOUCHING_SECONDS, False)
    moments: list[Stretch] = []
    while len(moments) < count and len(left) and np.isfinite(left.max()):
        peak = int(left.argmax())
        low = ~(left >= left[peak] - _FALL)
        before = np.flatnonzero(low[:peak] | ~joined[:peak])
        after = np.flatnonzero(np.append(low[peak + 1 :], True) | ~joined[peak:])
        first, last = (before[-1] + 1 if len(before) else 0), peak + after[0]
        new = Stretch(float(times[first]), float(ends[last]), float(times[peak]), float(left[peak]))
        left[first : last + 1] = -np.inf
        for at, old in enumerate(moments):
            if new.start - _TOUCHING_SECONDS < old.end and old.start - _TOUCHING_SECONDS < new.end:
                if new.confidence >= old.confidence - _FALL:
                    span = min(old.start, new.start), max(old.end, new.end)
                    moments[at] = Stretch(*span, old.peak, old.confidence)
                break
        else:
            moments.append(new)
    return moments
