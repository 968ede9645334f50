from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.results import Videos, VideoStatus
from keyclips.runtime.caller import current_caller
from keyclips.runtime.tasks import UnfinishedError
from keyclips.settings import Level
from keyclips.states import State
from keyclips.tools.arguments import Place, Wait
from keyclips.tools.registry import Command, tool

if TYPE_CHECKING:
    from keyclips.library import Library


@tool(
    "Index a video",
    Command(
        "index",
        "Index a file, a folder or a URL, with progress. Stopping and rerunning resumes.",
        watches=True,
    ),
    read_only=False,
)
def index_video(
    library: "Library",
    path: Annotated[Place, Field(description="File, folder (recursive) or http(s) URL")],
    wait_seconds: Wait = None,
    until: Annotated[Level | None, Field(description="Wait for this state, not the next")] = None,
) -> Videos:
    """Index a video once, in the background; call again to wait further or to retry. Query as
    soon as state is `searchable`. `ready` adds brief events, `complete` every second. Subtitles,
    speech and screen text are separate tracks. Known content is never indexed twice."""
    from keyclips.catalog import downloads, paths
    from keyclips.catalog.ingest import Ingestion
    from keyclips.jobs import waiting
    from keyclips.models import nvidia

    caller, jobs, state = current_caller(), library.jobs, until and State(until)
    level = state.level if state else jobs.goal
    if caller.background:
        level = max(level, jobs.goal)
    ingestion = Ingestion(library.catalog, jobs, library.tasks, level)
    try:
        ticket, found = ingestion.run(caller, str(path), wait_seconds)
    except UnfinishedError as unfinished:
        entries = [VideoStatus(video_id=None, path=str(path), state=State.QUEUED)]
        if so_far := unfinished.partial:
            entries += jobs.statuses(jobs.tracks(list(so_far.videos))) + so_far.refused
        return _listed(entries, caller.limits.listed_videos, [str(unfinished)])
    tracks = waiting.until_indexed(jobs, caller, ticket, state, caller.deadline(wait_seconds))
    text = str(path).strip()
    notes = downloads.warnings_of(library.settings, text) if paths.is_url(text) else []
    notes += nvidia.advice(library.settings)
    return _listed(
        jobs.statuses(tracks) + found.refused, caller.limits.listed_videos, found.notes + notes
    )


def _listed(entries: list[VideoStatus], most: int, notes: list[str]) -> Videos:
    total = len(entries)
    if total > most:
        entries.sort(key=lambda entry: -1 if entry.state is State.FAILED else entry.state.level)
        notes.append(f"The {most} least advanced of {total} are shown; see list_videos.")
    return Videos(videos=entries[:most], total=total, notes=notes)
