"""The one road from a search to scored times, for one video or for all."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from cachetools import Cache, LRUCache

from keyclips.errors import ForgottenError, KeyclipsError, MediaError
from keyclips.jobs.versions import VideoTracks
from keyclips.models import catalogue, queries
from keyclips.models.encoder import Encoder, EncoderCache
from keyclips.retrieval import fusion, picture_search
from keyclips.retrieval.pictures import Pictures
from keyclips.retrieval.relevance import Curve, Relevance, Search
from keyclips.retrieval.words import WordSearch
from keyclips.runtime.caller import Caller
from keyclips.runtime.tasks import Task, Tasks
from keyclips.selection.timeline import Timeline
from keyclips.settings import Settings
from keyclips.store import pictures as stored
from keyclips.store.codes import Sketches
from keyclips.store.database import Store
from keyclips.store.tracks import Track
from keyclips.tracks import PICTURE


class Retriever:
    def __init__(self, settings: Settings, store: Store, tasks: Tasks) -> None:
        self.store = store
        self._settings, self._tasks = settings, tasks
        self.words = WordSearch(settings, store, tasks)
        self._encoders = EncoderCache()
        # By track id, each with the revision that it was read at.
        self._pictures: LRUCache[int, tuple[int, Pictures]] = LRUCache(4)
        self._sketches: LRUCache[int, tuple[int, Sketches | None]] = LRUCache(100_000)
        self._lock = threading.Lock()

    def encoder(self, caller: Caller) -> Encoder:
        """With all that a query needs loaded."""

        def load(task: Task[Encoder]) -> Encoder:
            name = catalogue.encoder_name(self._settings)
            encoder = self._encoders.open(name, self._settings, task.report)
            queries.prepare(encoder)
            return encoder

        return self._tasks.run(caller, "encoder", "loading the encoder", load)

    def retrieve(
        self, caller: Caller, scope: Sequence[VideoTracks], search: Search
    ) -> list[Relevance]:
        """One result for each video of `scope`."""
        curves = self._picture_curves(caller, scope, search)
        found = []
        for own, words in zip(scope, self.words.search(caller, scope, search), strict=True):
            curve = curves.get(own[PICTURE].id) if PICTURE in own else None
            relevance = Relevance(own, curve, **vars(words))
            found.append(fusion.weigh(relevance, search))
        return found

    def timeline(self, track: Track) -> Timeline:
        return self._all_pictures(track).timeline

    def _all_pictures(self, track: Track) -> Pictures:
        def load() -> Pictures:
            with self.store.read() as db:
                chunks = stored.load(db, track.id)
            if not chunks:
                raise ForgottenError
            if not any(len(chunk.samples) for chunk in chunks):
                raise MediaError("No frame of this video could be decoded. Give a copy that plays.")
            return Pictures.of(chunks)

        return self._cached(self._pictures, track, load)

    def drop(self, tracks: Iterable[Track]) -> None:
        with self._lock:
            for track in tracks:
                self._pictures.pop(track.id, None)
                self._sketches.pop(track.id, None)
                self.words.drop(track)

    def unload_quick_parts(self) -> None:
        """Free what the next query can load again in a fraction of a second."""
        self.words.unload_embedder()
        self._encoders.clear(unless_slow=True)
        with self._lock:
            self._pictures.clear()

    def close(self) -> None:
        self.words.close()
        with self._lock:
            for cache in (self._encoders, self._pictures, self._sketches):
                cache.clear()

    def _picture_curves(
        self, caller: Caller, scope: Sequence[VideoTracks], search: Search
    ) -> dict[int, Curve]:
        tracks = [own[PICTURE] for own in scope if PICTURE in own and own[PICTURE].revision]
        if not tracks or (search.sources and PICTURE not in search.sources):
            return {}
        encoder = self.encoder(caller)
        if any(track.recipe != encoder.recipe for track in tracks):
            raise KeyclipsError("The encoder's weights have just changed. Call index_video again.")
        if search.as_in_the_paper:
            line = self.timeline(tracks[0])
            return {tracks[0].id: picture_search.as_in_the_paper(encoder, line, search)}
        query = search.example or queries.for_search(encoder, search.text or "", search.options)

        def curves(task: Task[dict[int, Curve]]) -> dict[int, Curve]:
            # One video gets a score for every second. Of many, only the shortlist is read.
            whole = {tracks[0].id: self._all_pictures(tracks[0])} if len(scope) == 1 else {}
            with self.store.read() as db:
                sketches = {}
                for track in tracks:
                    load = partial(stored.load_sketches, db, track.id)
                    if found := self._cached(self._sketches, track, load):
                        sketches[track.id] = found
                return picture_search.curves(db, encoder, query, search, sketches, whole)

        wanted = (query.for_regions.tobytes(), search.ranges, search.region, len(scope))
        return self._tasks.run(caller, (wanted, tuple(tracks)), "reading the index", curves)

    def _cached[T](
        self, cache: Cache[int, tuple[int, T]], track: Track, load: Callable[[], T]
    ) -> T:
        with self._lock:
            entry = cache.get(track.id)
        if entry is None or entry[0] != track.revision:
            entry = (track.revision, load())
            with self._lock:
                cache[track.id] = entry
        return entry[1]
