from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.results import Activity
from keyclips.runtime.caller import current_caller
from keyclips.runtime.tasks import UnfinishedError
from keyclips.states import State
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool

if TYPE_CHECKING:
    from keyclips.library import Library


@tool(
    "Find activity",
    Command(
        "activity", "List the times when something happens. Needs no query.", saves_images=True
    ),
)
def find_activity(
    library: "Library",
    video: a.Video,
    start: a.Start = None,
    end: a.End = None,
    region: a.Region = (),
    limit: Annotated[int, Field(ge=1, le=200)] = 40,
) -> Activity:
    """Find when anything happens before a fixed camera, with no query: "did anyone come to this
    door?". Ignores light, noise and a clock. Returns events in time order (rank 1 changes most),
    none for a still scene, and a contact sheet."""
    from keyclips.retrieval import events, key_clips

    caller, found = current_caller(), None
    try:
        found = library.catalog.find(caller, str(video))
        span, _ = key_clips.ranges_of(found, start, end)
        own = events.indexed(library.jobs, caller, found)
        return events.find(library.store, library.tasks, caller, own, span, a.box(region), limit)
    except UnfinishedError as unfinished:
        video_id = found.id if found else None
        return Activity(video_id=video_id, state=State.QUEUED, notes=[str(unfinished)])
