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
from keyclips.models.queries import Query
from keyclips.results import WORDS_NOTICE, Backdrop, KeyClips, Match
from keyclips.selection import moments, strategies
from keyclips.selection.budget import Size
from keyclips.selection.lengths import Parameters
from keyclips.selection.strategies import Selection
from keyclips.selection.timeline import Range, Timeline, subtract
from keyclips.store import words
from keyclips.store.terms import is_broad, query_terms
from keyclips.store.words import Hit
from keyclips.tools.arguments import StrategyName, Time, span_of
from keyclips.tools.core import demand, evidence, pictures, status, wording
from keyclips.tools.core.admission import Video
from keyclips.tools.core.session import Session
from keyclips.tools.core.status import Tracks

_MOST_RANGES = 40
_PLAINLY_THERE = 1.6
_GUESSES = "Nothing matches the query; these clips are only the best guesses, and coverage."
_WEAK = "The match is weak: look at the frames before relying on them."
_NAMELESS = "The query names nothing to look for, so the clips cover the range evenly."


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
            db, wording.word_tracks(own), request.query, request.options, request.ranges
        )
    floor = max(wording.LEAST_COVERAGE, 0.7 * hits[0].coverage) if hits else 0
    return [hit for hit in hits if hit.coverage >= floor]


def _position(timeline: Timeline, hit: Hit) -> int:
    """A little way into the words, among the samples that the range has left."""
    aim = hit.cue.start + min((hit.cue.end - hit.cue.start) / 2, 2)
    during = (timeline.times < hit.cue.end) & (timeline.ends > hit.cue.start)
    return int((np.abs(timeline.times - aim) + 1e6 * ~during).argmin())


def _is_about_the_whole(request: Request, query: Query, seen: Floats, hits: Sequence[Hit]) -> bool:
    nameless = not query_terms(" ".join([request.query, *request.options]))
    if hits and hits[0].coverage > 0.99:  # those very words are in the video
        return nameless and query.about_the_whole
    return nameless or (query.about_the_whole and seen.max() < _PLAINLY_THERE)


@dataclass(frozen=True)
class _Outcome:
    """What a strategy made of a query. The arrays follow the timeline's samples."""

    timeline: Timeline
    selection: Selection
    scores: Floats  # as the result shows them
    seen: Floats  # confidence from the pictures alone
    confidence: Floats  # with the words
    match: Match
    about_the_whole: bool


def _automatic(
    encoder: Encoder, stored: Timeline, hits: Sequence[Hit], request: Request, size: Size
) -> _Outcome:
    query = queries.for_search(encoder, request.query, request.options)
    timeline = stored.within(request.ranges)
    scores = np.max([timeline.closest_relevance(row) for row in query.vectors], axis=0)
    seen = query.confidence(scores)
    whole = _is_about_the_whole(request, query, seen, hits)
    confidence = np.full(len(seen), -1.0) if whole else seen.copy()
    required = [] if whole else [_position(timeline, hit) for hit in hits[:40]]
    for position, hit in zip(required, hits, strict=False):
        heard = wording.word_confidence(hit.coverage)
        both = max(seen[position], heard) + 0.1 * max(min(seen[position], heard), 0)
        confidence[position] = max(confidence[position], both)
    parameters = request.parameters or Parameters()
    selection = strategies.automatic(
        timeline, scores, confidence, request.budget, size, parameters, required
    )
    # A clip's score follows its rank, so words count in it as the cosine that they are worth.
    shown = scores if whole else query.score(confidence)
    heard_match = (wording.word_match(hit.coverage) for hit in hits[:1])
    match = wording.best_match([wording.picture_match(seen.max()), *heard_match])
    return _Outcome(timeline, selection, shown, seen, confidence, match, whole)


def _as_in_the_paper(
    encoder: Encoder, stored: Timeline, hits: Sequence[Hit], request: Request, size: Size
) -> _Outcome:
    vector, query = queries.as_in_the_paper(encoder, request.query, request.options)
    grid = stored.keep(stored.on_grid) if stored.on_grid.any() else stored
    timeline = grid.within(request.ranges)
    scores = timeline.relevance(vector)
    ordered = scores - 1e-5 * ~timeline.embedded  # of equals, the frame that was really embedded
    k, parameters = request.budget, request.parameters or Parameters()
    match request.strategy:
        case "f2c" | "f2c_fixed":
            fixed = request.strategy == "f2c_fixed"
            selection = strategies.f2c(timeline, ordered, k, size, parameters, fixed=fixed)
        case "q_frame":
            selection = strategies.q_frame(ordered, k, size)
        case rule:
            assert rule != "auto"
            selection = strategies.stills(rule, ordered, k, size)
    seen = query.confidence(timeline.relevance(query.vectors[0]))
    whole = _is_about_the_whole(request, query, seen, hits)
    return _Outcome(
        timeline, selection, scores, seen, seen, wording.picture_match(seen.max()), whole
    )


def _verdict(request: Request, outcome: _Outcome) -> tuple[Match, list[str]]:
    if outcome.about_the_whole:
        return "weak", [_NAMELESS]
    if outcome.match == "weak" or (outcome.match == "none" and is_broad(request.query)):
        return "weak", [_WEAK]
    return outcome.match, [_GUESSES] * (outcome.match == "none" and request.strategy == "auto")


def choose(
    session: Session, encoder: Encoder, video: Video, own: Tracks, request: Request
) -> Choice:
    pictures.require_recipe(own["picture"], encoder)
    hits = _word_hits(session, own, request)
    strategy = _automatic if request.strategy == "auto" else _as_in_the_paper
    stored = pictures.timeline_of(session, own["picture"])
    outcome = strategy(encoder, stored, hits, request, (video.info.width, video.info.height))
    timeline, selection, whole = outcome.timeline, outcome.selection, outcome.about_the_whole

    match, remarks = _verdict(request, outcome)
    notes = status.caveats(video.stored.info, own, ("picture", *status.WORD_KINDS)) + remarks
    if not encoder.measured:
        notes.append("`match` has not been calibrated for this encoder.")
    clips = evidence.clips_of(session, own, timeline, outcome.scores, selection, hits)
    stretches = []
    if not whole and outcome.seen.max() >= 0:
        stretches = moments.like_the_best(timeline.times, timeline.ends, outcome.seen)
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
        backdrop=Backdrop(
            str(video.path), request.query, request.span, timeline.times, outcome.scores
        ),
    )
    confidence = [outcome.confidence[pick.peak] for pick in selection.picks]
    return Choice(result, selection.stills, whole, confidence)
