"""The searchable form of one word track: its sentences, their tokens and their vectors."""

import io
import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import regex

from keyclips.arrays import Floats, Ints, unit
from keyclips.results import Cue
from keyclips.text import sentences, tokens
from keyclips.text.tokens import Forms, Languages

_VERSION = 2  # raise it when tokens, sentences or vectors change, and stored indexes are rebuilt
_CONTEXT_SECONDS = 10  # a neighbour this far away counts 1/e as much as the sentence itself
_RIDGE = 0.006  # a direction in which a track's vectors vary less than this is not magnified
_SENTENCE = np.dtype([("start", "f8"), ("end", "f8"), ("at", "f8"), ("seconds", "f4")])
_POSTING = np.dtype([("form", "u4"), ("position", "u4")])
_PIECE = np.dtype([("position", "u4"), ("sentence", "u4"), ("start", "f8"), ("end", "f8")])
_FILLERS = regex.compile(r"(?i)\b(?:uh-huh|u+h+m*|um+|m+-?h+m+|mm+|hm+|erm)\b[,.]? ?")
_PROSE = regex.compile(r"^[\p{L}\p{M}\p{N}\s\p{Pd},.:?!'’\"%$€£&/•·、。，]+$")  # noqa: RUF001


@lru_cache(maxsize=100_000)
def _hashes(forms: Forms) -> list[int]:
    return [zlib.crc32(form.encode(errors="replace")) for form in forms]


def smoothed(values: Floats, times: Floats, seconds: float) -> Floats:
    """For each time, the sum of all the values (none negative) by exp(-distance / seconds).
    The last axis of `values` follows `times`."""
    order = np.argsort(times, kind="stable")
    ramp = times[order] / seconds
    with np.errstate(divide="ignore"):
        logs = np.log(values[..., order].astype(float))
    before = np.exp(np.logaddexp.accumulate(logs + ramp, axis=-1) - ramp)
    after = np.exp(np.logaddexp.accumulate((logs - ramp)[..., ::-1], axis=-1)[..., ::-1] + ramp)
    sums: Floats = (before + after - values[..., order])[..., np.argsort(order)]
    return sums


@dataclass(frozen=True, eq=False)
class WordIndex:
    """A passage is a sentence with its neighbours, which count less the further away they are."""

    revision: int  # of the track
    on_screen: bool
    languages: Languages
    texts: list[str]  # of each sentence
    speakers: list[str | None]
    # `start` and `end` are those of its cues, `at` is its own middle, and `seconds` its weight in
    # the passages around it: 0 if it is not worth a vector.
    sentences: np.ndarray
    pieces: np.ndarray  # of sentences, by the `position` of their first token
    postings: np.ndarray  # sorted by the hash of each `form` of the token at `position`
    vectors: np.ndarray | None = None  # int8, for the sentences that have weight
    norms: np.ndarray | None = None  # of their passages; whitened, of themselves and of those

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def embedded(self) -> Ints:
        return np.flatnonzero(self.sentences["seconds"])

    def positions(self, forms: Forms) -> Ints:
        """Of the tokens that have one of these forms."""
        wanted, stored = np.array(_hashes(forms), np.uint32), self.postings["form"]
        spans = zip(stored.searchsorted(wanted), stored.searchsorted(wanted, "right"), strict=True)
        found = [self.postings["position"][first:last] for first, last in spans]
        return np.unique(np.concatenate([np.zeros(0, int), *found]))

    def pieces_at(self, positions: Ints) -> np.ndarray:
        return np.asarray(self.pieces[self.pieces["position"].searchsorted(positions, "right") - 1])

    @property
    def lacks_vectors(self) -> bool:
        return self.vectors is None and len(self.embedded) > 0

    def texts_to_embed(self) -> list[str]:
        return [_FILLERS.sub("", self.texts[row]) for row in self.embedded]

    def unit_vectors(self) -> Floats:
        assert self.vectors is not None
        return unit(self.vectors)

    def with_vectors(self, vectors: Floats) -> WordIndex:
        """`vectors` are those of `texts_to_embed`."""
        codes = np.rint(vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)
        vectors = unit(codes)
        whitened = np.linalg.solve(np.linalg.cholesky(_moments(vectors)), vectors.T)
        sums = (self._over_passages(vectors.T), whitened, self._over_passages(whitened))
        norms = np.array([np.linalg.norm(columns, axis=0) for columns in sums], np.float32)
        return replace(self, vectors=codes, norms=norms)

    def cosines(self, query: Floats) -> tuple[Floats, Floats]:
        """Of each embedded sentence with the query, and of the passage around it."""
        assert self.norms is not None
        own = self.unit_vectors() @ query
        return own, self._over_passages(own) / self.norms[0]

    def whitened_cosines(self, query: Floats) -> tuple[Floats, Floats]:
        """The same up to a factor, with what the whole track is about counting for less."""
        assert self.norms is not None
        vectors = self.unit_vectors()
        own = vectors @ np.linalg.solve(_moments(vectors), query)
        return own / self.norms[1], self._over_passages(own) / self.norms[2]

    def _over_passages(self, values: Floats) -> Floats:
        chosen, least = self.sentences[self.embedded], values.min()
        seconds, at = chosen["seconds"], chosen["at"]
        raised = smoothed((values - least) * seconds, at, _CONTEXT_SECONDS)
        sums: Floats = raised + least * smoothed(seconds, at, _CONTEXT_SECONDS)
        return sums

    def to_bytes(self) -> bytes:
        """NumPy arrays one after another. The first holds the other fields as deflated JSON."""
        header = [
            _VERSION,
            self.revision,
            self.on_screen,
            self.languages,
            self.texts,
            self.speakers,
        ]
        packed = np.frombuffer(zlib.compress(json.dumps(header).encode()), np.uint8)
        file = io.BytesIO()
        for array in (packed, self.sentences, self.pieces, self.postings, self.vectors, self.norms):
            if array is not None:
                np.save(file, array)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> WordIndex | None:
        """None if another version wrote it."""
        file, arrays = io.BytesIO(data), []
        version, *header = json.loads(zlib.decompress(np.load(file).tobytes()))
        if version != _VERSION:
            return None
        while file.tell() < len(data):
            arrays.append(np.load(file))
        revision, on_screen, languages, texts, speakers = header
        return cls(revision, on_screen, tuple(languages), texts, speakers, *arrays)


