"""Whether what was searched for is there. Selection and library search both ask here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from keyclips.retrieval.relevance import Relevance, Search
from keyclips.retrieval.terms import is_broad, query_terms
from keyclips.states import Match

_PLAINLY_THERE = 1.6


@dataclass(frozen=True)
class Verdict:
    match: Match
    about_the_whole: bool  # the query names nothing to look for, like "summarise this video"


def picture_match(confidence: float) -> Match:
    return list(Match)[int(confidence >= 0) + int(confidence >= 1)]


def best_match(matches: Iterable[Match]) -> Match:
    return max(matches, key=lambda match: match.strength, default=Match.NONE)


def judge(search: Search, found: Sequence[Relevance]) -> Verdict:
    curves = [own.pictures for own in found if own.pictures]
    hits = [own.hits[0] for own in found if own.hits]
    seen = max((float(curve.confidence.max()) for curve in curves), default=-1)
    heard = () if search.as_in_the_paper else (hit.match for hit in hits)
    match = best_match([picture_match(seen), *heard])
    if search.text is None or not curves:
        return Verdict(match, about_the_whole=False)

    nameless = not query_terms(" ".join([search.text, *search.options]))
    like_a_summary = curves[0].query.about_the_whole
    if any(hit.is_exact for hit in hits):
        about_the_whole = nameless and like_a_summary
    else:
        about_the_whole = nameless or (like_a_summary and seen < _PLAINLY_THERE)
    if about_the_whole or (match is Match.NONE and is_broad(search.text)):
        match = Match.WEAK
    return Verdict(match, about_the_whole)
