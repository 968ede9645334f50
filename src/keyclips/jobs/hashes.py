"""Hash a large file that was taken into the index by a sample."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict

from keyclips.media.identity import Content, hashing
from keyclips.store import leases, videos
from keyclips.store.database import Database, Store
from keyclips.store.tracks import Track
from keyclips.video import Video


def _is_unchanged(db: Database, sampled: Video) -> bool:
    """Whether its entry is still that sample, and its file has at most grown."""
    now = (stored := videos.by_id(db, sampled.id)) and Video.of(stored)
    return bool(
        now
        and not now.source
        and (now.locations, now.extent) == (sampled.locations, sampled.extent)
    )


def record_hash(db: Database, sampled: Video, content: Content) -> None:
    if _is_unchanged(db, sampled):
        videos.set_content(db, sampled.id, content.digest, asdict(content.extent))


def hash_unless_awaited(
    store: Store, sampled: Video, track: Track, say: Callable[[str], None]
) -> Iterator[None]:
    """Yields once a second, and gives up as soon as a query waits for the track."""

    def is_due() -> bool:
        with store.read() as db:
            is_awaited = any(j.is_awaited for j in leases.wanted(db) if j.track.id == track.id)
            return not is_awaited and _is_unchanged(db, sampled)

    assert sampled.extent
    steps = hashing(sampled.path, sampled.extent.size, sampled.extent.data_start)
    try:
        while is_due():
            began, done = time.monotonic(), 0.0
            while time.monotonic() < began + 1:
                done = next(steps)
            say(f"reading the whole file: {done:.0%}")
            yield
    except StopIteration as end:
        with store.write() as db:
            record_hash(db, sampled, end.value)