def _moments(vectors: Floats) -> Floats:
    moments: Floats = vectors.T @ vectors / len(vectors) + _RIDGE * np.eye(vectors.shape[1])
    return moments


def _weight(sentence: sentences.Sentence, *, on_screen: bool) -> float:
    """The seconds that it would take to say. Menus, code and "Mm-hmm." have no meaning to find."""
    text = _FILLERS.sub("", sentences.text_of(sentence))
    size = len(text.encode())
    if on_screen:
        wordy = size > 14 and (text.count(" ") > 1 or not text.isascii()) and _PROSE.match(text)
    else:
        wordy = size > 7 and sentence[0].cue.main
    return min(size, 300) / 14 if wordy else 0


def _language_reader(cues: Sequence[Cue]) -> Callable[[Cue], Languages]:
    def tagged(cue: Cue) -> Languages:
        code = (cue.language or "").lower().split("-")[0]
        return (code,) if len(code) == 2 else ()

    untagged = " ".join(cue.text for cue in cues if not tagged(cue))
    guessed = tokens.guess_languages(untagged) if untagged else ()
    return lambda cue: tagged(cue) or guessed


def build(cues: Sequence[Cue], revision: int, *, on_screen: bool) -> WordIndex:
    """Without vectors."""
    languages_of = _language_reader(cues)
    found = sentences.of_screen(cues) if on_screen else sentences.of_speech(cues)
    rows, pieces, postings, position = [], [], [], 0
    for number, sentence in enumerate(found):
        first, last = sentence[0], sentence[-1]
        # Lines on the screen belong together if they appear together.
        at = first.start if on_screen else (first.start + last.end) / 2
        rows.append((first.cue.start, last.cue.end, at, _weight(sentence, on_screen=on_screen)))
        for piece in sentence:
            pieces.append((position, number, piece.start, piece.end))
            for forms in tokens.tokens(piece.text, languages_of(piece.cue)):
                postings += [(form, position) for form in _hashes(forms)]
                position += 1
    return WordIndex(
        revision,
        on_screen,
        tuple(sorted({language for cue in cues for language in languages_of(cue)})),
        [sentences.text_of(sentence) for sentence in found],
        [sentence[0].cue.speaker for sentence in found],
        np.array(rows, _SENTENCE),
        np.array(pieces, _PIECE),
        np.array(sorted(postings), _POSTING),
    )
