"""Each strategy, from a timeline and a relevance curve to clips within the token budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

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


@dataclass(frozen=True)
class Candidates:
    """What a strategy chooses from. The arrays follow the timeline's samples."""

    timeline: Timeline
    scores: Floats  # Eq. 2
    confidence: Floats  # with the words; 0 is where a match begins and 1 where it is strong
    k: int
    size: Size
    parameters: Parameters
    word_anchors: Sequence[int] = ()
    trust: auto.Trust = auto.WHOLE_FRAMES

    @property
    def ordered(self) -> Floats:
        """The scores, so that of equals the frame that was really embedded comes first."""
        scores: Floats = self.scores - 1e-5 * ~self.timeline.embedded
        return scores

    def fitted(self, picks: list[Pick], *, stills: bool) -> Selection:
        limit = budget.token_budget(self.k, self.size)
        picks = budget.fit(budget.merge(picks), limit, budget.full_size(self.size), stills=stills)
        return Selection(picks, stills, budget.count_tokens(picks, stills=stills), limit)

    def grow(
        self, scores: Floats, anchor: int, room: Ints, priority: float, *, fixed: bool = False
    ) -> Pick:
        """Eq. 8 by exhaustive search over the lengths that `room` allows."""
        longest = self.parameters.longest(self.k)

        def merit(clip: Ints) -> float:
            vectors = self.timeline.vectors_of(clip)
            return lengths.objective(scores[clip], vectors, longest, self.parameters)

        choices = [longest] if fixed else range(1, min(longest, len(room)) + 1)
        clip = max((lengths.window(room, anchor, length) for length in choices), key=merit)
        # A frame that is held on screen for seconds is sampled again but shown once.
        seconds = self.timeline.seconds
        held = {seconds[sample]: int(sample) for sample in (*clip, anchor)}
        scale = self.parameters.scale(len(held), self.k)
        size = budget.scaled(budget.full_size(self.size), scale)
        return Pick(tuple(sorted(held.values())), anchor, priority, size)


def f2c(given: Candidates, *, fixed: bool = False) -> Selection:
    """The paper's method; with `fixed`, every clip has the longest length (Table 3)."""
    scores, runs, parameters = given.ordered, given.timeline.runs(), given.parameters
    picks = [
        given.grow(scores, at, np.flatnonzero(runs == runs[at]), float(scores[at]), fixed=fixed)
        for at in anchors.RULES[parameters.anchors](scores, parameters.anchor_count(given.k))
    ]
    return given.fitted(picks, stills=False)


def stills(rule: anchors.AnchorRule, given: Candidates) -> Selection:
    """A baseline: K single frames at full size."""
    scores, full = given.ordered, budget.full_size(given.size)
    chosen = anchors.RULES[rule](scores, given.k)
    return given.fitted([Pick((at,), at, float(scores[at]), full) for at in chosen], stills=True)


def q_frame(given: Candidates) -> Selection:
    """Gumbel sampling among evenly spread candidates; the best are largest (appendix D.4)."""
    scores, k = given.ordered, given.k
    candidates = np.array(anchors.uniform(scores, _Q_FRAME_CANDIDATES * k))
    noise = np.random.default_rng(0).gumbel(size=len(candidates))
    order = candidates[anchors.ranked(scores[candidates] * _Q_FRAME_SHARPNESS + noise)].tolist()
    scales = [scale for share, scale in _Q_FRAME_LEVELS for _ in range(max(int(share * k), 1))]
    picks = [
        Pick((at,), at, float(scores[at]), budget.scaled(budget.full_size(given.size), scale))
        for at, scale in zip(order, scales, strict=False)
    ]
    return given.fitted(picks, stills=True)


def automatic(given: Candidates) -> Selection:
    """F2C's clips, grown from the anchors of `auto.choose` and kept inside one shot."""
    timeline, confidence = given.timeline, given.confidence
    count = given.parameters.anchor_count(given.k)
    chosen = auto.choose(timeline, confidence, count, given.word_anchors, given.trust)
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
        picks.append(given.grow(given.scores, at, np.flatnonzero(room), float(confidence[at])))
        free[picks[-1].samples[0] : picks[-1].samples[-1] + 1] = False
    return given.fitted(picks, stills=False)


@dataclass(frozen=True)
class Strategy:
    select: Callable[[Candidates], Selection]
    from_the_paper: bool = True  # it gets Eq. 2 on whole frames at whole seconds, and no words


STRATEGIES: dict[str, Strategy] = {
    "auto": Strategy(automatic, from_the_paper=False),
    "f2c": Strategy(f2c),
    "f2c_fixed": Strategy(partial(f2c, fixed=True)),
    "q_frame": Strategy(q_frame),
    **{str(rule): Strategy(partial(stills, rule)) for rule in anchors.RULES},
}
