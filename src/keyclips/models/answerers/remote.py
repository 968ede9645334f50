"""Any OpenAI-compatible server: Ollama, LM Studio, llama.cpp, vLLM, OpenAI."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import numpy as np
import openai
from openai.types.chat import ChatCompletion
from PIL import Image

from keyclips.arrays import Pixels
from keyclips.errors import ModelError
from keyclips.models.answerers import choice, replies
from keyclips.models.answerers.base import (
    THINKING_TOKENS,
    Ending,
    Footage,
    InputLimits,
    Reply,
    TooLargeError,
)

_RETRIES = 4  # the client retries 429 and 5xx, and honours Retry-After
_REFUSALS = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)


class _WrongReplyError(openai.OpenAIError):
    """LM Studio answers a path that it does not serve with status 200 and an error."""


def _text_part(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _image_part(frame: Pixels) -> dict[str, Any]:
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, "JPEG", quality=90)
    data = base64.b64encode(buffer.getvalue()).decode()
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{data}"}}


def _reply_of(completion: ChatCompletion) -> Reply:
    first = completion.choices[0]
    ran_out = first.finish_reason in ("length", "content_filter")
    return replies.judged(first.message.content or "", ran_out=ran_out)


class Remote:
    """Servers differ in what they accept, so it learns that from their replies, once."""

    def __init__(self, url: str, key: str | None, model: str) -> None:
        self._url = url
        # An explicit key, so that the user's OPENAI_API_KEY is never sent to this server.
        self._client = openai.OpenAI(base_url=url, api_key=key or "none", max_retries=_RETRIES)
        self._options: dict[str, Any] = {"temperature": 0}
        self._limit_name = "max_tokens"
        self._thinking_tokens = 0
        self._frame_tokens: dict[tuple[int, ...], int] = {}  # by a frame's shape
        if model == "auto":
            model = self._only_model()
        # Servers take stills, which cost twice a video frame, and SmolVLM2 cuts each into 17.
        self.limits = InputLimits(model, 0.25 if choice.is_small(model) else 2)

    def generate(self, footage: Sequence[Footage], prompt: str, max_tokens: int) -> Reply:
        content = []
        for clip in footage:
            content += [_text_part(clip.caption), *map(_image_part, clip.frames)]
        content.append(_text_part(prompt))
        frames = [frame for clip in footage for frame in clip.frames]
        with self._explained(may_be_too_large=len(frames) > 1):
            completion = self._complete(content, max_tokens)
            self._require_all_read(completion, frames, prompt)
            reply = _reply_of(completion)
            if reply.ending in (Ending.EMPTY, Ending.CUT_OFF) and not self._thinking_tokens:
                # Reasoning has used up the tokens. Some models can skip it; others need room.
                if reply.ending is Ending.EMPTY:
                    self._options["reasoning_effort"] = "none"
                self._thinking_tokens = THINKING_TOKENS * (reply.ending is Ending.EMPTY)
                reply = _reply_of(self._complete(content, 2 * max_tokens))
        return reply

    def _only_model(self) -> str:
        with self._explained():
            page = self._request(lambda: self._client.models.list(timeout=10), "data")
        # LM Studio always lists an embedding model too.
        names = [entry.id for entry in page.data if "embed" not in entry.id.lower()]
        if len(names) != 1:
            raise ModelError(
                f"The server at {self._url} offers {len(names)} models ({', '.join(names[:8])}). "
                "Set KEYCLIPS_ANSWER_MODEL to the vision model to use."
            )
        return names[0]

    def _complete(
        self, content: list[Any], max_tokens: int, *, room: bool = True
    ) -> ChatCompletion:
        """Without `room` for thinking, the reply is good only for its count of tokens."""

        def create() -> ChatCompletion:
            limit: dict[str, Any] = {self._limit_name: max_tokens + self._thinking_tokens * room}
            completion: ChatCompletion = self._client.chat.completions.create(
                model=self.limits.model,
                messages=[{"role": "user", "content": content}],
                **self._options | limit,
            )
            return completion

        while True:
            try:
                return self._request(create, "choices")
            except openai.APIStatusError as error:
                if error.status_code not in _REFUSALS or not self._adapt(error.param):
                    raise

    def _adapt(self, refused: str | None) -> bool:
        """Whether there was a parameter to change. Only OpenAI names the one that it refuses."""
        if refused == self._limit_name == "max_tokens":  # a reasoning model
            self._limit_name, self._thinking_tokens = "max_completion_tokens", THINKING_TOKENS
            return True
        return self._options.pop(refused or "reasoning_effort", None) is not None

    def _request[T](self, send: Callable[[], T], field: str) -> T:
        """The reply must have `field`. If the path is wrong and lacks /v1, that is added."""
        try:
            reply = send()
            if not getattr(reply, field, None):
                raise _WrongReplyError(f"Its reply has no {field}: {getattr(reply, 'error', '')}")
            return reply
        except openai.NotFoundError, _WrongReplyError:
            if "/v1" in self._client.base_url.path:
                raise
        self._client.base_url = self._client.base_url.join("v1/")
        return self._request(send, field)

    def _require_all_read(
        self, completion: ChatCompletion, frames: Sequence[Pixels], prompt: str
    ) -> None:
        """Ollama and LM Studio drop what exceeds their context, and say so only in `usage`."""
        read = completion.usage.prompt_tokens if completion.usage else 0
        if not read or not frames or self._limit_name != "max_tokens":  # OpenAI drops nothing
            return
        for shape in {frame.shape for frame in frames} - self._frame_tokens.keys():
            blank, text = _image_part(np.zeros(shape, np.uint8)), _text_part(".")
            self._frame_tokens[shape] = self._count([blank, text]) - self._count([text])
        costs = [self._frame_tokens[frame.shape] for frame in frames]
        sent = sum(costs) + self._count([_text_part(prompt)])
        if min(costs) > 0 and read < sent - min(costs) / 2:
            error = TooLargeError(
                f"The server at {self._url} read only {read:,} of {sent:,} tokens. Raise its "
                "context length (for Ollama, OLLAMA_CONTEXT_LENGTH), then ask again."
            )
            error.share = 0.85 * read / sent
            raise error

    def _count(self, content: list[Any]) -> int:
        usage = self._complete(content, 1, room=False).usage
        return usage.prompt_tokens if usage else 0

    @contextmanager
    def _explained(self, *, may_be_too_large: bool = False) -> Iterator[None]:
        try:
            yield
        except openai.OpenAIError as error:
            # Each server words "too many images or tokens" in its own way, with the same status.
            is_refusal = getattr(error, "status_code", None) in _REFUSALS
            raise (TooLargeError if is_refusal and may_be_too_large else ModelError)(
                f"The answer server at {self._url} failed: {str(error)[:300]} Check that it runs, "
                "and KEYCLIPS_ANSWER_URL (it usually ends in /v1), KEYCLIPS_ANSWER_KEY and "
                "KEYCLIPS_ANSWER_MODEL; then ask again."
            ) from error
