"""Any image-text-to-text checkpoint, through transformers. Frames go in as images."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from keyclips.errors import ModelError
from keyclips.models.answerers import choice, replies
from keyclips.models.answerers.base import (
    THINKING_TOKENS,
    Footage,
    InputLimits,
    Reply,
    TooLargeError,
    defused,
)
from keyclips.models.hub import SAFELY
from keyclips.models.precision import dtype_for

_LOOP_CHECK_TOKENS = 8


class _OverflowError(ModelError):
    """The model's scores are not numbers."""


@contextmanager
def _within_memory(name: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # Only CUDA has an error type for this. Metal and the CPU have their own wording.
        signs = ("out of memory", "allocate memory", "Invalid buffer size")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        raise TooLargeError(
            f"{name} ran out of memory. Close other programs, or set KEYCLIPS_ANSWER_MODEL to a "
            "smaller model; then ask again."
        ) from None


class LocalAnswerer:
    def __init__(
        self, name: str, folder: Path, device: str, pulse: Callable[[], None], cache: Path
    ) -> None:
        """`cache` is where converted copies of a model are kept."""
        self.processor = AutoProcessor.from_pretrained(folder, **SAFELY)
        torch.cuda.empty_cache()  # of a larger model that did not fit
        with _within_memory(name):
            self.model: Any = AutoModelForImageTextToText.from_pretrained(
                folder, dtype=dtype_for(device), use_safetensors=True, **SAFELY
            )
            self.model.to(device).eval()
        self.limits = self._limits(name, device)
        for module in self.model.modules():
            if isinstance(module, torch.nn.ModuleList):
                for layer in module:  # so that a cancelled call stops within one layer
                    layer.register_forward_pre_hook(lambda *_: pulse())

    def inputs(self, footage: Sequence[Footage], prompt: str) -> Any:
        content = []
        for clip in footage:
            content += [{"type": "text", "text": clip.caption}]
            content += [{"type": "image"}] * len(clip.frames)
        text = self._chat(content, prompt)
        frames = [Image.fromarray(frame) for clip in footage for frame in clip.frames]
        first = self.processor.tokenizer.bos_token
        return self.processor(
            text=[text],
            images=[frames] if frames else None,
            add_special_tokens=not (first and text.startswith(first)),
            return_tensors="pt",
            **self._image_options(),
        )

    def generate(self, footage: Sequence[Footage], prompt: str, max_tokens: int) -> Reply:
        inputs = self.inputs(footage, prompt)
        needed, room = inputs["input_ids"].shape[1] + max_tokens, self._most_tokens()
        if needed > room:
            error = TooLargeError(
                f"The question needs {needed:,} tokens, and {self.limits.model} has room for "
                f"{room:,}. Shorten it, free some memory, or choose another KEYCLIPS_ANSWER_MODEL."
            )
            error.share = 0.9 * room / needed
            raise error
        with _within_memory(self.limits.model):
            try:
                return self._decode(inputs, max_tokens)
            except _OverflowError:
                if self.model.dtype != torch.float16:
                    raise
            # Qwen's activations can pass float16's 65,504, and it then writes "!!!". A card
            # without bfloat16 emulates it, which is slower and takes no more memory.
            for parameter in self.model.parameters():
                parameter.data = parameter.data.to(torch.bfloat16)
            return self._decode(inputs, max_tokens)

    def _limits(self, name: str, device: str) -> InputLimits:
        return InputLimits(name, frames_per_budget=1)

    def _image_options(self) -> dict[str, Any]:
        return {}

    def _chat(self, content: list[dict[str, str]], prompt: str) -> str:
        prompt = defused(prompt, self.processor.tokenizer.get_added_vocab())
        message = {"role": "user", "content": [*content, {"type": "text", "text": prompt}]}
        return str(
            self.processor.apply_chat_template(
                [message], add_generation_prompt=True, enable_thinking=False
            )
        )

    def _most_tokens(self) -> int:
        """What the context and the free memory hold. Running out is caught too, but a CPU or a
        Mac would first swap for minutes."""
        text, device = self.model.config.get_text_config(), self.model.device
        width = text.hidden_size
        heads = getattr(text, "num_attention_heads", 1)
        shared = (getattr(text, "num_key_value_heads", None) or heads) / heads
        # Values held for each token: the key-value cache, and the widest moment of one layer.
        values = 2 * text.num_hidden_layers * width * shared + 32 * width
        torch.cuda.empty_cache()
        free = choice.free_gb(str(device) if device.type == "cuda" else device.type) * 1e9
        context = getattr(text, "max_position_embeddings", None) or 10**9
        return int(min(context, max(free / (values * self.model.dtype.itemsize), 1024)))

    def _decode(self, inputs: Any, max_tokens: int) -> Reply:
        tokenizer = self.processor.tokenizer
        is_thinking = tokenizer.decode(inputs["input_ids"][0, -10:]).rstrip().endswith("<think>")
        max_tokens += THINKING_TOKENS * is_thinking
        start = 1 if self.model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        certainties: list[float] = []

        def text_of(tokens: torch.Tensor) -> str:
            text = tokenizer.decode(tokens[0, start:], skip_special_tokens=True)
            return f"{'<think>' * is_thinking}{text}"

        def watch(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            if not scores.max().isfinite():
                raise _OverflowError(
                    f"{self.limits.model} computes values that are not numbers. Its weights may "
                    "be damaged: download it again, or choose another KEYCLIPS_ANSWER_MODEL."
                )
            certainties.append(float(scores.softmax(-1).max()))
            return scores

        def has_looped(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            is_due = len(certainties) % _LOOP_CHECK_TOKENS == 0
            looped = is_due and replies.is_looping(replies.without_thoughts(text_of(tokens)))
            return torch.tensor([looped], device=tokens.device)

        with torch.inference_mode():
            output = self.model.generate(
                **inputs.to(self.model.device, dtype=self.model.dtype),
                max_new_tokens=max_tokens,
                # Temperature 0, whatever the checkpoint's generation_config.json asks for. A
                # repetition penalty would still apply, and it counts against the prompt's words.
                do_sample=False,
                num_beams=1,
                repetition_penalty=1.0,
                no_repeat_ngram_size=0,
                use_cache=True,
                logits_processor=[watch],
                stopping_criteria=[has_looped],
            )
        ends = torch.tensor(self.model.generation_config.eos_token_id or -1)
        ran_out = not torch.isin(output[0, -1].cpu(), ends)
        return replies.judged(text_of(output), ran_out=ran_out, certainty=certainties[0])
