"""Stretches of a relevance curve: the moments of a search, and the ranges of a count."""

from dataclasses import dataclass

import numpy as np

from keyclips.arrays import Floats

_TOUCHING_SECONDS = 2.0
_SHORTEST_SECONDS = 1.0  # samples are a second apart, so nothing shorter can be told
_FALL = 0.7  # of confidence, by which a moment's edges may lie below its peak
_CONTRAST = 0.55  # the same, as a share of the rise to the best
# Of the way from the usual confidence to the best: where an occurrence peaks, and where it ends.
_PEAK_SHARE, _EDGE_SHARE = 0.8, 0.33
_STRONG_SHARE = 0.65  # enough for a peak that is a strong match in its own right
_HIDDEN_SECONDS = 3.5  # a thing that is out of sight for less has not left
_LEAST_RISE = 2.5  # something that is always in view does not rise, and must not be chopped up


@dataclass(frozen=True)
class Stretch:
    start: float
    end: float
    peak: float
    confidence: float


def stretches_above(
    times: Floats, ends: Floats, confidence: Floats, floor: float, gap: float = _TOUCHING_SECONDS
) -> list[Stretch]:
    high = np.flatnonzero(confidence >= floor)
    gaps = np.flatnonzero(times[high[1:]] - ends[high[:-1]] >= gap) + 1
    stretches = []
    for run in np.split(high, gaps) if len(high) else ():
        peak = run[confidence[run].argmax()]
        span = _span(times, ends, int(run[0]), int(run[-1]))
        stretches.append(Stretch(*span, float(times[peak]), float(confidence[peak])))
    return stretches


def _span(times: Floats, ends: Floats, first: int, last: int) -> tuple[float, float]:
    """A sample just before a cut stands for an instant. It is widened back into its shot."""
    end = float(min(max(ends[last], times[0] + _SHORTEST_SECONDS), ends[-1]))
    return float(max(min(times[first], end - _SHORTEST_SECONDS), times[0])), end


def occurrences(times: Floats, ends: Floats, confidence: Floats) -> list[Stretch]:
    """In time order, every stretch that stands out from the rest of the video as the best does."""
    best = float(confidence.max())
    rise = best - float(np.median(confidence))
    peak = best - (1 - _PEAK_SHARE) * max(rise, _LEAST_RISE)
    peak = min(peak, max(best - (1 - _STRONG_SHARE) * rise, 1))
    edge = best - (1 - _EDGE_SHARE) * rise
    edge = min(edge, max(best - (1 - _EDGE_SHARE) * _LEAST_RISE, 0))
    stretches = stretches_above(times, ends, confidence, edge, _HIDDEN_SECONDS)
    return [stretch for stretch in stretches if stretch.confidence >= max(peak, min(best, 0))]


def best_moments(
    times: Floats, ends: Floats, confidence: Floats, count: int, *, by_contrast: bool = False
) -> list[Stretch]:
    """Best first. Each takes in its neighbours that score nearly as well, and the flanks of a
    better moment are not moments of their own.

    Every frame of a fixed camera is much like an example from it. `by_contrast` measures "nearly"
    against the video's own spread, however small.
    """
    rise = float(confidence.max() - np.median(confidence))
    fall = min(_FALL, max(_CONTRAST * rise, 0.02)) if by_contrast else _FALL
    left = confidence.astype(float)
    joined = np.append(times[1:] - ends[:-1] < _TOUCHING_SECONDS, False)
    moments: list[Stretch] = []
    while len(moments) < count and len(left) and np.isfinite(left.max()):
        peak = int(left.argmax())
        low = ~(left >= left[peak] - fall)
        before = np.flatnonzero(low[:peak] | ~joined[:peak])
        after = np.flatnonzero(np.append(low[peak + 1 :], True) | ~joined[peak:])
        first, last = (int(before[-1]) + 1 if len(before) else 0), peak + int(after[0])
        new = Stretch(*_span(times, ends, first, last), float(times[peak]), float(left[peak]))
        left[first : last + 1] = -np.inf
        for at, old in enumerate(moments):
            if new.start - _TOUCHING_SECONDS < old.end and old.start - _TOUCHING_SECONDS < new.end:
                if new.confidence >= old.confidence - fall:
                    span = min(old.start, new.start), max(old.end, new.end)
                    moments[at] = Stretch(*span, old.peak, old.confidence)
                break
        else:
            moments.append(new)
    return moments
