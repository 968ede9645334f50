"""Who speaks, as subtitles and meeting transcripts mark it."""

import html
import re
from collections import Counter

from keyclips.results import Cue

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>")
# `Ann Lee: ` from Zoom, `[SPEAKER_00]: ` from WhisperX, `(Ann Lee) ` from Meet, `>> ANN: ` from TV.
_LABEL = re.compile(
    r"(?:>>+ ?|- )?(?:\[?(?P<name>[^\W\d_][^:\uff1a\[\]!?]{0,47}?)\]?(?:: |\uff1a)"
    r"|\((?P<bracketed>[^\W\d_][^()]{0,47})\) )(?=\S)"
)
_MOST_NAME_WORDS = 6
_FEW_CUES = 6


def split_voices(text: str, name: str) -> list[tuple[str | None, str]]:
    """The parts of one cue, each with the speaker of its WebVTT voice tag, or else `name`."""
    first, *rest = _VOICE.split(text)
    parts = [(name, first), *zip(rest[::2], rest[1::2], strict=True)]
    return [(" ".join(html.unescape(who).split()) or None, part) for who, part in parts if part]


def from_labels(cues: list[Cue]) -> list[Cue]:
    """Move a name at the start of the text into `speaker`.

    A sentence can start the same way ("Remember: ..."), so a label counts only in a file where
    most cues have one and the names recur, or where it is in capitals and recurs.
    """
    labels = {}
    for at, cue in enumerate(cues):
        if not cue.speaker and (found := _LABEL.match(cue.text)):
            name = (found["name"] or found["bracketed"]).strip()
            if len(name.split()) <= _MOST_NAME_WORDS:
                labels[at] = (name, found)
    counts = Counter(name for name, _ in labels.values())
    recurring = len(labels) <= _FEW_CUES or 2 * len(counts) <= len(labels)
    is_transcript = recurring and len(labels) >= max(2, 0.6 * len(cues))
    named = list(cues)
    for at, (name, found) in labels.items():
        if is_transcript or (found["name"] and name.isupper() and counts[name] > 1):
            named[at] = cues[at]._replace(speaker=name, text=cues[at].text[found.end() :])
    return named
