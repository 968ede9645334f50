"""Vectors in chunks of one minute, and the small previews that contact sheets are drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keyclips.arrays import Floats, Ints
from keyclips.store import codes
from keyclips.store.database import Database

PICTURE_SCHEMA: tuple[str, ...] = ()

CHUNK_SECONDS = 60
NO_ROW = -1

SAMPLE = np.dtype(
    [
        ("time", "<f8"),  # where the sample stands
        ("seconds", "<f8"),  # its frame's true time
        ("end", "<f8"),  # up to when it stands for the picture
        ("row", "<i2"),  # its vector, or a look-alike's
        ("twin", "<i2"),  # the earlier sample that it repeats, or itself
        ("embedded", "?"),  # the vector is its own or its twin's
        ("on_grid", "?"),
        ("cut", "?"),  # a cut follows it
    ]
)


@dataclass(frozen=True)
class Chunk:
    number: int
    level: int
    samples: NDArray[Any]  # of SAMPLE
    vectors: Floats
    close_ups: Ints | None = None  # for each sample, the row of a part of its frame, or NO_ROW

    @property
    def closest_rows(self) -> Ints:
        """For each sample, the row of its close-up if it has one, and else its own."""
        rows: Ints = self.samples["row"]
        if self.close_ups is None:
            return rows
        return np.where(self.close_ups == NO_ROW, rows, self.close_ups)


def save(db: Database, track_id: int, chunk: Chunk, previews: Mapping[float, bytes]) -> None:
    vectors = chunk.vectors.astype("<f2")
    blobs = [chunk.samples.tobytes(), codes.pack(vectors), vectors.tobytes()]
    close_ups = None if chunk.close_ups is None else chunk.close_ups.astype("<i2").tobytes()
    db.execute(
        "INSERT OR REPLACE INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [track_id, chunk.number, chunk.level, vectors.shape[1], *blobs, close_ups],
    )
    db.conn.executemany(
        "INSERT OR IGNORE INTO previews VALUES (?, ?, ?)",
        [(track_id, seconds, jpeg) for seconds, jpeg in previews.items()],
    )


def load(db: Database, track_id: int, number: int | None = None) -> list[Chunk]:
    """One chunk, or all of them in order. Vectors are float16."""
    first, last = (0, 2**62) if number is None else (number, number)
    rows = db.execute(
        "SELECT number, level, dimensions, samples, vectors, close_ups FROM chunks "
        "WHERE track_id = ? AND number BETWEEN ? AND ? ORDER BY number",
        [track_id, first, last],
    )
    return [
        Chunk(
            n,
            level,
            np.frombuffer(samples, SAMPLE),
            np.frombuffer(blob, "<f2").reshape(-1, size),
            np.frombuffer(close_ups, "<i2") if close_ups else None,
        )
        for n, level, size, samples, blob, close_ups in rows
    ]


def levels(db: Database, track_id: int) -> dict[int, int]:
    return dict(db.execute("SELECT number, level FROM chunks WHERE track_id = ?", [track_id]))


def load_codes(db: Database, track_id: int) -> codes.Codes | None:
    rows = db.execute(
        "SELECT number, codes, dimensions FROM chunks WHERE track_id = ? ORDER BY number",
        [track_id],
    ).fetchall()
    return codes.unpack([row[:2] for row in rows], rows[0][2]) if rows else None


def preview(db: Database, track_id: int, seconds: float) -> tuple[float, bytes] | None:
    """The last preview at or before a time, or else the first. A repeated frame has none."""
    for order in ("seconds <= ? ORDER BY seconds DESC", "seconds > ? ORDER BY seconds"):
        row = db.execute(
            f"SELECT seconds, jpeg FROM previews WHERE track_id = ? AND {order} LIMIT 1",
            [track_id, seconds + 1e-4],
        ).fetchone()
        if row:
            return row[0], row[1]
    return None
