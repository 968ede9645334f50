from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.results import Answer
from keyclips.tools import arguments as a
from keyclips.tools.caller import current_caller
from keyclips.tools.registry import tool

if TYPE_CHECKING:
    from keyclips.selection.lengths import Parameters


@tool("Answer a question", "ask", python_only=("parameters",))
def answer_question(
    video: a.Video,
    question: a.Text,
    options: a.Options = (),
    budget: a.Budget = a.DEFAULT_BUDGET,
    start: a.Start = None,
    end: a.End = None,
    strategy: a.Strategy = "auto",
    wait_seconds: a.Wait = None,
    force: Annotated[bool, Field(description="Answer even if nothing matches")] = False,
    parameters: "Parameters | None" = None,
) -> Answer:
    """Have a local vision model answer from the key clips and their words. Returns the answer,
    `choice` (zero-based, with options), the model, and the evidence: check it, as the model may be
    small. If you can see images, select_key_clips and get_clip_frames are quicker. While state is
    `working`, repeat the same call."""
    from keyclips.models.answerers.prompts import unlabelled
    from keyclips.tools.core import choosing, lookup, verdict
    from keyclips.tools.core.session import current_session
    from keyclips.tools.core.tasks import UnfinishedError

    session, caller, found = current_session(), current_caller(), None
    try:
        found = lookup.find(session, caller, str(video))
        ranges = choosing.ranges_of(found, start, end)
        choices = tuple(unlabelled(options))
        request = choosing.Request(question, choices, budget, strategy, *ranges, parameters)
        deadline = caller.deadline(wait_seconds)
        return verdict.answer(session, caller, found, request, deadline, force=force)
    except UnfinishedError as unfinished:
        video_id = found.id if found else None
        return Answer(video_id=video_id, state="working", match=None, notes=[str(unfinished)])
