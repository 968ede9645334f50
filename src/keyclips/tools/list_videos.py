from typing import Annotated

from pydantic import Field

from keyclips.results import Videos
from keyclips.tools.caller import current_caller
from keyclips.tools.registry import tool


@tool("List videos", "list")
def list_videos(
    offset: Annotated[int, Field(ge=0)] = 0, limit: Annotated[int, Field(ge=1, le=1000)] = 40
) -> Videos:
    """List the indexed videos with their ids, paths and states."""
    from keyclips.tools.core import status
    from keyclips.tools.core.access import Access
    from keyclips.tools.core.session import current_session

    session = current_session()
    library = Access(session, current_caller()).library()
    end = offset + limit
    return Videos(
        videos=status.video_statuses(session, library[offset:end]),
        total=len(library),
        next_offset=end if end < len(library) else None,
    )
