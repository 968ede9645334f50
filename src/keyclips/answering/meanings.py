"""The kind of a question in a language that `phrases` lacks, from the text embedder."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from keyclips.answering.questions import Kind
from keyclips.arrays import Floats

if TYPE_CHECKING:
    from keyclips.models.embedder import Embedder

# A vector says more about a question's subject than about its kind. So every kind is shown with
# the same subjects, and a linear fit learns to ignore them.
_SUBJECTS = ("the dog", "a red car", "the teacher", "the price", "the kitchen", "a ship")
_EXAMPLES = {
    Kind.WHEN: ("When does {} appear?", "At what time do we see {}?"),
    Kind.COUNT: ("How many times does {} appear?", "How often do we see {}?"),
    Kind.EXISTS: ("Is there {} in the video?", "Can you see {}?"),
    Kind.SAID: ("What does he say about {}?", "What is said about {}?"),
    Kind.LOOKS: ("What colour is {}?", "What does {} look like?"),
    Kind.WHY: ("Why is {} there?", "Who has {}?"),
    Kind.OTHER: ("Where is {}?", "What is {}?"),
    Kind.SUMMARY: ("Summarize the video.", "What is this video about?", "Give me a summary."),
    Kind.ACTIVITY: ("Did anything happen?", "Did anything suspicious happen?", "Did anyone come?"),
}
_RIDGE = 0.02
_LEAST_LEAD = 0.08  # over the next kind


@lru_cache(maxsize=1)
def _fit(embedder: Embedder) -> tuple[Floats, Floats]:
    kinds = {
        example.format(subject): number
        for number, examples in enumerate(_EXAMPLES.values())
        for example in examples
        for subject in _SUBJECTS
    }
    vectors = embedder.encode(list(kinds))
    centre = vectors.mean(axis=0)
    vectors = vectors - centre
    targets = np.eye(len(_EXAMPLES))[list(kinds.values())]
    gram = vectors @ vectors.T + _RIDGE * np.eye(len(vectors))
    return centre, vectors.T @ np.linalg.solve(gram, targets - targets.mean(axis=0))


def kind_of(embedder: Embedder, question: str) -> Kind:
    centre, weights = _fit(embedder)
    scores = (embedder.encode([question])[0] - centre) @ weights
    second, best = np.sort(scores)[-2:]
    return list(_EXAMPLES)[scores.argmax()] if best - second >= _LEAST_LEAD else Kind.OTHER
