"""Write SigLIP2's two towers as int8 ONNX graphs, straight from the safetensors weights.

ONNX Runtime is the fastest CPU back end measured (docs/performance.md). Naming its fused
operators directly takes seconds and no torch, where an export takes a minute and gigabytes.
The tests hold the result to transformers' float32 output.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
from safetensors import safe_open

from keyclips.arrays import Floats
from keyclips.models import regions
from keyclips.models.onnx_graph import FUSED, Graph, Shapes

LAYERS, HEADS, WIDTH, PATCH, PATCHES, TOKENS = 12, 12, 768, 16, 196, 64


class _Graph(Graph):
    def __init__(self, weights: Path, tower: str) -> None:
        super().__init__()
        self._file = safe_open(weights, "np")
        self._tower = tower
        self.states: list[str] = []  # the keys and values of the given tokens, layer by layer

    def tensor(self, name: str) -> Floats:
        return np.asarray(self._file.get_tensor(f"{self._tower}.{name}"), np.float32)

    def layer(self, *names: str) -> tuple[Floats, Floats]:
        """The weight and bias of a layer, or of several stacked."""
        weight, bias = (
            np.concatenate([self.tensor(f"{name}.{part}") for name in names])
            for part in ("weight", "bias")
        )
        return weight, bias

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.layer(name), epsilon=1e-6)

    def linear(self, x: str, weight: Floats, bias: Floats | str) -> str:
        return self.op("Add", self.op("MatMul", x, weight.T.copy()), bias)

    def attention(self, query: str | Floats, key: str, value: str, *rest: str | Floats) -> str:
        return self.op(
            "MultiHeadAttention", query, key, value, *rest, num_heads=HEADS, domain=FUSED
        )

    def gelu(self, x: str) -> str:
        return self.op("FastGelu", x, domain=FUSED)

    def with_kept(self, state: str) -> str:
        """Joined by the same state of an earlier picture, at the patches named in `kept`."""
        earlier = self.op("Gather", f"state{len(self.states)}", "kept", axis=1)
        self.states.append(state)
        return self.op("Concat", state, earlier, axis=1)

    def blocks(self, x: str, join: Callable[[str], str] = lambda state: state) -> str:
        for number in range(LAYERS):
            at = f"encoder.layers.{number}"
            stacked = self.layer(*(f"{at}.self_attn.{part}_proj" for part in "qkv"))
            qkv = self.int8_linear(self.norm(x, f"{at}.layer_norm1"), *stacked, per_token=True)
            query, key, value = self.split(qkv, 3)
            y = self.attention(query, join(key), join(value))
            y = self.int8_linear(y, *self.layer(f"{at}.self_attn.out_proj"))
            x = self.op("Add", x, y)
            y = self.norm(x, f"{at}.layer_norm2")
            y = self.gelu(self.int8_linear(y, *self.layer(f"{at}.mlp.fc1"), per_token=True))
            y = self.int8_linear(y, *self.layer(f"{at}.mlp.fc2"), per_token=True, signless=True)
            x = self.op("Add", x, y)
        return x


def _patch_embedding(g: _Graph) -> tuple[Floats, Floats]:
    """A weight for patches that are rows of RGB values from 0 to 255, and a bias for each place."""
    weight, bias = g.layer("embeddings.patch_embedding")
    weight = weight.transpose(0, 2, 3, 1).reshape(WIDTH, -1)
    # The processor's x / 127.5 - 1 is folded into the first layer.
    bias = bias - weight.sum(axis=1) + g.tensor("embeddings.position_embedding.weight")
    return weight / 127.5, bias


def build_patch_tower(weights: Path, tower: str, patches: int) -> bytes:
    """A vector for each patch, as a vision-language model takes them."""
    g = _Graph(weights, tower)
    tokens = g.norm(g.blocks(g.linear("x", *_patch_embedding(g))), "post_layernorm")
    return g.to_bytes({"x": [1, patches, PATCH * PATCH * 3]}, {tokens: [1, patches, WIDTH]})


def _image_tower(weights: Path) -> bytes:
    """A vector for each of `regions.BOXES`, and then the states of the given patches.

    `x` has the patches whose numbers are in `given`. Those in `kept` are taken from the `state`
    inputs, which an earlier run on a whole picture gave.
    """
    g = _Graph(weights, "vision_model")
    weight, bias = _patch_embedding(g)
    x = g.linear("x", weight, g.op("Gather", bias, "given"))
    x = g.norm(g.blocks(x, g.with_kept), "post_layernorm")
    wq, wk, wv = np.split(g.tensor("head.attention.in_proj_weight"), 3)
    bq, bk, bv = np.split(g.tensor("head.attention.in_proj_bias"), 3)
    key = g.with_kept(g.int8_linear(x, wk, bk, per_token=True))
    value = g.with_kept(g.int8_linear(x, wv, bv, per_token=True))
    masks = regions.patch_masks(math.isqrt(PATCHES))
    probes = np.repeat(g.tensor("head.probe") @ wq.T + bq, len(masks), axis=1)
    order = g.op("Concat", "given", "kept", axis=0)
    outside = g.op("Gather", np.where(masks, 0, -1e4).astype(np.float32)[None, None], order, axis=3)
    x = g.attention(probes, key, value, "", "", outside)  # no projection bias, no padding mask
    x = g.int8_linear(x, *g.layer("head.attention.out_proj"), per_token=True)
    y = g.int8_linear(g.norm(x, "head.layernorm"), *g.layer("head.mlp.fc1"), per_token=True)
    y = g.int8_linear(g.gelu(y), *g.layer("head.mlp.fc2"), per_token=True, signless=True)
    inputs: Shapes = {
        "x": [1, "given", PATCH * PATCH * 3],
        "given": ["given"],
        "kept": ["kept"],
        **{f"state{number}": [1, "earlier", WIDTH] for number in range(len(g.states))},
    }
    outputs: Shapes = {
        g.op("Add", x, y): [1, len(masks), WIDTH],
        **{state: [1, "given", WIDTH] for state in g.states},
    }
    return g.to_bytes(inputs, outputs, integers=("given", "kept"))


def _text_tower(weights: Path) -> bytes:
    """Input: one text's rows of the token table, which stays on disk (it is 786 MB)."""
    g = _Graph(weights, "text_model")
    x = g.blocks(g.op("Add", "x", g.tensor("embeddings.position_embedding.weight")))
    last = g.op("Gather", x, np.array([TOKENS - 1], np.int64), axis=1)
    x = g.linear(g.norm(last, "final_layer_norm"), *g.layer("head"))
    return g.to_bytes({"x": [1, TOKENS, WIDTH]}, {x: [1, 1, WIDTH]})


def build(weights: Path, tower: Literal["image", "text"]) -> bytes:
    return _image_tower(weights) if tower == "image" else _text_tower(weights)
