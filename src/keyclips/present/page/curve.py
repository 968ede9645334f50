"""The relevance curve, thinned to what a page can draw."""

import math

import numpy as np

from keyclips.results import Backdrop

Point = tuple[float, float]  # seconds, confidence


def peaks(backdrop: Backdrop, count: int) -> list[list[Point]]:
    """For each range that was searched, about `count` points in all. Each is the highest of its
    stretch, so that no peak is lost."""
    times, confidence = backdrop.times, np.nan_to_num(backdrop.confidence, neginf=-9, posinf=9)
    step = math.ceil(len(times) / count)
    found = []
    for start, end in backdrop.ranges:
        first, last = np.searchsorted(times, [start, end])
        highest = (
            at + confidence[at : min(at + step, last)].argmax() for at in range(first, last, step)
        )
        found.append(
            [(round(float(times[at]), 3), round(float(confidence[at]), 2)) for at in highest]
        )
    return found


def lines(backdrop: Backdrop, count: int = 900) -> list[list[Point]]:
    """One line for each range, from its start to its end, so that none crosses a gap."""
    return [
        [(start, points[0][1]), *points, (end, points[-1][1])]
        for (start, end), points in zip(backdrop.ranges, peaks(backdrop, count), strict=True)
        if points
    ]
