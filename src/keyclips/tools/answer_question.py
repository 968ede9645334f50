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
    """Have a local vision model answer from the key clips and their words. Returns the answer,
    `choice` (zero-based, with options), the model, and the evidence: check it, as the model may be
    small. If you can see images, select_key_clips and get_clip_frames are quicker. While state is
    `working`, repeat the same call."""
    from keyclips.answering.answers import answer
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
        parts = (library.jobs, library.retriever, library.answer_model)
        return library.tasks.run(
            caller,
            ("answer", video_id, request, force, *map(sidecars.signature, found.files)),
            "choosing the clips",
            lambda task: answer(*parts, task, found, request, force=force),
            deadline=caller.deadline(wait_seconds),
            video_id=video_id,
        )
    except UnfinishedError as unfinished:
        return Answer(
            video_id=video_id, state=TaskState.WORKING, match=None, notes=[str(unfinished)]
        )
