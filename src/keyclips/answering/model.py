"""The answer model, which lives in a process of its own."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import groupby

from keyclips.answering.evidence import allocate_frames, words_of
from keyclips.media import images, stills
from keyclips.models.answerers import load_answerer
from keyclips.models.answerers.base import Answerer, Footage, InputLimits
from keyclips.models.answerers.prompts import question_prompt
from keyclips.results import Clip
from keyclips.retrieval.key_clips import Choice, Request
from keyclips.runtime import child
from keyclips.runtime.caller import Caller
from keyclips.runtime.children import Pool
from keyclips.runtime.decoder import Decoder
from keyclips.settings import Settings
from keyclips.video import Video

_LONGEST_REPLY, _LONGEST_CHOICE = 256, 16


@lru_cache(maxsize=1)
def _resident(settings: Settings) -> Answerer:
    with child.computing():
        return load_answerer(settings, child.report, child.pulse)


def _load(settings: Settings) -> InputLimits:
    return _resident(settings).limits


def _generate(settings: Settings, footage: Sequence[Footage], prompt: str, most: int) -> str:
    with child.computing():
        return _resident(settings).generate(footage, prompt, most)


class AnswerModel:
    def __init__(self, settings: Settings, decoder: Decoder) -> None:
        self._settings, self._decoder = settings, decoder
        self._pool = Pool("answer model", 1, settings.idle_seconds)
        # A server's client has a time limit of its own.
        self._silence = None if settings.answer_url else settings.long_stall_seconds

    def ask(
        self, caller: Caller, video: Video, request: Request, choice: Choice | None
    ) -> tuple[str, str, list[Clip]]:
        """The model's name, its reply, and the clips as it saw them. With no choice, none."""
        caller.report("waiting for the answer model")
        with self._pool.child(caller.cancelled) as process:
            call = partial(
                process.call,
                silence=self._silence,
                report=caller.report,
                cancelled=caller.cancelled,
            )
            limits: InputLimits = call(_load, self._settings)
            clips, footage, words = [], [], ""
            if choice:
                clips, room = choice.result.clips, 8000
                if limits.frames_per_budget:
                    count = max(round(request.budget * limits.frames_per_budget), 1)
                    clips, room = allocate_frames(choice, count), 600 * count
                if limits.side:
                    width, height = images.shrunk(
                        (video.info.width, video.info.height), limits.side
                    )
                    clips = [c.model_copy(update={"width": width, "height": height}) for c in clips]
                words = words_of(choice.result.clips if choice.about_the_whole else clips, room)
                footage = self._footage(caller, video, clips, together=choice.stills)
            caller.report(f"{limits.model} is answering")
            prompt = question_prompt(request.query, request.options, words)
            most = _LONGEST_CHOICE if request.options else _LONGEST_REPLY
            reply: str = call(_generate, self._settings, footage, prompt, most)
        return limits.model, reply, clips

    def close(self) -> None:
        self._pool.close()

    def _footage(
        self, caller: Caller, video: Video, clips: Sequence[Clip], *, together: bool
    ) -> list[Footage]:
        if not video.files:
            raise video.source_error()
        wanted = sorted(
            (time, (clip.width, clip.height), 0 if together else clip.rank)
            for clip in clips
            for time in clip.frame_seconds
        )
        sized = [(time, size) for time, size, _ in wanted]
        decoded = self._decoder.call(caller, stills.pixels, video.path, video.info, sized)
        frames = sorted(zip(wanted, decoded, strict=True), key=lambda pair: pair[0][1:])
        groups = (list(group) for _, group in groupby(frames, key=lambda pair: pair[0][1:]))
        footage = [Footage([d[0] for _, d in group], [d[1] for _, d in group]) for group in groups]
        return sorted(footage, key=lambda part: part.seconds[0])
