"""Answers in the video's own words: a passage, and each chapter's most telling sentence."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from keyclips.clock import format_time
from keyclips.present import segments
from keyclips.results import Chapter, Cue
from keyclips.retrieval.words import Hit
from keyclips.selection.timeline import Range
from keyclips.store.database import Database
from keyclips.store.tracks import Track
from keyclips.text import sentences, tokens
from keyclips.tracks import SCREEN

_QUOTE_BYTES, _DIGEST_BYTES = 320, 260
_CONTEXT_SECONDS = 15
_PAUSE_SECONDS = 4  # a longer one ends a passage
_FULL_SENTENCE_BYTES = 60
_LEAD_SECONDS = 2  # a long sentence is timed from just before its best words


def spoken_between(db: Database, tracks: dict[int, Track], span: Range) -> list[Cue]:
    """A cue for each sentence."""
    cues = segments.cues_between(db, tracks, *span)
    said = segments.without_echoes(segments.spoken(cues))
    found = sentences.of_speech(segments.as_cue(s)._replace(speaker=s.speaker) for s in said)
    return [
        Cue(one[0].start, one[-1].end, sentences.text_of(one), speaker=one[0].cue.speaker)
        for one in found
    ]


def _on_the_screen(time: float, lines: Sequence[str]) -> str:
    text = segments.shortened(" | ".join(lines), _QUOTE_BYTES)
    return f"On the screen at {format_time(time, 0)}: \u201c{text}\u201d"


def written_at(db: Database, tracks: dict[int, Track], time: float) -> str:
    """Empty if no text was read there."""
    screen = {key: track for key, track in tracks.items() if track.kind == SCREEN}
    shown = segments.segments_between(db, screen, time, time + 0.5)
    lines = [line for segment in shown for line in segment.text.split("\n")]
    return _on_the_screen(time, lines) if lines else ""


def quoted(cues: Sequence[Cue], most_bytes: int = 3 * _QUOTE_BYTES) -> str:
    turns = (
        f"{f'{speaker}: ' if speaker else ''}\u201c{' '.join(cue.text for cue in turn)}\u201d"
        for speaker, turn in groupby(cues, key=lambda cue: cue.speaker)
    )
    return segments.shortened(" ".join(turns), most_bytes)


def _around(cues: Sequence[Cue], at: int) -> Sequence[Cue]:
    """An answer follows its question's words more often than it comes before them."""
    first, last = at, at + 1
    for step in (1, -1, 1, 1, -1):
        wider = (first, last + 1) if step > 0 else (first - 1, last)
        if wider[0] < 0 or wider[1] > len(cues):
            continue
        joint = last if step > 0 else first
        is_near = cues[joint].start - cues[joint - 1].end <= _PAUSE_SECONDS
        if is_near and sum(len(cue.text.encode()) for cue in cues[slice(*wider)]) <= _QUOTE_BYTES:
            first, last = wider
    return cues[first:last]


def passage(db: Database, hit: Hit) -> str:
    """The hit with the words around it, and when it is."""
    track = {hit.track.id: hit.track}
    if hit.source == SCREEN:
        shown = segments.cues_between(db, track, hit.peak, hit.peak + 0.01)[SCREEN]
        lines = sorted(shown, key=lambda cue: (cue.box[1], cue.box[0]) if cue.box else (0, 0))
        texts = [cue.text for cue in lines]
        if hit.cue.text not in texts:
            return _on_the_screen(hit.peak, [hit.cue.text])
        at = texts.index(hit.cue.text)
        return _on_the_screen(hit.peak, texts[max(at - 1, 0) : at + 4])
    span = (hit.cue.start - _CONTEXT_SECONDS, hit.cue.end + _CONTEXT_SECONDS)
    cues = spoken_between(db, track, span) or [hit.cue]
    distances = [
        (cue.text != hit.cue.text, max(cue.start - hit.peak, hit.peak - cue.end)) for cue in cues
    ]
    at = distances.index(min(distances))
    time = max(cues[at].start, hit.peak - _LEAD_SECONDS)
    return f"Said at {format_time(time, 0)}: {quoted(_around(cues, at))}"


def _is_prose(text: str) -> bool:
    """As a slide's title is, and a logo, an address or a camera's clock is not."""
    words = text.split()
    plain = [word for word in words if len(word) > 1 and word.strip(".,:?").isalpha()]
    return len(plain) >= max(3, 0.7 * len(words))


def digest(chapters: Sequence[Chapter], said: Sequence[Cue]) -> str:
    """A line for each chapter: its title, and its most telling sentence or its text on screen.
    Empty if there is no speech and most chapters have neither."""
    lines = []
    for chapter, cue in zip(chapters, _telling_sentences(said, chapters), strict=True):
        is_silent = not any(
            chapter.start_seconds < c.end and c.start < chapter.end_seconds for c in said
        )
        if is_silent and chapter.text and _is_prose(chapter.text):
            cue = Cue(chapter.start_seconds, chapter.end_seconds, chapter.text)
        if parts := [*filter(None, [chapter.title, cue and quoted([cue], _DIGEST_BYTES)])]:
            time = cue.start if cue else chapter.start_seconds
            lines.append(f"{format_time(time, 0)} {': '.join(parts)}")
    if not said and len(lines) <= len(chapters) / 2:
        return ""
    return "\n".join(["The most telling words of each chapter:", *lines])


def _telling_sentences(cues: Sequence[Cue], chapters: Sequence[Chapter]) -> list[Cue | None]:
    """For each chapter, the sentence with most of the words that it keeps returning to."""
    languages = tokens.guess_languages(" ".join(cue.text for cue in cues))
    common = frozenset().union(*map(tokens.stop_words_of, languages))

    def terms(text: str) -> list[str]:
        words = (word for word in tokens.words(text, languages) if word.text not in common)
        return [min(part) for word in words for part in word.parts]

    if not any(terms(cue.text) for cue in cues):
        return [None] * len(chapters)
    vectors = _tf_idf([set(terms(cue.text)) for cue in cues])
    starts = np.array([cue.start for cue in cues])
    fullness = np.array([min(len(cue.text.encode()) / _FULL_SENTENCE_BYTES, 1) for cue in cues])
    whole = _mean(vectors)
    best: list[Cue | None] = []
    for chapter in chapters:
        rows = np.flatnonzero((starts >= chapter.start_seconds) & (starts < chapter.end_seconds))
        if not len(rows):
            best.append(None)
            continue
        own = _mean([vectors[row] for row in rows])
        likeness = [sum(x * (own[t] + whole[t]) for t, x in vectors[row].items()) for row in rows]
        best.append(cues[int(rows[np.argmax(fullness[rows] * likeness)])])
    return best


def _tf_idf(sentences: Sequence[set[str]]) -> list[dict[str, float]]:
    """Sparse vectors of unit length."""
    counts = Counter(term for terms in sentences for term in terms)
    weights = {term: 1 + math.log((1 + len(sentences)) / (1 + n)) for term, n in counts.items()}
    lengths = (math.hypot(*(weights[term] for term in sorted(terms))) for terms in sentences)
    pairs = zip(sentences, lengths, strict=True)
    return [{term: weights[term] / length for term in sorted(terms)} for terms, length in pairs]


def _mean(vectors: Sequence[dict[str, float]]) -> dict[str, float]:
    mean: dict[str, float] = defaultdict(float)
    for vector in vectors:
        for term, value in vector.items():
            mean[term] += value / len(vectors)
    return mean
