"""Choose the minutes whose regions are worth reading, from the sketches that stay in memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from keyclips.arrays import Floats
from keyclips.models.catalogue import cores
from keyclips.selection.timeline import Range
from keyclips.store.codes import Sketches
from keyclips.store.pictures import CHUNK_SECONDS

MOST_CHUNKS = 256  # each takes about a millisecond
# A sketch can underrate a small thing by this much, so each video's best chunks get a head start.
_HEAD_START, _OF_EACH = 0.04, 2


def best_chunks(
    sketches: Mapping[int, Sketches],
    bars: Mapping[int, float],
    queries: Floats,
    ranges: Sequence[Range] | None,
    most: int,
) -> dict[int, list[int]]:
    """By track id, the numbers of the `most` chunks that score best against their track's bar."""
    track_ids = np.repeat(list(sketches), [len(own.numbers) for own in sketches.values()])
    numbers = np.concatenate([own.numbers for own in sketches.values()])
    wanted = np.arange(len(numbers))
    if ranges:
        starts = numbers * CHUNK_SECONDS
        touched = [(starts < end + 1) & (starts + CHUNK_SECONDS > start) for start, end in ranges]
        wanted = np.flatnonzero(np.any(touched, axis=0))

    def rough_scores(track_id: int) -> Floats:
        scores = sketches[track_id].best_scores(queries) - bars[track_id]
        scores[np.argsort(-scores)[:_OF_EACH]] += _HEAD_START
        return scores

    if len(wanted) > most:
        with ThreadPoolExecutor(min(cores(), 4)) as pool:
            rough = np.concatenate([*pool.map(rough_scores, sketches)])
        wanted = np.sort(wanted[np.argsort(-rough[wanted], kind="stable")[:most]])
    chosen = defaultdict(list)
    for track_id, number in zip(track_ids[wanted].tolist(), numbers[wanted].tolist(), strict=True):
        chosen[track_id].append(number)
    return chosen
