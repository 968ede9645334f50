"""Across many videos, find the minutes that could hold the best moments, and read only those."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from keyclips.models.catalogue import cores
from keyclips.models.queries import Query
from keyclips.retrieval import pictures
from keyclips.retrieval.relevance import Curve
from keyclips.selection.moments import best_moments
from keyclips.store import pictures as stored
from keyclips.store.codes import Codes
from keyclips.store.database import Database
from keyclips.store.pictures import Chunk

_FIRST_CHUNKS, _MOST_CHUNKS = 32, 512


def best_curves(
    db: Database, codes: Mapping[int, Codes], query: Query, limit: int
) -> dict[int, Curve]:
    """By track id, like `codes`. Chunks are scored exactly, the most promising first, until no
    other chunk's upper bound can beat the `limit` best moments."""
    if not codes:
        return {}
    with ThreadPoolExecutor(min(cores(), 4)) as pool:
        scored = list(pool.map(lambda own: own.best_in_chunks(query.vectors[0]), codes.values()))
    rough, bound = (query.confidence(np.concatenate(part)) for part in zip(*scored, strict=True))
    track_ids = np.repeat(list(codes), [len(own.numbers) for own in codes.values()])
    numbers = np.concatenate([own.numbers for own in codes.values()])

    order, is_read = np.argsort(-rough, kind="stable"), np.zeros(len(rough), bool)
    chunks: dict[int, list[Chunk]] = defaultdict(list)
    curves: dict[int, Curve] = {}
    peaks: dict[int, list[float]] = {}
    batch = order[: _FIRST_CHUNKS + limit]
    while len(batch):
        for track_id, number in zip(
            track_ids[batch].tolist(), numbers[batch].tolist(), strict=True
        ):
            chunks[track_id] += [c for c in stored.load(db, track_id, number) if len(c.samples)]
        for track_id in (key for key in set(track_ids[batch].tolist()) if chunks[key]):
            line = pictures.timeline_of(sorted(chunks[track_id], key=lambda chunk: chunk.number))
            curve = curves[track_id] = pictures.score(line, query)
            moments = best_moments(line.times, line.ends, curve.confidence, limit)
            peaks[track_id] = [moment.confidence for moment in moments]
        is_read[batch] = True
        best = sorted((peak for own in peaks.values() for peak in own), reverse=True)
        to_beat = best[limit - 1] if len(best) >= limit else -np.inf
        hopeful, count = order[~is_read[order] & (bound[order] > to_beat)], int(is_read.sum())
        batch = hopeful[: min(count, max(_MOST_CHUNKS - count, 0))]
    return curves
