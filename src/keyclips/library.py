"""The Library: one index with its settings, child processes and caches."""

import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from keyclips import tools
from keyclips.catalog import downloads
from keyclips.catalog.lookup import Catalog
from keyclips.jobs.queue import JobQueue
from keyclips.runtime.decoder import Decoder
from keyclips.runtime.log import Log
from keyclips.runtime.tasks import Tasks
from keyclips.settings import load_settings
from keyclips.store.database import Store
from keyclips.store.tracks import Track

if TYPE_CHECKING:
    from keyclips.answering.answers import Answers
    from keyclips.retrieval.retriever import Retriever


class Library:
    """Every tool is a method. Close it, or use it in a `with` block, to stop its processes.

    `settings` are those of docs/settings.md, in lower case and without `KEYCLIPS_`. The
    environment supplies the rest. Methods may be called from several threads.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self.settings = load_settings(**settings, **({} if home is None else {"home": home}))
        self.closed = False
        self.log = Log(self.settings)
        self.store = Store(self.settings.home)
        self.tasks = Tasks()
        self.decoder = Decoder(self.settings)
        self.catalog = Catalog(self.settings, self.store, self.tasks, self.decoder)
        self.jobs = JobQueue(self.settings, self.store, self.log)
        downloads.sweep(self.settings)
        # These two import NumPy and more, so they are made on first use.
        self._retriever: Retriever | None = None
        self._answers: Answers | None = None
        self._lock = threading.Lock()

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

    @property
    def retriever(self) -> "Retriever":
        from keyclips.retrieval.retriever import Retriever

        with self._lock:
            if self._retriever is None:
                self._retriever = Retriever(self.settings, self.store, self.tasks)
            return self._retriever

    @property
    def answers(self) -> "Answers":
        from keyclips.answering.answers import Answers
        from keyclips.answering.model import AnswerModel

        retriever = self.retriever
        with self._lock:
            if self._answers is None:
                model = AnswerModel(self.settings, self.decoder)
                self._answers = Answers(self.jobs, retriever, self.tasks, model)
            return self._answers

    def drop_from_caches(self, tracks: Iterable[Track]) -> None:
        tracks = list(tracks)
        for part in (self._retriever, self._answers):
            if part:
                part.drop(tracks)

    def close(self) -> None:
        """Stop indexing and free the models. What was indexed is kept, and resumes from there."""
        self.closed = True
        self.tasks.cancel()
        for part in (self.jobs, self.decoder, self._answers, self._retriever):
            if part:
                part.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
