"""Chosen clips as results give them, with their words."""

from collections.abc import Collection, Sequence

from keyclips.arrays import Floats
from keyclips.present import segments
from keyclips.results import Clip
from keyclips.selection.strategies import Selection
from keyclips.selection.timeline import Range, Timeline, lengthened
from keyclips.store.database import Database
from keyclips.store.tracks import Track

_WORDS_BYTES = 7000  # for all the clips together
_WORDS_PADDING_SECONDS = 1.5
# One frame before a cut would be too short to watch or export. Only the second may cross the cut.
_SHORTEST_SECONDS, _LEAST_SECONDS = 0.5, 0.1


def _room(timeline: Timeline, sample: int, ranges: Sequence[Range]) -> Range:
    """The sample's shot, as far as it lies in the sample's range."""
    shot, time = timeline.shots == timeline.shots[sample], timeline.times[sample]
    start, end = max((own for own in ranges if own[0] <= time), default=ranges[0])
    return max(float(timeline.times[shot][0]), start), min(float(timeline.ends[shot][-1]), end)


def clips_of(
    db: Database,
    tracks: dict[int, Track],
    timeline: Timeline,
    scores: Floats,
    selection: Selection,
    matched: Collection[str],
    ranges: Sequence[Range],
    frame_rate: float,
) -> list[Clip]:
    """`tracks` hold the words. Where there are too many, the `matched` lines are kept first.
    `ranges` are what was searched."""
    by_rank = sorted(selection.picks, key=lambda pick: -pick.priority)
    clips = []
    spans = [
        (float(timeline.times[pick.samples[0]]), float(timeline.ends[pick.samples[-1]]))
        for pick in selection.picks
    ]
    rooms = [_room(timeline, pick.peak, ranges) for pick in selection.picks]
    one_frame = min(max(1 / (frame_rate or 1), _LEAST_SECONDS), _SHORTEST_SECONDS)
    exportable = lengthened(lengthened(spans, rooms, _SHORTEST_SECONDS), ranges, one_frame)
    for pick, (start, end), (first, last) in zip(selection.picks, spans, exportable, strict=True):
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
                start_seconds=first,
                end_seconds=max(last, first + 0.001),
                peak_seconds=float(timeline.times[pick.peak]),
                frame_seconds=timeline.seconds[list(pick.samples)].tolist(),
                width=pick.size[0],
                height=pick.size[1],
                score=float(scores[pick.peak]),
                words=segments.within_bytes(near, min(room, 1200), matched),
            )
        )
    return clips
