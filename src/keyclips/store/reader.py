"""The read-only view of the index that a track gets while it is being built."""

import math

from keyclips.results import Cue
from keyclips.store import pictures, words
from keyclips.store.database import Store
from keyclips.store.pictures import Chunk


class Reader:
    def __init__(self, store: Store) -> None:
        self._store = store

    def chunk(self, track_id: int, number: int) -> Chunk | None:
        with self._store.read() as db:
            return next(iter(pictures.load(db, track_id, number, with_regions=True)), None)

    def chunk_levels(self, track_id: int) -> dict[int, int]:
        with self._store.read() as db:
            return pictures.levels(db, track_id)

    def cues(self, track_id: int) -> list[Cue]:
        with self._store.read() as db:
            return [cue for _, cue in words.between(db, [track_id], 0, math.inf)]
