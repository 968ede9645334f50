"""Each strategy, from a timeline and a relevance curve to clips within the token budget."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keyclips.arrays import Floats, Ints
from keyclips.selection import anchors, auto, budget, lengths
from keyclips.selection.budget import Pick, Size
from keyclips.selection.lengths import Parameters
from keyclips.selection.timeline import Timeline

# Q-Frame: frames at each level for every unit of the budget, and how much smaller they are.
_Q_FRAME_LEVELS = ((0.5, 1), (1, 2), (4, 4))
_Q_FRAME_CANDIDATES = 16
_Q_FRAME_SHARPNESS = 100 / 0.8  # CLIP's logit scale over Q-Frame's temperature


@dataclass(frozen=True)
class Selection:
    picks: list[Pick]  # in time order
    stills: bool  # single frames that are shown together, not as clips
    tokens: int
    token_budget: int


def _finished(picks: list[Pick], k: int, size: Size, *, stills: bool) -> Selection:
    limit = budget.token_budget(k, size)
    picks = budget.fit(budget.merge(picks), limit, budget.full_size(size), stills=stills)
    return Selection(picks, stills, budget.count_tokens(picks, stills=stills), limit)


@dataclass(frozen=True)
class _Grower:
    timeline: Timeline
    scores: Floats
    k: int
    size: Size
    parameters: Parameters

    def grow(self, anchor: int, room: Ints, priority: float, *, fixed: bool = False) -> Pick:
        """Eq. 8 by exhaustive search over the lengths that `room` allows."""
        longest = self.parameters.longest(self.k)

        def merit(clip: Ints) -> float:
            vectors = self.timeline.vectors_of(clip)
            return lengths.objective(self.scores[clip], vectors, longest, self.parameters)

        choices = [longest] if fixed else range(1, min(longest, len(room)) + 1)
        clip = max((lengths.window(room, anchor, length) for length in choices), key=merit)
        # A frame that is held on screen for seconds is sampled again but shown once.
        seconds = self.timeline.seconds
        held = {seconds[sample]: int(sample) for sample in (*clip, anchor)}
        scale = self.parameters.scale(len(held), self.k)
        size = budget.scaled(budget.full_size(self.size), scale)
        return Pick(tuple(sorted(held.values())), anchor, priority, size)


def f2c(
    timeline: Timeline, scores: Floats, k: int, size: Size, parameters: Parameters, *, fixed: bool
) -> Selection:
    """The paper's method; with `fixed`, every clip has the longest length (Table 3)."""
    grower = _Grower(timeline, scores, k, size, parameters)
    runs = timeline.runs()
    picks = [
        grower.grow(at, np.flatnonzero(runs == runs[at]), float(scores[at]), fixed=fixed)
        for at in anchors.RULES[parameters.anchors](scores, parameters.anchor_count(k))
    ]
    return _finished(picks, k, size, stills=False)


def stills(rule: anchors.AnchorRule, scores: Floats, k: int, size: Size) -> Selection:
    """A baseline: K single frames at full size."""
    full = budget.full_size(size)
    picks = [Pick((at,), at, float(scores[at]), full) for at in anchors.RULES[rule](scores, k)]
    return _finished(picks, k, size, stills=True)


def q_frame(scores: Floats, k: int, size: Size) -> Selection:
    """Gumbel sampling among evenly spread candidates; the best are largest (appendix D.4)."""
    candidates = np.array(anchors.uniform(scores, _Q_FRAME_CANDIDATES * k))
    noise = np.random.default_rng(0).gumbel(size=len(candidates))
    order = candidates[anchors.ranked(scores[candidates] * _Q_FRAME_SHARPNESS + noise)].tolist()
    scales = [scale for share, scale in _Q_FRAME_LEVELS for _ in range(max(int(share * k), 1))]
    picks = [
        Pick((at,), at, float(scores[at]), budget.scaled(budget.full_size(size), scale))
        for at, scale in zip(order, scales, strict=False)
    ]
    return _finished(picks, k, size, stills=True)


def automatic(
    timeline: Timeline,
    scores: Floats,
    confidence: Floats,
    k: int,
    size: Size,
    parameters: Parameters,
    required: Sequence[int] = (),
) -> Selection:
    """F2C's clips, grown from the anchors of `auto.choose` and kept inside one shot."""
    chosen = auto.choose(timeline, confidence, parameters.anchor_count(k), required)
    grower = _Grower(timeline, scores, k, size, parameters)
    runs = timeline.runs()
    free = timeline.on_grid.copy()
    picks: list[Pick] = []
    for order, at in enumerate(chosen):
        # A clip keeps clear of earlier clips and later anchors, so no frame is paid for twice.
        others = np.array([*(p.samples[0] for p in picks), *chosen[:order], *chosen[order + 1 :]])
        places = np.arange(len(timeline))
        room = (timeline.shots == timeline.shots[at]) & (runs == runs[at]) & free
        room &= places > others[others < at].max(initial=-1)
        room &= places < others[others > at].min(initial=len(timeline))
        room &= np.abs(timeline.times - timeline.times[at]) >= 0.5
        room[at] = True
        picks.append(grower.grow(at, np.flatnonzero(room), float(confidence[at])))
        free[picks[-1].samples[0] : picks[-1].samples[-1] + 1] = False
    return _finished(picks, k, size, stills=False)
