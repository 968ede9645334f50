"""Vectors in chunks of one minute, and the previews for contact sheets and closer looks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keyclips.arrays import Floats
from keyclips.store import codes
from keyclips.store.codes import Regions, Sketches
from keyclips.store.database import Database

# `regions` is by far the largest. It goes last, so that reading the others stops before it.
CHUNK_SECONDS = 60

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
# Something that moves, in one sample.
BLOB = np.dtype(
    [
        ("sample", "<i2"),
        ("cut_out", "<i2"),  # its row in `cut_outs`, if there is one
        ("box", "<f4", 4),
    ]
)


@dataclass(frozen=True)
class Chunk:
    number: int
    level: int
    samples: NDArray[Any]  # of SAMPLE
    vectors: Floats  # of whole frames
    blobs: NDArray[Any] = field(default_factory=lambda: np.zeros(0, BLOB))
    cut_outs: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # their vectors
    regions: Regions | None = None  # None if the encoder or the release gave none, or not read


def _sketch(chunk: Chunk) -> bytes:
    frames = chunk.vectors.astype(np.float32)
    parts = chunk.regions.vectors(frames) if chunk.regions else frames[:, None]
    centre = parts.mean(axis=1)[chunk.samples["row"] if len(chunk.samples) else [0]].mean(axis=0)
    everything = [part.reshape(-1, len(centre)) for part in (parts, chunk.cut_outs)]
    return codes.sketch(np.concatenate(everything, dtype=np.float32), centre)


def save(db: Database, track_id: int, chunk: Chunk, previews: Mapping[float, bytes]) -> None:
    db.execute(
        "INSERT OR REPLACE INTO chunks (track_id, number, level, dimensions, samples, codes, "
        "vectors, blobs, cut_outs, regions) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            *(track_id, chunk.number, chunk.level, chunk.vectors.shape[1]),
            *(chunk.samples.tobytes(), _sketch(chunk), chunk.vectors.astype("<f2").tobytes()),
            *(chunk.blobs.tobytes(), chunk.cut_outs.astype("<f2").tobytes()),
            chunk.regions and chunk.regions.records.tobytes(),
        ],
    )
    db.executemany(
        "INSERT OR IGNORE INTO previews VALUES (?, ?, ?)",
        [(track_id, seconds, jpeg) for seconds, jpeg in previews.items()],
    )


def _close_ups(blob: bytes, vectors: Floats) -> tuple[NDArray[Any], Floats]:
    """Version 1 kept its cut-outs among the frames' vectors, and did not record their boxes."""
    rows = np.frombuffer(blob, "<i2")
    used, numbers = np.unique(rows[rows >= 0], return_inverse=True)
    pairs = zip(np.flatnonzero(rows >= 0), numbers, strict=True)
    return np.array([(*pair, (0, 0, 1, 1)) for pair in pairs], BLOB), vectors[used]


def load(
    db: Database, track_id: int, number: int | None = None, *, with_regions: bool = False
) -> list[Chunk]:
    """One chunk, or all of them in order. Vectors are float16."""
    first, last = (0, 2**62) if number is None else (number, number)
    rows = db.execute(
        "SELECT number, level, dimensions, samples, vectors, close_ups, blobs, cut_outs, "
        f"{'regions' if with_regions else 'NULL'} FROM chunks "
        "WHERE track_id = ? AND number BETWEEN ? AND ? ORDER BY number",
        [track_id, first, last],
    )
    chunks = []
    for at, level, size, samples, frames, close_ups, blobs, cut_outs, regions in rows:
        vectors, small = (
            np.frombuffer(x or b"", "<f2").reshape(-1, size) for x in (frames, cut_outs)
        )
        moving = np.frombuffer(blobs or b"", BLOB), small
        if close_ups:
            moving = _close_ups(close_ups, vectors)
        chunks.append(
            Chunk(
                at,
                level,
                np.frombuffer(samples, SAMPLE),
                vectors,
                *moving,
                regions and Regions.read(regions, len(vectors), size),
            )
        )
    return chunks


def load_regions(db: Database, track_id: int, number: int) -> Regions | None:
    row = db.execute(
        "SELECT regions, length(vectors) / 2 / dimensions, dimensions FROM chunks "
        "WHERE track_id = ? AND number = ?",
        [track_id, number],
    ).fetchone()
    return Regions.read(*row) if row and row[0] else None


def truncate(db: Database, track_id: int, seconds: float) -> None:
    """Keep only the chunks that end by `seconds`."""
    number = int(seconds // CHUNK_SECONDS)
    db.execute("DELETE FROM chunks WHERE track_id = ? AND number >= ?", [track_id, number])
    db.execute(
        "DELETE FROM previews WHERE track_id = ? AND seconds >= ?",
        [track_id, number * CHUNK_SECONDS],
    )


def levels(db: Database, track_id: int) -> dict[int, int]:
    return dict(db.execute("SELECT number, level FROM chunks WHERE track_id = ?", [track_id]))


def load_sketches(db: Database, track_id: int) -> Sketches | None:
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
