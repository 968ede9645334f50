"""Rank subtitles, speech and screen text against a query."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from keyclips.jobs.versions import VideoTracks
from keyclips.results import Cue
from keyclips.retrieval.terms import Term, query_terms
from keyclips.states import Match
from keyclips.store import words
from keyclips.store.database import Database
from keyclips.store.terms import indexed_form
from keyclips.store.tracks import Track

if TYPE_CHECKING:
    from keyclips.retrieval.relevance import Search

_CANDIDATES = 400
_MOST_TERMS = 48
_NEAR_SECONDS = 4
_TOUCHING_SECONDS = 3
_NEIGHBOUR_CREDIT = 0.8  # a sentence often runs over two cues, and a slide has several lines
_LEAST_COVERAGE, _WEAK_COVERAGE, _STRONG_COVERAGE = 0.3, 0.45, 0.75


@dataclass(frozen=True)
class Hit:
    track: Track
    cue: Cue
    peak: float  # a moment of the best words
    coverage: float  # the share of the query that is found here, rare words counting most

    @property
    def source(self) -> str:
        return self.track.kind

    @property
    def confidence(self) -> float:
        """On the pictures' scale, where a scene that is plainly there has about 2."""
        return (self.coverage - 0.4) * 5

    @property
    def match(self) -> Match:
        return list(Match)[(self.coverage >= _WEAK_COVERAGE) + (self.coverage >= _STRONG_COVERAGE)]

    @property
    def is_exact(self) -> bool:
        """Those very words are in the video."""
        return self.coverage > 0.99


def search_videos(db: Database, scope: Sequence[VideoTracks], wanted: "Search") -> list[list[Hit]]:
    """For each video, its hits that come near its best one, best first."""
    tracks = {key: track for own in scope for key, track in own.words(wanted.sources).items()}
    ranges = wanted.ranges or ((0, math.inf),)
    found: dict[str, list[Hit]] = defaultdict(list)
    for hit in search(db, tracks, wanted.text, wanted.options, ranges) if wanted.text else ():
        hits = found[hit.track.video_id]
        if hit.coverage >= max(_LEAST_COVERAGE, 0.7 * hits[0].coverage if hits else 0):
            hits.append(hit)
    return [found[own.video.id] for own in scope]


def joined(hits: Sequence[Hit], limit: int) -> list[Hit]:
    """The best `limit`, with the neighbouring hits of one track joined into one."""
    kept: list[Hit] = []
    for hit in hits:
        for at, old in enumerate(kept):
            apart = max(hit.cue.start - old.cue.end, old.cue.start - hit.cue.end)
            if old.track.id == hit.track.id and apart < _TOUCHING_SECONDS:
                if len(old.cue.text) < 300 and hit.cue.text not in old.cue.text:
                    first, last = sorted([old.cue, hit.cue], key=lambda cue: cue.start)
                    end, text = max(first.end, last.end), f"{first.text} {last.text}"
                    kept[at] = replace(old, cue=first._replace(end=end, text=text))
                break
        else:
            if len(kept) < limit:
                kept.append(hit)
    return kept


def search(
    db: Database,
    tracks: Mapping[int, Track],
    query: str,
    options: Sequence[str] = (),
    ranges: Sequence[tuple[float, float]] = ((0, math.inf),),
) -> list[Hit]:
    """Best first. The words of an option help a place that the question already points to."""
    terms = query_terms(query)[:_MOST_TERMS]
    if not terms:  # nothing but small words: look for exactly those, in that order
        terms = [Term(f'"{phrase}"')] if (phrase := indexed_form(query)) else []
    if not terms or not tracks:
        return []
    # bm25 alone cannot say how good a hit is, so it only picks the candidates.
    expression = " OR ".join(term.expression for term in terms)
    if not (found := words.matching(db, tracks, expression, ranges, _CANDIDATES)):
        return []
    weights, holders = _weigh(db, terms, found)
    answers = [
        [words.ids_matching(db, term.expression) & found.keys() for term in query_terms(option)[:4]]
        for option in options
    ]

    by_track = defaultdict(list)
    for key, (track_id, cue) in found.items():
        by_track[track_id].append((key, cue))
    hits = []
    for key, (track_id, cue) in found.items():
        near = {
            other_key
            for other_key, other in by_track[track_id]
            if other.start - _NEAR_SECONDS < cue.end and cue.start - _NEAR_SECONDS < other.end
        }
        credits = [1 if key in keys else _NEIGHBOUR_CREDIT * bool(near & keys) for keys in holders]
        share = sum(w * credit for w, credit in zip(weights, credits, strict=True)) / sum(weights)
        if any(sets and all(key in keys for keys in sets) for sets in answers):
            share += (1 - share) * 0.3
        hits.append(
            Hit(tracks[track_id], cue, cue.start + min((cue.end - cue.start) / 2, 1), share)
        )
    return sorted(hits, key=lambda hit: -round(hit.coverage, 6))


def _weigh(
    db: Database, terms: Sequence[Term], found: dict[int, tuple[int, Cue]]
) -> tuple[list[float], list[set[int]]]:
    """Each term's rarity, and the candidates that hold it."""
    total = words.approximate_total(db)
    weights, holders = [], []
    for term in terms:
        keys = words.ids_matching(db, term.expression)
        rarity = math.log(1 + (total + 100) / max(len(keys), 1))
        weights.append(term.weight * rarity * (1 if keys or term.is_word else 0.3))
        holders.append(keys & found.keys())
    return weights, holders
