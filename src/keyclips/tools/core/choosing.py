"""Choose the clips for a query: the part that `select_key_clips` and `answer_question` share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keyclips.arrays import Floats
from keyclips.clock import format_time, parse_range
from keyclips.errors import InputError
from keyclips.media.info import require_picture
from keyclips.models import queries
from keyclips.models.encoder import Encoder
from keyclips.results import WORDS_NOTICE, Backdrop, Clip, Evidence, KeyClips, Match
from keyclips.selection import moments, strategies
from keyclips.selection.lengths import Parameters
from keyclips.selection.strategies import Selection
from keyclips.selection.timeline import Range, Timeline, subtract
from keyclips.store import words
from keyclips.store.terms import is_broad, query_terms
from keyclips.store.words import Hit
from keyclips.tools.arguments import StrategyName, Time, span_of
from keyclips.tools.core import demand, pictures, status, wording
from keyclips.tools.core.admission import Video
from keyclips.tools.core.session import Session
from keyclips.tools.core.status import Tracks

_WORDS_BYTES = 7000  # for all the clips together
_WORDS_PADDING_SECONDS = 1.5
_MOST_RANGES = 40
_PLAINLY_THERE = 1.6
_UNMATCHED = {
    "none": "Nothing matches the query; these clips are only the best guesses, and coverage.",
    "weak": "The match is weak: look at the frames before relying on them.",
}


@dataclass(frozen=True)
class Request:
    query: str
    options: tuple[str, ...]
    budget: int
    strategy: StrategyName
    span: Range
    ranges: tuple[Range, ...]  # the span without what was excluded
    parameters: Parameters | None = None


@dataclass(frozen=True)
class Choice:
    result: KeyClips
    stills: bool
    about_the_whole: bool
    confidence: list[float]  # of each clip


def ranges_of(
    video: Video, start: Time, end: Time, exclude: Sequence[str] = ()
) -> tuple[Range, tuple[Range, ...]]:
    """Checks the arguments, before any time is spent on indexing."""
    require_picture(video.path, video.info)
    span = span_of(start, end, video.info.duration)
    shown = (span[0], min(span[1], video.info.picture_end))
    if shown[0] >= shown[1]:
        raise InputError(
            f"The picture ends at {format_time(video.info.picture_end)}, before start; only sound "
            "follows. Give an earlier start, or use get_transcript."
        )
    if not (ranges := subtract(shown, [parse_range(text) for text in exclude])):
        raise InputError("exclude leaves nothing of the range. Exclude less, or widen the range.")
    return span, tuple(ranges)


def _word_hits(session: Session, own: Tracks, request: Request) -> list[Hit]:
    with session.store.read() as db:
        hits = words.search(
            db, wording.word_tracks(own), request.query, request.options, request.span
        )
    floor = max(wording.LEAST_COVERAGE, 0.7 * hits[0].coverage) if hits else 0
    return [
        hit
        for hit in hits
        if hit.coverage >= floor
        and any(hit.cue.start < end and start < hit.cue.end for start, end in request.ranges)
    ]


def _position(timeline: Timeline, hit: Hit) -> int:
    """A little way into the words, among the samples that the range has left."""
    aim = hit.cue.start + min((hit.cue.end - hit.cue.start) / 2, 2)
    during = (timeline.times < hit.cue.end) & (timeline.ends > hit.cue.start)
    return int((np.abs(timeline.times - aim) + 1e6 * ~during).argmin())


def _paper(
    timeline: Timeline, scores: Floats, request: Request, size: tuple[int, int]
) -> Selection:
    scores = scores - 1e-5 * ~timeline.embedded  # of equals, the frame that was really embedded
    match request.strategy:
        case "f2c" | "f2c_fixed":
            fixed = request.strategy == "f2c_fixed"
            parameters = request.parameters or Parameters()
            return strategies.f2c(timeline, scores, request.budget, size, parameters, fixed=fixed)
        case "q_frame":
            return strategies.q_frame(scores, request.budget, size)
        case rule:
            assert rule != "auto"
            return strategies.stills(rule, scores, request.budget, size)


def choose(
    session: Session, encoder: Encoder, video: Video, own: Tracks, request: Request
) -> Choice:
    pictures.require_recipe(own["picture"], encoder)
    timeline = pictures.timeline_of(session, own["picture"])
    size = (video.info.width, video.info.height)
    automatic = request.strategy == "auto"
    if automatic:
        query = queries.for_search(encoder, request.query, request.options)
    else:
        vector, query = queries.as_in_the_paper(encoder, request.query, request.options)
        timeline = timeline.keep(timeline.on_grid) if timeline.on_grid.any() else timeline
    timeline = timeline.within(request.ranges)
    scores = np.max([timeline.relevance(row) for row in query.vectors], axis=0)
    seen = query.confidence(scores)
    hits = _word_hits(session, own, request)
    nameless = not query_terms(" ".join([request.query, *request.options]))
    whole = nameless or (query.about_the_whole and seen.max() < _PLAINLY_THERE)
    if hits and hits[0].coverage > 0.99 and not (nameless and query.about_the_whole):
        whole = False

    confidence = seen.copy()
    if automatic:
        required = [] if whole else [_position(timeline, hit) for hit in hits[:40]]
        for position, hit in zip(required, hits, strict=False):
            heard = wording.word_confidence(hit.coverage)
            both = max(seen[position], heard) + 0.1 * max(min(seen[position], heard), 0)
            confidence[position] = max(confidence[position], both)
        if whole:
            confidence = np.full(len(seen), -1.0)
        selection = strategies.automatic(
            timeline,
            scores,
            confidence,
            request.budget,
            size,
            request.parameters or Parameters(),
            required,
        )
    else:
        scores = timeline.relevance(vector)
        selection = _paper(timeline, scores, request, size)

    heard_match = [wording.word_match(hit.coverage) for hit in hits[:1]] if automatic else []
    match: Match = wording.best_match([wording.picture_match(seen.max()), *heard_match])
    if match == "none" and is_broad(request.query):
        match = "weak"
    notes = status.caveats(video.stored.info, own, ("picture", *status.WORD_KINDS))
    if whole:
        match = "weak"
        notes.append("The query names nothing to look for, so the clips cover the range evenly.")
    elif match in _UNMATCHED and (automatic or match == "weak"):
        notes.append(_UNMATCHED[match])
    if not encoder.measured:
        notes.append("`match` has not been calibrated for this encoder.")
    # A clip's score follows its rank, so words count in it as the cosine that they are worth.
    low, high = query.scale
    shown = low + confidence * (high - low) if automatic and not whole else scores
    clips = _clips(session, own, timeline, shown, selection, hits)
    stands_out = not whole and seen.max() >= 0
    stretches = moments.like_the_best(timeline.times, timeline.ends, seen) if stands_out else []
    if len(stretches) > _MOST_RANGES:
        notes.append(f"matching_ranges lists the first {_MOST_RANGES} of {len(stretches)}.")
    result = KeyClips(
        video_id=video.id,
        state=demand.searchable_state(own),
        match=match,
        visual_tokens=selection.tokens,
        token_budget=selection.token_budget,
        clips=clips,
        matching_ranges=[(s.start, s.end) for s in stretches[:_MOST_RANGES]],
        notes=notes + [WORDS_NOTICE] * any(clip.words for clip in clips),
        backdrop=Backdrop(str(video.path), request.query, request.span, timeline.times, shown),
    )
    return Choice(result, selection.stills, whole, [confidence[p.peak] for p in selection.picks])


def _clips(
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
