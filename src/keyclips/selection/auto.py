"""The default anchors: most follow the evidence, and the rest cover what is still unseen.

Scores here are confidences: 0 is where a match begins, and 1 is where it is strong.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keyclips.arrays import Flags, Floats
from keyclips.selection.timeline import Timeline

_EVIDENCE_SHARE, _WORD_SHARE = 7 / 8, 1 / 2
_APART_SECONDS = 3.5  # closer anchors in one shot would share their frames
_SAME_PICTURE, _SAME_SCORE = 0.985, 1
_LOOK_ALIKE = 0.9
_CROWDING = 0.5
_ONE_OF_MANY = 0.1  # the share of the video that such a shot has at most
_LONG_SHOT = 4  # samples
_STAND_IN = 0.05  # an embedded frame outranks those that borrow its vector


class Trust(NamedTuple):
    """How far the anchors follow the scores."""

    guess_share: float  # of the anchors, where nothing matches
    near_miss: float  # the least confidence that gets an anchor, where something does
    most_crowding: float  # by which looking like earlier anchors can mark a sample down
    most_in_the_best_shot: float


WHOLE_FRAMES = Trust(1 / 4, -0.5, np.inf, np.inf)
REGIONS = Trust(1 / 2, -1, 1, 0.25)  # they notice small things, and tell look-alikes apart


def _run_around(flags: Flags, position: int) -> slice:
    """The unbroken stretch of true flags that holds `position`."""
    breaks = np.flatnonzero(~flags)
    at = int(np.searchsorted(breaks, position))
    return slice(breaks[at - 1] + 1 if at else 0, breaks[at] if at < len(breaks) else len(flags))


class _Anchors:
    def __init__(self, timeline: Timeline, confidence: Floats) -> None:
        self.timeline = timeline
        self.confidence = confidence - _STAND_IN * ~timeline.embedded
        self.chosen: list[int] = []
        self.free = np.ones(len(timeline), bool)
        self.repeated = np.zeros(len(timeline), bool)  # the same as an anchor, and beside it
        self.crowding = np.zeros(len(timeline))

    def take(self, position: int) -> None:
        line = self.timeline
        self.chosen.append(position)
        near = np.abs(line.times - line.times[position]) < _APART_SECONDS
        self.free &= ~(near & (line.shots == line.shots[position]))
        likeness = line.likeness(position)
        # The same picture after something else is another occurrence, which a count needs.
        same = likeness >= min(_SAME_PICTURE, likeness[position])
        # Something small hardly changes the picture, so its coming and going shows in the score.
        same &= np.abs(self.confidence - self.confidence[position]) < _SAME_SCORE
        self.repeated[_run_around(same, position)] = True
        self.crowding += _CROWDING * np.clip((likeness - _LOOK_ALIKE) / (1 - _LOOK_ALIKE), 0, 1)

    def follow_evidence(self, count: int, floor: float, trust: Trust) -> None:
        # Frames of one shot all look alike. Where the video has far more than the best match's
        # shot, that must not drive the anchors out of it, to scenes that match less.
        leading = self.timeline.shots == self.timeline.shots[self.confidence.argmax()]
        leading &= leading.mean() <= _ONE_OF_MANY
        most_crowding = np.where(leading, trust.most_in_the_best_shot, trust.most_crowding)
        while len(self.chosen) < count:
            open_ = self.free & ~self.repeated & (self.confidence > floor)
            if not open_.any():
                return
            merit = self.confidence - np.minimum(self.crowding, most_crowding)
            self.take(int(np.where(open_, merit, -np.inf).argmax()))

    def cover(self, count: int) -> None:
        """Share the other anchors among the gaps, and take the best frame near each even spot."""
        line = self.timeline
        clock = np.cumsum(np.minimum(np.diff(line.times, prepend=-np.inf), 1))  # without holes
        # The encoder likes the odd frames at a cut, which show the least of their surroundings.
        brief = np.bincount(line.shots)[line.shots] < _LONG_SHOT
        appeal = self.confidence - brief - ~line.embedded
        edges = np.array([clock[0] - 1, *sorted(clock[self.chosen]), clock[-1] + 1])
        gaps = np.diff(edges)
        # Evenly spread clips leave half a gap at each end of the video.
        walls = np.zeros(len(gaps))
        walls[0] += 0.5
        walls[-1] += 0.5
        # Without evidence, even gaps are all that matters. With it, these are second guesses.
        detour = 0.9 if self.confidence.max() >= 0 else 0.3
        shares = np.zeros(len(gaps), int)
        for _ in range(count - len(self.chosen)):
            shares[(gaps / (shares + 1.01 - walls)).argmax()] += 1
        for gap in np.flatnonzero(shares):
            step = gaps[gap] / (shares[gap] + 1 - walls[gap])
            for spot in edges[gap] + step * (np.arange(shares[gap]) + (1 if gap else 0.5)):
                off = np.abs(clock - spot) / step
                merit = appeal - 4 * self.crowding - 0.1 * off - 100 * (off > detour) * off
                if self.free.any():
                    self.take(int(np.where(self.free, merit, -np.inf).argmax()))


def choose(
    timeline: Timeline,
    confidence: Floats,
    count: int,
    required: Sequence[int] = (),
    trust: Trust = WHOLE_FRAMES,
) -> list[int]:
    """Anchors in the order chosen.

    `required` are positions that words point to. They take the place of coverage first.
    A flat curve, which says that nothing is being looked for, gives coverage alone.
    """
    anchors = _Anchors(timeline, confidence)
    best_picture = np.delete(confidence, list(required)).max(initial=0)
    for position in required:
        share = _EVIDENCE_SHARE if confidence[position] > best_picture else _WORD_SHARE
        if anchors.free[position] and len(anchors.chosen) < max(int(count * share), 1):
            anchors.take(position)
    if confidence.max() >= 0:
        share, floor = _EVIDENCE_SHARE, trust.near_miss
    else:  # something small in a large scene scores low, yet above the rest
        share, floor = trust.guess_share, float(np.median(confidence))
    most = min(max(int(count * share), 1) + len(anchors.chosen), count)
    anchors.follow_evidence(most, floor, trust)
    anchors.cover(count)
    return anchors.chosen
