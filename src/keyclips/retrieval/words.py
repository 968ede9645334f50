"""Search subtitles, speech and screen text, in one video or in all."""

import heapq
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache

from keyclips.arrays import Flags
from keyclips.errors import ModelError
from keyclips.jobs import word_indexes
from keyclips.jobs.versions import VideoTracks
from keyclips.models import catalogue
from keyclips.results import Cue
from keyclips.retrieval.passages import VERBATIM, Meaning, Scorer
from keyclips.runtime.caller import Caller
from keyclips.runtime.tasks import Task, Tasks, UnfinishedError
from keyclips.selection.timeline import Range
from keyclips.settings import Settings
from keyclips.states import Match
from keyclips.store.database import Store
from keyclips.store.tracks import Track
from keyclips.text.index import WordIndex
from keyclips.tracks import SCREEN, SPOKEN

if TYPE_CHECKING:
    from keyclips.models.embedder import Embedder
    from keyclips.retrieval.relevance import Search

_LEAST_HITS = 40
_CACHED_SENTENCES = 1_000_000  # about 900 hours of speech, and 600 MB
_PATIENCE_SECONDS = (2, 60)  # the least and the most that a search waits for what is not there yet
_NO_EMBEDDER = "Words were matched only as written, not by their meaning. {}"
_NO_VECTORS_YET = (
    "Some words were matched only as written, as their meaning is still being indexed. Ask again."
)


@dataclass(frozen=True)
class Hit:
    track: Track
    cue: Cue  # the sentence, with the times of the cues that hold it
    peak: float  # a moment of the best words
    confidence: float  # 0 where a match begins, and 1 where it is strong

    @property
    def source(self) -> str:
        return self.track.kind

    @property
    def match(self) -> Match:
        return list(Match)[int(self.confidence >= 0) + int(self.confidence >= 1)]

    @property
    def is_exact(self) -> bool:
        """Those very words are in the video."""
        return self.confidence >= VERBATIM


@dataclass
class Found:
    """In one video."""

    hits: list[Hit] = field(default_factory=list)  # best first
    occurrences: dict[str, list[Range]] = field(default_factory=dict)  # by source
    notes: Sequence[str] = ()
    has_speech: bool = False
    lines_on_screen: float = 0  # on average


def _deadline(caller: Caller) -> float:
    """Half of what an MCP call has left is kept for the rest of it."""
    now = time.monotonic()
    return now + float(np.clip((caller.deadline() - now) / 2, *_PATIENCE_SECONDS))


def _within(index: WordIndex, ranges: Sequence[Range] | None) -> Flags:
    starts, ends = index.sentences["start"], index.sentences["end"]
    overlaps = [(starts < end) & (ends > start) for start, end in ranges or [(0, math.inf)]]
    within: Flags = np.any(overlaps, axis=0)
    return within


def _hit(track: Track, scorer: Scorer, row: int, confidence: float) -> Hit:
    index = scorer.index
    start, end = index.sentences[["start", "end"]][row].tolist()
    cue = Cue(start, end, index.texts[row], speaker=index.speakers[row])
    return Hit(track, cue, scorer.peak(row), confidence)


def _merged(hits: list[Hit], others: list[Hit]) -> list[Hit]:
    """Best first. Speech and its subtitles say the same thing, which is one hit."""

    def repeats(hit: Hit, better: Hit) -> bool:
        spoken = {hit.source, better.source} == set(SPOKEN)
        return spoken and better.cue.start <= hit.peak < better.cue.end

    merged: list[Hit] = []
    for hit in sorted(hits + others, key=lambda hit: -hit.confidence):
        if not any(repeats(hit, better) for better in merged):
            merged.append(hit)
    return merged


