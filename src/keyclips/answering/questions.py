"""What kind of question it is, and what it asks about."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import Enum, auto

import regex

from keyclips.answering import phrases
from keyclips.clock import parse_time
from keyclips.retrieval.terms import is_broad
from keyclips.selection.timeline import Range
from keyclips.text.tokens import guess_languages
from keyclips.wall_clock import WallClock

CLOCK_TIME = regex.compile(r"(?<![\d:.])\d{1,2}(?::[0-5]\d){1,2}(?:\.\d+)?(?!:?\d)")
_AT = (
    rf"(?i)\b(?:at|around|between|from|bei|um|en|à|a|в) ({CLOCK_TIME.pattern})"
    rf"(?: ?(?:and|to|-) ?({CLOCK_TIME.pattern}))?"
)
_AT_TIME = regex.compile(rf"{_AT}(?! ?[ap]\.?m\b)")
_AT_TIME_OF_DAY = regex.compile(rf"{_AT}(?: ?([ap])\.?m\b)?")
_ACTOR = regex.compile(
    r"(?i)((?:the|an?) (?:(?!(?:of|in|with|on|at) )[\w'-]+ ){0,2}?[\w'-]+) "
    r"(?!(?:of|in|with|on|at) )\w+ (?:(?:on|off|in|into|onto|at|to|through|over|across|along) )?"
    r"(?:the|an?|his|her|its) "
)
_MARKS = " ?!.,:;¿¡\uff1f\u3002\uff0c\u061f"
_AROUND_SECONDS, _EDGE_SECONDS = 2, 20


class Kind(Enum):
    WHEN = auto()
    COUNT = auto()
    ORDER = auto()
    BEFORE = auto()  # what happens before something
    AFTER = auto()
    ACTIVITY = auto()  # whether anything happens
    EXISTS = auto()  # whether something is there
    WHETHER = auto()  # whether something is so
    SUMMARY = auto()
    SAID = auto()
    WRITTEN = auto()
    LOOKS = auto()
    WHY = auto()  # a reason, a name or a fact that no picture shows
    OTHER = auto()  # the evidence decides between words and pictures


@dataclass(frozen=True)
class Question:
    text: str
    kind: Kind
    subjects: tuple[str, ...]  # what to look for; several only for ORDER
    is_about_speech: bool = False
    occurrence: int | None = None  # 0 asks for the first one, and -1 for the last

    @property
    def subject(self) -> str:
        return self.subjects[0]

    @property
    def is_english(self) -> bool:
        is_latin = not regex.search(r"[^\P{L}\p{Latin}]", self.text)
        return is_latin and "en" in guess_languages(self.text)


def counts_things(text: str) -> bool:
    """It asks how many, but not how many times."""
    return bool(phrases.HOW_MANY.search(text) and not phrases.HOW_OFTEN.search(text))


def _bare(text: str, *frames: regex.Pattern[str]) -> str:
    """Without these phrases, and without the words at either end that name nothing."""
    for frame in frames:
        text = frame.sub(" ", text)
    before = None
    while before != (text := " ".join(text.split()).strip(_MARKS)):
        before, text = text, phrases.TRAILING.sub("", phrases.LEADING.sub("", text))
    return text


def _occurrence(text: str) -> int | None:
    """0 for "first" and -1 for "last". But "the last slide" names a thing, and not a time."""
    for which, pattern in ((0, phrases.FIRST), (-1, phrases.LAST)):
        if (found := pattern.search(text)) and not text[: found.start()].lower().endswith("the "):
            return which
    return None


def _compared(text: str, options: Sequence[str]) -> list[str]:
    """The things whose order is asked for. Empty if that is not the question."""
    frames = (phrases.IN_WHAT_ORDER, phrases.FIRST, phrases.LAST, phrases.WHICH, phrases.SAYS)
    asks_which = _occurrence(text) is not None
    if phrases.BEFORE_OR_AFTER.search(text):
        parts = phrases.BEFORE_OR_AFTER.split(text)
    elif phrases.IN_WHAT_ORDER.search(text) or (asks_which and phrases.OR.search(text)):
        listed = phrases.AND.sub(",", text) if phrases.IN_WHAT_ORDER.search(text) else text
        parts = regex.split("[,:\uff0c]", phrases.OR.sub(",", listed))
        if len(parts) > 2 and _occurrence(parts[0]) is not None:
            parts = parts[1:]
    elif asks_which and options and phrases.WHICH.match(text) and not _bare(text, *frames):
        parts = list(options)
    elif phrases.DOES.match(text) or regex.match(r"(?i)(?:is|was) ", text):
        parts = max(phrases.BEFORE.split(text), phrases.AFTER.split(text), key=len)
    else:
        parts = []
    things = [thing for part in parts if (thing := _bare(part, *frames))]
    return things if len(things) > 1 else []


def _kind_and_frame(text: str) -> tuple[Kind, regex.Pattern[str] | None]:
    if phrases.WHAT_HAPPENS.search(text):
        return (Kind.AFTER if phrases.AFTER.search(text) else Kind.BEFORE), phrases.WHAT_HAPPENS
    if counts_things(text) and phrases.AT_ONCE.search(text):
        return Kind.OTHER, phrases.HOW_MANY
    for kind, frame in (
        (Kind.ACTIVITY, phrases.ACTIVITY),
        (Kind.COUNT, phrases.HOW_OFTEN),
        (Kind.WHEN, phrases.WHEN),
        (Kind.COUNT, phrases.HOW_MANY),
        (Kind.SUMMARY, phrases.SUMMARY),
        (Kind.EXISTS, phrases.IS_THERE),
        (Kind.WHETHER, phrases.DOES),
        (Kind.WRITTEN, phrases.WRITTEN),
        (Kind.SAID, phrases.SAYS),
        (Kind.WHY, phrases.WHY),
        (Kind.LOOKS, phrases.LOOKS),
    ):
        if frame.search(text):
            return kind, frame
    return Kind.OTHER, None


def read(text: str, options: Sequence[str], by_meaning: Callable[[str], Kind]) -> Question:
    """`by_meaning` is asked about a question in another language that no phrase fits."""
    core = text.replace("\u2019", "'").strip(_MARKS)
    is_spoken = bool(phrases.SAYS.search(core))
    if things := _compared(core, options):
        return Question(text, Kind.ORDER, tuple(things), is_spoken, _occurrence(core))
    kind, frame = _kind_and_frame(core)
    frames, occurrence = [frame] if frame else [], None
    if kind in (Kind.BEFORE, Kind.AFTER):
        frames += [phrases.BEFORE, phrases.AFTER]
    if kind is Kind.WHEN and (occurrence := _occurrence(core)) is not None:
        frames += [phrases.FIRST, phrases.LAST]
    if is_spoken and (said := phrases.SAYS.split(core)[-1]) and _bare(said):
        core = said  # what comes before is who says it
    question = Question(text, kind, (_bare(core, *frames, phrases.SAYS),), is_spoken, occurrence)
    if not frame and not question.is_english:
        return replace(question, kind=by_meaning(text))
    return question


def actor_of(question: str, subject: str) -> str | None:
    """The dog in "When does the dog get on the bus?". Only after "do" is a verb sure to follow."""
    found = _ACTOR.match(subject)
    has_verb = regex.search(rf"(?i)\b(?:does|do|did) {regex.escape(subject)}", question)
    return found[1] if found and has_verb else None


def _edge(phrase: regex.Pattern[str], text: str) -> regex.Match[str] | None:
    """In a question that names a scene, "at the end" is that scene's end and not the video's."""
    found = phrase.search(text)
    return found if found and (" of " in found[0] or is_broad(text[: found.start()])) else None


def named_time_of_day(text: str, clock: WallClock) -> tuple[str, Range] | None:
    """If the question names a time at which the recording ran, as in "at 10:59": the rest of it,
    and that minute, or the moment if it gives the seconds."""
    if not (found := _AT_TIME_OF_DAY.search(text)) or not clock.has_time:
        return None

    def since_midnight(time: str) -> timedelta:
        hours, minutes, seconds = (*map(float, time.split(":")), 0)[:3]
        if found[3] and hours <= 12:
            hours = hours % 12 + 12 * (found[3].lower() == "p")
        return timedelta(hours=hours, minutes=minutes, seconds=seconds)

    first = since_midnight(found[1])
    last = first + timedelta(minutes=1)
    if found[2]:
        last = since_midnight(found[2])
    elif found[1].count(":") == 2:
        first, last = (first + timedelta(seconds=_AROUND_SECONDS * side) for side in (-1, 1))
    for day in clock.days():
        if ranges := clock.between(day + first, day + last):
            return _without(text, found[0]), (ranges[0][0], ranges[-1][1])
    return None


def _without(text: str, phrase: str) -> str:
    return " ".join(text.replace(phrase, "").split()).replace(" ?", "?")


def named_span(text: str, span: Range) -> tuple[str, Range]:
    """If the question names a part of `span`, as in "at 1:30": the rest of it, and that part."""
    core, edge = text.strip(_MARKS), min(_EDGE_SECONDS, (span[1] - span[0]) / 8)
    if found := _AT_TIME.search(core):
        first = parse_time(found[1])
        part = (first - _AROUND_SECONDS, first + _AROUND_SECONDS)
        if found[2]:
            part = (first, parse_time(found[2]))
    elif found := _edge(phrases.OPENING, core):
        part = (span[0], span[0] + edge)
    elif found := _edge(phrases.CLOSING, core):
        part = (span[1] - edge, span[1])
    else:
        return text, span
    start, end = max(part[0], span[0]), min(part[1], span[1])
    if start >= end:  # a time of day, perhaps
        return text, span
    return _without(text, found[0]), (start, end)
