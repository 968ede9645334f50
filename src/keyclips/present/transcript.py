"""One page of a transcript. By default it costs little more than the words that are spoken."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, groupby, islice, takewhile
from typing import NamedTuple

from keyclips.media import languages
from keyclips.media.cues import CueIndex
from keyclips.present import segments
from keyclips.present.screen import changes
from keyclips.present.segments import SCREEN, SPEECH, SUBTITLES, Cues
from keyclips.results import Segment

# Costs are in bytes of prose. Times, field names and code take more tokens than their bytes say.
_SEGMENT_BYTES, _SEGMENT_COST, _SCREEN_WEIGHT = 80, 180, 2
_RESULT_COST = 750  # the fields round the segments, and the notes
_MOST_COST = 1.44  # times the spoken words
_SHORT_BYTES = 3000  # a transcript of up to this is given whole
_TALKATIVE_BYTES_A_SECOND = 2  # with less, it is the screen that tells the story
_PARAGRAPH_SECONDS = (20, 30, 45, 60, 90, 120)
_LASTING_SECONDS = 30

_CONDENSED = "Speech is in paragraphs{}. For every line, name `sources` or give a shorter range."
_ABRIDGED = ", and screen text is abridged"
TRANSLATED = 'The subtitles are a translation. For the words as spoken, set sources to "speech".'


class Page(NamedTuple):
    segments: list[Segment]
    next_start: float | None
    notes: list[str]


def _size(segment: Segment) -> int:
    return len(segment.text.encode())


def _cost(segment: Segment) -> float:
    return _SEGMENT_COST + _size(segment) * (_SCREEN_WEIGHT if segment.source == SCREEN else 1)


def _in_order(*lists: Iterable[Segment]) -> Iterator[Segment]:
    return heapq.merge(*lists, key=lambda segment: segment.start_seconds)


def _cut(found: Iterable[Segment], start: float, room: float) -> tuple[list[Segment], float | None]:
    """The segments that fit, and where the next page starts."""
    page: list[Segment] = []
    longest = room / 4
    for segment in found:
        if _size(segment) > longest:
            segment.text = segments.shortened(segment.text, int(longest))
        room -= _size(segment) + _SEGMENT_BYTES
        # A page ends between two starts, so that the next one both moves on and misses nothing.
        if room < 0 and page and segment.start_seconds > max(start, page[-1].start_seconds):
            return page, segment.start_seconds
        page.append(segment)
    return page, None


def _paragraph(lines: Sequence[Segment]) -> Segment:
    """With several speakers, each turn is a line that starts with the name."""
    turns = [
        (speaker, " ".join(line.text for line in turn))
        for speaker, turn in groupby(lines, key=lambda line: line.speaker)
    ]
    speaker, text = turns[0]
    if len(turns) > 1:
        speaker, text = None, "\n".join(f"{who}: {said}" if who else said for who, said in turns)
    end = max(line.end_seconds for line in lines)
    return lines[0].model_copy(update={"end_seconds": end, "text": text, "speaker": speaker})


def _paragraphs(lines: Sequence[Segment], seconds: float, most_bytes: float) -> list[Segment]:
    """Each ends with a sentence once it is `seconds` long, or at a pause of half that."""
    groups: list[list[Segment]] = []
    latest: dict[tuple[str, str | None], list[Segment]] = {}
    for line in lines:
        group = latest.get((line.source, line.language))
        if group:
            length = line.start_seconds - group[0].start_seconds
            stops = group[-1].text.endswith((*".?!。\uff1f\uff01",))
            paused = line.start_seconds - group[-1].end_seconds > seconds / 2
            full = sum(map(_size, [*group, line])) > most_bytes
            if not (paused or full or length > seconds * (1 if stops else 1.3)):
                group.append(line)
                continue
        groups.append([line])
        latest[line.source, line.language] = groups[-1]
    return [_paragraph(group) for group in groups]


def without_translated(lines: Sequence[Segment]) -> list[Segment]:
    """Without the speech that subtitles in another language stand for."""
    written = CueIndex(segments.as_cue(line) for line in lines if line.source == SUBTITLES)

    def is_translated(line: Segment) -> bool:
        first, last = line.start_seconds, line.end_seconds
        near = (
            c for c in written.between(first, last) if languages.differ(c.language, line.language)
        )
        return sum(min(c.end, last) - max(c.start, first) for c in near) > 0.5 * (last - first)

    return [line for line in lines if line.source != SPEECH or not is_translated(line)]


def _most_telling(shown: list[Segment], room: float) -> list[Segment]:
    """The screen text that fits: what stayed long, as a slide or finished code does, and has
    sentences or statements rather than the single words of a menu."""

    def worth(segment: Segment) -> float:
        lines = segment.text.split("\n")
        seconds = min(segment.end_seconds - segment.start_seconds, _LASTING_SECONDS)
        return seconds * min(len(segment.text.split()) / len(lines), 4) * min(len(lines), 3)

    kept, best = set(), max(map(worth, shown), default=0)
    for at in sorted(range(len(shown)), key=lambda at: -worth(shown[at])):
        # Scraps would always fit into what is left.
        if _cost(shown[at]) <= room and worth(shown[at]) >= best / 4:
            kept.add(at)
            room -= _cost(shown[at])
    return [shown[at] for at in sorted(kept)]


def _condensed(said: list[Segment], shown: Iterable[Segment], start: float, room: float) -> Page:
    lines = without_translated(said)
    notes = [TRANSLATED] * (len(lines) < len(said))
    # The shortest paragraphs that fit, and leave a little for the screen if it has text.
    shown = iter(shown)
    opening = list(islice(shown, 1))
    share = _MOST_COST - (0.2 if opening else 0.04)
    for seconds in _PARAGRAPH_SECONDS:
        paragraphs = _paragraphs(lines, seconds, room / 8)
        if sum(map(_cost, paragraphs)) <= share * sum(map(_size, lines)):
            break
    paragraphs, next_start = _cut(paragraphs, start, room / 1.15)
    end = next_start or math.inf
    words = sum(_size(line) for line in lines if line.start_seconds < end)
    left = max(_MOST_COST * words - _RESULT_COST, _SHORT_BYTES) - sum(map(_cost, paragraphs))
    whole = list(takewhile(lambda segment: segment.start_seconds < end, chain(opening, shown)))
    kept = _most_telling(whole, left)
    notes.append(_CONDENSED.format(_ABRIDGED * (len(kept) < len(whole))))
    return Page(list(_in_order(paragraphs, kept)), next_start, notes)


def page(
    cues: Cues, span: tuple[float, float], language: str | None, room: float, *, every_line: bool
) -> Page:
    """`room` is the most bytes of a page."""
    start, end = span
    said = segments.spoken(cues, language)
    on_screen = [] if language else cues.get(SCREEN, [])
    notes = _other_languages(cues, said)
    if not every_line:
        said = list(segments.without_echoes(said))
        everything = _in_order(said, changes.segments(on_screen, start))
        sizes = accumulate(_size(segment) + _SEGMENT_BYTES for segment in everything)
        is_short = all(size <= _SHORT_BYTES for size in sizes)
        if not is_short and sum(map(_size, said)) >= _TALKATIVE_BYTES_A_SECOND * (end - start):
            found = _condensed(said, changes.segments(on_screen, start), start, room)
            return found._replace(notes=found.notes + notes)
    return Page(*_cut(_in_order(said, changes.segments(on_screen, start)), start, room), notes)


def _other_languages(cues: Cues, given: Sequence[Segment]) -> list[str]:
    stored = {cue.language for kind in cues for cue in cues[kind]}
    others = sorted(filter(None, stored - {segment.language for segment in given}))
    return [f"`language` can also be: {', '.join(others)}."] if others else []
