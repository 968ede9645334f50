"""Qwen2.5-VL and SmolVLM2 through transformers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.video_utils import VideoMetadata

from keyclips.models.answerers.base import Footage, InputLimits, defused
from keyclips.models.hub import SAFELY
from keyclips.models.precision import dtype_for


class LocalAnswerer(ABC):
    limits: InputLimits

    def __init__(self, name: str, folder: Path, device: str, pulse: Callable[[], None]) -> None:
        self.processor = AutoProcessor.from_pretrained(folder, **SAFELY)
        self.model: Any = AutoModelForImageTextToText.from_pretrained(
            folder, dtype=dtype_for(device), use_safetensors=True, **SAFELY
        )
        self.model.to(device).eval()
        self.limits = self._limits(name, device)
        for module in self.model.modules():
            if isinstance(module, torch.nn.ModuleList):
                for layer in module:  # so that a cancelled call stops within one layer
                    layer.register_forward_pre_hook(lambda *_: pulse())

    @abstractmethod
    def _limits(self, name: str, device: str) -> InputLimits: ...

    @abstractmethod
    def inputs(self, footage: Sequence[Footage], prompt: str) -> Any: ...

    def _chat(self, content: list[dict[str, str]], prompt: str) -> str:
        prompt = defused(prompt, self.processor.tokenizer.get_added_vocab())
        message = {"role": "user", "content": [*content, {"type": "text", "text": prompt}]}
        return str(self.processor.apply_chat_template([message], add_generation_prompt=True))

    def generate(self, footage: Sequence[Footage], prompt: str, max_tokens: int) -> str:
        inputs = self.inputs(footage, prompt).to(self.model.device, dtype=self.model.dtype)
        with torch.inference_mode():
            output = self.model.generate(**inputs, do_sample=False, max_new_tokens=max_tokens)
        new = output[0, inputs["input_ids"].shape[1] :]
        return str(self.processor.tokenizer.decode(new, skip_special_tokens=True)).strip()


class Qwen(LocalAnswerer):
    """Each clip is a video of its own, at its own size."""

    def _limits(self, name: str, device: str) -> InputLimits:
        return InputLimits(name)

    def inputs(self, footage: Sequence[Footage], prompt: str) -> Any:
        content = []
        for clip in footage:
            content += [{"type": "text", "text": f"\n{clip.caption}"}, {"type": "video"}]
        text = [self._chat(content, prompt)]
        if not footage:
            return self.processor(text=text, return_tensors="pt")
        # Without metadata the processor assumes 24 frames a second, whatever `fps` says.
        metadata = [
            VideoMetadata(total_num_frames=n, fps=1, frames_indices=list(range(n)))
            for n in (len(clip.frames) for clip in footage)
        ]
        return self.processor(
            text=text,
            videos=[torch.from_numpy(np.stack(c.frames)).permute(0, 3, 1, 2) for c in footage],
            video_metadata=metadata,
            do_resize=False,  # it would override the sizes that the budget rests on
            do_sample_frames=False,
            return_mm_token_type_ids=True,  # without them the 3-D positions are silently off
            return_tensors="pt",
        )


class SmolVlm(LocalAnswerer):
    """A frame costs the same at any size, so the budget is a count of frames."""

    def _limits(self, name: str, device: str) -> InputLimits:
        return InputLimits(name, frames_per_budget=0.25 if device == "cpu" else 1, side=512)

    def inputs(self, footage: Sequence[Footage], prompt: str) -> Any:
        content = []
        for clip in footage:
            content += [{"type": "text", "text": clip.caption}]
            content += [{"type": "image"}] * len(clip.frames)
        frames = [frame for clip in footage for frame in clip.frames]
        return self.processor(
            text=[self._chat(content, prompt)],
            images=[frames] if frames else None,
            do_image_splitting=False,
            size={"longest_edge": 512},
            input_data_format="channels_last",
            return_tensors="pt",
        )
