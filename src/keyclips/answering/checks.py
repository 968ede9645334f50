"""Checks of a model's reply against what it was given."""

import re
from collections.abc import Sequence

from keyclips.answering.evidence import Shown
from keyclips.answering.questions import CLOCK_TIME
from keyclips.clock import parse_time
from keyclips.results import Clip
from keyclips.selection.moments import Stretch
from keyclips.selection.timeline import Range
from keyclips.text.tokens import words

CANNOT_TELL = "CANNOT TELL"

_IN_SECONDS = re.compile(
    r"\b(?:at|around|from|until) (\d+(?:\.\d+)?) ?(?:s|secs?|seconds?)\b", re.I
)
_SLACK_SECONDS = 1.5


def times_in(text: str) -> list[float]:
    return [parse_time(time) for time in (*CLOCK_TIME.findall(text), *_IN_SECONDS.findall(text))]


def invents_a_time(reply: str, shown: Shown, ranges: Sequence[Range], given: str) -> bool:
    """Whether it states a time that is in no frame, range or text that it was `given`."""
    known = [(time, time) for clip in shown.clips for time in clip.frame_seconds]
    known += [(time, time) for time in times_in(f"{given}\n{shown.words}")]
    known += ranges
    return not all(
        any(start - _SLACK_SECONDS <= time <= end + _SLACK_SECONDS for start, end in known)
        for time in times_in(reply)
    )


def is_refusal(reply: str) -> bool:
    return reply.strip(" *_\"'").upper().startswith(CANNOT_TELL)


def _states(option: str, fact: str | int | Stretch) -> bool:
    if isinstance(fact, Stretch):
        times = times_in(option)
        return bool(times) and min(times) - 1 <= fact.end and fact.start <= max(times) + 1
    said = [word.text for word in words(option, ("en",))]  # with numbers in digits
    if isinstance(fact, int):
        return said[:1] in ([str(fact)], [{1: "once", 2: "twice"}.get(fact)]) and len(said) <= 2
    wanted = [word.text for word in words(fact, ("en",))]
    return (
        said[:1] == wanted
        if fact in ("yes", "no")
        else set(wanted) - {"a", "an", "the"} <= set(said)
    )


def option_stating(facts: Sequence[str | int | Stretch], options: Sequence[str]) -> int | None:
    """The one option that says what the index found: a thing, a count, a time, or yes or no."""
    stating = [at for at, option in enumerate(options) if any(_states(option, f) for f in facts)]
    return stating[0] if len(stating) == 1 else None


def quotes_an_option(clip: Clip, options: Sequence[str]) -> bool:
    """Whether the clip's words hold an option in full. One word alone could be chance."""

    def spaced(text: str) -> str:
        return f" {' '.join(word.text for word in words(text, ('en',)))} "

    said = spaced(" ".join(segment.text for segment in clip.words))
    return any(len(phrase.split()) > 1 and phrase in said for phrase in map(spaced, options))
