"""Cut a video into chapters by joining the most alike neighbours (Ward's rule on a line)."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.cluster import ward_tree
from sklearn.feature_extraction.text import TfidfVectorizer

from keyclips.arrays import Floats, unit

_TOKEN = r"[\u3040-\u9fff]|\w{4,}"
_MOST_WORDS = 1024
_WORDS_WEIGHT = 0.6
_DISTINCT = 0.775  # Ward's distance between two different scenes of a second or two


def word_features(texts: Sequence[str]) -> Floats:
    """Tf-idf for each bin, blended with its neighbours, since speech is sparse."""
    if not any(re.search(_TOKEN, text) for text in texts):
        return np.zeros((len(texts), 0))
    vectorizer = TfidfVectorizer(
        token_pattern=_TOKEN, binary=True, max_features=_MOST_WORDS, norm=None
    )
    counts = vectorizer.fit_transform(texts).toarray()
    # scikit-learn adds 1 to each idf, which would let the commonest words count.
    weighted = np.pad(counts - (counts > 0), ((1, 1), (0, 0)))
    return _WORDS_WEIGHT * unit(weighted[:-2] + 2 * weighted[1:-1] + weighted[2:])


def boundaries(features: Floats, most: int) -> list[int]:
    """The first bin of each chapter."""
    count = len(features)
    if count < 2 or not features.size:
        return [0]
    neighbours = sparse.eye_array(count, k=1)
    joins, *_, distances = ward_tree(features, connectivity=neighbours, return_distance=True)
    firsts, starts = list(range(count)), set(range(count))  # `firsts` gains an entry for each join
    for pair, distance in zip(joins, distances, strict=True):
        if len(starts) <= most and distance >= _DISTINCT:
            break
        earlier, later = sorted(firsts[node] for node in pair)
        firsts.append(earlier)
        starts.remove(later)
    return sorted(starts)
