"""Chosen clips as results give them, with their words."""

from collections.abc import Collection

from keyclips.arrays import Floats
from keyclips.present import segments
from keyclips.results import Clip
from keyclips.selection.strategies import Selection
from keyclips.selection.timeline import Timeline
from keyclips.store.database import Database
from keyclips.store.tracks import Track

_WORDS_BYTES = 7000  # for all the clips together
_WORDS_PADDING_SECONDS = 1.5


def clips_of(
    db: Database,
    tracks: dict[int, Track],
    timeline: Timeline,
    scores: Floats,
    selection: Selection,
    matched: Collection[str],
) -> list[Clip]:
    """`tracks` hold the words. Where there are too many, the `matched` lines are kept first."""
    by_rank = sorted(selection.picks, key=lambda pick: -pick.priority)
    clips = []
    for pick in selection.picks:
        start = float(timeline.times[pick.samples[0]])
        end = max(float(timeline.ends[pick.samples[-1]]), start + 0.001)
        near = segments.segments_between(
            db, tracks, start - _WORDS_PADDING_SECONDS, end + _WORDS_PADDING_SECONDS, matched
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
                words=segments.within_bytes(near, min(room, 1200), matched),
            )
        )
    return clips
