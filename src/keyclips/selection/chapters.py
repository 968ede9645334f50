"""Cut a video into chapters by joining the most alike neighbours (Ward's rule on a line)."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from keyclips.arrays import Floats, unit

_WORD_DIMENSIONS = 1024
_WORDS_WEIGHT = 0.6
_DISTINCT = 0.3  # two different scenes of a second or two cost about this much to join


def word_features(texts: Sequence[str]) -> Floats:
    """Hashed tf-idf for each bin, blended with its neighbours, since speech is sparse."""
    counts = np.zeros((len(texts), _WORD_DIMENSIONS))
    for row, text in enumerate(texts):
        for word in re.findall(r"[\u3040-\u9fff]|\w{4,}", text.casefold()):
            counts[row, zlib.crc32(word.encode()) % _WORD_DIMENSIONS] = 1
    weighted = np.pad(
        counts * np.log((len(texts) + 1) / (counts.sum(axis=0) + 1)), ((1, 1), (0, 0))
    )
    return _WORDS_WEIGHT * unit(weighted[:-2] + 2 * weighted[1:-1] + weighted[2:])


def boundaries(features: Floats, most: int) -> list[int]:
    """The first bin of each chapter."""
    starts = list(range(len(features)))
    sums, sizes = list(features.astype(float)), [1] * len(features)

    def cost(at: int) -> float:
        step = sums[at] / sizes[at] - sums[at + 1] / sizes[at + 1]
        return float(step @ step) * sizes[at] * sizes[at + 1] / (sizes[at] + sizes[at + 1])

    costs = [cost(at) for at in range(len(starts) - 1)]
    while costs and (len(starts) > most or min(costs) < _DISTINCT):
        at = costs.index(min(costs))
        sums[at], sizes[at] = sums[at] + sums.pop(at + 1), sizes[at] + sizes.pop(at + 1)
        del starts[at + 1], costs[at]
        for near in (at - 1, at):
            if 0 <= near < len(costs):
                costs[near] = cost(near)
    return starts
