"""SmolVLM2's vision tower on a CPU. It is a SigLIP, so it runs as the encoder's int8 graph does."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xxhash
from cachetools import LRUCache
from transformers.modeling_outputs import BaseModelOutputWithPooling

from keyclips.arrays import Floats
from keyclips.models import hub, siglip_graph
from keyclips.models.catalogue import cores
from keyclips.models.onnx_session import open_session
from keyclips.models.siglip_graph import HEADS, LAYERS, PATCH, WIDTH

_GRAPH_VERSION = 1
_SIDE = 512
_ACROSS = _SIDE // PATCH


def fits(config: Any) -> bool:
    """The 256M and 500M checkpoints have this shape."""
    shape = (config.num_hidden_layers, config.num_attention_heads, config.hidden_size)
    return (*shape, config.patch_size, config.image_size) == (LAYERS, HEADS, WIDTH, PATCH, _SIDE)


class Int8Tower(torch.nn.Module):
    """Stands in for the model's `vision_model`."""

    def __init__(self, folder: Path, cache: Path, pulse: Callable[[], None]) -> None:
        super().__init__()
        self._session = open_session(
            cache / f"smolvlm-tower-{hub.fingerprint(folder)}-{_GRAPH_VERSION}",
            lambda: siglip_graph.build_patch_tower(
                folder / "model.safetensors", "model.vision_model", _ACROSS**2
            ),
            threads=1,
        )
        self._pulse = pulse
        self._pool = ThreadPoolExecutor(min(cores(), 8))
        # A frame that confirms a match is shown again with the question.
        self._recent: LRUCache[int, Floats] = LRUCache(16)

    def forward(self, pixel_values: torch.Tensor, **_: Any) -> BaseModelOutputWithPooling:
        pixels = ((pixel_values.permute(0, 2, 3, 1) + 1) * 127.5).contiguous().numpy()
        keys = [xxhash.xxh3_64_intdigest(picture.data) for picture in pixels]
        known = {key: self._recent[key] for key in keys if key in self._recent}
        new = {key: picture for key, picture in zip(keys, pixels, strict=True) if key not in known}
        known.update(zip(new, self._pool.map(self._encode, new.values()), strict=True))
        self._recent.update(known)
        tokens: Any = torch.from_numpy(np.concatenate([known[key] for key in keys]))
        return BaseModelOutputWithPooling(last_hidden_state=tokens)

    def _encode(self, picture: Floats) -> Floats:
        self._pulse()
        patches = picture.reshape(_ACROSS, PATCH, _ACROSS, PATCH * 3).swapaxes(1, 2)
        return np.asarray(self._session.run(None, {"x": patches.reshape(1, _ACROSS**2, -1)})[0])
