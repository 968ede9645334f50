from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from keyclips.results import WORDS_NOTICE, Transcript, WordSource
from keyclips.tools import arguments as a
from keyclips.tools.caller import current_caller
from keyclips.tools.registry import tool

_PAGE_BYTES = 24_000  # about 8,000 tokens


@tool("Read the words", "transcript")
def get_transcript(
    video: a.Video,
    start: a.Start = None,
    end: a.End = None,
    sources: Annotated[Sequence[WordSource], a.Listed] = (),
    language: Annotated[str | None, Field(max_length=20, description="Of subtitles")] = None,
) -> Transcript:
    """Read a range's subtitles, speech and screen text with times. If `next_start` is set, call
    again from there. To find a phrase, use search_videos."""
    from keyclips.tools.core import demand, lookup, status, wording
    from keyclips.tools.core.session import current_session

    session, caller = current_session(), current_caller()
    found = lookup.find(session, caller, str(video))
    first, last = a.span_of(start, end, found.info.duration)
    own = demand.words_up_to(session, caller, found, last, sources or status.WORD_KINDS)
    with session.store.read() as db:
        tracks = wording.word_tracks(own, sources)
        segments = wording.segments_between(db, tracks, first, last, language and language.lower())

    next_start, room = None, _PAGE_BYTES
    for at, segment in enumerate(segments if caller.over_mcp else []):
        segment.text = wording.shortened(segment.text, _PAGE_BYTES // 4)
        room -= len(segment.text.encode()) + 80
        # A page ends between two starts, so that the next one both moves on and misses nothing.
        if room < 0 and segment.start_seconds > max(first, segments[at - 1].start_seconds):
            segments, next_start = segments[:at], segment.start_seconds
            break
    kinds = sources or status.WORD_KINDS
    return Transcript(
        video_id=found.id,
        segments=segments,
        tracks={kind: status.track_status(own[kind]) for kind in kinds if kind in own},
        next_start=next_start,
        notes=status.caveats(found.stored.info, own, kinds) + [WORDS_NOTICE] * bool(segments),
    )
