from keyclips.results import Overview
from keyclips.tools import arguments as a
from keyclips.tools.caller import current_caller
from keyclips.tools.registry import tool


@tool("Get an overview", "overview")
def get_overview(video: a.Video, start: a.Start = None, end: a.End = None) -> Overview:
    """Start here when you have no query: chapters with times and opening words, and a storyboard,
    in under 3,000 tokens. Call it on one chapter's range to zoom in."""
    from keyclips.tools.core import demand, lookup, outline
    from keyclips.tools.core.session import current_session
    from keyclips.tools.core.tasks import UnfinishedError

    session, caller, found = current_session(), current_caller(), None
    try:
        found = lookup.find(session, caller, str(video))
        span = a.span_of(start, end, found.info.duration)
        own = demand.usable(session, caller, found, caller.deadline())
    except UnfinishedError as unfinished:
        video_id = found.id if found else None
        return Overview(video_id=video_id, state="queued", chapters=[], notes=[str(unfinished)])
    return outline.overview(session, found, own, span)
