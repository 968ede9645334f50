from itertools import count
from pathlib import Path
from typing import Annotated

from pydantic import Field

from keyclips.errors import InputError
from keyclips.results import Export
from keyclips.tools import arguments as a
from keyclips.tools.caller import current_caller
from keyclips.tools.registry import tool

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


@tool("Export a clip", "export", read_only=False)
def export_clip(
    video: a.Video, start: a.Start, end: Annotated[a.Time, Field(description="Exclusive")]
) -> Export:
    """Save a range as a frame-accurate MP4 with sound in the export folder, under a new name.
    While state is `working`, repeat the same call."""
    from tempfile import TemporaryDirectory

    from keyclips.media.export import write_clip
    from keyclips.media.identity import stamp
    from keyclips.tools.core import lookup
    from keyclips.tools.core.session import current_session
    from keyclips.tools.core.tasks import Task, UnfinishedError

    session, caller = current_session(), current_caller()
    path, info = lookup.find_file(session, caller, str(video))
    span = a.span_of(start, end, info.duration)
    if span[1] - span[0] > MAX_SECONDS:
        raise InputError(
            f"A clip may last {MAX_SECONDS // 3600} hours at most. Export it in parts."
        )

    def write(task: Task[Path]) -> Path:
        folder = session.settings.export_dir or session.settings.folder("exports")
        folder.mkdir(parents=True, exist_ok=True)
        stem = path.stem.encode()[:160].decode(errors="ignore")
        with TemporaryDirectory(prefix=".keyclips-", dir=folder) as scratch:
            draft = Path(scratch, "clip.part")
            session.decode(task, write_clip, path, info, span, draft)
            return draft.replace(_reserve(folder, f"{stem} {span[0]:g}s-{span[1]:g}s"))

    try:
        written = session.tasks.run(("export", path, stamp(path), span), "encoding", write, caller)
    except UnfinishedError as unfinished:
        return Export(state="working", path=None, notes=[str(unfinished)])
    return Export(state="done", path=str(written), start_seconds=span[0], end_seconds=span[1])
