"""Subtitles, speech and screen text, and the search over them."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from keyclips.results import Cue
from keyclips.store.database import Database
from keyclips.store.terms import Term, indexed_form, query_terms

_CANDIDATES = 400
_MOST_TERMS = 48
_NEAR_SECONDS = 4
_NEIGHBOUR_CREDIT = 0.8  # a sentence often runs over two cues, and a slide has several lines
_LISTED = "(SELECT value FROM json_each(?))"
_COLUMNS = "track_id, start_seconds, end_seconds, text, language, main, speaker"


@dataclass(frozen=True)
class Hit:
    track_id: int
    cue: Cue
    coverage: float  # the share of the query that is found here, rare words counting most


def add(db: Database, track_id: int, cues: Iterable[Cue]) -> None:
    for cue in cues:
        row = db.execute(
            f"INSERT INTO segments ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", [track_id, *cue]
        )
        db.execute(
            "INSERT INTO segments_fts (rowid, terms) VALUES (?, ?)",
            [row.lastrowid, indexed_form(cue.text)],
        )


def add_or_extend(db: Database, track_id: int, cues: Iterable[Cue]) -> None:
    """Text that stays on screen from one step to the next is one span."""
    for cue in cues:
        extended = db.execute(
            "UPDATE segments SET end_seconds = max(end_seconds, ?) WHERE track_id = ? AND text = ? "
            "AND end_seconds >= ? - 1.01",
            [cue.end, track_id, cue.text, cue.start],
        )
        if not extended.rowcount:
            add(db, track_id, [cue])


def count(db: Database, track_id: int) -> int:
    return int(
        db.execute("SELECT count(*) FROM segments WHERE track_id = ?", [track_id]).fetchone()[0]
    )


def between(
    db: Database, track_ids: Iterable[int], start: float, end: float
) -> list[tuple[int, Cue]]:
    """The cues that overlap a range, in time order, each with its track."""
    rows = db.execute(
        f"SELECT {_COLUMNS} FROM segments WHERE track_id IN {_LISTED} "
        "AND start_seconds < ? AND end_seconds > ? ORDER BY start_seconds, id",
        [json.dumps(list(track_ids)), end, start],
    )
    return [(row[0], Cue(*row[1:])) for row in rows]


def search(
    db: Database,
    track_ids: Iterable[int],
    query: str,
    options: Sequence[str] = (),
    ranges: Sequence[tuple[float, float]] = ((0, math.inf),),
) -> list[Hit]:
    """Best first. The words of an option help a place that the question already points to."""
    terms = query_terms(query)[:_MOST_TERMS]
    if not terms:  # nothing but small words: look for exactly those, in that order
        terms = [Term(f'"{phrase}"')] if (phrase := indexed_form(query)) else []
    tracks = list(track_ids)
    if not terms or not tracks:
        return []
    expression = " OR ".join(term.expression for term in terms)
    overlaps = " OR ".join(["end_seconds > ? AND start_seconds < ?"] * len(ranges))
    # bm25 alone cannot say how good a hit is, so it only picks the candidates.
    rows = db.execute(
        f"SELECT s.id, {_COLUMNS} FROM segments_fts f CROSS JOIN segments s ON s.id = f.rowid "
        f"WHERE segments_fts MATCH ? AND track_id IN {_LISTED} "
        f"AND ({overlaps}) ORDER BY rank LIMIT ?",
        [expression, json.dumps(tracks), *chain.from_iterable(ranges), _CANDIDATES],
    ).fetchall()
    if not rows:
        return []
    found = {row[0]: (row[1], Cue(*row[2:])) for row in rows}
    weights, holders = _weigh(db, terms, found)
    answers = [
        [_holders(db, term) & found.keys() for term in query_terms(option)[:4]]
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
        hits.append(Hit(track_id, cue, share))
    return sorted(hits, key=lambda hit: -round(hit.coverage, 6))


def _holders(db: Database, term: Term) -> set[int]:
    rows = db.execute(
        "SELECT rowid FROM segments_fts WHERE segments_fts MATCH ?", [term.expression]
    )
    return {key for (key,) in rows}


def _weigh(
    db: Database, terms: Sequence[Term], found: dict[int, tuple[int, Cue]]
) -> tuple[list[float], list[set[int]]]:
    """Each term's rarity, and the candidates that hold it."""
    (total,) = db.execute("SELECT max(id) - min(id) + 1 FROM segments").fetchone()
    weights, holders = [], []
    for term in terms:
        keys = _holders(db, term)
        rarity = math.log(1 + (total + 100) / max(len(keys), 1))
        weights.append(term.weight * rarity * (1 if keys or term.is_word else 0.3))
        holders.append(keys & found.keys())
    return weights, holders
