"""Investigate hours of local video: index once, pick the key clips, look, answer.

The MCP tools are the methods of `Library`, and also functions on a default one.
docs/usage.md shows how to use them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keyclips.errors import KeyclipsError
from keyclips.version import __version__

if TYPE_CHECKING:
    from keyclips.functions import (
        answer_question,
        export_clip,
        find_activity,
        forget_video,
        get_clip_frames,
        get_overview,
        get_transcript,
        index_video,
        list_videos,
        search_videos,
        select_key_clips,
    )
    from keyclips.library import Library
    from keyclips.selection.lengths import Parameters

__all__ = [
    "KeyclipsError",
    "Library",
    "Parameters",
    "__version__",
    "answer_question",
    "export_clip",
    "find_activity",
    "forget_video",
    "get_clip_frames",
    "get_overview",
    "get_transcript",
    "index_video",
    "list_videos",
    "search_videos",
    "select_key_clips",
]


def __getattr__(name: str) -> Any:
    """Names load on first use, so that each child process imports only what its job needs."""
    if name not in __all__:
        raise AttributeError(f"module 'keyclips' has no attribute {name!r}")
    module = {"Library": "library", "Parameters": "selection.lengths"}.get(name, "functions")
    return getattr(import_module(f"keyclips.{module}"), name)


def __dir__() -> list[str]:
    return __all__
