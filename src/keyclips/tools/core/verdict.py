"""Decide whether the evidence bears an answer, and put the answer together."""

from keyclips.models.answerers.prompts import read_choice
from keyclips.models.encoder import Encoder
from keyclips.results import Answer
from keyclips.store.terms import is_broad
from keyclips.tools.caller import Caller
from keyclips.tools.core import answering, choosing, demand, evidence, pictures, status
from keyclips.tools.core.admission import Video
from keyclips.tools.core.choosing import Choice, Request
from keyclips.tools.core.session import Session
from keyclips.tools.core.status import Tracks
from keyclips.tools.core.tasks import Task

# A question gives the encoder more words to agree with than a phrase does, so it needs more.
_LEAST_CONFIDENCE = 0.5
_POINTED_SECONDS = 30

MISSING = (
    "The evidence is missing: nothing in the video clearly matches this question, so no answer is "
    "given. Describe what to look for in other words, narrow start and end, or set force."
)


def _lacks_evidence(encoder: Encoder, video: Video, request: Request, choice: Choice) -> bool:
    length = request.span[1] - request.span[0]
    pointed_at = length <= _POINTED_SECONDS and length < video.info.duration
    if request.strategy != "auto" or not encoder.measured or choice.about_the_whole or pointed_at:
        return False
    weak = choice.result.match == "none" or max(choice.confidence) < _LEAST_CONFIDENCE
    return weak and not is_broad(request.query)


def answer(
    session: Session,
    caller: Caller,
    video: Video,
    request: Request,
    deadline: float,
    *,
    force: bool,
) -> Answer:
    def work(task: Task[Answer]) -> Answer:
        # The task outlives calls, so it waits as an MCP call would, but with no deadline.
        patient = Caller(over_mcp=caller.over_mcp, stays=caller.stays, cancelled=task.cancelled)
        patient.progress = lambda news: task.say(status.summary(news))
        never = float("inf")

        def chosen(*, thorough: bool) -> tuple[Tracks, Encoder, Choice]:
            own = demand.usable(session, patient, video, never, thorough=thorough)
            encoder = pictures.ready_encoder(session, Caller(cancelled=task.cancelled))
            return own, encoder, choosing.choose(session, encoder, video, own, request)

        own, encoder, choice = chosen(thorough=False)
        unsure = choice.result.match != "strong" and not choice.about_the_whole
        if unsure and not demand.is_quiet(session, own, 2):  # "not there" needs the whole index
            own, encoder, choice = chosen(thorough=True)
        shared = choice.result.model_dump(include={"video_id", "match", "visual_tokens", "notes"})
        result = Answer(state="done", **shared, backdrop=choice.result.backdrop)
        if not force and _lacks_evidence(encoder, video, request, choice):
            result.answer, result.visual_tokens = MISSING, 0
            result.clips = choice.result.clips
        else:
            result.model, reply, result.clips = answering.consult(
                session, task, video, request, choice
            )
            result.choice = read_choice(reply, request.options)
            result.answer = reply if result.choice is None else request.options[result.choice]
            result.visual_tokens = answering.tokens_of(result.clips, stills=choice.stills)
            if result.match != "strong" and not choice.about_the_whole:
                result.answer += " (Unconfirmed: the evidence for this is weak or missing.)"
        evidence.illustrate(session, own, result)
        return result

    key = ("answer", video.id, request, force)
    return session.tasks.run(key, "choosing the clips", work, caller, deadline)
