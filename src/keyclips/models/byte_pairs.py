"""A byte-pair tokenizer that loads only the tokens that its texts can hold.

The embedder's whole vocabulary takes half a second and 250 MB to load. Every token and merge that
a word can use is a substring of that word, so a model of those alone gives the same result.
"""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.models import BPE

from keyclips.models.conversions import load_converted

_LONGEST_TOKEN = 128


def _hashes(tokens: Iterable[str]) -> NDArray[np.uint64]:
    return np.array([xxhash.xxh3_64_intdigest(token.encode()) for token in tokens], np.uint64)


def _convert(source: Path, folder: Path) -> None:
    whole = json.loads(source.read_bytes())
    ids, merges = whole["model"]["vocab"], whole["model"]["merges"]
    hashes = _hashes(sorted(ids, key=ids.get))
    folder.mkdir()
    np.save(folder / "hashes.npy", np.sort(hashes))
    np.save(folder / "ids.npy", np.argsort(hashes).astype(np.int32))
    triples = np.array([(ids[a], ids[b], ids[a + b]) for a, b in merges], np.int32)
    np.save(folder / "merges.npy", np.ascontiguousarray(triples.T))
    whole["model"] |= {"vocab": {}, "merges": []}
    (folder / "rules.json").write_text(json.dumps(whole | {"padding": None}))


class BytePairs:
    def __init__(self, folder: Path) -> None:
        self._rules = Tokenizer.from_file(str(folder / "rules.json"))
        self._hashes, self._ids, self._merges = (
            np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("hashes", "ids", "merges")
        )

    @classmethod
    def open(cls, tokenizer_json: Path, converted: Path) -> BytePairs:
        return load_converted(converted, partial(_convert, tokenizer_json), cls)

    def encode(self, texts: Sequence[str], most: int) -> list[list[int]]:
        """Up to `most` tokens of each text, with the marks of its start and end."""
        split = self._rules.pre_tokenizer.pre_tokenize_str
        words = [[word for word, _ in split(text)[:most]] for text in texts]
        model = self._model_for({word for own in words for word in own})
        start, end = self._rules.encode("").ids
        tokens = ([token.id for word in own for token in model.tokenize(word)] for own in words)
        return [[start, *own[: most - 2], end] for own in tokens]

    def _model_for(self, words: set[str]) -> BPE:
        parts = list(
            {
                word[first:last]
                for word in words
                for first in range(len(word))
                for last in range(first + 1, min(first + _LONGEST_TOKEN, len(word)) + 1)
            }
        )
        hashes = _hashes(parts)
        rows = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        known = np.flatnonzero(self._hashes[rows] == hashes)
        ids = self._ids[rows[known]].tolist()
        tokens = {id_: parts[at] for id_, at in zip(ids, known, strict=True)}
        is_known = np.zeros(len(self._ids), bool)
        is_known[ids] = True
        pairs = self._merges[:2, is_known[self._merges[2]]].T.tolist()
        merges = [(tokens[left], tokens[right]) for left, right in pairs]
        return BPE({token: id_ for id_, token in tokens.items()}, merges, ignore_merges=True)
