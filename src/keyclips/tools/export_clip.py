from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from keyclips.clock import span_of
from keyclips.errors import InputError
from keyclips.results import Export
from keyclips.runtime.caller import current_caller
from keyclips.runtime.tasks import Task, UnfinishedError
from keyclips.states import TaskState
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool

if TYPE_CHECKING:
    from keyclips.library import Library

MAX_SECONDS = 3 * 3600


def _reserve(folder: Path, stem: str) -> Path:
    """A name that nothing else has, claimed in one step so that no file is ever overwritten."""
    for number in count(1):
        path = folder / (f"{stem}.mp4" if number == 1 else f"{stem} ({number}).mp4")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return path


@tool("Export a clip", Command("export", "Save a range as an MP4 with sound."), read_only=False)
def export_clip(
    library: "Library",
    video: a.Video,
    start: a.Start,
    end: Annotated[a.Time, Field(description="Exclusive")],
) -> Export:
    """Save a range as a frame-accurate MP4 with sound in the export folder, under a new name.
    While state is `working`, repeat the same call."""
    from tempfile import TemporaryDirectory

    from keyclips.media.export import write_clip
    from keyclips.media.identity import stamp

    caller = current_caller()
    path, info = library.catalog.find_file(caller, str(video))
    span = span_of(start, end, info.duration)
    if span[1] - span[0] > MAX_SECONDS:
        raise InputError(
            f"A clip may last {MAX_SECONDS // 3600} hours at most. Export it in parts."
        )

    def write(task: Task[Path]) -> Path:
        folder = library.settings.export_dir or library.settings.folder("exports")
        folder.mkdir(parents=True, exist_ok=True)
        stem = path.stem.encode()[:160].decode(errors="ignore")
        with TemporaryDirectory(prefix=".keyclips-", dir=folder) as scratch:
            draft = Path(scratch, "clip.part")
            library.decoder.call(task, write_clip, path, info, span, draft)
            return draft.replace(_reserve(folder, f"{stem} {span[0]:g}s-{span[1]:g}s"))

    key = ("export", path, stamp(path), span)
    try:
        written = library.tasks.run(caller, key, "encoding", write, still_holds=Path.exists)
    except UnfinishedError as unfinished:
        return Export(state=TaskState.WORKING, path=None, notes=[str(unfinished)])
    return Export(
        state=TaskState.DONE, path=str(written), start_seconds=span[0], end_seconds=span[1]
    )
