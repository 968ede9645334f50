from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.errors import InputError
from keyclips.results import Moments
from keyclips.runtime.caller import current_caller
from keyclips.states import SourceState
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool
from keyclips.tracks import PICTURE
from keyclips.video import Video

if TYPE_CHECKING:
    from keyclips.library import Library

_EMPTY = "No video is indexed. Call index_video with a file or a folder."


@tool(
    "Search the library",
    Command(
        "search",
        "Find moments in every indexed video, by words or by example.",
        saves_images=True,
        positional=("query",),
    ),
)
def search_videos(
    library: "Library",
    query: Annotated[a.Text | None, Field(description="Words, a question or an exact code")] = None,
    image: Annotated[
        a.Place | None, Field(description="Instead of query: an image file, or video@time")
    ] = None,
    video: Annotated[a.Place | None, Field(description="Absent: all indexed videos")] = None,
    sources: a.Sources = (),
    limit: Annotated[int, Field(ge=1, le=50)] = 10,
    folder: a.Place | None = None,
    after: a.After = None,
    before: a.Before = None,
    region: a.Region = (),
    crop: Annotated[a.Fractions, Field(description="The part of image to look for")] = (),
) -> Moments:
    """Find which videos show, say or display something, across the whole library in one call.
    Returns moments, best first, and a contact sheet. `match` none: probably not there."""
    from keyclips.jobs import waiting
    from keyclips.retrieval import moments
    from keyclips.retrieval.examples import example_query
    from keyclips.retrieval.relevance import Search

    if (query is None) == (image is None):
        raise InputError("Give either query (words) or image (an example), and not both.")
    if crop and not image:
        raise InputError("crop is the part of the example image. To search one part, use region.")
    words_only = bool(sources) and PICTURE not in sources
    if image and words_only:
        raise InputError("An image can only be matched with pictures. Leave sources out.")
    caller, catalog, jobs, notes = current_caller(), library.catalog, library.jobs, []
    videos, grown = (
        ([catalog.find(caller, str(video))], ()) if video else catalog.verified_videos(caller)
    )
    if video and (after or before):
        waiting.until_clock_is_read(jobs, caller, videos[0])
    wanted = catalog.narrow(caller, videos, folder, after, before)
    if video:
        scope = [
            waiting.until_searchable(jobs, caller, found, sources=sources, thorough=words_only)
            for found in wanted.videos
        ]
    else:
        notes = _source_notes(wanted.videos) if videos else [_EMPTY]
        videos = [found for found in wanted.videos if found.source is not SourceState.CHANGED]
        scope = waiting.library_tracks(jobs, caller, videos, grown)
    example = None
    if image:
        encoder = library.retriever.encoder(caller)
        example = example_query(
            catalog, library.decoder, library.tasks, caller, encoder, str(image), a.box(crop)
        )
    search = Search(
        query, example=example, sources=tuple(sources), limit=limit, region=a.box(region)
    )
    result = moments.find(library.retriever, caller, scope, search, wanted.parts)
    result.notes[:0] = wanted.notes + notes
    return result


def _source_notes(videos: Sequence[Video]) -> list[str]:
    notes = []
    for state, remark in (
        (SourceState.MISSING, "Searched from the index alone, as the source is missing"),
        (SourceState.CHANGED, "Not searched, as the source has changed"),
    ):
        # Content whose file has been indexed again since is left out without remark.
        if names := [v.path.name for v in videos if v.source is state and v.locations]:
            notes.append(f"{remark}: {len(names)} ({', '.join(names[:5])}).")
    return notes
