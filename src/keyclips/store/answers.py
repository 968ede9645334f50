"""Answers that have been given, so that the same question is answered at once."""

from keyclips.store.database import Database

_KEPT_FOR_A_VIDEO = 64


def get(db: Database, video_id: str, key: str) -> bytes | None:
    query = "SELECT data FROM answers WHERE video_id = ? AND key = ?"
    return next((data for (data,) in db.execute(query, [video_id, key])), None)


def save(db: Database, track_id: int, key: str, data: bytes) -> None:
    """For the video of a track. Nothing is saved if that track has been forgotten meanwhile."""
    db.execute(
        "INSERT OR REPLACE INTO answers SELECT video_id, ?, ? FROM tracks WHERE id = ?",
        [key, data, track_id],
    )
    db.execute(
        "DELETE FROM answers WHERE rowid IN (SELECT a.rowid FROM answers a JOIN tracks t "
        "USING (video_id) WHERE t.id = ? ORDER BY a.rowid DESC LIMIT -1 OFFSET ?)",
        [track_id, _KEPT_FOR_A_VIDEO],
    )


def remove(db: Database, video_id: str) -> None:
    db.execute("DELETE FROM answers WHERE video_id = ?", [video_id])
