"""Whether two texts say the same, in any script and in spite of slips."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from keyclips.results import Cue

SAME_WORDS = 0.5  # unrelated sentences share about 0.1, and translations hardly more
_SLACK_SECONDS = 2.5  # subtitles are often a little early or late


def _grams(text: str) -> set[str]:
    """Runs of four letters. A Chinese, Japanese or Korean character counts as two."""
    letters = re.sub("[\u3040-\ud7af]", r"\g<0>\g<0>", re.sub(r"[\W_]", "", text.casefold()))
    return {letters[at : at + 4] for at in range(max(len(letters) - 3, 1))}


def share_within(text: str, other: str) -> float:
    """How much of `text` is also in `other`, from 0 to 1."""
    grams, known = _grams(text), _grams(other)
    if len(grams) == 1:
        return float(any(next(iter(grams)) in gram for gram in known))
    return len(grams & known) / len(grams)


class CueIndex:
    """Cues to look up by time."""

    def __init__(self, cues: Iterable[Cue]) -> None:
        self._cues = sorted(cues, key=lambda cue: cue.start)
        self._starts = [cue.start for cue in self._cues]
        self._reach = list(accumulate((cue.end for cue in self._cues), max))

    def between(self, start: float, end: float) -> list[Cue]:
        first, last = bisect_left(self._reach, start), bisect_left(self._starts, end)
        return [cue for cue in self._cues[first:last] if cue.end > start]

    def share_of(self, cue: Cue) -> float:
        """How much of a cue's text these cues have at about its time."""
        near = self.between(cue.start - _SLACK_SECONDS, cue.end + _SLACK_SECONDS)
        languages = {other.language for other in near}
        texts = (" ".join(o.text for o in near if o.language == language) for language in languages)
        return max((share_within(cue.text, text) for text in texts), default=0)
