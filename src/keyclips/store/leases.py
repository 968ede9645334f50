"""Leases, by which live processes ask for unfinished tracks."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass

from keyclips.store import LISTED, tracks
from keyclips.store.database import Database
from keyclips.store.tracks import Track

LEASE_SECONDS = 10

_OPEN = (
    "FROM leases l JOIN tracks t ON t.id = l.track_id JOIN videos v ON v.id = t.video_id "
    "WHERE l.level > t.level AND NOT EXISTS "
    "(SELECT 1 FROM failures f WHERE f.track_id = t.id AND f.environment = l.environment)"
)


@dataclass(frozen=True)
class Owner:
    id: str
    environment: str  # its device and extras, which decide what it can do


@dataclass(frozen=True)
class Wanted:
    """An unfinished track that live processes are waiting for."""

    track: Track
    owners: list[str]
    batch: str  # the folder or video that it was asked for with
    duration: float
    is_awaited: bool = False  # a query cannot be answered without it


def take(db: Database, owner: Owner, track_id: int, level: int, batch: str) -> None:
    db.execute(
        "INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE "
        "SET level = max(level, excluded.level), expires = excluded.expires",
        [track_id, owner.id, level, batch, time.time() + LEASE_SECONDS, owner.environment],
    )


def mark_awaited(db: Database, owner: Owner, track_ids: Iterable[int], level: int) -> None:
    db.execute(
        "UPDATE leases SET awaited_level = max(awaited_level, ?) "
        f"WHERE owner = ? AND track_id IN {LISTED}",
        [level, owner.id, json.dumps(list(track_ids))],
    )


def held(db: Database, owner: Owner) -> dict[int, int]:
    """The tracks that this owner still waits for, each with the level that it wants."""
    return dict(db.execute(f"SELECT t.id, l.level {_OPEN} AND owner = ?", [owner.id]))


def renew(db: Database, owner: Owner) -> None:
    now = time.time()
    db.execute("UPDATE leases SET expires = ? WHERE owner = ?", [now + LEASE_SECONDS, owner.id])
    # Long past their time, because a laptop that slept must find its own leases again.
    db.execute("DELETE FROM leases WHERE expires < ?", [now - 7 * 86400])


def release(db: Database, owner: Owner, track_ids: Iterable[int]) -> None:
    db.execute(
        f"DELETE FROM leases WHERE owner = ? AND track_id IN {LISTED}",
        [owner.id, json.dumps(list(track_ids))],
    )


def drop_fulfilled(db: Database, track: Track) -> None:
    db.execute("DELETE FROM leases WHERE track_id = ? AND level <= ?", [track.id, track.level])


def wanted(db: Database) -> list[Wanted]:
    rows = db.execute(
        f"SELECT t.id, json_group_array(owner), batch, json_extract(info, '$.duration'), "
        f"max(awaited_level) > t.level {_OPEN} AND expires > ? GROUP BY t.id ORDER BY t.id",
        [time.time()],
    ).fetchall()
    found = tracks.by_ids(db, (row[0] for row in rows))
    return [
        Wanted(track, json.loads(owners), batch, duration, bool(is_awaited))
        for track, (_, owners, batch, duration, is_awaited) in zip(found, rows, strict=True)
    ]
