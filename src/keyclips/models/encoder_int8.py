"""The default SigLIP2 checkpoint on a CPU, through ONNX Runtime and without torch."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from keyclips.arrays import Floats, Pixels, unit
from keyclips.models.catalogue import cores
from keyclips.models.onnx_session import open_session

_GRAPH_VERSIONS = {"image": 2, "text": 1}


def _session(
    folder: Path, cache: Path, tower: Literal["image", "text"], threads: int
) -> onnxruntime.InferenceSession:
    def build() -> bytes:
        from keyclips.models import siglip_graph

        return siglip_graph.build(folder / "model.safetensors", tower)

    return open_session(cache / f"siglip2-{tower}-{_GRAPH_VERSIONS[tower]}", build, threads)


class Int8Images:
    """One picture a run and one run a core: the fastest layout, and a vector never depends on
    which other pictures shared its batch."""

    size: tuple[int, int] | None = (224, 224)

    def __init__(self, folder: Path, cache: Path) -> None:
        self._session = _session(folder, cache, "image", threads=1)
        self._pool = ThreadPoolExecutor(min(cores(), 16))

    def encode(self, pictures: Sequence[Pixels]) -> Floats:
        return unit(np.stack(list(self._pool.map(self._encode_one, pictures))))

    def _encode_one(self, picture: Pixels) -> Floats:
        patches = picture.reshape(14, 16, 14, 48).swapaxes(1, 2).reshape(1, 196, 768)
        return np.asarray(self._session.run(None, {"x": patches.astype(np.float32)})[0][0])


def _tokenizer(folder: Path) -> Callable[[str], list[int]]:
    """The two give the same tokens. SentencePiece loads in a tenth of the time and a sixth of the
    memory, but a copy that transformers has saved lacks its file."""
    if (model := folder / "tokenizer.model").exists():
        pieces = SentencePieceProcessor(model_proto=model.read_bytes(), add_eos=True)
        return lambda text: list(pieces.encode(text))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    return lambda text: list(tokenizer.encode(text).ids)


class Int8Texts:
    limit = 64

    def __init__(self, folder: Path, cache: Path) -> None:
        self._session = _session(folder, cache, "text", threads=min(cores(), 4))
        self._tokenize = _tokenizer(folder)
        self._weights = safe_open(folder / "model.safetensors", "np")
        self._table = self._weights.get_slice("text_model.embeddings.token_embedding.weight")

    def count(self, text: str) -> int:
        return len(self._tokens(text))

    def encode(self, texts: Sequence[str]) -> Floats:
        return unit(np.stack([self._encode_one(text) for text in texts]))

    def _tokens(self, text: str) -> list[int]:
        # The model learnt lower-case text, and its tokenizer does not lower the case itself.
        return self._tokenize(text.lower())

    def _encode_one(self, text: str) -> Floats:
        tokens = self._tokens(text)
        tokens += [0] * (self.limit - len(tokens))  # it reads the last position, so padding matters
        rows = np.concatenate([self._table[token : token + 1] for token in tokens])
        return np.ravel(self._session.run(None, {"x": rows[None]})[0])
