"""From a query's words to vectors, and from cosines to confidence (docs/method.md)."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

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
    "give an overview of the main points"
)
_LIKE_THOSE = 0.895

# The scores at which a match begins and at which it is strong. Only SigLIP2 base was measured.
_SIGLIP_SCALE = (0.078, 0.108)
_CLIP_SCALE = (0.12, 0.16)
_EXAMPLE_SCALE = (0.72, 0.85)

_preparing = threading.Lock()


@dataclass(frozen=True)
class Query:
    vectors: Floats  # a frame scores its best against these; the first is the whole query
    scale: tuple[float, float]
    about_the_whole: bool = False

    def confidence(self, scores: Floats) -> Floats:
        """0 where a match begins and 1 where it is strong."""
        return (scores - self.scale[0]) / (self.scale[1] - self.scale[0])

    def score(self, confidence: Floats) -> Floats:
        return self.scale[0] + confidence * (self.scale[1] - self.scale[0])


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


@lru_cache(maxsize=2)
def _references(encoder: Encoder) -> tuple[Floats, Floats]:
    bland, whole = _ANYTHING.split(";"), _ABOUT_THE_WHOLE.split(";")
    key = xxhash.xxh3_64_hexdigest((encoder.recipe + _ANYTHING + _ABOUT_THE_WHOLE).encode())
    path = encoder.cache / f"references-{key}.npy"
    try:
        vectors = np.load(path)
    except (OSError, ValueError, EOFError):  # absent, or another process is writing it
        vectors = encoder.texts().encode(bland + whole)
        np.save(path, vectors)
    return vectors[: len(bland)].mean(axis=0), vectors[len(bland) :]


def prepare(encoder: Encoder) -> tuple[Floats, Floats]:
    """Load all that a query needs."""
    encoder.texts()
    with _preparing:
        return _references(encoder)


def _scale(encoder: Encoder) -> tuple[float, float]:
    return _CLIP_SCALE if encoder.family == "clip" else _SIGLIP_SCALE


def as_in_the_paper(encoder: Encoder, query: str, options: Sequence[str]) -> tuple[Floats, Query]:
    """Eq. 2's vector, with the options in the text, and the same vector set up to judge a match."""
    tower = encoder.texts()
    vector = unit(tower.encode(pieces(" ".join([query, *options]), tower)).sum(axis=0))
    return vector, _debiased(encoder, vector[None], vector)


def for_search(encoder: Encoder, query: str, options: Sequence[str] = ()) -> Query:
    """A phrase is put as a caption. A question counts alone and with its options."""
    tower = encoder.texts()
    caption = f"a photo of {query.rstrip('.')}."
    whole = " ".join([query, *options])
    if not options and not query.endswith(("?", "\uff1f")) and tower.count(caption) <= tower.limit:
        vectors = tower.encode([caption])
    elif tower.count(whole) <= tower.limit:
        vectors = unit(tower.encode(list(dict.fromkeys([query, whole]))).sum(axis=0, keepdims=True))
    else:
        texts = pieces(query, tower) + (pieces(", ".join(options), tower) if options else [])
        parts = tower.encode(texts)
        vectors = np.vstack([unit(parts.sum(axis=0)), parts])
    return _debiased(encoder, vectors, vectors[0])


def _debiased(encoder: Encoder, vectors: Floats, meaning: Floats) -> Query:
    bland, whole = prepare(encoder)
    about_the_whole = encoder.measured and bool((whole @ meaning).max() >= _LIKE_THOSE)
    return Query(vectors - _BLAND_SHARE * bland, _scale(encoder), about_the_whole)


def for_example(vector: Floats) -> Query:
    return Query(vector[None], _EXAMPLE_SCALE)
