"""Each tool as a plain function, on a default Library that the environment describes."""

import functools
import inspect
import os
import threading
from collections.abc import Callable, Hashable
from typing import Concatenate

from keyclips.library import Library

_libraries: dict[Hashable, Library] = {}
_lock = threading.Lock()


def default_library() -> Library:
    """The environment is read at each call, so a program can change its settings as it runs."""
    key = tuple(item for item in os.environ.items() if item[0].upper().startswith("KEYCLIPS_"))
    with _lock:
        if key not in _libraries:
            _libraries[key] = Library()
        return _libraries[key]


def close_default_libraries() -> None:
    with _lock:
        while _libraries:
            _libraries.popitem()[1].close()


def _on_default[**P, R](method: Callable[Concatenate[Library, P], R]) -> Callable[P, R]:
    @functools.wraps(method)
    def function(*args: P.args, **kwargs: P.kwargs) -> R:
        return method(default_library(), *args, **kwargs)

    signature = inspect.signature(method)
    parameters = list(signature.parameters.values())[1:]
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    function.__module__ = __name__  # so that it can be pickled by name
    return function


index_video = _on_default(Library.index_video)
select_key_clips = _on_default(Library.select_key_clips)
get_clip_frames = _on_default(Library.get_clip_frames)
answer_question = _on_default(Library.answer_question)
search_videos = _on_default(Library.search_videos)
find_activity = _on_default(Library.find_activity)
get_transcript = _on_default(Library.get_transcript)
get_overview = _on_default(Library.get_overview)
list_videos = _on_default(Library.list_videos)
export_clip = _on_default(Library.export_clip)
forget_video = _on_default(Library.forget_video)
