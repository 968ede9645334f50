"""Four-bit copies of the vectors, which let a search of 1,000 hours fit in memory.

They only choose which chunks to score exactly. Each vector is kept as its chunk's mean plus a
rounded remainder, so repetitive footage, where approximate indexes fail, is the most precise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keyclips.arrays import Floats, Ints, Pixels

_STEP = 0.36  # of the remainder's RMS; near the best for 16 levels of a bell curve
_BLOCK = 256  # rows; as float32 they stay in the processor's cache


def pack(vectors: Floats) -> bytes:
    wide = np.pad(vectors.astype(np.float32), ((0, 0), (0, vectors.shape[1] % 2)))
    centre = wide.mean(axis=0).astype("<f2")
    rest = wide - centre
    # A few dimensions are far larger than the others, and must not be clipped.
    steps = np.maximum(_STEP * np.sqrt((rest**2).mean(axis=1)), np.abs(rest).max(axis=1) / 7.5)
    steps = np.maximum(steps, 1e-9).astype("<f4")
    levels = np.clip(np.rint(rest / steps[:, None] + 7.5), 0, 15).astype(np.uint8)
    return b"".join(
        [centre.tobytes(), steps.tobytes(), (levels[:, ::2] << 4 | levels[:, 1::2]).tobytes()]
    )


@dataclass(frozen=True)
class Codes:
    """The codes of one track."""

    numbers: Ints  # of the chunks
    starts: Ints  # each chunk's first row
    centres: Floats
    steps: Floats
    nibbles: Pixels

    def best_in_chunks(self, query: Floats) -> tuple[Floats, Floats]:
        """Each chunk's best score, roughly, and an upper bound of four standard errors."""
        query = np.pad(query, (0, len(query) % 2)).astype(np.float32)
        # byte = 16 * high + low, so the high halves need no unpacking.
        for_bytes = query[::2] / 16
        for_lows = query[1::2] - for_bytes
        sums = np.empty(len(self.nibbles), np.float32)
        for first in range(0, len(sums), _BLOCK):
            block = self.nibbles[first : first + _BLOCK]
            sums[first : first + _BLOCK] = (
                block.astype(np.float32) @ for_bytes + (block & 15).astype(np.float32) @ for_lows
            )
        rests = (sums - 7.5 * query.sum()) * self.steps
        slack = self.steps * (4 * float(np.linalg.norm(query)) / 12**0.5)
        base = self.centres @ query
        rough, bound = (base + np.maximum.reduceat(x, self.starts) for x in (rests, rests + slack))
        return rough, bound


def unpack(chunks: Sequence[tuple[int, bytes]], dimensions: int) -> Codes:
    width = dimensions + dimensions % 2
    counts = [(len(blob) - 2 * width) // (4 + width // 2) for _, blob in chunks]
    views = [(memoryview(blob), count) for (_, blob), count in zip(chunks, counts, strict=True)]
    centres = b"".join(view[: 2 * width] for view, _ in views)
    steps = b"".join(view[2 * width : 2 * width + 4 * count] for view, count in views)
    nibbles = b"".join(view[2 * width + 4 * count :] for view, count in views)
    return Codes(
        np.array([number for number, _ in chunks]),
        np.cumsum([0, *counts[:-1]]),
        np.frombuffer(centres, "<f2").reshape(-1, width).astype(np.float32),
        np.frombuffer(steps, "<f4"),
        np.frombuffer(nibbles, np.uint8).reshape(-1, width // 2),
    )
