from typing import TYPE_CHECKING

from keyclips.clock import span_of
from keyclips.results import Overview
from keyclips.runtime.caller import current_caller
from keyclips.runtime.tasks import UnfinishedError
from keyclips.states import State
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool

if TYPE_CHECKING:
    from keyclips.library import Library


@tool("Get an overview", Command("overview", "Cut a video into chapters.", saves_images=True))
def get_overview(
    library: "Library", video: a.Video, start: a.Start = None, end: a.End = None
) -> Overview:
    """Start here when you have no query: chapters with times and opening words, and a storyboard,
    in under 3,000 tokens. Call it on one chapter's range to zoom in."""
    from keyclips.jobs import waiting
    from keyclips.retrieval.overview import overview

    caller, found = current_caller(), None
    try:
        found = library.catalog.find(caller, str(video))
        span = span_of(start, end, found.info.duration)
        own = waiting.until_searchable(library.jobs, caller, found)
    except UnfinishedError as unfinished:
        video_id = found.id if found else None
        return Overview(video_id=video_id, state=State.QUEUED, chapters=[], notes=[str(unfinished)])
    return overview(library.retriever, own, span)
