"""Keep answers in the index, for every process that asks the same again."""

import hashlib
import zlib
from dataclasses import replace

import numpy as np
from pydantic_core import to_json

from keyclips.jobs.versions import VideoTracks
from keyclips.results import Answer
from keyclips.retrieval.key_clips import Request
from keyclips.settings import Settings
from keyclips.store import answers
from keyclips.store.database import Store
from keyclips.tracks import PICTURE
from keyclips.version import __version__


class AnswerCache:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._made_by = (
            __version__,
            settings.answer_model,
            settings.answer_url,
            settings.device,
            settings.word_model,
        )

    def get(self, own: VideoTracks, request: Request, force: bool) -> Answer | None:
        """It has no images."""
        with self._store.read() as db:
            data = answers.get(db, own.video.id, self._key(own, request, force))
        if data is None:
            return None
        answer = Answer.model_validate_json(zlib.decompress(data))
        if old := answer.backdrop:
            times, scores, confidence = map(np.array, (old.times, old.scores, old.confidence))
            answer.backdrop = replace(old, times=times, scores=scores, confidence=confidence)
        return answer

    def put(self, own: VideoTracks, request: Request, force: bool, answer: Answer) -> None:
        # Not `model_dump`, which leaves out the backdrop.
        fields = {name: value for name, value in answer if name != "images"}
        data = zlib.compress(to_json(fields, fallback=lambda array: array.tolist()))
        with self._store.write() as db:
            answers.save(db, own[PICTURE].id, self._key(own, request, force), data)

    def _key(self, own: VideoTracks, request: Request, force: bool) -> str:
        """An answer holds until a track finishes a pass. One in its first pass keeps growing."""
        tracks = [(t.id, t.level, 0 if t.level else t.revision) for t in own.values()]
        video = (own.video.digest, own.video.path, own.video.files)
        return hashlib.sha256(
            ascii((self._made_by, video, tracks, request, force)).encode()
        ).hexdigest()
