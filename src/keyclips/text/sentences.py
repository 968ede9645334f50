"""Cut and join cues into sentences, which are what a search scores and points at."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import regex

from keyclips.results import Cue

_TITLES = r"(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|Hon|St|Sra?|Prof|vs|e\.g|i\.e)\.)"
_BETWEEN = regex.compile(
    rf"(?<=[.?!।؟]){_TITLES}\s+(?=[-¿¡\"]*\s*[\p{{Lu}}\p{{Lo}}])|(?<=[。？！])"  # noqa: RUF001
)
_ENDED = regex.compile(rf"(?:(?<!\.)\.{_TITLES}|[?!।؟。？！])[\"'”»)\]\s]*$")  # noqa: RUF001
_PAUSE_SECONDS = 1.5
_LONG_BYTES = 120  # without punctuation, a sentence ends with the cue that makes it this long


@dataclass(frozen=True)
class Piece:
    """The part of a cue that lies in one sentence. Its times assume an even pace."""

    cue: Cue
    text: str
    start: float
    end: float


Sentence = list[Piece]


def text_of(sentence: Sentence) -> str:
    return " ".join(piece.text for piece in sentence)


def _pieces(cue: Cue) -> Iterator[Piece]:
    texts = [text for text in _BETWEEN.split(" ".join(cue.text.split())) if text.strip()]
    start, letters = cue.start, sum(map(len, texts))
    for text in texts:
        end = start + (cue.end - cue.start) * len(text) / letters
        yield Piece(cue, text, start, end)
        start = end


def _runs_on(sentence: Sentence, piece: Piece) -> bool:
    last = sentence[-1]
    return (
        (last.cue.speaker, last.cue.language) == (piece.cue.speaker, piece.cue.language)
        and abs(piece.start - last.end) < _PAUSE_SECONDS
        and not _ENDED.search(last.text)
        and len(text_of(sentence).encode()) < _LONG_BYTES
    )


def of_speech(cues: Iterable[Cue]) -> list[Sentence]:
    """In time order, but a film's further subtitle languages follow one after another."""

    def order(cue: Cue) -> tuple[bool, str, float]:
        return not cue.main, "" if cue.main else cue.language or "", cue.start

    sentences: list[Sentence] = []
    for piece in (piece for cue in sorted(cues, key=order) for piece in _pieces(cue)):
        if sentences and _runs_on(sentences[-1], piece):
            sentences[-1].append(piece)
        else:
            sentences.append([piece])
    return sentences


def of_screen(cues: Iterable[Cue]) -> list[Sentence]:
    """Each line stands alone, for as long as it is shown."""
    return [[Piece(cue, cue.text, cue.start, cue.end)] for cue in cues]
