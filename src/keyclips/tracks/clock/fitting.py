"""Fit a clock to readings of which some are wrong. A misreading stands alone or keeps poor
company, while after a real jump every reading agrees with the last."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import median

from keyclips.wall_clock import EPOCH, Knot

_TOLERANCE_SECONDS = 1.6  # a clock shows whole seconds, and is redrawn a little late
_DRIFT, _DRIFT_IF_ESTIMATED = 0.003, 0.03
_LEAST_VALUES = 3
_LEAST_VALUES_ONE_DIGIT_OFF = 6  # a background can make the same digit wrong for a while
_REACH_SECONDS = 20  # how far a run is continued where the clock could not be read
_NEIGHBOURS = 3


def _chains(readings: Sequence[Knot], rate: float) -> list[list[Knot]]:
    """Each reading joins the latest well-founded chain that predicts it."""
    drift = _DRIFT if rate == 1 else _DRIFT_IF_ESTIMATED * rate
    chains: list[list[Knot]] = []

    def predicts(chain: list[Knot], seconds: float, wall: float) -> bool:
        # The middle of the last three, so that one reading a second out leads nowhere.
        offset = median(w - rate * s for s, w in chain[-3:])
        slack = _TOLERANCE_SECONDS * max(rate / 2, 1) + drift * (seconds - chain[-3:][0][0])
        return abs(wall - rate * seconds - offset) <= slack

    for seconds, wall in readings:
        fitting = (chain for chain in chains[-50:] if predicts(chain, seconds, wall))
        if chain := max(fitting, key=lambda c: (min(len(c), 3), c[-1]), default=None):
            chains.remove(chain)
        chains.append([*(chain or []), (seconds, wall)])
    return chains


def _values(chain: Sequence[Knot]) -> int:
    return len({wall for _, wall in chain})


def _is_one_digit_off(chain: Sequence[Knot], other: Sequence[Knot], rate: float) -> bool:
    seconds, wall = chain[0]
    known = min(other, key=lambda knot: abs(knot[0] - seconds))
    expected = round(known[1] + rate * (seconds - known[0]))

    def digits(value: float) -> str:
        return f"{EPOCH + timedelta(seconds=value):%Y%m%d%H%M%S}"

    near = (digits(expected + n) for n in (-1, 0, 1))
    return any(sum(map(str.__ne__, digits(wall), text, strict=False)) == 1 for text in near)


def _trusted(readings: Sequence[Knot], rate: float) -> list[list[Knot]]:
    """Cut the readings into stretches of one chain each, and drop the weakest stretch, which may
    join its neighbours, until only strong ones are left."""
    chains = [chain for chain in _chains(readings, rate) if _values(chain) >= _LEAST_VALUES]
    labelled = sorted((knot, label) for label, chain in enumerate(chains) for knot in chain)
    stretches = [(key, [knot for knot, _ in run]) for key, run in groupby(labelled, itemgetter(1))]

    def is_weak(at: int) -> bool:
        run = stretches[at][1]
        beside = [stretches[n] for n in (at - 1, at + 1) if 0 <= n < len(stretches)]
        interrupts = len(beside) == 2 and beside[0][0] == beside[1][0]
        return _values(run) < _LEAST_VALUES or (
            (interrupts or _values(run) < _LEAST_VALUES_ONE_DIGIT_OFF)
            and any(
                len(other) >= len(run) and _is_one_digit_off(run, other, rate)
                for _, other in beside
            )
        )

    while weak := [at for at in range(len(stretches)) if is_weak(at)]:
        at = min(weak, key=lambda n: (len(stretches[n][1]), len(chains[stretches[n][0]])))
        del stretches[at]
        if 0 < at < len(stretches) and stretches[at - 1][0] == stretches[at][0]:
            stretches[at - 1][1].extend(stretches.pop(at)[1])
    return [run for _, run in stretches]


def agreeing_runs(readings: Sequence[Knot]) -> tuple[list[list[Knot]], float]:
    """The readings that can be trusted, split at the jumps, and the clock's rate. The rate is 1
    unless the video is clearly a time-lapse or plays at the wrong speed."""
    readings = sorted(readings)
    runs = _trusted(readings, 1)
    slopes = [(w1 - w0) / (s1 - s0) for (s0, w0), (s1, w1) in pairwise(readings) if s1 - s0 >= 1]
    if slopes and (rate := median(slopes)) > 0.1 and abs(rate - 1) > _DRIFT:
        other = _trusted(readings, rate)
        if sum(len(run) - 2 for run in other) > 1.2 * sum(len(run) - 2 for run in runs):
            return other, rate
    return runs, 1


def _smoothed(run: Sequence[Knot], rate: float) -> list[Knot]:
    if rate != 1:  # only readings that have moved on
        return [run[0], *(now for before, now in pairwise(run) if now[1] > before[1])]
    offsets = [wall - seconds for seconds, wall in run]
    knots: list[Knot] = []
    for at, (seconds, _) in enumerate(run):
        # A reading is up to a second behind the clock, so a high offset is nearest to the truth.
        near = sorted(offsets[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1])
        knot = (seconds, seconds + near[-2])
        if not knots or knot[1] > knots[-1][1]:
            knots.append(knot)
    return knots


def fitted(runs: Sequence[Sequence[Knot]], rate: float, duration: float) -> list[list[Knot]]:
    """The runs of a `WallClock`: smoothed, and continued up to the next run or the video's ends."""
    found: list[list[Knot]] = []
    for at, run in enumerate(runs):
        knots = _smoothed(run, rate)
        (first, first_wall), (last, last_wall) = knots[0], knots[-1]
        start = max(found[-1][-1][0] if found else 0, first - _REACH_SECONDS)
        end = min(runs[at + 1][0][0] if at + 1 < len(runs) else duration, last + _REACH_SECONDS)
        ends = [
            (start, first_wall - rate * (first - start)),
            (end, last_wall + rate * (end - last)),
        ]
        found.append(sorted({(round(s, 3), round(w, 3)) for s, w in (*ends, *knots)}))
    return found
