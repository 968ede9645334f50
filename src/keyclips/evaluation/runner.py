"""Answer every question under every setting, logging each answer so that a run can resume."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from keyclips.answering.evidence import Shown, fitted
from keyclips.answering.writing import CHOICE_TOKENS
from keyclips.errors import InputError, MediaError
from keyclips.evaluation.datasets import Question
from keyclips.jobs.queue import Ticket
from keyclips.library import Library
from keyclips.models.answerers.base import InputLimits
from keyclips.models.answerers.replies import read_choice
from keyclips.models.catalogue import encoder_name
from keyclips.results import Segment
from keyclips.retrieval import key_clips
from keyclips.runtime.caller import Caller
from keyclips.tools.arguments import StrategyName
from keyclips.tracks import PICTURE


@dataclass(frozen=True)
class Setting:
    strategy: StrategyName | None  # None: the model sees no video
    budget: int
    subtitles: bool


@dataclass(frozen=True)
class Outcome:
    question: tuple[str, str]  # data set and id
    group: str
    setting: Setting
    right: bool


def grid(strategies: Sequence[StrategyName], budgets: Sequence[int], subs: str) -> list[Setting]:
    if not all(1 <= budget <= 128 for budget in budgets):
        raise InputError("Each --budget must be from 1 to 128.")
    shown = {"without": [False], "with": [True], "both": [False, True]}[subs]
    return [Setting(name, k, on) for k in budgets for name in strategies for on in shown]


def reply_to(library: Library, caller: Caller, question: Question, setting: Setting) -> str:
    """As in the paper, clips are chosen from the pictures alone and an answer is always given."""
    video, jobs = library.catalog.find(caller, str(question.video.absolute())), library.jobs
    ranges = key_clips.ranges_of(video, None, question.duration)
    ticket = jobs.request(Ticket([video], jobs.goal, [PICTURE]), retry=[PICTURE])
    (own,) = jobs.wait(caller, ticket, lambda own: own[0].is_built(PICTURE, jobs.goal), math.inf)
    if not own.video.files:
        raise own.video.source_error()
    if error := own.targets[PICTURE].error:
        raise MediaError(f"{video.path}: {error}")
    strategy = setting.strategy or "auto"
    request = key_clips.Request(
        question.text, question.options, setting.budget, strategy, *ranges, sources=(PICTURE,)
    )
    choice = None
    if setting.strategy:
        choice = key_clips.choose(library.retriever, caller, own, request)
        cues = question.cues() if setting.subtitles else []
        for clip in choice.result.clips:
            clip.words = [
                Segment(
                    start_seconds=max(c.start, 0),
                    end_seconds=c.end,
                    source="subtitles",
                    text=c.text,
                )
                for c in cues
                if c.start < clip.end_seconds and clip.start_seconds < c.end
            ]
    model, frame = library.answers.model, (video.info.width, video.info.height)
    is_small = model.is_small(caller)

    def fit(limits: InputLimits) -> Shown:
        return fitted(choice, request, frame, limits, is_small=is_small) if choice else Shown()

    prompt = question.prompt(subtitles=setting.subtitles)
    return model.ask(Caller(), video, prompt, CHOICE_TOKENS, fit).reply.text


def _logged(log: Path) -> dict[str, str]:
    replies = {}
    for line in log.read_bytes().splitlines() if log.exists() else []:
        with suppress(ValueError):  # a run that was killed can leave half a line
            row = json.loads(line)
            replies[json.dumps(row["asked"])] = row["reply"]
    return replies


def run(
    library: Library,
    questions: Sequence[Question],
    settings: Sequence[Setting],
    log: Path | None,
    progress: Callable[[Any], None],
) -> tuple[list[Outcome], list[str]]:
    """The outcomes, and why any questions were skipped."""
    caller = Caller(background=False, on_progress=progress)
    log = log or library.settings.folder("evaluations") / "answers.jsonl"
    replies, outcomes = _logged(log), []
    skipped: dict[str, None] = {}
    models = {
        "encoder": encoder_name(library.settings),
        "index": library.settings.index_until,
        "answerer": [library.settings.answer_url, library.answers.model.name(caller)],
    }
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a", encoding="utf-8") as file:
        for number, question in enumerate(questions, 1):
            progress(f"question {number} of {len(questions)}")
            for setting in settings:
                if not question.subtitles:  # MLVU has none, and needs answering only once
                    setting = Setting(setting.strategy, setting.budget, subtitles=False)
                prompt = question.prompt(subtitles=setting.subtitles)
                what = [question.dataset, question.id, question.video.name, prompt]
                asked = {"question": what, **asdict(setting), **models}
                if (key := json.dumps(asked)) not in replies:
                    try:
                        replies[key] = reply_to(library, caller, question, setting)
                    except MediaError as error:
                        skipped[str(error)] = None
                        break
                    file.write("\n" + json.dumps({"asked": asked, "reply": replies[key]}))
                    file.flush()
                right = read_choice(replies[key], question.options) == question.answer
                outcomes.append(
                    Outcome((question.dataset, question.id), question.group, setting, right)
                )
    return list(dict.fromkeys(outcomes)), list(skipped)
