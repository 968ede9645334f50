"""Chapters and a storyboard, from the stored vectors and words."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from keyclips.arrays import Floats, Ints, unit
from keyclips.clock import format_time
from keyclips.results import WORDS_NOTICE, Chapter, Overview, Segment
from keyclips.selection import chapters
from keyclips.selection.timeline import Range, Timeline
from keyclips.tools.core import demand, pictures, status, wording
from keyclips.tools.core.admission import Video
from keyclips.tools.core.session import Session
from keyclips.tools.core.status import Tracks

_MOST_CHAPTERS = 15
_MOST_BINS = 600
_OPENING_BYTES = 110


def _bins(line: Timeline) -> Ints:
    """The first sample of each bin. In a long video a bin starts on a cut where one is near."""
    step = -(-len(line) // _MOST_BINS)
    cuts = np.flatnonzero(np.diff(line.shots)) + 1
    firsts = np.arange(0, len(line), step)
    nearest = np.rint(cuts / step).astype(int)
    inner = (nearest > 0) & (nearest < len(firsts))
    firsts[nearest[inner]] = cuts[inner]
    return firsts


def _texts(segments: Sequence[Segment], starts: Floats) -> list[str]:
    texts = [""] * len(starts)
    for segment in segments:
        at = max(int(np.searchsorted(starts, segment.start_seconds + 0.5, "right")) - 1, 0)
        texts[at] += f" {segment.text}"
    return texts


def overview(session: Session, video: Video, own: Tracks, span: Range) -> Overview:
    with session.store.read() as db:
        segments = wording.segments_between(db, wording.word_tracks(own), *span)
    line = None
    if "picture" in own and span[0] < video.info.picture_end:
        line = pictures.timeline_of(session, own["picture"]).within([span])
        firsts = _bins(line)
        starts = line.times[firsts]
        seen = unit(
            np.stack([line.vectors[r].sum(axis=0) for r in np.split(line.rows, firsts[1:])])
        )
    else:
        count = min(max(int((span[1] - span[0]) / 10), 1), _MOST_BINS)
        starts, seen = np.linspace(*span, count, endpoint=False), np.zeros((count, 0))
    features = np.hstack([seen, chapters.word_features(_texts(segments, starts))])
    edges = [span[0], *starts[chapters.boundaries(features, _MOST_CHAPTERS)[1:]].tolist(), span[1]]

    found, tiles = [], []
    for number, (start, end) in enumerate(pairwise(edges), 1):
        inside = [s for s in segments if s.start_seconds < end and s.end_seconds > start + 0.5]
        inside.sort(key=lambda s: s.source == "screen")
        opening = " ".join(" ".join(s.text for s in inside[:12]).split())
        chapter = Chapter(start_seconds=start, end_seconds=end)
        chapter.text = wording.shortened(opening, _OPENING_BYTES) or None
        if line and len(part := line.within([(start, end)])):
            typical = part.relevance(part.vectors_of(np.arange(len(part))).mean(axis=0))
            time = float(part.seconds[(typical + part.embedded).argmax()])
            if preview := pictures.previews_at(session, [(own["picture"], time)])[0]:
                chapter.frame_seconds = preview[0]
                tiles.append([(preview[1], f"#{number}  {format_time(preview[0])}", False)])
        found.append(chapter)
    notes = status.caveats(video.stored.info, own, ("picture", *status.WORD_KINDS))
    return Overview(
        video_id=video.id,
        state=demand.searchable_state(own),
        chapters=found,
        notes=[wording.shortened(note, 300) for note in notes] + [WORDS_NOTICE] * bool(segments),
        images=pictures.contact_sheet(tiles),
    )
