"""Keep each word track's search index beside it, as one of its blobs.

The index is derived from the track's cues alone, so whoever finds it absent or stale makes it: the
worker when it finishes the track, or a search of an unfinished track or of an earlier release's.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from cachetools import TTLCache

from keyclips.errors import ModelError
from keyclips.models import catalogue, hub
from keyclips.settings import Settings
from keyclips.store import blobs, tracks, words
from keyclips.store.database import Store
from keyclips.store.tracks import Track
from keyclips.text.index import WordIndex, build
from keyclips.tracks import SPOKEN

if TYPE_CHECKING:
    from keyclips.models.embedder import Embedder

_BLOB = -1
_BATCH = 128
# A download that has just failed is not tried again for every track and every query.
_failures: TTLCache[str, str] = TTLCache(1, ttl=300)


def open_embedder(settings: Settings, report: hub.Report) -> Embedder:
    if not (name := catalogue.embedder_name(settings)):
        raise ModelError("KEYCLIPS_WORD_MODEL is off.")
    if (failure := _failures.get(name)) and not hub.on_disk(name):
        raise ModelError(failure)
    try:
        folder = hub.fetch(name, report, settings.long_stall_seconds)
    except ModelError as error:
        _failures[name] = str(error)
        raise
    from keyclips.models.embedder import Embedder

    return Embedder(folder, settings.folder("models"))


def _stored(store: Store, track: Track) -> WordIndex | None:
    with store.read() as db:
        data = blobs.get(db, track.id, _BLOB)
    return WordIndex.from_bytes(data) if data else None


def _save(store: Store, track: Track, index: WordIndex) -> None:
    data = index.to_bytes()
    with store.write() as db:
        if tracks.get(db, track.id):  # it may have been forgotten meanwhile
            blobs.save(db, track.id, {_BLOB: data})


def load(store: Store, track: Track) -> WordIndex:
    """Current, but perhaps without vectors. This needs no model."""
    stored = _stored(store, track)
    if stored and stored.revision >= track.revision:
        return stored
    with store.read() as db:
        cues = [cue for _, cue in words.between(db, [track.id], -math.inf, math.inf)]
    index = build(cues, track.revision, on_screen=track.kind not in SPOKEN)
    if stored is None or stored.vectors is None:  # else `embed` has a use for the stale one
        _save(store, track, index)
    return index


def embed(
    store: Store, track: Track, index: WordIndex, embedder: Embedder, pulse: Callable[[], None]
) -> WordIndex:
    """Add the vectors. A sentence that an earlier revision had is not embedded again."""
    known = {}
    if (earlier := _stored(store, track)) and earlier.vectors is not None:
        known = dict(zip(earlier.texts_to_embed(), earlier.unit_vectors(), strict=True))
    texts = index.texts_to_embed()
    new = [text for text in dict.fromkeys(texts) if text not in known]
    for first in range(0, len(new), _BATCH):
        pulse()
        batch = new[first : first + _BATCH]
        known.update(zip(batch, embedder.encode(batch), strict=True))
    index = index.with_vectors(np.stack([known[text] for text in texts]))
    _save(store, track, index)
    return index
