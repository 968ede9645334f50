"""Chosen clips as results show them: with their words, and on a contact sheet."""

from collections.abc import Sequence

from keyclips.arrays import Floats
from keyclips.clock import format_time
from keyclips.results import Clip, Evidence
from keyclips.selection.strategies import Selection
from keyclips.selection.timeline import Timeline
from keyclips.store.words import Hit
from keyclips.tools.core import pictures, wording
from keyclips.tools.core.session import Session
from keyclips.tools.core.status import Tracks

_WORDS_BYTES = 7000  # for all the clips together
_WORDS_PADDING_SECONDS = 1.5


def clips_of(
    session: Session,
    own: Tracks,
    timeline: Timeline,
    scores: Floats,
    selection: Selection,
    hits: Sequence[Hit],
) -> list[Clip]:
    by_rank = sorted(selection.picks, key=lambda pick: -pick.priority)
    matched = {hit.cue.text for hit in hits}
    tracks, clips = wording.word_tracks(own), []
    with session.store.read() as db:
        for pick in selection.picks:
            start = float(timeline.times[pick.samples[0]])
            end = max(float(timeline.ends[pick.samples[-1]]), start + 0.001)
            near = wording.segments_between(
                db, tracks, start - _WORDS_PADDING_SECONDS, end + _WORDS_PADDING_SECONDS
            )
            # A sentence runs on past a clip; text on the screen belongs to its picture.
            near = [
                segment
                for segment in near
                if segment.source != "screen"
                or (segment.start_seconds < end and segment.end_seconds > start + 0.1)
            ]
            rank = by_rank.index(pick) + 1
            room = _WORDS_BYTES * (2 if rank <= 2 else 1) // (len(by_rank) + 2)
            clips.append(
                Clip(
                    rank=rank,
                    start_seconds=start,
                    end_seconds=end,
                    peak_seconds=float(timeline.times[pick.peak]),
                    frame_seconds=timeline.seconds[list(pick.samples)].tolist(),
                    width=pick.size[0],
                    height=pick.size[1],
                    score=float(scores[pick.peak]),
                    words=wording.within_bytes(near, min(room, 1200), matched),
                )
            )
    return clips


def illustrate(session: Session, own: Tracks, result: Evidence) -> None:
    """Add the contact sheet, and give the backdrop the same previews."""
    assert result.backdrop
    clips = result.clips
    each = 4 if len(clips) <= 10 else 2 if len(clips) <= 24 else 1
    groups = []
    for clip in sorted(sorted(clips, key=lambda c: c.rank)[:64], key=lambda c: c.start_seconds):
        times = sorted(sorted(clip.frame_seconds, key=lambda t: abs(t - clip.peak_seconds))[:each])
        found = pictures.previews_at(session, [(own["picture"], time) for time in times])
        shown = dict(filter(None, found))
        shown = {t: jpeg for t, jpeg in shown.items() if t in times} or dict([*shown.items()][:1])
        result.backdrop.previews.update(shown)
        peak = min(shown, key=lambda time: abs(time - clip.peak_seconds), default=None)
        groups.append(
            [(jpeg, f"#{clip.rank}  {format_time(t)}", t == peak) for t, jpeg in shown.items()]
        )
    result.images = pictures.contact_sheet(groups)
