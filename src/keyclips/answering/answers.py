"""Decide whether the evidence bears an answer, and put the answer together."""

from keyclips.answering.evidence import tokens_of
from keyclips.answering.model import AnswerModel
from keyclips.jobs import waiting
from keyclips.jobs.queue import JobQueue
from keyclips.models.answerers.prompts import read_choice
from keyclips.present.sheets import illustrate
from keyclips.results import Answer
from keyclips.retrieval.key_clips import Choice, Request, choose
from keyclips.retrieval.retriever import Retriever
from keyclips.retrieval.terms import is_broad
from keyclips.runtime.caller import Caller
from keyclips.states import Match, State, TaskState
from keyclips.tracks import PICTURE
from keyclips.video import Video

# A question gives the encoder more words to agree with than a phrase does, so it needs more.
_LEAST_CONFIDENCE = 0.5
_SHORT_RANGE_SECONDS = 30

MISSING = (
    "The evidence is missing: nothing in the video clearly matches this question, so no answer is "
    "given. Describe what to look for in other words, narrow start and end, or set force."
)


def _lacks_evidence(video: Video, request: Request, choice: Choice) -> bool:
    length = request.span[1] - request.span[0]
    is_short = length <= _SHORT_RANGE_SECONDS and length < video.info.duration
    if request.as_in_the_paper or not choice.is_calibrated or choice.about_the_whole or is_short:
        return False
    weak = choice.result.match is Match.NONE or max(choice.confidence) < _LEAST_CONFIDENCE
    return weak and not is_broad(request.query)


def answer(
    queue: JobQueue,
    retriever: Retriever,
    model: AnswerModel,
    caller: Caller,
    video: Video,
    request: Request,
    *,
    force: bool,
) -> Answer:
    own = waiting.until_searchable(queue, caller, video, sources=request.sources)
    choice = choose(retriever, caller, own, request)
    unsure = choice.result.match is not Match.STRONG and not choice.about_the_whole
    if unsure and not own.is_quiet(State.READY.level):  # "not there" needs the whole index
        own = waiting.until_searchable(queue, caller, video, sources=request.sources, thorough=True)
        choice = choose(retriever, caller, own, request)

    shared = choice.result.model_dump(include={"video_id", "match", "visual_tokens", "notes"})
    result = Answer(state=TaskState.DONE, **shared, backdrop=choice.result.backdrop)
    if not force and _lacks_evidence(video, request, choice):
        result.answer, result.visual_tokens, result.clips = MISSING, 0, choice.result.clips
    else:
        result.model, reply, result.clips = model.ask(caller, own.video, request, choice)
        result.choice = read_choice(reply, request.options)
        result.answer = reply if result.choice is None else request.options[result.choice]
        result.visual_tokens = tokens_of(result.clips, stills=choice.stills)
        if result.match is not Match.STRONG and not choice.about_the_whole:
            result.answer += " (Unconfirmed: the evidence for this is weak or missing.)"
    with retriever.store.read() as db:
        illustrate(db, own[PICTURE], result)
    return result
