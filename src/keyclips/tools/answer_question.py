from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.media import sidecars
from keyclips.results import Answer
from keyclips.runtime.caller import current_caller
from keyclips.runtime.tasks import UnfinishedError
from keyclips.states import TaskState
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool

if TYPE_CHECKING:
    from keyclips.library import Library
    from keyclips.selection.lengths import Parameters


@tool(
    "Answer a question",
    Command(
        "ask",
        "Answer a question from the key clips. Indexes first where needed.",
        saves_images=True,
        writes_page=True,
    ),
    python_only=("parameters",),
)
def answer_question(
    library: "Library",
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
    sources: a.Sources = (),
    region: a.Region = (),
) -> Answer:
    """Answer a question: when, how often, in what order, what is said, how it looks, a summary.
    `basis` is `index` (from search results), `model` (it may be small: check the evidence) or
    `declined`. `choice` is zero-based. If you can see images, select_key_clips and get_clip_frames
    are surer. While state is `working`, repeat the same call."""
    from keyclips.models import nvidia
    from keyclips.models.answerers.prompts import unlabelled
    from keyclips.retrieval import key_clips

    caller, video_id = current_caller(), None
    try:
        found = library.catalog.find(caller, str(video))
        video_id, ranges = found.id, key_clips.ranges_of(found, start, end)
        request = key_clips.Request(
            question,
            tuple(unlabelled(options)),
            budget,
            strategy,
            *ranges,
            parameters,
            tuple(sources),
            a.box(region),
        )
        result = library.tasks.run(
            caller,
            ("answer", video_id, request, force, *map(sidecars.signature, found.files)),
            "choosing the clips",
            lambda task: library.answers.answer(task, found, request, force=force),
            deadline=caller.deadline(wait_seconds),
            video_id=video_id,
        )
    except UnfinishedError as unfinished:
        return Answer(
            video_id=video_id, state=TaskState.WORKING, match=None, notes=[str(unfinished)]
        )
    if result.model and not library.settings.answer_url:
        result.notes += nvidia.advice(library.settings)
    return result
