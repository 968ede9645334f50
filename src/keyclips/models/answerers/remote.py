"""Any OpenAI-compatible server: vLLM, Ollama, llama.cpp."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import openai
from PIL import Image

from keyclips.arrays import Pixels
from keyclips.errors import ModelError
from keyclips.models.answerers.base import Footage, InputLimits


def _data_url(frame: Pixels) -> str:
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


class Remote:
    def __init__(self, url: str, key: str | None, model: str) -> None:
        self._url = url
        # An explicit key, so that the user's OPENAI_API_KEY is never sent to this server.
        self._client = openai.OpenAI(base_url=url, api_key=key or "none", max_retries=0)
        if model == "auto":
            with self._explained():
                names = [entry.id for entry in self._client.models.list(timeout=10)]
            if len(names) != 1:
                raise ModelError(
                    f"The server at {url} offers {len(names)} models ({', '.join(names[:8])}). "
                    "Set KEYCLIPS_ANSWER_MODEL to the vision model to use."
                )
            model = names[0]
        # Servers take stills, which cost twice a video frame, and SmolVLM2 cuts each into 17.
        self.limits = InputLimits(model, 0.25 if "smolvlm" in model.lower() else 2)

    def generate(self, footage: Sequence[Footage], prompt: str, max_tokens: int) -> str:
        content: list[Any] = []
        for clip in footage:
            content.append({"type": "text", "text": clip.caption})
            content += [
                {"type": "image_url", "image_url": {"url": _data_url(frame)}}
                for frame in clip.frames
            ]
        content.append({"type": "text", "text": prompt})
        with self._explained():
            reply = self._client.chat.completions.create(
                model=self.limits.model,
                messages=[{"role": "user", "content": content}],
                temperature=0,
                max_tokens=max_tokens,
            )
        return (reply.choices[0].message.content or "").strip()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except openai.OpenAIError as error:
            raise ModelError(
                f"The answer server at {self._url} failed: {str(error)[:300]} Check that it runs, "
                "and KEYCLIPS_ANSWER_URL (it usually ends in /v1), KEYCLIPS_ANSWER_KEY and "
                "KEYCLIPS_ANSWER_MODEL; then ask again."
            ) from error
