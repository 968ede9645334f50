"""Numbered blocks of bytes, for a kind of track that needs no table of its own."""

from collections.abc import Mapping

from keyclips.store.database import Database


def save(db: Database, track_id: int, blobs: Mapping[int, bytes]) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO blobs VALUES (?, ?, ?)",
        [(track_id, number, data) for number, data in blobs.items()],
    )


def get(db: Database, track_id: int, number: int) -> bytes | None:
    query = "SELECT data FROM blobs WHERE track_id = ? AND number = ?"
    return next((data for (data,) in db.execute(query, [track_id, number])), None)


def load(db: Database, track_id: int) -> dict[int, bytes]:
    rows = db.execute(
        "SELECT number, data FROM blobs WHERE track_id = ? ORDER BY number", [track_id]
    )
    return dict(rows)
