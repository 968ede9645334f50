"""Whether a checkpoint can answer, and the families that need more than plain images."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoProcessor
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
from transformers.quantizers.auto import AutoHfQuantizer
from transformers.video_utils import VideoMetadata

from keyclips.errors import ModelError
from keyclips.models.answerers import smolvlm_tower
from keyclips.models.answerers.base import Footage, InputLimits
from keyclips.models.answerers.local import LocalAnswerer
from keyclips.models.hub import SAFELY, read_config


class Qwen2(LocalAnswerer):
    """Qwen2-VL and Qwen2.5-VL. Each clip is a video of its own, at its own size."""

    def _limits(self, name: str, device: str) -> InputLimits:
        return InputLimits(name)

    def inputs(self, footage: Sequence[Footage], prompt: str) -> Any:
        content = []
        for clip in footage:
            content += [{"type": "text", "text": f"\n{clip.caption}"}, {"type": "video"}]
        text = [self._chat(content, prompt)]
        if not footage:
            return self.processor(text=text, return_tensors="pt")
        footage = [self._on_grid(clip) for clip in footage]
        return self.processor(
            text=text,
            videos=[torch.from_numpy(np.stack(c.frames)).permute(0, 3, 1, 2) for c in footage],
            video_metadata=[self._metadata(clip) for clip in footage],
            do_resize=False,  # it would override the sizes that the budget rests on
            do_sample_frames=False,
            return_mm_token_type_ids=True,  # without them the 3-D positions are silently off
            return_tensors="pt",
        )

    def _on_grid(self, clip: Footage) -> Footage:
        """Whole tokens across and down, and whole pairs of frames."""
        video = self.processor.video_processor
        grid, (height, width, _) = video.patch_size * video.merge_size, clip.frames[0].shape
        size = (max(round(width / grid), 1) * grid, max(round(height / grid), 1) * grid)
        frames = [np.asarray(Image.fromarray(frame).resize(size)) for frame in clip.frames]
        if len(frames) % 2:
            return Footage([*clip.seconds, clip.seconds[-1]], [*frames, frames[-1]])
        return Footage(clip.seconds, frames)

    def _metadata(self, clip: Footage) -> VideoMetadata:
        # Without it the processor assumes 24 frames a second, whatever `fps` says.
        count = len(clip.frames)
        return VideoMetadata(total_num_frames=count, fps=1, frames_indices=list(range(count)))


class Qwen3(Qwen2):
    """Its processor writes each pair of frames' time into the prompt, from their indices."""

    def _metadata(self, clip: Footage) -> VideoMetadata:
        indices = [round(second * 100) for second in clip.seconds]
        return VideoMetadata(total_num_frames=indices[-1] + 1, fps=100, frames_indices=indices)


class SmolVlm(LocalAnswerer):
    """A frame costs the same at any size, so the budget is a count of frames."""

    def __init__(
        self, name: str, folder: Path, device: str, pulse: Callable[[], None], cache: Path
    ) -> None:
        super().__init__(name, folder, device, pulse, cache)
        if device == "cpu" and smolvlm_tower.fits(self.model.config.vision_config):
            self.model.model.vision_model = smolvlm_tower.Int8Tower(folder, cache, pulse)

    def _limits(self, name: str, device: str) -> InputLimits:
        side = self.model.config.vision_config.image_size
        return InputLimits(name, frames_per_budget=0.5 if device == "cpu" else 1, side=side)

    def _image_options(self) -> dict[str, Any]:
        return {"do_image_splitting": False, "size": {"longest_edge": self.limits.side}}


_FAMILIES: dict[str, type[LocalAnswerer]] = {
    "qwen2_vl": Qwen2,
    "qwen2_5_vl": Qwen2,
    "qwen3_vl": Qwen3,
    "qwen3_vl_moe": Qwen3,
    "smolvlm": SmolVlm,
}


def family_of(name: str, folder: Path) -> type[LocalAnswerer]:
    """From the checkpoint's small files alone, so that no weights are downloaded in vain."""

    def unusable(reason: str) -> ModelError:
        return ModelError(
            f"{name} cannot answer questions: {reason}. Set KEYCLIPS_ANSWER_MODEL to an "
            "instruction-tuned image-text-to-text checkpoint of transformers, or serve this one "
            "and set KEYCLIPS_ANSWER_URL."
        )

    if not (folder / "config.json").exists():
        raise unusable("it has no config.json")
    config = read_config(folder)
    if (kind := config.get("model_type", "")) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        raise unusable(f"transformers has no image-text-to-text model of its type, {kind!r}")
    try:
        processor = AutoProcessor.from_pretrained(folder, **SAFELY)
        if quantization := config.get("quantization_config"):
            AutoHfQuantizer.from_config(quantization).validate_environment(device_map=None)
    except Exception as error:  # each family and quantizer has errors of its own
        raise unusable(" ".join(str(error).split())[:200].rstrip(".")) from error
    if not hasattr(processor, "tokenizer"):
        raise unusable("it has no processor for images")
    if not processor.chat_template:
        raise unusable("it has no chat template")
    return _FAMILIES.get(kind, LocalAnswerer)
