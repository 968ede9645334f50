"""Investigate hours of local video: index once, pick the key clips, look, answer.

The functions here are the MCP tools themselves. docs/usage.md shows how to use them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keyclips.errors import KeyclipsError
from keyclips.version import __version__

if TYPE_CHECKING:
    from keyclips.selection.lengths import Parameters
    from keyclips.tools import (
        answer_question,
        export_clip,
        forget_video,
        get_clip_frames,
        get_overview,
        get_transcript,
        index_video,
        list_videos,
        search_videos,
        select_key_clips,
    )

__all__ = [
    "KeyclipsError",
    "Parameters",
    "__version__",
    "answer_question",
    "export_clip",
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
    home = "keyclips.selection.lengths" if name == "Parameters" else "keyclips.tools"
    return getattr(import_module(home), name)


def __dir__() -> list[str]:
    return __all__
