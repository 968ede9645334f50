"""Texts to vectors of their meaning, in any language, through ONNX Runtime and without torch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from keyclips.arrays import Floats, unit
from keyclips.errors import ModelError
from keyclips.models import hub
from keyclips.models.byte_pairs import BytePairs
from keyclips.models.catalogue import GRANITE, cores
from keyclips.models.onnx_session import open_session

# Stored vectors and `match` belong to these very weights.
_FINGERPRINT = "254826be049c6534"
_GRAPH_VERSION = 1
_MOST_TOKENS = 512
_SMALL_TALK = (
    "We should probably talk about that next week.;I don't know what you mean.;"
    "Thank you all for coming today.;So this is how it works.;"
    "She went home and made dinner for the children.;The results were better than we expected.;"
    "Click here and then choose the second option.;It costs more than it did last year.;"
    "Where did you put it?;The government announced a new plan on Monday.;"
    "He scored in the last minute of the game.;The river runs through the old town.;"
    "No sé qué quieres decir.;Il fait beau aujourd'hui.;Das ist eine gute Frage.;我们明天再说吧。"
)


def _build(folder: Path) -> bytes:
    from keyclips.models.modernbert_graph import build

    return build(folder / "model.safetensors", hub.read_config(folder), _MOST_TOKENS)


def _token_table(weights: Path) -> NDArray[np.uint16]:
    """As bfloat16, the upper halves of float32s. The library that teaches NumPy that type takes
    half a second to import."""
    start, tensors = hub.read_header(weights)
    table = tensors["embeddings.tok_embeddings.weight"]
    return np.memmap(weights, "<u2", "r", start + table["data_offsets"][0], tuple(table["shape"]))


class Embedder:
    """One text a run and one run a core, so a vector never depends on the rest of its batch."""

    def __init__(self, folder: Path, cache: Path) -> None:
        if hub.fingerprint(folder) != _FINGERPRINT:
            raise ModelError(f"{folder} is not a copy of {GRANITE}. Check KEYCLIPS_WORD_MODEL.")
        graph = cache / f"embedder-{_FINGERPRINT}-{_GRAPH_VERSION}"
        self._session = open_session(graph, partial(_build, folder), threads=1)
        self._tokenizer = BytePairs.open(
            folder / "tokenizer.json", cache / f"tokens-{_FINGERPRINT}"
        )
        self._table = _token_table(folder / "model.safetensors")
        self._reach: int = hub.read_config(folder)["local_attention"] // 2

    @cached_property
    def average(self) -> Floats:
        """Of sentences on nothing in particular. Some queries are close to every text."""
        average: Floats = self.encode(_SMALL_TALK.split(";")).mean(axis=0)
        return average

    def encode(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, one row a text. Only a text's first 512 tokens count."""
        with ThreadPoolExecutor(min(cores(), 8)) as pool:
            tokens = self._tokenizer.encode(texts, _MOST_TOKENS)
            return unit(np.stack(list(pool.map(self._encode_one, tokens))))

    def _encode_one(self, tokens: list[int]) -> Floats:
        rows = (self._table[tokens].astype(np.uint32) << 16).view(np.float32)
        positions = np.arange(len(tokens))
        window = np.float32(-1e4) * (np.abs(positions[:, None] - positions) > self._reach)
        inputs = {"x": rows[None], "window": window[None, None]}
        return np.ravel(self._session.run(None, inputs)[0])
