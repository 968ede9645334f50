from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.results import Videos
from keyclips.runtime.caller import current_caller
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool

if TYPE_CHECKING:
    from keyclips.library import Library


@tool("List videos", Command("list", "List the indexed videos."))
def list_videos(
    library: "Library",
    offset: Annotated[int, Field(ge=0)] = 0,
    limit: Annotated[int, Field(ge=1, le=1000)] = 40,
    folder: a.Place | None = None,
    after: a.After = None,
    before: a.Before = None,
) -> Videos:
    """List the indexed videos with their ids, paths, states and times of recording."""
    caller, catalog = current_caller(), library.catalog
    found = catalog.narrow(caller, catalog.access(caller).videos(), folder, after, before)
    videos, end = found.videos, offset + limit
    return Videos(
        videos=library.jobs.statuses(library.jobs.tracks(videos[offset:end])),
        total=len(videos),
        next_offset=end if end < len(videos) else None,
        notes=found.notes,
    )
