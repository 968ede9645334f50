"""What the page reads from the server when a host shows it as an MCP App.

These are resources, so the tool list and the model's context do not grow. Each read names its video
and is checked like a tool call, so the page of an old conversation still works after a restart,
and stops working once its video is forgotten.
"""

import json
from collections.abc import Callable, Iterable
from typing import Annotated, Any
from urllib.parse import parse_qsl

from pydantic import BeforeValidator, Field, Json, ValidationError, validate_call

from keyclips.clock import span_of
from keyclips.errors import InputError
from keyclips.library import Library
from keyclips.media.export import Preview
from keyclips.models.answerers.prompts import unlabelled
from keyclips.pages.footage import Footage
from keyclips.results import Backdrop, Evidence
from keyclips.runtime.caller import current_caller
from keyclips.runtime.tasks import UnfinishedError
from keyclips.tools import TOOLS

_MOST_PREVIEWS = 32  # of 19 KB at most, which base64 leaves under 900 KB
_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Times = Annotated[
    list[_Seconds], Field(max_length=_MOST_PREVIEWS), BeforeValidator(lambda text: text.split(","))
]

Call = tuple[dict[str, Any], Evidence]  # a tool's arguments and its result


class _Reader:
    def __init__(self, library: Library, video: str, recent: Iterable[Call]) -> None:
        self._library, self._recent, self._caller = library, recent, current_caller()
        self._footage = Footage(library, self._caller, video)
        self._video = self._footage.video

    @validate_call
    def backdrop(self, arguments: Json[dict[str, Any]]) -> dict[str, Any]:
        """The curve behind the call that had these arguments."""
        known = (
            result.backdrop
            for given, result in self._recent
            if (given, result.video_id) == (arguments, self._video.id)
        )
        described = self._footage.describe(next(known, None) or self._search_again(arguments))
        options = unlabelled(described["options"])
        return described | {"options": options, "url": self._video.path.as_uri()}

    def _search_again(self, arguments: dict[str, Any]) -> Backdrop:
        """A question is only searched for, since showing a page must not start an answer model."""
        select = TOOLS["select_key_clips"]
        given = {name: value for name, value in arguments.items() if name in select.parameters}
        query = arguments.get("query") or arguments.get("question")
        given |= {"video": self._video.id, "query": query, "preview": False}
        result = select.run(self._library, given)
        if not (isinstance(result, Evidence) and result.backdrop):
            raise UnfinishedError("indexing")
        return result.backdrop

    @validate_call
    def previews(self, times: _Times) -> list[str | None]:
        return [preview[1] if preview else None for preview in self._footage.previews(times)]

    @validate_call
    def frame(self, seconds: _Seconds) -> str:
        limits = self._caller.limits
        span_of(seconds, None, self._video.info.duration)  # refuses a time past the end
        return self._footage.frames([seconds], limits.image_side, limits.image_bytes)[seconds]

    @validate_call
    def video(self, start: _Seconds, end: _Seconds, peak: _Seconds) -> dict[str, Any]:
        duration = self._video.info.duration
        limits = Preview(960, 30, self._caller.limits.image_bytes)
        return self._footage.playable(span_of(start, end, duration), peak, (0, duration), limits)


_READS: dict[str, Callable[..., object]] = {
    "backdrop": _Reader.backdrop,
    "previews": _Reader.previews,
    "frame": _Reader.frame,
    "video": _Reader.video,
}


def read(library: Library, address: str, recent: Iterable[Call]) -> str:
    """JSON for an address such as `frame?video=ID&seconds=90`. `recent` has the newest first."""
    name, _, query = address.partition("?")
    given = dict(parse_qsl(query))
    if name not in _READS or "video" not in given:
        raise InputError(f"The timeline reads {', '.join(_READS)}, each with a video.")
    reader = _Reader(library, given.pop("video"), recent)
    try:
        return json.dumps(_READS[name](reader, **given))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"Invalid {problem['loc'][0]} for {name}: {problem['msg']}.") from None
