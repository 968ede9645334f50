from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.results import KeyClips
from keyclips.runtime.caller import current_caller
from keyclips.runtime.tasks import UnfinishedError
from keyclips.states import State
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool
from keyclips.tracks import PICTURE

if TYPE_CHECKING:
    from keyclips.library import Library
    from keyclips.selection.lengths import Parameters


@tool(
    "Select key clips",
    Command(
        "select",
        "Pick the clips that matter to a query. Indexes first where needed.",
        saves_images=True,
        writes_page=True,
    ),
    python_only=("parameters",),
)
def select_key_clips(
    library: "Library",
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
    sources: a.Sources = (),
    region: a.Region = (),
) -> KeyClips:
    """Find where something is seen, said or written in one video. Returns short clips in time
    order (rank 1 is best), their words, and a contact sheet. `match` none: probably not there, or
    a clip that only adds coverage; weak: look before you say. `matching_ranges` are the likely
    occurrences. Narrow with start ("after that"), end or exclude ("somewhere else"), then confirm
    with get_clip_frames, giving a clip's `box` as crop. Indexes the video if needed."""
    from keyclips.jobs import waiting
    from keyclips.present.sheets import illustrate
    from keyclips.retrieval import key_clips

    caller, found = current_caller(), None
    try:
        found = library.catalog.find(caller, str(video))
        ranges = key_clips.ranges_of(found, start, end, exclude)
        request = key_clips.Request(
            query,
            tuple(options),
            budget,
            strategy,
            *ranges,
            parameters,
            tuple(sources),
            a.box(region),
        )
        own = waiting.until_searchable(library.jobs, caller, found, sources=sources)
        result = key_clips.choose(library.retriever, caller, own, request).result
    except UnfinishedError as unfinished:
        video_id = found.id if found else None
        return KeyClips(video_id=video_id, state=State.QUEUED, match=None, notes=[str(unfinished)])
    if preview:
        with library.store.read() as db:
            illustrate(db, own[PICTURE], result)
    return result
