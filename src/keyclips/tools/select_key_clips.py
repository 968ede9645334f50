from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.results import KeyClips
from keyclips.tools import arguments as a
from keyclips.tools.caller import current_caller
from keyclips.tools.registry import tool

if TYPE_CHECKING:
    from keyclips.selection.lengths import Parameters


@tool("Select key clips", "select", python_only=("parameters",))
def select_key_clips(
    video: a.Video,
    query: Annotated[a.Text, Field(description="What is seen or said, or a question")],
    options: a.Options = (),
    budget: a.Budget = a.DEFAULT_BUDGET,
    start: a.Start = None,
    end: a.End = None,
    exclude: a.Exclude = (),
    strategy: a.Strategy = "auto",
    preview: Annotated[bool, Field(description="Include the contact sheet")] = True,
    parameters: "Parameters | None" = None,
) -> KeyClips:
    """Find where something is seen, said or written in one video. Returns short clips in time
    order (rank 1 is best; the last ranks only add coverage), their words, and a contact sheet.
    `match` none means it is not there. `matching_ranges` lists each occurrence, for counting.
    Narrow with start ("after that"), end or exclude ("somewhere else"), then confirm with
    get_clip_frames. Indexes the video if needed."""
    from keyclips.tools.core import choosing, demand, evidence, lookup, pictures
    from keyclips.tools.core.session import current_session
    from keyclips.tools.core.tasks import UnfinishedError

    session, caller, found = current_session(), current_caller(), None
    try:
        found = lookup.find(session, caller, str(video))
        ranges = choosing.ranges_of(found, start, end, exclude)
        own = demand.usable(session, caller, found, caller.deadline())
        encoder = pictures.ready_encoder(session, caller)
    except UnfinishedError as unfinished:
        video_id = found.id if found else None
        return KeyClips(video_id=video_id, state="queued", match=None, notes=[str(unfinished)])
    request = choosing.Request(query, tuple(options), budget, strategy, *ranges, parameters)
    result = choosing.choose(session, encoder, found, own, request).result
    if preview:
        evidence.illustrate(session, own, result)
    return result
