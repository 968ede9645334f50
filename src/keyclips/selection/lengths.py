"""Grow an anchor into a clip (section 4.2)."""

import math
from dataclasses import dataclass

import numpy as np

from keyclips.arrays import Floats, Ints
from keyclips.errors import InputError
from keyclips.selection.anchors import RULES, AnchorRule


@dataclass(frozen=True)
class Parameters:
    """The paper's parameters, with the values of appendix D.3."""

    anchor_ratio: float = 1.0  # K_anchor / K
    s_max: float = 2.0
    lambda_r: float = 0.5
    lambda_l: float = 0.05
    anchors: AnchorRule = "watershed"  # what `f2c` and `f2c_fixed` grow clips from (section 6.3)

    def __post_init__(self) -> None:
        if not (1 / 16 <= self.anchor_ratio <= 4 and 1 <= self.s_max <= 4):
            raise InputError("anchor_ratio must be from 1/16 to 4, and s_max from 1 to 4.")
        if self.anchors not in RULES:
            raise InputError(f"anchors must be one of {', '.join(RULES)}, not {self.anchors!r}.")

    def anchor_count(self, budget: int) -> int:
        return max(round(budget * self.anchor_ratio), 1)

    def longest(self, budget: int) -> int:
        """Eq. 5 at the largest scaling factor: l_max."""
        return max(int(self.s_max**2 * budget / self.anchor_count(budget) + 1e-9), 1)

    def scale(self, length: int, budget: int) -> float:
        """Eq. 5 solved for s. Frames are never enlarged."""
        return max(math.sqrt(self.anchor_count(budget) * length / budget), 1)


def window(room: Ints, anchor: int, length: int) -> Ints:
    """`length` neighbours in `room` around the anchor. An even length has its extra frame after
    the anchor, and a window at an edge slides inward."""
    first = int(np.searchsorted(room, anchor)) - (length - 1) // 2
    first = max(min(first, len(room) - length), 0)
    return room[first : first + length]


def relevancy(scores: Floats) -> float:
    """Eq. 6."""
    return float(scores.mean())


def redundancy(vectors: Floats) -> float:
    """Eq. 7. One frame gives 0/0; taken as 0, no clip would ever grow, so it is 1."""
    count = len(vectors)
    if count == 1:
        return 1.0
    cosines = vectors @ vectors.T
    return float((cosines.sum() - cosines.trace()) / (count * (count - 1)))


def objective(scores: Floats, vectors: Floats, longest: int, parameters: Parameters) -> float:
    """What Eq. 8 maximises, for one candidate clip."""
    reward = parameters.lambda_l * len(scores) / longest
    return relevancy(scores) - parameters.lambda_r * redundancy(vectors) + reward
