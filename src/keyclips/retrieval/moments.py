"""The best moments across videos, as `search_videos` returns them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from keyclips.jobs import status
from keyclips.jobs.versions import VideoTracks
from keyclips.present import segments, sheets
from keyclips.results import WORDS_NOTICE, Moment, Moments
from keyclips.retrieval.relevance import Relevance, Search
from keyclips.retrieval.retriever import Retriever
from keyclips.retrieval.verdict import judge, picture_match, remarks
from keyclips.runtime.caller import Caller
from keyclips.selection.moments import Stretch, best_moments
from keyclips.selection.timeline import Range
from keyclips.states import Match
from keyclips.tracks import PICTURE

_SHEET_MOMENTS = 30


def _moments_in(found: Relevance, search: Search) -> list[tuple[float, Moment]]:
    """Each with its confidence, which `score` only rounds."""
    video, limit = found.tracks.video, search.limit

    def moment(
        stretch: Stretch, source: str, match: Match, text: str | None = None
    ) -> tuple[float, Moment]:
        return stretch.confidence, Moment(
            video_id=video.id,
            name=video.path.name,
            start_seconds=stretch.start,
            end_seconds=stretch.end,
            peak_seconds=stretch.peak,
            source=source,
            text=text and segments.shortened(text, 500),
            match=match,
            score=round(stretch.confidence, 2),
        )

    moments = []
    if curve := found.pictures:
        line = curve.timeline
        confidence = curve.confidence - 1e-3 * ~line.embedded  # the peak is a frame that was seen
        by_contrast = search.example is not None
        for stretch in best_moments(
            line.times, line.ends, confidence, limit, by_contrast=by_contrast
        ):
            moments.append(moment(stretch, PICTURE, picture_match(stretch.confidence)))
            moments[-1][1].box = curve.box_at(line.index_at(stretch.peak))
    for hit in found.hits[:limit]:
        stretch = Stretch(hit.cue.start, hit.cue.end, hit.peak, hit.confidence)
        moments.append(moment(stretch, hit.source, hit.match, hit.cue.text))
        moments[-1][1].speaker = hit.cue.speaker
    return moments


def _best_confidence(found: Relevance) -> float:
    seen = [float(found.pictures.confidence.max())] if found.pictures else []
    return max([*seen, *(hit.confidence for hit in found.hits)], default=-math.inf)


def _caveats(scope: Sequence[VideoTracks], search: Search) -> list[str]:
    counted = Counter(note for own in scope for note in status.caveats(own, search.sources))
    notes = [
        note if len(scope) == 1 else f"In {count} of {len(scope)} videos: {note}"
        for note, count in counted.most_common(6)
    ]
    filmed = [own for own in scope if own.video.info.has_picture]
    missing = sum(PICTURE not in own or not own[PICTURE].level for own in filmed)
    if missing and (not search.sources or PICTURE in search.sources):
        notes.append(f"The pictures of {missing} videos are not searchable; call index_video.")
    return notes


def find(
    retriever: Retriever,
    caller: Caller,
    scope: Sequence[VideoTracks],
    search: Search,
    parts: Mapping[str, tuple[Range, ...]] | None = None,
) -> Moments:
    """`parts` gives, by id, the ranges of the videos that are not to be searched whole."""
    parts = parts or {}
    found = retriever.retrieve(caller, [own for own in scope if own.video.id not in parts], search)
    for own in (own for own in scope if own.video.id in parts):
        found += retriever.retrieve(caller, [own], replace(search, ranges=parts[own.video.id]))
    verdict = judge(search, found)
    notes = _caveats(scope, search) + remarks(search, found, verdict)
    notes += dict.fromkeys(note for own in found for note in own.notes)
    leading = sorted(found, key=_best_confidence, reverse=True)[: search.limit]
    ranked = sorted(
        (pair for own in leading for pair in _moments_in(own, search)),
        key=lambda pair: -pair[0],
    )
    # Once something matches, the rest would only be noise. If nothing does, show the nearest.
    moments = [moment for _, moment in ranked if moment.match is not Match.NONE]
    if not moments and (moments := [moment for _, moment in ranked]):
        notes.append("Nothing matches; these are only the nearest moments.")
    moments = moments[: search.limit]
    notes += [WORDS_NOTICE] * any(moment.text for moment in moments)

    tracks = {own.video.id: own[PICTURE] for own in scope if PICTURE in own}
    wanted = {
        rank: (tracks[moment.video_id], moment.peak_seconds, moment.box)
        for rank, moment in enumerate(moments[:_SHEET_MOMENTS], 1)
        if moment.video_id in tracks
    }
    with retriever.store.read() as db:
        images = sheets.ranked_sheet(db, wanted)
    return Moments(match=verdict.match, moments=moments, notes=notes, images=images)
