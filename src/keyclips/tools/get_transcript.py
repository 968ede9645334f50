from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.clock import span_of
from keyclips.results import WORDS_NOTICE, Transcript
from keyclips.runtime.caller import current_caller
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool
from keyclips.tracks import SPEECH, word_kinds

if TYPE_CHECKING:
    from keyclips.library import Library


@tool(
    "Read the words",
    Command(
        "transcript", "Print subtitles, speech and screen text with times.", writes_subtitles=True
    ),
)
def get_transcript(
    library: "Library",
    video: a.Video,
    start: a.Start = None,
    end: a.End = None,
    sources: a.WordSources = (),
    language: Annotated[str | None, Field(max_length=20, description="Of subtitles")] = None,
) -> Transcript:
    """Read a range's subtitles, speech and screen text with times. A long range comes as
    paragraphs with little screen text; name `sources` to get every line. If `next_start` is set,
    call again from there. To find a phrase, use search_videos."""
    from keyclips.jobs import status, waiting
    from keyclips.present import segments, transcript

    caller, kinds = current_caller(), sources or word_kinds()
    found = library.catalog.find(caller, str(video))
    first, last = span_of(start, end, found.info.duration)
    own = waiting.until_transcribed(library.jobs, caller, found, last, sources)
    with library.store.read() as db:
        cues = segments.cues_between(db, own.words(sources), first, last)
    page = transcript.page(
        cues, (first, last), language, caller.limits.transcript_bytes, every_line=bool(sources)
    )
    notes = status.caveats(own, kinds) + page.notes
    if SPEECH in sources and not found.info.has_sound and not page.segments:
        notes.append("The file has no sound.")
    return Transcript(
        video_id=found.id,
        segments=page.segments,
        tracks={kind: status.track_status(own[kind]) for kind in kinds if kind in own},
        next_start=page.next_start,
        notes=notes + [WORDS_NOTICE] * bool(page.segments),
    )
