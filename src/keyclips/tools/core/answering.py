"""Show the chosen clips to the answer model, which lives in a process of its own."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from keyclips.clock import format_time
from keyclips.indexing import inside
from keyclips.media import images, stills
from keyclips.models.answerers import load_answerer
from keyclips.models.answerers.base import Answerer, Appetite, Footage
from keyclips.models.answerers.prompts import question_prompt
from keyclips.results import Clip
from keyclips.selection.budget import Pick, count_tokens
from keyclips.settings import Settings
from keyclips.tools.core.admission import Video
from keyclips.tools.core.choosing import Choice, Request
from keyclips.tools.core.session import Session
from keyclips.tools.core.tasks import Task

_CLOSE_RIVAL = 0.35  # in confidence: a clip this near the best may be the real evidence
_LONGEST_REPLY, _LONGEST_CHOICE = 256, 16


@lru_cache(maxsize=1)
def _resident(settings: Settings) -> Answerer:
    return load_answerer(settings, inside.report, inside.pulse)


def _appetite(settings: Settings) -> Appetite:
    return _resident(settings).appetite


def _generate(settings: Settings, footage: Sequence[Footage], prompt: str, most: int) -> str:
    return _resident(settings).generate(footage, prompt, most)


def ration(choice: Choice, count: int) -> list[Clip]:
    """The clips with only `count` frames between them, for a model that pays by the frame.

    A small model is misled by frames from the wrong place, so weaker clips get a frame only
    after the best clip and its close rivals have had theirs.
    """
    clips = choice.result.clips
    if choice.about_the_whole or max(choice.confidence) < 0:
        spread = {(2 * i + 1) * len(clips) // (2 * count) for i in range(count)}
        leading = [at in spread for at in range(len(clips))]
    else:
        leading = [c >= max(choice.confidence) - _CLOSE_RIVAL for c in choice.confidence]
    turns = []
    for clip, leads in zip(clips, leading, strict=True):
        peak = min(clip.frame_seconds, key=lambda time: abs(time - clip.peak_seconds))
        order = sorted(clip.frame_seconds, key=lambda time: (time != peak, -abs(time - peak)))
        turns += [
            (turn if leads else turn + 1.5, clip.rank, time) for turn, time in enumerate(order)
        ]
    kept = {(rank, time) for _, rank, time in sorted(turns)[:count]}
    return [
        clip.model_copy(update={"frame_seconds": times})
        for clip in clips
        if (times := [time for time in clip.frame_seconds if (clip.rank, time) in kept])
    ]


def words_of(clips: Sequence[Clip], most_bytes: int) -> str:
    """Those of the best clips first, until the room is used; then put in time order."""
    lines: dict[str, float] = {}
    for clip in sorted(clips, key=lambda clip: clip.rank):
        for segment in clip.words:
            text = segment.text.replace("\n", " | ")
            line = f"[{format_time(segment.start_seconds, 0)} {segment.source}] {text}"
            if line not in lines and (most_bytes := most_bytes - len(line.encode())) >= 0:
                lines[line] = segment.start_seconds
    return "\n".join(sorted(lines, key=lines.__getitem__))


def _footage(
    session: Session, task: Task[Any], video: Video, clips: Sequence[Clip], *, together: bool
) -> list[Footage]:
    wanted = sorted(
        (time, (clip.width, clip.height), 0 if together else clip.rank)
        for clip in clips
        for time in clip.frame_seconds
    )
    decoded = session.decode(task, stills.pixels, video.path, video.info, [w[:2] for w in wanted])
    frames = sorted(zip(wanted, decoded, strict=True), key=lambda pair: pair[0][1:])
    groups = (list(group) for _, group in groupby(frames, key=lambda pair: pair[0][1:]))
    footage = [Footage([d[0] for _, d in group], [d[1] for _, d in group]) for group in groups]
    return sorted(footage, key=lambda part: part.seconds[0])


def consult(
    session: Session, task: Task[Any], video: Video, request: Request, choice: Choice | None
) -> tuple[str, str, list[Clip]]:
    """The model's name, its reply, and the clips as it saw them. With no choice, it sees none."""
    settings = session.settings
    task.say("waiting for the answer model")
    with session.answerers.child(task.cancelled) as child:
        appetite = child.call(
            _appetite,
            settings,
            report=lambda status: setattr(task, "status", status),
            cancelled=task.cancelled,
        )
        clips, footage, words = [], [], ""
        if choice:
            clips, room = choice.result.clips, 8000
            if appetite.frames_per_budget:
                count = max(round(request.budget * appetite.frames_per_budget), 1)
                clips, room = ration(choice, count), 600 * count
            if appetite.side:
                width, height = images.shrunk((video.info.width, video.info.height), appetite.side)
                clips = [c.model_copy(update={"width": width, "height": height}) for c in clips]
            quoted = choice.result.clips if choice.about_the_whole else clips
            words = words_of(quoted, room)
            footage = _footage(session, task, video, clips, together=choice.stills)
        task.say(f"{appetite.model} is answering")
        prompt = question_prompt(request.query, request.options, words)
        most = _LONGEST_CHOICE if request.options else _LONGEST_REPLY
        reply = child.call(_generate, settings, footage, prompt, most, cancelled=task.cancelled)
    return appetite.model, reply, clips


def tokens_of(clips: Sequence[Clip], *, stills: bool) -> int:
    """On Qwen's grid, like every token count here, whichever model answers."""
    picks = [Pick(tuple(range(len(c.frame_seconds))), 0, 0, (c.width, c.height)) for c in clips]
    return count_tokens(picks, stills=stills)