class WordSearch:
    """The embedder is loaded only when a query has a meaning, and a track has sentences."""

    def __init__(self, settings: Settings, store: Store, tasks: Tasks) -> None:
        self._settings, self._store, self._tasks = settings, store, tasks
        self._indexes: LRUCache[int, WordIndex] = LRUCache(
            _CACHED_SENTENCES, lambda index: min(len(index) + 10, _CACHED_SENTENCES)
        )
        self._embedder: Embedder | None = None
        self._lock = threading.Lock()

    def embedder(self, caller: Caller, deadline: float | None = None) -> Embedder:
        def load(task: Task[Embedder]) -> Embedder:
            self._embedder = embedder = word_indexes.open_embedder(self._settings, task.report)
            return embedder

        status = "loading the text embedder"
        return self._embedder or self._tasks.run(
            caller, "embedder", status, load, deadline=deadline
        )

    def search(self, caller: Caller, scope: Sequence[VideoTracks], search: Search) -> list[Found]:
        """One result for each video of `scope`."""
        tracks = [
            track
            for own in scope
            for track in own.words(search.sources).values()
            if search.text and track.revision and not track.is_empty
        ]
        tracks = self._with_sentences(caller, tracks) if tracks else []
        scorers, notes = self._scorers(caller, tracks, search)
        found = {own.video.id: Found(notes=notes) for own in scope}
        durations = {own.video.id: own.video.info.duration for own in scope}
        for track in tracks:
            own, rows = found[track.video_id], self._index(track).sentences
            if track.kind == SCREEN:
                own.lines_on_screen = (rows["end"] - rows["start"]).sum() / durations[
                    track.video_id
                ]
            own.has_speech |= track.kind in SPOKEN
        for track, scorer in scorers:
            own, allowed = found[track.video_id], _within(scorer.index, search.ranges)
            best = scorer.best(allowed, max(search.limit, _LEAST_HITS))
            own.hits = _merged(own.hits, [_hit(track, scorer, *pair) for pair in best])
            own.occurrences[track.kind] = scorer.occurrences(allowed)
        return [found[own.video.id] for own in scope]

    def drop(self, track: Track) -> None:
        with self._lock:
            self._indexes.pop(track.id, None)

    def unload_embedder(self) -> None:
        self._embedder = None

    def close(self) -> None:
        with self._lock:
            self._indexes.clear()
        self.unload_embedder()

    def _with_sentences(self, caller: Caller, tracks: list[Track]) -> list[Track]:
        """Loads their indexes. For a large library of an earlier release, that takes a while."""

        def load(task: Task[list[Track]]) -> list[Track]:
            return [track for track in tracks if len(self._index(track))]

        deadline = max(caller.deadline(), _deadline(caller))
        return self._tasks.run(
            caller, ("words", *tracks), "reading the words", load, deadline=deadline
        )

    def _scorers(
        self, caller: Caller, tracks: Sequence[Track], search: Search
    ) -> tuple[list[tuple[Track, Scorer]], list[str]]:
        """Of the tracks that could hold one of the best `limit` hits; and what the caller should
        know."""

        def scorer(track: Track, embed: Callable[[str], Meaning] | None) -> Scorer:
            return Scorer(self._index(track), search.text or "", search.options, embed)

        embed, notes = None, []
        has_meaning = (len(self._index(t).embedded) and scorer(t, None).topic for t in tracks)
        is_wanted = catalogue.embedder_name(self._settings) and not search.as_in_the_paper
        if is_wanted and any(has_meaning):
            deadline = _deadline(caller)
            try:
                embedder = self.embedder(caller, deadline)
                embed = cache(partial(Meaning.of, embedder))
                self._add_vectors(caller, tracks, embedder, deadline)
            except UnfinishedError:
                notes = [_NO_VECTORS_YET]
            except ModelError as error:
                notes = [_NO_EMBEDDER.format(error)]
        # A track that was forgotten meanwhile has no sentences left.
        scorers = ((t, own) for t in tracks if len((own := scorer(t, embed)).index))
        if len(tracks) <= (most := max(2 * search.limit, 3)):
            return list(scorers), notes
        return heapq.nlargest(most, scorers, key=lambda pair: pair[1].confidence.max()), notes

    def _add_vectors(
        self, caller: Caller, tracks: Sequence[Track], embedder: Embedder, deadline: float
    ) -> None:
        """The work goes on after the deadline, for as long as the process lives."""
        lacking = [track for track in tracks if self._index(track).lacks_vectors]

        def embed(task: Task[None]) -> None:
            pulse = partial(task.sleep, 0)
            for track in lacking:
                self.drop(track)  # another process may have done it meanwhile
                if (index := self._index(track)).lacks_vectors:
                    self._keep(
                        track, word_indexes.embed(self._store, track, index, embedder, pulse)
                    )

        if lacking:
            key = ("embed", tuple(track.id for track in tracks))
            self._tasks.run(caller, key, "indexing the meaning of words", embed, deadline=deadline)

    def _index(self, track: Track) -> WordIndex:
        with self._lock:
            index = self._indexes.get(track.id)
        if index is None or index.revision < track.revision:
            index = word_indexes.load(self._store, track)
            self._keep(track, index)
        return index

    def _keep(self, track: Track, index: WordIndex) -> None:
        with self._lock:
            self._indexes[track.id] = index
