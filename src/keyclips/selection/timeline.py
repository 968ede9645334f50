"""A video as the selection rules see it: a row of samples, about one a second."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from keyclips.arrays import Flags, Floats, Ints

Range = tuple[float, float]


@dataclass(frozen=True)
class Timeline:
    """Every array but `vectors` has one entry for each sample, in time order."""

    times: Floats  # where the sample stands
    seconds: Floats  # the true time of its frame; earlier than `times` if a still frame is held
    ends: Floats  # up to when it stands for the picture: the next sample, or a cut
    shots: Ints  # samples with the same number have no cut between them
    on_grid: Flags  # False for a shot too short to touch a whole second
    embedded: Flags  # False while a look-alike's vector stands in
    rows: Ints  # its row in `vectors`
    vectors: Floats  # unit length

    def __len__(self) -> int:
        return len(self.times)

    def relevance(self, query: Floats) -> Floats:
        """Eq. 2: the cosine between each frame and the query."""
        scores: Floats = (self.vectors @ query)[self.rows]
        return scores

    def likeness(self, sample: int) -> Floats:
        """Each sample's cosine to this one."""
        return self.relevance(self.vectors[self.rows[sample]])

    def vectors_of(self, samples: Ints | Sequence[int]) -> Floats:
        return self.vectors[self.rows[samples]]

    def index_at(self, time: float) -> int:
        """The sample that stands for `time`."""
        return max(int(np.searchsorted(self.times, time + 1e-3)) - 1, 0)

    def keep(self, wanted: Flags) -> Self:
        return replace(
            self,
            times=self.times[wanted],
            seconds=self.seconds[wanted],
            ends=self.ends[wanted],
            shots=self.shots[wanted],
            on_grid=self.on_grid[wanted],
            embedded=self.embedded[wanted],
            rows=self.rows[wanted],
        )

    def within(self, ranges: Sequence[Range]) -> Self:
        """The samples inside any of the half-open ranges, with their ends cut to fit."""
        wanted = np.zeros(len(self), bool)
        times, ends = self.times.copy(), self.ends.copy()
        for start, end in ranges:
            inside = (self.times >= start) & (self.times < end)
            between = self.index_at(start)
            if not inside.any() and not wanted[between]:  # the range falls between two samples
                inside[between], times[between], ends[between] = True, start, end
            ends[inside] = np.minimum(ends[inside], end)
            wanted |= inside
        seconds = np.where(times == self.times, self.seconds, times)
        return replace(self, times=times, seconds=seconds, ends=ends).keep(wanted)

    def runs(self) -> Ints:
        """Numbers that change wherever a range was left out."""
        return np.concatenate([[0], np.cumsum(np.diff(self.times) > 1.99)])


def subtract(whole: Range, holes: Sequence[Range]) -> list[Range]:
    """What is left of a range without the holes."""
    start, end = whole
    left = []
    for hole_start, hole_end in sorted(holes):
        if min(hole_start, end) > start:
            left.append((start, min(hole_start, end)))
        start = max(start, hole_end)
    return [*left, (start, end)] if start < end else left


def lengthened(spans: Sequence[Range], ranges: Sequence[Range], seconds: float) -> list[Range]:
    """The spans, which are in time order, each made `seconds` long where it is shorter. It grows
    forwards and then backwards, but not into a neighbour or out of its one of `ranges`."""
    found: list[Range] = []
    for at, (start, end) in enumerate(spans):
        low, high = max((own for own in ranges if own[0] <= start), default=(start, end))
        low = max(low, found[-1][1]) if found else low
        high = min(high, spans[at + 1][0]) if at + 1 < len(spans) else high
        end = max(end, min(start + seconds, high))
        found.append((min(start, max(round(end - seconds, 3), low)), end))
    return found
