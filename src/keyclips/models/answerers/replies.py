"""Whether a model's reply is whole, and which option it names."""

import re
from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase

from keyclips.models.answerers.base import Ending, Reply

_THOUGHTS = re.compile(r"^.*</think>|<think>.*$", re.DOTALL)
# A stretch of text four times running, or a few characters twelve times.
_REPEATS = re.compile(r"(.{8,200}?)\1{3}|(\S.{0,6}?)\2{11}", re.DOTALL)
_SENTENCE_END = re.compile(r"[.!?\n\u3002]+\s*")
_NUMBERS = re.compile(r"^\W*\d[\d:.\-\s]*")
_LETTERS = (
    re.compile(r"(?i:answer|option|choice)(?: is)?\W+([A-Z])(?![\w'])(?!(?<=[AI]) [a-z])"),
    # "A" and "I" also begin sentences, so they need a mark or a reason after them.
    re.compile(r"^\W*([A-Z])(?:\W*$|[.):,;*\]\n]| +[^\w\s]| (?:because|since|as|is)\b)"),
    re.compile(r"^\W*([B-HJ-Z])\s"),
    re.compile(r"^\W*([A-Z])\s+[A-Z][a-z]"),
)


def without_thoughts(text: str) -> str:
    """Some servers and checkpoints leave the reasoning in the reply."""
    return _THOUGHTS.sub("", text).strip()


def is_looping(text: str) -> bool:
    sentences = (_NUMBERS.sub("", part).lower() for part in _SENTENCE_END.split(text))
    counts = Counter(sentence for sentence in sentences if len(sentence) > 15)
    # A long list may repeat itself here and there. A loop is mostly repeats.
    is_repetitive = max(counts.values(), default=0) >= 3 and counts.total() >= 2 * len(counts)
    repeat = _REPEATS.search(text[-1000:])
    return is_repetitive or bool(repeat and repeat[0].strip(" -=|_*\n"))


def judged(text: str, *, ran_out: bool, certainty: float | None = None) -> Reply:
    """`ran_out` says that the limit on tokens ended the text."""
    text = without_thoughts(text)
    if not any(character.isalnum() for character in text):
        ending = Ending.EMPTY
    elif is_looping(text):
        ending = Ending.LOOPING
    else:
        ending = Ending.CUT_OFF if ran_out else Ending.WHOLE
    return Reply(text, ending, certainty)


def read_choice(reply: str, options: Sequence[str]) -> int | None:
    """The option that a reply names by its letter or, failing that, by its text alone."""
    texts = [option.strip(" .") for option in options]
    folded = [text.casefold() for text in texts]
    if len(whole := reply.strip(" .").casefold()) > 1 and whole in folded:
        return folded.index(whole)
    for pattern in _LETTERS:
        if (match := pattern.search(reply)) and ascii_uppercase.index(match[1]) < len(options):
            return ascii_uppercase.index(match[1])
    named = [
        index
        for index, text in enumerate(texts)
        if re.search(rf"(?<!\w){re.escape(text)}(?!\w)", reply, re.IGNORECASE)
    ]
    return named[0] if len(named) == 1 else None
