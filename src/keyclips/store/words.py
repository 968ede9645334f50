"""Subtitles, speech and screen text, with their full-text index."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from keyclips.results import Cue
from keyclips.store.database import LISTED, Database
from keyclips.store.terms import indexed_form

WORD_SCHEMA: tuple[str, ...] = ()

_COLUMNS = "track_id, start_seconds, end_seconds, text, language, main, speaker, box"
_SAME_PLACE = 0.01  # of the picture's height


def _cue(row: Sequence[Any]) -> Cue:
    return Cue(*row[:-1])._replace(box=row[-1] and tuple(json.loads(row[-1])))


def add(db: Database, track_id: int, cues: Iterable[Cue]) -> None:
    for cue in cues:
        row = db.execute(
            f"INSERT INTO segments ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [track_id, *cue[:-1], cue.box and json.dumps([round(x, 4) for x in cue.box])],
        )
        db.execute(
            "INSERT INTO segments_fts (rowid, terms) VALUES (?, ?)",
            [row.lastrowid, indexed_form(cue.text)],
        )


def add_or_extend(db: Database, track_id: int, cues: Iterable[Cue]) -> None:
    """Text that stays in its place on screen from one step to the next is one span."""
    for cue in cues:
        extended = db.execute(
            "UPDATE segments SET end_seconds = max(end_seconds, ?) WHERE track_id = ? AND text = ? "
            "AND end_seconds >= ? - 1.01 AND coalesce(abs(json_extract(box, '$[1]') - ?), 0) < ?",
            [cue.end, track_id, cue.text, cue.start, cue.box and cue.box[1], _SAME_PLACE],
        )
        if not extended.rowcount:
            add(db, track_id, [cue])


def between(
    db: Database, track_ids: Iterable[int], start: float, end: float
) -> list[tuple[int, Cue]]:
    """The cues that overlap a range, in time order, each with its track."""
    rows = db.execute(
        f"SELECT {_COLUMNS} FROM segments WHERE track_id IN {LISTED} "
        "AND start_seconds < ? AND end_seconds > ? ORDER BY start_seconds, id",
        [json.dumps(list(track_ids)), end, start],
    )
    return [(row[0], _cue(row[1:])) for row in rows]


def matching(
    db: Database,
    track_ids: Iterable[int],
    expression: str,
    ranges: Sequence[tuple[float, float]],
    limit: int,
) -> dict[int, tuple[int, Cue]]:
    """By row id, best first: the cues that match an FTS5 expression, each with its track."""
    overlaps = " OR ".join(["end_seconds > ? AND start_seconds < ?"] * len(ranges))
    rows = db.execute(
        f"SELECT s.id, {_COLUMNS} FROM segments_fts f CROSS JOIN segments s ON s.id = f.rowid "
        f"WHERE segments_fts MATCH ? AND track_id IN {LISTED} "
        f"AND ({overlaps}) ORDER BY rank LIMIT ?",
        [expression, json.dumps(list(track_ids)), *chain.from_iterable(ranges), limit],
    )
    return {row[0]: (row[1], _cue(row[2:])) for row in rows}


def ids_matching(db: Database, expression: str) -> set[int]:
    rows = db.execute("SELECT rowid FROM segments_fts WHERE segments_fts MATCH ?", [expression])
    return {key for (key,) in rows}


def approximate_total(db: Database) -> int:
    return int(db.execute("SELECT max(id) - min(id) + 1 FROM segments").fetchone()[0])
