"""Which utterances a video's subtitles seem to have, and a sample by which to check that."""

import re
from collections.abc import Sequence

from keyclips.media.cues import SAME_WORDS, CueIndex
from keyclips.models.voice_activity import Span
from keyclips.results import Cue

_SLACK_SECONDS = 0.5
_LEAST_BYTES_A_SECOND = 6  # slow speech has about 10
_SAMPLE_SECONDS, _SAMPLE_UTTERANCES = 15, 3
_DESCRIPTIONS = re.compile(r"\[.*?\]|\(.*?\)|♪")  # [speaks Spanish]


def has_text_for(subtitles: CueIndex, span: Span) -> bool:
    """Whether the subtitles have about as much text as can be said in that time."""
    start, end = span[0] - _SLACK_SECONDS, span[1] + _SLACK_SECONDS
    sizes: dict[str | None, float] = {}
    for cue in subtitles.between(start, end):
        share = (min(cue.end, end) - max(cue.start, start)) / max(cue.end - cue.start, 0.001)
        size = share * len(_DESCRIPTIONS.sub("", cue.text).encode())
        sizes[cue.language] = sizes.get(cue.language, 0) + size
    return max(sizes.values(), default=0) >= _LEAST_BYTES_A_SECOND * (span[1] - span[0])


def sample(spans: Sequence[Span]) -> list[Span]:
    """The longest utterance of each third, as far as there is time for them."""
    size = -(-len(spans) // _SAMPLE_UTTERANCES) or 1
    chosen: list[Span] = []
    for first in range(0, len(spans), size):
        if sum(end - start for start, end in chosen) < _SAMPLE_SECONDS:
            chosen.append(max(spans[first : first + size], key=lambda span: span[1] - span[0]))
    return chosen


def are_in(subtitles: CueIndex, heard: Sequence[Cue]) -> bool:
    """Whether the subtitles have the words that were heard, but for a short slip or two."""
    missed = sum(len(cue.text) for cue in heard if subtitles.share_of(cue) < SAME_WORDS)
    return bool(heard) and missed <= 0.25 * sum(len(cue.text) for cue in heard)
