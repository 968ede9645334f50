"""The Library: one index with its settings, child processes and caches."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from keyclips import tools
from keyclips.catalog import downloads
from keyclips.runtime.decoder import Decoder
from keyclips.runtime.idle import IdleTimers
from keyclips.runtime.log import Log
from keyclips.runtime.tasks import Tasks
from keyclips.settings import load_settings
from keyclips.store.tracks import Track

if TYPE_CHECKING:
    from keyclips.answering.answers import Answers
    from keyclips.catalog.lookup import Catalog
    from keyclips.jobs.queue import JobQueue
    from keyclips.retrieval.retriever import Retriever
    from keyclips.store.database import Store


class _part[T]:
    """Made on first use, so that a server starts before the heavy imports. This is
    `cached_property` with a lock."""

    def __init__(self, make: Callable[[Library], T]) -> None:
        self._make = make

    def __get__(self, library: Library | None, _: type | None = None) -> T:
        if library is None:
            return self  # type: ignore[return-value]
        with library._lock:
            if (name := self._make.__name__) not in vars(library):
                vars(library)[name] = self._make(library)
            part: T = vars(library)[name]
            return part


class Library:
    """Every tool is a method. Close it, or use it in a `with` block, to stop its processes.

    `settings` are those of docs/settings.md, in lower case and without `KEYCLIPS_`. The
    environment supplies the rest. Methods may be called from several threads.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self.settings = load_settings(**settings, **({} if home is None else {"home": home}))
        self.closed = False
        self.log = Log(self.settings)
        self.tasks = Tasks()
        self.decoder = Decoder(self.settings)
        self.idle = IdleTimers(
            [
                (self.settings.short_idle_seconds, partial(self._unload, everything=False)),
                (self.settings.idle_seconds, partial(self._unload, everything=True)),
            ]
        )
        self._lock = threading.RLock()
        downloads.sweep(self.settings)

    index_video = tools.index_video
    select_key_clips = tools.select_key_clips
    get_clip_frames = tools.get_clip_frames
    answer_question = tools.answer_question
    search_videos = tools.search_videos
    find_activity = tools.find_activity
    get_transcript = tools.get_transcript
    get_overview = tools.get_overview
    list_videos = tools.list_videos
    export_clip = tools.export_clip
    forget_video = tools.forget_video

    @_part
    def store(self) -> Store:
        from keyclips.store.database import Store

        return Store(self.settings.home)

    @_part
    def catalog(self) -> Catalog:
        from keyclips.catalog.lookup import Catalog

        return Catalog(self.settings, self.store, self.tasks, self.decoder)

    @_part
    def jobs(self) -> JobQueue:
        from keyclips.jobs.queue import JobQueue

        return JobQueue(self.settings, self.store, self.log)

    @_part
    def retriever(self) -> Retriever:
        from keyclips.retrieval.retriever import Retriever

        return Retriever(self.settings, self.store, self.tasks)

    @_part
    def answers(self) -> Answers:
        from keyclips.answering.answers import Answers
        from keyclips.answering.model import AnswerModel

        model = AnswerModel(self.settings, self.decoder)
        return Answers(self.settings, self.jobs, self.retriever, self.tasks, model)

    def _made(self, *names: str) -> list[Any]:
        return [vars(self)[name] for name in names if name in vars(self)]

    def _unload(self, *, everything: bool) -> None:
        for part in self._made("retriever"):
            part.close() if everything else part.unload_quick_parts()

    def drop_from_caches(self, tracks: Sequence[Track]) -> None:
        for part in self._made("retriever"):
            part.drop(tracks)

    def close(self) -> None:
        """Stop indexing and free the models. What was indexed is kept, and resumes from there."""
        self.closed = True
        self.idle.cancel()
        self.tasks.cancel()
        for part in self._made("jobs", "decoder", "answers", "retriever"):
            part.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
