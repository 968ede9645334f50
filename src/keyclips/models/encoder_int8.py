"""The default SigLIP2 checkpoint on a CPU, through ONNX Runtime and without torch."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from keyclips.arrays import Flags, Floats, Pixels, unit
from keyclips.models import patch_reuse
from keyclips.models.catalogue import cores
from keyclips.models.onnx_session import open_session
from keyclips.models.patch_reuse import Group

_GRAPH_VERSIONS = {"image": 3, "text": 1}
_GROUPS_AT_ONCE = 8


def _session(
    folder: Path, cache: Path, tower: Literal["image", "text"], threads: int
) -> onnxruntime.InferenceSession:
    def build() -> bytes:
        from keyclips.models import siglip_graph

        return siglip_graph.build(folder / "model.safetensors", tower)

    return open_session(
        cache / f"siglip2-{tower}-{_GRAPH_VERSIONS[tower]}", build, threads, packed=tower == "image"
    )


class Int8Images:
    """One picture a run and one run a core, which is the fastest layout."""

    size: tuple[int, int] | None = (224, 224)

    def __init__(self, folder: Path, cache: Path) -> None:
        self._session = _session(folder, cache, "image", threads=1)
        self._states = [one.name for one in self._session.get_inputs()[3:]]
        self._pooled = self._session.get_outputs()[0].name
        self._pool = ThreadPoolExecutor(min(cores(), 16))

    def encode(self, pictures: Sequence[Pixels]) -> Floats:
        """A picture that is nearly an earlier one of the same call costs less."""
        patches = np.reshape(pictures, (-1, 14, 16, 14, 48)).swapaxes(2, 3).reshape(-1, 196, 768)
        vectors: dict[int, Floats] = {}

        def whole(group: Group) -> list[Floats]:
            everything = np.ones(patches.shape[1], bool)
            wanted = None if group.followers else [self._pooled]
            vectors[group.reference], *states = self._run(
                wanted, patches[group.reference], everything, []
            )
            return states

        def follow(number: int, changed: Flags, states: Future[list[Floats]]) -> None:
            (vectors[number],) = self._run(
                [self._pooled], patches[number], changed, states.result()
            )

        # A few groups at a time, since the states of each take 16 MB.
        groups = patch_reuse.groups(patches)
        runs: list[Future[Any]] = []
        for first in range(0, len(groups), _GROUPS_AT_ONCE):
            some = groups[first : first + _GROUPS_AT_ONCE]
            begun = [(group, self._pool.submit(whole, group)) for group in some]
            for group, states in begun:
                runs += [self._pool.submit(follow, *one, states) for one in group.followers.items()]
                runs += [] if group.followers else [states]
        for run in runs:
            run.result()
        return unit(np.concatenate([vectors[number] for number in range(len(patches))]))

    def _run(
        self, wanted: list[str] | None, patches: Pixels, given: Flags, states: Sequence[Floats]
    ) -> list[Floats]:
        inputs = {
            "x": patches[None, given].astype(np.float32),
            "given": np.flatnonzero(given),
            "kept": np.flatnonzero(~given),
        }
        states = states or [np.zeros((1, 1, 768), np.float32)] * len(self._states)
        inputs |= dict(zip(self._states, states, strict=True))
        return list(self._session.run(wanted, inputs))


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
