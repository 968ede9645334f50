"""Write a ModernBERT text embedder as an int8 ONNX graph, straight from its safetensors weights.

The publisher's own ONNX files would be a second download that holds the table of 180,000 tokens.
Here the table stays on disk, and the graph takes a second to build, with no torch.
The tests hold the result to transformers' float32 output.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (lets NumPy read the bfloat16 weights)
import numpy as np
from safetensors import safe_open

from keyclips.arrays import Floats
from keyclips.models.onnx_graph import FUSED, Graph


def build(weights: Path, config: Mapping[str, Any], most_tokens: int) -> bytes:
    """Inputs: `x`, one text's rows of the token table, and `window`, which the layers with local
    attention add to their scores. Output: the first token's last state."""
    g, file = Graph(), safe_open(weights, "np")
    width, heads = config["hidden_size"], config["num_attention_heads"]

    def weight(name: str) -> Floats:
        return np.asarray(file.get_tensor(f"{name}.weight"), np.float32)

    def norm(x: str, name: str) -> str:
        return g.op("LayerNormalization", x, weight(name), epsilon=config["norm_eps"])

    def linear(x: str, name: str) -> str:
        return g.int8_linear(x, weight(name), per_token=True)

    def rotation(theta: float) -> list[str]:
        """The first position, and the cosines and sines of every position."""
        frequencies = theta ** -np.linspace(0, 1, width // heads // 2, endpoint=False)
        angles = np.outer(np.arange(most_tokens), frequencies).astype(np.float32)
        return [g.constant(a) for a in (np.zeros(1, np.int64), np.cos(angles), np.sin(angles))]

    rotations = {scope: rotation(config[f"{scope}_rope_theta"]) for scope in ("global", "local")}
    x = norm("x", "embeddings.norm")
    for number in range(config["num_hidden_layers"]):
        at = f"layers.{number}"
        scope = "local" if number % config["global_attn_every_n_layers"] else "global"
        y = norm(x, f"{at}.attn_norm") if number else x
        query, key, value = g.split(linear(y, f"{at}.attn.Wqkv"), 3)
        query, key = (
            g.op("RotaryEmbedding", part, *rotations[scope], num_heads=heads, domain=FUSED)
            for part in (query, key)
        )
        mask = ["", "", "window"] if scope == "local" else []
        y = g.op("MultiHeadAttention", query, key, value, *mask, num_heads=heads, domain=FUSED)
        x = g.op("Add", x, linear(y, f"{at}.attn.Wo"))
        y, gate = g.split(linear(norm(x, f"{at}.mlp_norm"), f"{at}.mlp.Wi"), 2)
        silu = g.op("QuickGelu", y, alpha=1.0, domain=FUSED)
        x = g.op("Add", x, linear(g.op("Mul", silu, gate), f"{at}.mlp.Wo"))
    first = norm(g.op("Gather", x, np.zeros(1, np.int64), axis=1), "final_norm")
    inputs: dict[str, list[int | str]] = {"x": [1, "n", width], "window": [1, 1, "n", "n"]}
    return g.to_bytes(inputs, {first: [1, 1, width]})
