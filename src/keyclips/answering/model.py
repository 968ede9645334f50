"""The answer model, which lives in a process of its own."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import groupby

from keyclips.answering.evidence import CLOSE_UP_SIZE, Shown
from keyclips.media import images, stills
from keyclips.models import catalogue
from keyclips.models.answerers import choice, load_answerer
from keyclips.models.answerers.base import Answerer, Footage, InputLimits, Reply, TooLargeError
from keyclips.models.answerers.prompts import with_words
from keyclips.runtime import child
from keyclips.runtime.caller import Caller
from keyclips.runtime.children import Pool
from keyclips.runtime.decoder import Decoder
from keyclips.settings import Settings
from keyclips.video import Video

_FEWEST_PIXELS = 336 * 336  # less than this shows a model nothing


@lru_cache(maxsize=1)
def _resident(settings: Settings) -> Answerer:
    with child.computing():
        return load_answerer(settings, child.report, child.pulse)


def _load(settings: Settings) -> InputLimits:
    return _resident(settings).limits


def _generate(
    settings: Settings, limits: InputLimits, footage: Sequence[Footage], prompt: str, most: int
) -> Reply:
    answerer = _resident(settings)
    with child.computing():
        reply = answerer.generate(footage, prompt, most)
    answerer.limits = limits  # they have worked, so the next question starts from them
    return reply


def _narrowed(limits: InputLimits, shown: Shown, share: float) -> InputLimits:
    """Some models pay by the pixel and others by the frame, so both are cut."""
    share = min(share, 0.8)
    return replace(
        limits,
        most_frames=max(int(shown.frames * math.sqrt(share)), 1),
        most_pixels=max(shown.pixels * share, _FEWEST_PIXELS / 2),
        most_word_bytes=int(limits.most_word_bytes * math.sqrt(share)),
    )


@dataclass(frozen=True)
class Asked:
    model: str
    reply: Reply
    shown: Shown
    was_narrowed: bool  # the model's memory or context held less than the budget


class AnswerModel:
    def __init__(self, settings: Settings, decoder: Decoder) -> None:
        self._settings, self._decoder = settings, decoder
        self.is_remote = bool(settings.answer_url)
        self._pool = Pool("answer model", 1, settings.idle_seconds)
        # A server's client has a time limit of its own.
        self._silence = None if settings.answer_url else settings.long_stall_seconds

    def name(self, caller: Caller) -> str:
        """It is loaded only if the name depends on a server or on the free memory."""
        settings = self._settings
        if settings.answer_model != "auto":
            return settings.answer_model
        if not settings.answer_url and catalogue.resolve_device(settings.device) == "cpu":
            return choice.candidates(settings)[0]
        with self._pool.child(caller.cancelled) as process:
            limits = process.call(
                _load,
                settings,
                silence=self._silence,
                report=caller.report,
                cancelled=caller.cancelled,
            )
        return limits.model

    def is_small(self, caller: Caller) -> bool:
        return choice.is_small(self.name(caller))

    def ask(
        self,
        caller: Caller,
        video: Video,
        prompt: str,
        max_tokens: int,
        fit: Callable[[InputLimits], Shown],
    ) -> Asked:
        """`fit` is asked for less and less, until the model can take it."""
        caller.report("waiting for the answer model")
        with self._pool.child(caller.cancelled) as process:
            call = partial(
                process.call,
                silence=self._silence,
                report=caller.report,
                cancelled=caller.cancelled,
            )
            limits: InputLimits = call(_load, self._settings)
            shown = fit(limits)
            while True:
                footage, text = self._footage(caller, video, shown), with_words(prompt, shown.words)
                caller.report(f"{limits.model} is answering")
                try:
                    reply = call(_generate, self._settings, limits, footage, text, max_tokens)
                except TooLargeError as error:
                    limits, before = _narrowed(limits, shown, error.share), shown
                    if (shown := fit(limits)) == before or (
                        before.frames <= 1 and before.pixels <= _FEWEST_PIXELS
                    ):
                        raise
                else:
                    return Asked(limits.model, reply, shown, limits.most_frames < math.inf)

    def close(self) -> None:
        self._pool.close()

    def _footage(self, caller: Caller, video: Video, shown: Shown) -> list[Footage]:
        if not shown.clips:
            return []
        if not video.files:
            raise video.source_error()
        full = (video.info.width, video.info.height)
        # Each frame's time, size and crop, and the footage that it belongs to.
        wanted = [
            (time, (clip.width, clip.height), shown.region, 0 if shown.stills else clip.rank)
            for clip in shown.clips
            for time in clip.frame_seconds
        ]
        for number, close_up in enumerate(shown.close_ups, 1):
            left, top, right, bottom = close_up.box
            wanted.append((close_up.seconds, CLOSE_UP_SIZE, (left, top, right, bottom), -number))
        wanted.sort(key=lambda frame: frame[0])
        sized = [(time, full if crop else size) for time, size, crop, _ in wanted]
        decoded = self._decoder.call(caller, stills.pixels, video.path, video.info, sized)
        frames = [
            ((group, size), time, images.part_of(pixels, crop, size) if crop else pixels)
            for (_, size, crop, group), (time, pixels) in zip(wanted, decoded, strict=True)
        ]
        footage = []
        for (group, _), members in groupby(sorted(frames, key=lambda f: f[0]), key=lambda f: f[0]):
            _, times, pictures = zip(*members, strict=True)
            footage.append(Footage(times, pictures, is_close_up=group < 0))
        return sorted(footage, key=lambda part: (part.seconds[0], part.is_close_up))
