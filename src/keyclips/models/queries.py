"""From a query's words to vectors, and from cosines to confidence (docs/method.md)."""

import re
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import xxhash

from keyclips.arrays import Floats, unit
from keyclips.models.encoder import Encoder, TextTower

# Bland frames are a little like every text. Taking off part of an average text removes that pull.
_ANYTHING = (
    "a photo;a video frame;a person;an object;a place;an animal;a screenshot;a street;a room;food;"
    "a vehicle;a landscape;something happening;text on a screen;a man;a woman"
)
_BLAND_SHARE = 0.5
# Requests that name nothing visible. The encoder knows them in other languages too.
_ABOUT_THE_WHOLE = (
    "summarize the video;what is this video about?;describe what happens in this video;"
    "give an overview of the main points;what happens?"
)
_LIKE_THOSE = 0.89
_LEAST_UNIT = 0.03

_preparing = threading.Lock()


class Scale(NamedTuple):
    """The scores at which a match begins and is strong, which have the confidences 0 and 1."""

    begins: float
    strong: float

    def raised(self, by: float) -> Scale:
        return Scale(self.begins + by, self.strong + by)

    def _knots(self) -> tuple[Floats, Floats]:
        """However narrow the weak band, confidence moves slowly outside it."""
        far = 1000 * max(self.strong - self.begins, _LEAST_UNIT)
        scores = np.array([self.begins - far, self.begins, self.strong, self.strong + far])
        return scores, np.array([-1000.0, 0, 1, 1001])

    def confidence(self, scores: Floats) -> Floats:
        return np.asarray(np.interp(scores, *self._knots()))

    def score(self, confidence: Floats) -> Floats:
        return np.asarray(np.interp(confidence, *self._knots()[::-1]))


# For whole frames; with regions, see retrieval/thresholds.py. Only SigLIP2 base was measured.
_SIGLIP_SCALE = Scale(0.078, 0.108)
_CLIP_SCALE = Scale(0.12, 0.16)
_EXAMPLE_SCALE = Scale(0.75, 0.87)


@dataclass(frozen=True)
class Query:
    """A picture scores its best against the rows of one of the three. The first row stands for
    the whole query."""

    vectors: Floats  # for a track that has whole frames only
    for_regions: Floats
    for_crops: Floats
    scale: Scale
    about_the_whole: bool = False
    is_question: bool = False
    is_example: bool = False


def pieces(text: str, tower: TextTower) -> list[str]:
    """Split until every piece fits the encoder: between sentences, else words, else anywhere."""
    if tower.count(text) <= tower.limit or len(text) < 2:
        return [text]
    middle = cut = len(text) // 2
    for pattern in (r"[.?!;]\s+|[\u3002\uff1f\uff01]", r"\s+"):
        ends = [m.end() for m in re.finditer(pattern, text) if abs(m.end() - middle) < 0.8 * middle]
        if ends:
            cut = min(ends, key=lambda end: abs(end - middle))
            break
    return pieces(text[:cut].strip(), tower) + pieces(text[cut:].strip(), tower)


def _references(encoder: Encoder) -> tuple[Floats, Floats]:
    bland, whole = _ANYTHING.split(";"), _ABOUT_THE_WHOLE.split(";")
    key = xxhash.xxh3_64_hexdigest((encoder.recipe + _ANYTHING + _ABOUT_THE_WHOLE).encode())
    path = encoder.cache / f"references-{key}.npy"
    try:
        vectors = np.load(path)
    except OSError, ValueError, EOFError:  # absent, or another process is writing it
        vectors = encoder.texts().encode(bland + whole)
        np.save(path, vectors)
    return vectors[: len(bland)].mean(axis=0), vectors[len(bland) :]


def prepare(encoder: Encoder) -> tuple[Floats, Floats]:
    """Load all that a query needs."""
    with _preparing:
        if not encoder.references:
            with ThreadPoolExecutor(1) as pool:
                for_looks = pool.submit(encoder.images, "cpu") if encoder.measured else None
                encoder.texts()
                if for_looks:
                    for_looks.result()
            encoder.references = _references(encoder)
        return encoder.references


def as_in_the_paper(encoder: Encoder, query: str, options: Sequence[str]) -> tuple[Floats, Query]:
    """Eq. 2's vector, with the options in the text, and the same vector set up to judge a match."""
    tower = encoder.texts()
    vector = unit(tower.encode(pieces(" ".join([query, *options]), tower)).sum(axis=0))
    return vector, _debiased(encoder, vector[None])


def for_search(encoder: Encoder, query: str, options: Sequence[str] = ()) -> Query:
    """A phrase is put as a caption. A question counts alone and with its options."""
    tower = encoder.texts()
    caption = f"a photo of {query.rstrip('.')}."
    whole = " ".join([query, *options])
    is_question = bool(options) or query.endswith(("?", "\uff1f"))
    if not is_question and tower.count(caption) <= tower.limit:
        # The caption helps most phrases, but spoils a bare word and another language.
        return _debiased(encoder, tower.encode([caption]), tower.encode([query]))
    if tower.count(whole) <= tower.limit:
        vectors = unit(tower.encode(list(dict.fromkeys([query, whole]))).sum(axis=0, keepdims=True))
    else:
        texts = pieces(query, tower) + (pieces(", ".join(options), tower) if options else [])
        parts = tower.encode(texts)
        vectors = np.vstack([unit(parts.sum(axis=0)), parts])
    return replace(_debiased(encoder, vectors), is_question=is_question)


def _debiased(encoder: Encoder, vectors: Floats, as_typed: Floats | None = None) -> Query:
    bland, whole = prepare(encoder)
    as_typed = vectors if as_typed is None else as_typed
    like_a_summary = (whole @ as_typed[0]).max() >= max(_LIKE_THOSE, as_typed[0] @ unit(bland))
    about_the_whole = encoder.measured and bool(like_a_summary)
    both = (vectors + as_typed) / 2 - _BLAND_SHARE * bland
    return Query(
        vectors - _BLAND_SHARE * bland,
        both,
        both,
        _CLIP_SCALE if encoder.family == "clip" else _SIGLIP_SCALE,
        about_the_whole,
    )


def for_example(alone: Floats, in_place: Floats) -> Query:
    """The example embedded by itself, and as a region of its picture."""
    return Query(alone[None], in_place[None], alone[None], _EXAMPLE_SCALE, is_example=True)
