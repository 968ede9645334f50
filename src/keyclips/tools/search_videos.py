from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from keyclips.errors import InputError
from keyclips.results import Moments, TrackKind
from keyclips.tools import arguments as a
from keyclips.tools.caller import current_caller
from keyclips.tools.registry import tool


@tool("Search the library", "search")
def search_videos(
    query: Annotated[a.Text | None, Field(description="Words, a question or an exact code")] = None,
    image: Annotated[
        a.Place | None, Field(description="Instead of query: an image file, or video@time")
    ] = None,
    video: Annotated[a.Place | None, Field(description="Absent: all indexed videos")] = None,
    sources: Annotated[Sequence[TrackKind], a.Listed] = (),
    limit: Annotated[int, Field(ge=1, le=50)] = 10,
) -> Moments:
    """Find which videos show, say or display something, across the whole library in one call.
    Returns moments, best first, and a contact sheet. `match` none means it is not there."""
    from keyclips.tools.core import library
    from keyclips.tools.core.session import current_session

    if (query is None) == (image is None):
        raise InputError("Give either query (words) or image (an example), and not both.")
    if image and sources and "picture" not in sources:
        raise InputError("An image can only be matched with pictures. Leave sources out.")
    session, caller = current_session(), current_caller()
    scope = library.scope(session, caller, str(video) if video else None, sources)
    return library.search(session, caller, scope, query, str(image) if image else None, limit)
