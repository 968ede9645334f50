"""Write SigLIP2's two towers as int8 ONNX graphs, straight from the safetensors weights.

ONNX Runtime is the fastest CPU back end measured (docs/performance.md). Naming its fused
operators directly takes seconds and no torch, where an export takes a minute and gigabytes.
The tests hold the result to transformers' float32 output.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

from keyclips.arrays import Floats

LAYERS, HEADS, WIDTH, PATCH, PATCHES, TOKENS = 12, 12, 768, 16, 196, 64
_FUSED = "com.microsoft"


class _Graph:
    def __init__(self, weights: Path, tower: str) -> None:
        self._file = safe_open(weights, "np")
        self._tower = tower
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def tensor(self, name: str) -> Floats:
        return np.asarray(self._file.get_tensor(f"{self._tower}.{name}"), np.float32)

    def layer(self, *names: str) -> tuple[Floats, Floats]:
        """The weight and bias of a layer, or of several stacked."""
        weight, bias = (
            np.concatenate([self.tensor(f"{name}.{part}") for name in names])
            for part in ("weight", "bias")
        )
        return weight, bias

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
                value = self._constants[-1].name
            names.append(value)
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.layer(name), epsilon=1e-6)

    def linear(self, x: str, weight: Floats, bias: Floats) -> str:
        return self.op("Add", self.op("MatMul", x, weight.T.copy()), bias)

    def int8_linear(
        self,
        x: str,
        weight: Floats,
        bias: Floats,
        *,
        per_token: bool = False,
        signless: bool = False,
    ) -> str:
        """`per_token` keeps a few tokens with huge values from flattening all the others.
        `signless` says that no large value is negative, as after a GELU."""
        # Without VNNI, x86 adds two neighbouring products in 16 bits. Bounding each pair's sum
        # rules out overflow and keeps more precision than dropping to 7 bits.
        pairs = np.abs(weight[:, 0::2] + weight[:, 1::2]).max(axis=1)
        step = np.maximum(np.maximum(pairs, np.abs(weight).max(axis=1)), 1e-9) / 127
        codes = np.rint(weight.T / step).astype(np.int8, order="C")
        quantized = (codes, step, np.zeros(len(step), np.int8))
        if not per_token:
            return self.op("DynamicQuantizeMatMul", x, *quantized, bias, domain=_FUSED)
        largest = self.op(
            "ReduceMax", x if signless else self.op("Abs", x), np.array([-1], np.int64)
        )
        scale = self.op("Max", largest, np.ones(1, np.float32))
        y = self.op("DynamicQuantizeMatMul", self.op("Div", x, scale), *quantized, domain=_FUSED)
        return self.op("Add", self.op("Mul", y, scale), bias)

    def attention(self, query: str | Floats, key: str, value: str) -> str:
        return self.op("MultiHeadAttention", query, key, value, num_heads=HEADS, domain=_FUSED)

    def gelu(self, x: str) -> str:
        return self.op("FastGelu", x, domain=_FUSED)

    def blocks(self, x: str) -> str:
        for number in range(LAYERS):
            at = f"encoder.layers.{number}"
            stacked = self.layer(*(f"{at}.self_attn.{part}_proj" for part in "qkv"))
            qkv = self.int8_linear(self.norm(x, f"{at}.layer_norm1"), *stacked, per_token=True)
            parts = [qkv + part for part in "qkv"]
            self._nodes.append(helper.make_node("Split", [qkv], parts, axis=2, num_outputs=3))
            y = self.int8_linear(self.attention(*parts), *self.layer(f"{at}.self_attn.out_proj"))
            x = self.op("Add", x, y)
            y = self.norm(x, f"{at}.layer_norm2")
            y = self.gelu(self.int8_linear(y, *self.layer(f"{at}.mlp.fc1"), per_token=True))
            y = self.int8_linear(y, *self.layer(f"{at}.mlp.fc2"), per_token=True, signless=True)
            x = self.op("Add", x, y)
        return x

    def serialized(self, shape: Sequence[int], output: str) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            self._tower,
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, 1, WIDTH])],
            self._constants,
        )
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString()
        )


def _image_tower(weights: Path) -> bytes:
    """Input: one picture's patches, each as rows of RGB values from 0 to 255."""
    g = _Graph(weights, "vision_model")
    weight, bias = g.layer("embeddings.patch_embedding")
    weight = weight.transpose(0, 2, 3, 1).reshape(WIDTH, -1)
    # The processor's x / 127.5 - 1 is folded into the first layer.
    bias = bias - weight.sum(axis=1) + g.tensor("embeddings.position_embedding.weight")
    x = g.norm(g.blocks(g.linear("x", weight / 127.5, bias)), "post_layernorm")

    wq, wk, wv = np.split(g.tensor("head.attention.in_proj_weight"), 3)
    bq, bk, bv = np.split(g.tensor("head.attention.in_proj_bias"), 3)
    key, value = g.int8_linear(x, wk, bk, per_token=True), g.int8_linear(x, wv, bv, per_token=True)
    x = g.attention(g.tensor("head.probe") @ wq.T + bq, key, value)
    x = g.linear(x, *g.layer("head.attention.out_proj"))
    y = g.gelu(g.linear(g.norm(x, "head.layernorm"), *g.layer("head.mlp.fc1")))
    x = g.op("Add", x, g.linear(y, *g.layer("head.mlp.fc2")))
    return g.serialized([1, PATCHES, PATCH * PATCH * 3], x)


def _text_tower(weights: Path) -> bytes:
    """Input: one text's rows of the token table, which stays on disk (it is 786 MB)."""
    g = _Graph(weights, "text_model")
    x = g.blocks(g.op("Add", "x", g.tensor("embeddings.position_embedding.weight")))
    last = g.op("Gather", x, np.array([TOKENS - 1], np.int64), axis=1)
    x = g.linear(g.norm(last, "final_layer_norm"), *g.layer("head"))
    return g.serialized([1, TOKENS, WIDTH], x)


def build(weights: Path, tower: Literal["image", "text"]) -> bytes:
    return _image_tower(weights) if tower == "image" else _text_tower(weights)
