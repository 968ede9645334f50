"""Vectors at four bits a value: the regions of each frame, and a sketch of each chunk.

Both keep only the difference from a nearby vector, which is small and has no outsized dimensions.
A region is stored against its whole frame, and a sketch against its chunk's mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keyclips.arrays import Floats, Ints, Pixels, unit

_STEP = 0.36  # of the remainder's RMS; near the best for 16 levels of a bell curve
_BLOCK = 256  # rows; as float32 they stay in the processor's cache
_SKETCH_ROWS = 56  # 1.5 GB for 1,000 hours


def _even(vectors: Floats) -> Floats:
    """Two values share a byte."""
    wide = np.asarray(vectors, np.float32)
    return np.pad(wide, ((0, 0), (0, 1))) if wide.shape[1] % 2 else wide


def _quantize(rest: Floats) -> tuple[Floats, Pixels]:
    """A step for each row, and its levels."""
    # A few dimensions are far larger than the others, and must not be clipped.
    steps = np.maximum(_STEP * np.sqrt((rest**2).mean(axis=1)), np.abs(rest).max(axis=1) / 7.5)
    steps = np.maximum(steps, 1e-9).astype("<f4")
    levels = np.clip(np.rint(rest / steps[:, None] + 7.5), 0, 15).astype(np.uint8)
    return steps, levels[:, ::2] << 4 | levels[:, 1::2]


def _products(steps: Floats, nibbles: Pixels, queries: Floats) -> Floats:
    """Each row's dot product with each query. Shape (rows, queries)."""
    wide = _even(queries)
    # byte = 16 * high + low, so the high halves need no unpacking.
    for_bytes = wide[:, ::2].T / 16
    for_lows = wide[:, 1::2].T - for_bytes
    sums = np.empty((len(nibbles), len(wide)), np.float32)
    for first in range(0, len(sums), _BLOCK):
        block = nibbles[first : first + _BLOCK]
        sums[first : first + _BLOCK] = (
            block.astype(np.float32) @ for_bytes + (block & 15).astype(np.float32) @ for_lows
        )
    products: Floats = (sums - 7.5 * wide.sum(axis=1)) * steps[:, None]
    return products


def _record(dimensions: int) -> np.dtype[Any]:
    return np.dtype([("step", "<f4"), ("nibbles", "u1", (dimensions + 1) // 2)])


@dataclass(frozen=True)
class Regions:
    """What the regions of a chunk's frames add to each frame's own vector."""

    records: NDArray[Any]  # shape (frames, regions)

    @classmethod
    def of(cls, vectors: Floats) -> Regions:
        """`vectors` has the shape (frames, 1 + regions, dimensions), the whole frame first."""
        rest = vectors[:, 1:] - vectors[:, :1]
        records = np.empty(rest.shape[0] * rest.shape[1], _record(rest.shape[2]))
        records["step"], records["nibbles"] = _quantize(_even(rest.reshape(len(records), -1)))
        return cls(records.reshape(rest.shape[:2]))

    @classmethod
    def read(cls, blob: bytes, frames: int, dimensions: int) -> Regions:
        return cls(np.frombuffer(blob, _record(dimensions)).reshape(frames, -1))

    def __add__(self, later: Regions) -> Regions:
        return Regions(np.concatenate([self.records, later.records]))

    @classmethod
    def none(cls, frames: int, dimensions: int) -> Regions:
        """One region for each frame, which adds nothing to it."""
        return cls(np.zeros((frames, 1), _record(dimensions)))

    def products(self, queries: Floats) -> Floats:
        """Shape (frames, regions, queries)."""
        flat = self.records.ravel()
        return _products(flat["step"], flat["nibbles"], queries).reshape(*self.records.shape, -1)

    def vectors(self, frames: Floats) -> Floats:
        """Shape (frames, 1 + regions, dimensions), given the vectors of the whole frames."""
        nibbles = self.records["nibbles"]
        levels = np.stack([nibbles >> 4, nibbles & 15], axis=-1).reshape(*nibbles.shape[:2], -1)
        vectors = np.zeros((len(frames), 1 + levels.shape[1], frames.shape[1]), np.float32)
        vectors[:, 1:] = levels[..., : frames.shape[1]]
        vectors[:, 1:] -= 7.5
        vectors[:, 1:] *= self.records["step"][..., None]
        vectors += frames.astype(np.float32)[:, None]
        return vectors


def _most_different(vectors: Floats, centre: Floats) -> list[int]:
    """Each is the farthest from those before it, so that a rare thing is among them."""
    nearest = vectors @ unit(centre)
    chosen: list[int] = []
    while len(chosen) < min(_SKETCH_ROWS, len(vectors)):
        chosen.append(int(nearest.argmin()))
        nearest = np.maximum(nearest, vectors @ vectors[chosen[-1]])
    return chosen


def sketch(vectors: Floats, centre: Floats) -> bytes:
    """A chunk in 23 KB: its usual vector, and the few of its vectors that differ most."""
    middle = _even(centre[None])[0].astype("<f2")
    steps, nibbles = _quantize(_even(vectors[_most_different(vectors, centre)]) - middle)
    return b"".join([middle.tobytes(), steps.tobytes(), nibbles.tobytes()])


@dataclass(frozen=True)
class Sketches:
    """The sketches of one track. They choose which chunks to read, and show what is usual."""

    numbers: Ints  # of the chunks
    starts: Ints  # each chunk's first row
    centres: Floats
    steps: Floats
    nibbles: Pixels

    def usual_scores(self, queries: Floats) -> Floats:
        """Each chunk's mean score."""
        scores: Floats = (self.centres @ _even(queries).T).max(axis=1)
        return scores

    def best_scores(self, queries: Floats) -> Floats:
        """Each chunk's best score, roughly."""
        rests = np.maximum.reduceat(_products(self.steps, self.nibbles, queries), self.starts)
        scores: Floats = (self.centres @ _even(queries).T + rests).max(axis=1)
        return scores


def unpack(chunks: Sequence[tuple[int, bytes]], dimensions: int) -> Sketches:
    width = dimensions + dimensions % 2
    counts = [(len(blob) - 2 * width) // (4 + width // 2) for _, blob in chunks]
    views = [(memoryview(blob), count) for (_, blob), count in zip(chunks, counts, strict=True)]
    centres = b"".join(view[: 2 * width] for view, _ in views)
    steps = b"".join(view[2 * width : 2 * width + 4 * count] for view, count in views)
    nibbles = b"".join(view[2 * width + 4 * count :] for view, count in views)
    return Sketches(
        np.array([number for number, _ in chunks]),
        np.cumsum([0, *counts[:-1]]),
        np.frombuffer(centres, "<f2").reshape(-1, width).astype(np.float32),
        np.frombuffer(steps, "<f4"),
        np.frombuffer(nibbles, np.uint8).reshape(-1, width // 2),
    )
