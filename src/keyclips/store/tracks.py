"""Tracks, which are the jobs, and the leases by which live processes ask for them."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from keyclips.results import TrackKind
from keyclips.store.database import Database

LEASE_SECONDS = 10

# Why a finished track is rightly empty. Any other note says what could not be read.
NO_SUBTITLES = "none found"
HAS_SUBTITLES = "not needed: the video has subtitles"


class SupersededError(Exception):
    """The track was forgotten, reset or moved on by someone else."""


@dataclass(frozen=True)
class Track:
    id: int
    video_id: str
    kind: TrackKind
    model: str
    recipe: str | None
    level: int  # passes finished: pictures have three, and words one
    progress: float  # of the next pass, from 0 to 1
    revision: int
    seconds_left: float | None
    activity: str | None
    note: str | None
    error: str | None
    crashes: int  # since the last progress

    @property
    def is_empty(self) -> bool:
        return self.note in (NO_SUBTITLES, HAS_SUBTITLES)

    @property
    def warning(self) -> str | None:
        return None if self.is_empty else self.note


_COLUMNS = ", ".join(f"t.{field.name}" for field in fields(Track))
_LISTED = "(SELECT value FROM json_each(?))"


def of_videos(db: Database, video_ids: Iterable[str], encoder: str) -> dict[str, dict[str, Track]]:
    """Each video's tracks by kind. Pictures of other encoders stay stored but out of sight."""
    found: dict[str, dict[str, Track]] = {video_id: {} for video_id in video_ids}
    for row in db.execute(
        f"SELECT {_COLUMNS} FROM tracks t WHERE video_id IN {_LISTED} "
        "AND (kind != 'picture' OR model = ?) ORDER BY id",
        [json.dumps(list(found)), encoder],
    ):
        track = Track(*row)
        found[track.video_id][track.kind] = track
    return found


def get(db: Database, track_id: int) -> Track | None:
    row = db.execute(f"SELECT {_COLUMNS} FROM tracks t WHERE id = ?", [track_id]).fetchone()
    return Track(*row) if row else None


def add(db: Database, video_id: str, kind: TrackKind, model: str, recipe: str | None) -> None:
    db.execute(
        "INSERT OR IGNORE INTO tracks (video_id, kind, model, recipe) VALUES (?, ?, ?, ?)",
        [video_id, kind, model, recipe],
    )


def remove(db: Database, track: Track) -> None:
    db.execute("DELETE FROM tracks WHERE id = ?", [track.id])


def restart(db: Database, track: Track, recipe: str | None) -> None:
    """Replace a track by an empty one that the same processes are waiting for."""
    leases = db.execute(
        "SELECT owner, level, batch, expires FROM leases WHERE track_id = ?", [track.id]
    ).fetchall()
    if db.execute("DELETE FROM tracks WHERE id = ?", [track.id]).rowcount:
        add(db, track.video_id, track.kind, track.model, recipe)
        (new,) = db.execute("SELECT max(id) FROM tracks").fetchone()
        db.conn.executemany(
            "INSERT INTO leases VALUES (?, ?, ?, ?, ?)", [(new, *x) for x in leases]
        )


def update(db: Database, track_id: int, **changes: Any) -> None:
    assignments = ", ".join(f"{column} = :{column}" for column in changes)
    db.execute(f"UPDATE tracks SET {assignments} WHERE id = :id", {**changes, "id": track_id})


def advance(db: Database, track: Track, **changes: Any) -> Track:
    """Record a step, in the transaction that stores its work, unless the track has moved on."""
    now = get(db, track.id)
    if now is None or now.revision != track.revision:
        raise SupersededError
    update(db, track.id, revision=track.revision + 1, crashes=0, activity=None, **changes)
    advanced = get(db, track.id)
    assert advanced
    return advanced


def lease(db: Database, owner: str, track_id: int, level: int, batch: str) -> None:
    db.execute(
        "INSERT INTO leases SELECT id, ?, ?, ?, ? FROM tracks WHERE id = ? ON CONFLICT DO UPDATE "
        "SET level = max(level, excluded.level), expires = excluded.expires",
        [owner, level, batch, time.time() + LEASE_SECONDS, track_id],
    )


def held(db: Database, owner: str) -> set[int]:
    """The tracks that this owner still waits for."""
    rows = db.execute(
        "SELECT t.id FROM leases l JOIN tracks t ON t.id = track_id "
        "WHERE owner = ? AND l.level > t.level AND error IS NULL",
        [owner],
    )
    return {track_id for (track_id,) in rows}


def renew(db: Database, owner: str) -> None:
    now = time.time()
    db.execute("UPDATE leases SET expires = ? WHERE owner = ?", [now + LEASE_SECONDS, owner])
    # Long past their time, because a laptop that slept must find its own leases again.
    db.execute("DELETE FROM leases WHERE expires < ?", [now - 7 * 86400])


def release(db: Database, owner: str, track_ids: Iterable[int]) -> None:
    db.execute(
        f"DELETE FROM leases WHERE owner = ? AND track_id IN {_LISTED}",
        [owner, json.dumps(list(track_ids))],
    )


@dataclass(frozen=True)
class Wanted:
    track: Track
    level: int
    batch: str
    duration: float


def wanted(db: Database) -> list[Wanted]:
    """The unfinished tracks that a live process is waiting for."""
    rows = db.execute(
        f"SELECT {_COLUMNS}, max(l.level), batch, json_extract(info, '$.duration') FROM leases l "
        "JOIN tracks t ON t.id = track_id JOIN videos v ON v.id = video_id "
        "WHERE expires > ? AND l.level > t.level AND error IS NULL GROUP BY t.id",
        [time.time()],
    )
    return [Wanted(Track(*row[:-3]), *row[-3:]) for row in rows]
