"""Cut a video into chapters by joining the most alike neighbours (Ward's rule on a line).

scikit-learn could do it, but takes a second and 100 MB to import, which a server never gets back.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from keyclips.arrays import Floats, unit

_TOKEN = r"[\u3040-\u9fff]|\w{4,}"
_MOST_WORDS = 1024
_WORDS_WEIGHT = 0.6
_DISTINCT = 0.775  # Ward's distance between two different scenes of a second or two


def word_features(texts: Sequence[str]) -> Floats:
    """Tf-idf for each bin, blended with its neighbours, since speech is sparse."""
    bins = [set(re.findall(_TOKEN, text.lower())) for text in texts]
    commonest = Counter(word for own in bins for word in sorted(own)).most_common(_MOST_WORDS)
    if not commonest:
        return np.zeros((len(texts), 0))
    present = np.array([[word in own for word, _ in commonest] for own in bins])
    rarity = np.log((1 + len(bins)) / (1 + present.sum(axis=0)))
    weighted = np.pad(present * rarity, ((1, 1), (0, 0)))
    return _WORDS_WEIGHT * unit(weighted[:-2] + 2 * weighted[1:-1] + weighted[2:])


def boundaries(features: Floats, most: int) -> list[int]:
    """The first bin of each chapter."""
    if not features.size:
        return [0]
    edges = list(range(len(features) + 1))
    sums = np.vstack([np.zeros_like(features[0]), np.cumsum(features, axis=0, dtype=float)])

    def distance(at: int) -> float:
        """Ward's, between the two chapters that meet at `edges[at]`."""
        start, middle, end = edges[at - 1 : at + 2]
        one, other = middle - start, end - middle
        gap = (sums[middle] - sums[start]) / one - (sums[end] - sums[middle]) / other
        return math.sqrt(2 * one * other / (one + other) * (gap @ gap))

    distances = {edge: distance(edge) for edge in edges[1:-1]}
    while distances:
        edge = min(distances, key=distances.__getitem__)
        if len(distances) < most and distances[edge] >= _DISTINCT:
            break
        del distances[edge], edges[at := edges.index(edge)]
        distances |= {edges[n]: distance(n) for n in (at - 1, at) if edges[n] in distances}
    return edges[:-1]
