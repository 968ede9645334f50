"""Whether what was searched for is there. Selection and library search both ask here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from keyclips.retrieval.relevance import Relevance, Search
from keyclips.retrieval.terms import names_a_topic
from keyclips.states import Match, State
from keyclips.tracks import PICTURE

_PLAINLY_THERE = 1.6
_UNPROVEN = (
    "Nothing matches, but this search saw too little to rule it out: only whole frames, or only "
    "some of them. Look at the frames, or search again once the index is ready."
)
_WHOLE_FRAMES_ONLY = "`region` was ignored where the index has whole frames only."


@dataclass(frozen=True)
class Verdict:
    match: Match
    about_the_whole: bool  # the query names nothing to look for, like "summarise this video"
    is_unproven: bool = False  # nothing matches, but the index could have missed it


def picture_match(confidence: float) -> Match:
    return list(Match)[int(confidence >= 0) + int(confidence >= 1)]


def best_match(matches: Iterable[Match]) -> Match:
    return max(matches, key=lambda match: match.strength, default=Match.NONE)


def _can_deny(found: Relevance, search: Search) -> bool:
    """Whole frames miss most small things, and a sparse pass most brief ones."""
    if not found.tracks.video.info.has_picture or PICTURE not in (search.sources or [PICTURE]):
        return True
    track = found.tracks.get(PICTURE)
    is_coarse = found.pictures and not found.pictures.has_regions
    return bool(track and track.level >= State.READY.level and not is_coarse)


def judge(search: Search, found: Sequence[Relevance]) -> Verdict:
    curves = [own.pictures for own in found if own.pictures]
    hits = [own.hits[0] for own in found if own.hits]
    seen = max((float(curve.confidence.max()) for curve in curves), default=-1)
    heard = () if search.as_in_the_paper else (hit.match for hit in hits)
    match = best_match([picture_match(seen), *heard])
    if curves and curves[0].about_the_whole:
        # To the encoder, any abstract question is like "summarise this video".
        is_said = any(names_a_topic(search.text or "", is_found=hit.is_exact) for hit in hits)
        if seen < _PLAINLY_THERE and not is_said:
            return Verdict(Match.WEAK, about_the_whole=True)
    if match is Match.NONE and not all(_can_deny(own, search) for own in found):
        return Verdict(Match.WEAK, about_the_whole=False, is_unproven=True)
    return Verdict(match, about_the_whole=False)


def remarks(search: Search, found: Sequence[Relevance], verdict: Verdict) -> list[str]:
    is_coarse = any(own.pictures and not own.pictures.has_regions for own in found)
    return [_UNPROVEN] * verdict.is_unproven + [_WHOLE_FRAMES_ONLY] * bool(
        search.region and is_coarse
    )
