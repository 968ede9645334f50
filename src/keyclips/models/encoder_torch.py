"""Any CLIP, SigLIP or SigLIP2 checkpoint, on any device, through transformers."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from keyclips.arrays import Floats, Pixels, unit
from keyclips.models import regions
from keyclips.models.hub import SAFELY
from keyclips.models.precision import dtype_for


def _load(folder: Path, device: str, without: str) -> Any:
    model = AutoModel.from_pretrained(
        folder, dtype=dtype_for(device), use_safetensors=True, **SAFELY
    )
    delattr(model, without)
    return model.to(device).eval()


class TorchImages:
    def __init__(self, folder: Path, device: str) -> None:
        self.model = _load(folder, device, without="text_model")
        self._processor = AutoImageProcessor.from_pretrained(folder, **SAFELY)
        self._device = device
        self.batch = 16 if device == "cpu" else 256
        self.size: tuple[int, int] | None = None
        self._outside: torch.Tensor | None = None  # for each region, the patches that it ignores
        # SigLIP squashes a picture to a square, which the decoder's scaler can do on the way.
        if self.model.config.model_type == "siglip":
            vision = self.model.config.vision_config
            self.size = (vision.image_size, vision.image_size)
            if (grid := vision.image_size // vision.patch_size) >= regions.GRID:
                self._outside = torch.from_numpy(~regions.patch_masks(grid)).to(device)

    def encode(self, pictures: Sequence[Pixels]) -> Floats:
        parts, done = [], 0
        while done < len(pictures):
            try:
                parts.append(self._encode_batch(pictures[done : done + self.batch]))
                done += len(parts[-1])
            except torch.OutOfMemoryError:
                if (tried := min(self.batch, len(pictures) - done)) == 1:
                    raise
                self.batch = tried // 2
        return unit(np.concatenate(parts))

    @torch.inference_mode()
    def _encode_batch(self, pictures: Sequence[Pixels]) -> Floats:
        if self.size:
            pixels = torch.from_numpy(np.stack(pictures))
            if self._device.startswith("cuda"):
                pixels = pixels.pin_memory()
            pixels = pixels.to(self._device, non_blocking=pixels.is_pinned())
            mean, spread = (
                torch.tensor(values, device=self._device)
                for values in (self._processor.image_mean, self._processor.image_std)
            )
            normal = ((pixels / 255 - mean) / spread).permute(0, 3, 1, 2)
            inputs = {"pixel_values": normal.to(self.model.dtype)}
        else:
            inputs = self._processor(
                list(pictures), input_data_format="channels_last", return_tensors="pt"
            ).to(self._device, dtype=self.model.dtype)
        output = self.model.get_image_features(**inputs)
        if self._outside is None:
            features = output.pooler_output[:, None]
        else:
            features = self._pooled_by_region(output.last_hidden_state, self._outside)
        return np.asarray(features.float().cpu().numpy())

    def _pooled_by_region(self, patches: torch.Tensor, outside: torch.Tensor) -> Any:
        head = self.model.vision_model.head
        probes = head.probe.expand(len(patches), len(outside), -1)
        pooled = head.attention(probes, patches, patches, attn_mask=outside, need_weights=False)[0]
        return pooled + head.mlp(head.layernorm(pooled))


class TorchTexts:
    def __init__(self, folder: Path) -> None:
        self._model = _load(folder, "cpu", without="vision_model")
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, **SAFELY)
        self._lock = threading.Lock()  # a tokenizer keeps its padding settings between calls
        self.limit: int = self._model.config.text_config.max_position_embeddings

    def count(self, text: str) -> int:
        with self._lock:
            return len(self._tokenizer(text.lower()).input_ids)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> Floats:
        # SigLIP reads the last position of a fully padded text, unmasked. CLIP reads its end mark.
        clip = self._model.config.model_type == "clip"
        with self._lock:
            inputs = self._tokenizer(
                [text.lower() for text in texts],
                padding="longest" if clip else "max_length",
                max_length=self.limit,
                padding_side="right",
                return_attention_mask=clip,
                return_token_type_ids=False,
                return_tensors="pt",
            )
        return unit(self._model.get_text_features(**inputs).pooler_output.numpy())
