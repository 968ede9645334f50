from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.clock import span_of
from keyclips.results import WORDS_NOTICE, Transcript
from keyclips.runtime.caller import current_caller
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool
from keyclips.tracks import word_kinds

if TYPE_CHECKING:
    from keyclips.library import Library


@tool(
    "Read the words", Command("transcript", "Print subtitles, speech and screen text with times.")
)
def get_transcript(
    library: "Library",
    video: a.Video,
    start: a.Start = None,
    end: a.End = None,
    sources: a.WordSources = (),
    language: Annotated[str | None, Field(max_length=20, description="Of subtitles")] = None,
) -> Transcript:
    """Read a range's subtitles, speech and screen text with times. If `next_start` is set, call
    again from there. To find a phrase, use search_videos."""
    from keyclips.jobs import status, waiting
    from keyclips.present.segments import segments_between, shortened

    caller, kinds = current_caller(), sources or word_kinds()
    found = library.catalog.find(caller, str(video))
    first, last = span_of(start, end, found.info.duration)
    own = waiting.until_transcribed(library.jobs, caller, found, last, sources)
    with library.store.read() as db:
        segments = segments_between(
            db, own.words(sources), first, last, language and language.lower()
        )

    next_start, room = None, caller.limits.transcript_bytes
    for at, segment in enumerate(segments):
        segment.text = shortened(segment.text, caller.limits.transcript_bytes // 4)
        room -= len(segment.text.encode()) + 80
        # A page ends between two starts, so that the next one both moves on and misses nothing.
        if room < 0 and segment.start_seconds > max(first, segments[at - 1].start_seconds):
            segments, next_start = segments[:at], segment.start_seconds
            break
    return Transcript(
        video_id=found.id,
        segments=segments,
        tracks={kind: status.track_status(own[kind]) for kind in kinds if kind in own},
        next_start=next_start,
        notes=status.caveats(own, kinds) + [WORDS_NOTICE] * bool(segments),
    )
