"""Choose the clips for a query: the part that `select_key_clips` and `answer_question` share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keyclips.arrays import Box
from keyclips.clock import format_time, parse_range, span_of
from keyclips.errors import InputError
from keyclips.jobs import status
from keyclips.jobs.versions import VideoTracks
from keyclips.media.info import require_picture
from keyclips.present.clips import clips_of
from keyclips.results import WORDS_NOTICE, Backdrop, KeyClips
from keyclips.retrieval import fusion
from keyclips.retrieval.relevance import Curve, Relevance, Search
from keyclips.retrieval.retriever import Retriever
from keyclips.retrieval.verdict import Verdict, judge, picture_match, remarks
from keyclips.runtime.caller import Caller
from keyclips.selection import auto, moments
from keyclips.selection.lengths import Parameters
from keyclips.selection.strategies import STRATEGIES, Candidates
from keyclips.selection.timeline import Range, subtract
from keyclips.states import Match
from keyclips.tracks import PICTURE
from keyclips.video import Video

_MOST_RANGES = 40
_GUESSES = "Nothing matches the query; these clips are only the best guesses, and coverage."
_WEAK = "The match is weak: look at the frames before relying on them."
_NAMELESS = "The query names nothing to look for, so the clips cover the range evenly."


@dataclass(frozen=True)
class Request:
    query: str
    options: tuple[str, ...]
    budget: int
    strategy: str
    span: Range
    ranges: tuple[Range, ...]  # the span without what was excluded
    parameters: Parameters | None = None
    sources: tuple[str, ...] = ()
    region: Box | None = None

    @property
    def as_in_the_paper(self) -> bool:
        return STRATEGIES[self.strategy].from_the_paper


@dataclass(frozen=True)
class Choice:
    result: KeyClips
    stills: bool
    about_the_whole: bool
    is_calibrated: bool  # `match` was measured for this encoder
    confidence: list[float]  # of each clip
    found: Relevance


def ranges_of(
    video: Video, start: float | str | None, end: float | str | None, exclude: Sequence[str] = ()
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


def _curve(retriever: Retriever, found: Relevance, request: Request) -> Curve:
    """Where `sources` leaves the pictures out, a flat curve still gives clips their frames."""
    if found.pictures:
        return found.pictures
    line = retriever.timeline(found.tracks[PICTURE]).within(request.ranges)
    return Curve.flat(line)


def _remarks(request: Request, verdict: Verdict) -> list[str]:
    if verdict.about_the_whole:
        return [_NAMELESS]
    if verdict.match is Match.WEAK and not verdict.is_unproven:
        return [_WEAK]
    return [_GUESSES] * (verdict.match is Match.NONE and not request.as_in_the_paper)


def choose(retriever: Retriever, caller: Caller, own: VideoTracks, request: Request) -> Choice:
    video, paper = own.video, request.as_in_the_paper
    if paper and request.sources and PICTURE not in request.sources:
        raise InputError(f"{request.strategy} looks at pictures only. Leave sources out.")
    if paper and request.region:
        raise InputError(f"{request.strategy} looks at whole frames only. Leave region out.")
    search = Search(
        request.query,
        request.options,
        sources=request.sources,
        ranges=request.ranges,
        as_in_the_paper=paper,
        region=request.region,
    )
    (found,) = retriever.retrieve(caller, [own], search)
    verdict, curve = judge(search, [found]), _curve(retriever, found, request)
    line, whole = curve.timeline, verdict.about_the_whole

    fused, scores = fusion.Fused(curve.confidence, []), curve.scores
    if whole and not paper:  # a flat curve asks for coverage alone
        fused = fusion.Fused(np.full(len(line), -1.0), [])
    elif not paper:
        fused = fusion.fuse(curve, found.hits)
        # A clip's score follows its rank, so words count in it as the cosine that they are worth.
        scores = curve.scale.score(fused.confidence)
    selection = STRATEGIES[request.strategy].select(
        Candidates(
            line,
            curve.scores,
            fused.confidence,
            request.budget,
            (video.info.width, video.info.height),
            request.parameters or Parameters(),
            fused.word_anchors,
            auto.REGIONS if curve.has_regions else auto.WHOLE_FRAMES,
        )
    )

    notes = [*status.caveats(own, request.sources), *found.notes, *_remarks(request, verdict)]
    notes += remarks(search, [found], verdict)
    is_calibrated = not found.pictures or retriever.encoder(caller).measured
    if not is_calibrated:
        notes.append("`match` has not been calibrated for this encoder.")
    matched = {hit.cue.text for hit in found.hits}
    with retriever.store.read() as db:
        clips = clips_of(
            db,
            own.words(request.sources),
            line,
            scores,
            selection,
            matched,
            request.ranges,
            video.info.frame_rate,
        )
    for clip, pick in zip(clips, selection.picks, strict=True):
        clip.match = picture_match(fused.confidence[pick.peak])
        seen = curve.confidence[pick.peak]
        if not whole and (seen >= 0 or seen >= fused.confidence[pick.peak]):
            clip.box = curve.box_at(pick.peak)
    stretches = [] if whole or paper else fusion.word_ranges(found)
    if not whole and not stretches and curve.confidence.max() >= 0:
        stretches = moments.occurrences(line.times, line.ends, curve.confidence)
    if len(stretches) > _MOST_RANGES:
        notes.append(f"matching_ranges lists the first {_MOST_RANGES} of {len(stretches)}.")
    result = KeyClips(
        video_id=video.id,
        state=status.searchable_state(own),
        match=verdict.match,
        visual_tokens=selection.tokens,
        token_budget=selection.token_budget,
        clips=clips,
        matching_ranges=[(s.start, s.end) for s in stretches[:_MOST_RANGES]],
        notes=notes + [WORDS_NOTICE] * any(clip.words for clip in clips),
        backdrop=Backdrop(
            str(video.path),
            request.query,
            request.span,
            line.times,
            scores,
            fused.confidence,
            request.ranges,
            request.options,
            [(hit.source, hit.cue) for hit in found.hits if hit.match is not Match.NONE],
        ),
    )
    confidence = [fused.confidence[pick.peak] for pick in selection.picks]
    return Choice(result, selection.stills, whole, is_calibrated, confidence, found)
