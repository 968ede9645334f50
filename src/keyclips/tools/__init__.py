"""One file for each tool: a typed function of a Library that returns a pydantic model."""

# The order in which an agent meets them.
# isort: off
from keyclips.tools.index_video import index_video
from keyclips.tools.select_key_clips import select_key_clips
from keyclips.tools.get_clip_frames import get_clip_frames
from keyclips.tools.answer_question import answer_question
from keyclips.tools.search_videos import search_videos
from keyclips.tools.find_activity import find_activity
from keyclips.tools.get_transcript import get_transcript
from keyclips.tools.get_overview import get_overview
from keyclips.tools.list_videos import list_videos
from keyclips.tools.export_clip import export_clip
from keyclips.tools.forget_video import forget_video
from keyclips.tools.registry import TOOLS

__all__ = [
    "TOOLS",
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
