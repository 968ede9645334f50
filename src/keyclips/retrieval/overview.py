"""Chapters and a storyboard, from the stored vectors and words."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from keyclips.arrays import Floats, Ints, unit
from keyclips.clock import format_time
from keyclips.jobs import status
from keyclips.jobs.versions import VideoTracks
from keyclips.media.info import MediaInfo
from keyclips.present import sheets
from keyclips.present.segments import segments_between, shortened
from keyclips.results import WORDS_NOTICE, Chapter, Overview, Segment
from keyclips.retrieval.retriever import Retriever
from keyclips.selection import chapters
from keyclips.selection.timeline import Range, Timeline
from keyclips.tracks import CHAPTERS, PICTURE, SCREEN

_MOST_CHAPTERS = 15
_MOST_EMBEDDED_CHAPTERS = 30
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


def _embedded_titles(info: MediaInfo, span: Range) -> dict[float, str]:
    """The file's own chapters in the span, by start. Where there are too many, neighbours join."""
    inside = [c for c in info.chapters if c[0] < span[1] - 0.01 and c[1] > span[0] + 0.01]
    step = max(-(-len(inside) // _MOST_EMBEDDED_CHAPTERS), 1)
    titles = {
        max(inside[at][0], span[0]): shortened(
            "; ".join(title for _, _, title in inside[at : at + step] if title), _OPENING_BYTES
        )
        for at in range(0, len(inside), step)
    }
    return {span[0]: ""} | titles


def overview(retriever: Retriever, own: VideoTracks, span: Range) -> Overview:
    video = own.video
    with retriever.store.read() as db:
        segments = segments_between(db, own.words(), *span)
    segments = [segment for segment in segments if segment.source != CHAPTERS]
    line = None
    if PICTURE in own and span[0] < video.info.picture_end:
        line = retriever.timeline(own[PICTURE]).within([span])
        firsts = _bins(line)
        starts = line.times[firsts]
        seen = unit(
            np.stack([line.vectors[r].sum(axis=0) for r in np.split(line.rows, firsts[1:])])
        )
    else:
        count = min(max(int((span[1] - span[0]) / 10), 1), _MOST_BINS)
        starts, seen = np.linspace(*span, count, endpoint=False), np.zeros((count, 0))
    titles = _embedded_titles(video.info, span)
    if not (edges := [*titles][1:]):
        features = np.hstack([seen, chapters.word_features(_texts(segments, starts))])
        edges = starts[chapters.boundaries(features, _MOST_CHAPTERS)[1:]].tolist()
    edges = [span[0], *edges, span[1]]

    found, tiles = [], []
    for number, (start, end) in enumerate(pairwise(edges), 1):
        inside = [s for s in segments if s.start_seconds < end and s.end_seconds > start + 0.5]
        # What stays on screen from before, such as a menu, says little about this chapter.
        inside = [s for s in inside if s.source != SCREEN or s.start_seconds >= start - 1] or inside
        inside.sort(key=lambda s: s.source == SCREEN)
        opening = " ".join(" ".join(s.text for s in inside[:12]).split())
        chapter = Chapter(start_seconds=start, end_seconds=end, title=titles.get(start) or None)
        chapter.text = (
            shortened(
                opening, _OPENING_BYTES * _MOST_CHAPTERS // max(len(edges) - 1, _MOST_CHAPTERS)
            )
            or None
        )
        if line and len(part := line.within([(start, end)])):
            typical = part.relevance(part.vectors_of(np.arange(len(part))).mean(axis=0))
            time = float(part.seconds[(typical + part.embedded).argmax()])
            with retriever.store.read() as db:
                preview = sheets.preview_at(db, own[PICTURE], time)
            if preview:
                chapter.frame_seconds = preview[0]
                tiles.append([sheets.Labelled(preview[1], f"#{number}  {format_time(preview[0])}")])
        found.append(chapter)
    notes = status.caveats(own)
    return Overview(
        video_id=video.id,
        state=status.searchable_state(own),
        chapters=found,
        notes=[shortened(note, 300) for note in notes] + [WORDS_NOTICE] * bool(segments),
        images=sheets.contact_sheet(tiles),
    )
