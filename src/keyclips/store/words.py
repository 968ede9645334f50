"""Subtitles, speech and screen text."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from keyclips.results import Cue
from keyclips.store import LISTED
from keyclips.store.database import Database

# Each track's blob now holds its search terms (text/index.py).
_COLUMNS = "track_id, start_seconds, end_seconds, text, language, main, speaker, box"
_SAME_PLACE = 0.01  # of the picture's height


def _cue(row: Sequence[Any]) -> Cue:
    return Cue(*row[:-1])._replace(box=row[-1] and tuple(json.loads(row[-1])))


def add(db: Database, track_id: int, cues: Iterable[Cue]) -> None:
    for cue in cues:
        db.execute(
            f"INSERT INTO segments ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [track_id, *cue[:-1], cue.box and json.dumps([round(x, 4) for x in cue.box])],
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


def truncate(db: Database, track_id: int, seconds: float) -> None:
    """Keep only what comes before `seconds`."""
    values = {"track": track_id, "at": seconds}
    db.execute(
        "DELETE FROM segments WHERE track_id = :track AND (start_seconds >= :at OR :at = 0)", values
    )
    db.execute(
        "UPDATE segments SET end_seconds = :at WHERE track_id = :track AND end_seconds > :at",
        values,
    )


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
