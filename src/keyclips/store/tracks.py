"""Tracks: what has been read of a video, one row for each kind, variant and version."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from keyclips.states import Outcome
from keyclips.store import LISTED
from keyclips.store.database import Database


class SupersededError(Exception):
    """The track was forgotten, or moved on by someone else."""


@dataclass(frozen=True)
class Track:
    id: int
    video_id: str
    kind: str
    variant: str  # tells apart the tracks of a kind that are kept side by side, such as by model
    recipe: str | None  # a digest of its inputs, once they are known
    version: int  # of the code that made it
    level: int = 0  # passes finished
    progress: float = 0  # of the next pass, from 0 to 1
    revision: int = 0  # batches committed
    seconds_left: float | None = None
    activity: str | None = None
    note: str | None = None
    crashes: int = 0  # since the last progress
    outcome: Outcome = Outcome.WHOLE
    error: str | None = None  # how it failed in the environment that it was read for

    @property
    def is_empty(self) -> bool:
        return self.outcome is Outcome.EMPTY

    @property
    def warning(self) -> str | None:
        return self.note if self.outcome is Outcome.PARTIAL else None


def _select(db: Database, where: str, value: object, environment: str) -> list[Track]:
    columns = ", ".join(field.name for field in fields(Track))
    rows = db.execute(
        f"SELECT {columns} FROM tracks LEFT JOIN failures ON track_id = id AND environment = ? "
        f"WHERE {where} ORDER BY id",
        [environment, value],
    )
    return [Track(*row[:-2], outcome=Outcome(row[-2]), error=row[-1]) for row in rows]  # type: ignore[misc]


def of_videos(
    db: Database, video_ids: Iterable[str], environment: str = ""
) -> dict[str, list[Track]]:
    """Each video's tracks, oldest first."""
    found: dict[str, list[Track]] = {video_id: [] for video_id in video_ids}
    for track in _select(db, f"video_id IN {LISTED}", json.dumps(list(found)), environment):
        found[track.video_id].append(track)
    return found


def by_ids(db: Database, track_ids: Iterable[int]) -> list[Track]:
    return _select(db, f"id IN {LISTED}", json.dumps(list(track_ids)), "")


def get(db: Database, track_id: int) -> Track | None:
    return next(iter(by_ids(db, [track_id])), None)


def add(
    db: Database, video_id: str, kind: str, variant: str, recipe: str | None, version: int
) -> Track:
    values = (video_id, kind, variant, recipe, version)
    row = db.execute(
        "INSERT INTO tracks (video_id, kind, variant, recipe, version) VALUES (?, ?, ?, ?, ?)",
        values,
    )
    assert row.lastrowid
    return Track(row.lastrowid, *values)


def remove(db: Database, track: Track) -> None:
    db.execute("DELETE FROM tracks WHERE id = ?", [track.id])


def update(db: Database, track_id: int, **changes: Any) -> None:
    assignments = ", ".join(f"{column} = :{column}" for column in changes)
    db.execute(f"UPDATE tracks SET {assignments} WHERE id = :id", {**changes, "id": track_id})


def advance(db: Database, track: Track, **changes: Any) -> Track:
    """Record a step, in the transaction that stores its work, unless the track has moved on."""
    now = get(db, track.id)
    if now is None or now.revision != track.revision:
        raise SupersededError
    update(db, track.id, revision=track.revision + 1, crashes=0, activity=None, **changes)
    if changes.get("level", 0) > track.level:
        db.execute("DELETE FROM failures WHERE track_id = ?", [track.id])
    advanced = get(db, track.id)
    assert advanced
    return advanced


def fail(db: Database, track_id: int, environment: str, error: str) -> None:
    """A failure holds only in its environment: a process with other extras or another device
    makes an attempt of its own."""
    db.execute(
        "INSERT OR REPLACE INTO failures SELECT id, ?, ? FROM tracks WHERE id = ?",
        [environment, error, track_id],
    )
    update(db, track_id, activity=None, crashes=0)


def clear_failure(db: Database, track_id: int, environment: str) -> None:
    db.execute(
        "DELETE FROM failures WHERE track_id = ? AND environment = ?", [track_id, environment]
    )
