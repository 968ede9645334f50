import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field

from keyclips import extras
from keyclips.clock import parse_range, span_of
from keyclips.errors import InputError
from keyclips.media.info import MediaInfo
from keyclips.present.destination import Destination, checked_name
from keyclips.results import Export
from keyclips.runtime.caller import current_caller
from keyclips.runtime.tasks import Task, UnfinishedError
from keyclips.states import TaskState
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool

if TYPE_CHECKING:
    from keyclips.library import Library

MAX_SECONDS = 3 * 3600

Span = tuple[float, float]


def _spans(info: MediaInfo, start: a.Time, end: a.Time, ranges: Sequence[str]) -> list[Span]:
    if ranges and (start is not None or end is not None):
        raise InputError("Give either start and end, or ranges, not both.")
    if not ranges and (start is None or end is None):
        raise InputError('Give start and end, or ranges such as "1:30-2:00".')
    asked = map(parse_range, ranges) if ranges else [(start, end)]
    spans = (span_of(first, last, info.duration) for first, last in asked)
    # Players show nothing of a file that is shorter than a frame.
    shortest = 1 / min(max(info.frame_rate, 25), 120)
    return [(first, max(last, first + shortest)) for first, last in spans]


def _default_name(source: Path, spans: Sequence[Span]) -> str:
    stem = source.stem.encode(errors="replace")[:160].decode(errors="ignore")
    return f"{stem} reel" if len(spans) > 1 else f"{stem} {spans[0][0]:g}s-{spans[0][1]:g}s"


@tool(
    "Export a clip",
    Command(
        "export",
        "Save a range, or several as one reel, as an MP4 or an editor's timeline.",
        positional=("start", "end"),
        writes_file=True,
    ),
    read_only=False,
    python_only=("out",),
)
def export_clip(
    library: "Library",
    video: a.Video,
    start: a.Start = None,
    end: a.End = None,
    ranges: Annotated[a.Exclude, Field(description='To join in order, like "1:30-2:00"')] = (),
    name: Annotated[
        Annotated[str, AfterValidator(checked_name)] | None, Field(description="File name")
    ] = None,
    format: Annotated[
        Literal["mp4", "otio", "fcp_xml", "edl"] | None,
        Field(description="Default mp4; the rest are editors' timelines"),
    ] = None,
    out: str | os.PathLike[str] | None = None,
) -> Export:
    """Save start to end, or ranges as one reel, as a frame-accurate MP4 with sound in the export
    folder. Never overwrites. While state is `working`, repeat the same call."""
    from keyclips.media.identity import stamp

    caller = current_caller()
    path, info = library.catalog.find_file(caller, str(video))
    spans = _spans(info, start, end, ranges)
    folder = library.settings.export_dir or library.settings.folder("exports")
    given = Path(out).expanduser().absolute() if out else folder
    if not out or given.is_dir() or os.fspath(out).endswith(("/", os.sep)):
        target = Destination.inside(given, name or _default_name(path, spans), format)
    elif name:
        raise InputError(f"{out} already names the file. Leave name out, or give a folder.")
    else:
        target = Destination.at(given, format)
    if target.format != "mp4":
        extras.require("editors", "An editor's timeline")
    elif sum(last - first for first, last in spans) > MAX_SECONDS:
        raise InputError(
            f"A clip may last {MAX_SECONDS // 3600} hours at most. Export it in parts."
        )

    def write(task: Task[Path]) -> Path:
        with target.draft() as draft:
            if target.format == "mp4":
                from keyclips.media.export import write_reel

                library.decoder.call(task, write_reel, path, info, spans, draft, None)
            else:
                from keyclips.media.edit_list import write_edit_list

                details = (draft, target.format, target.stem)
                library.decoder.call(task, write_edit_list, path, info, spans, *details)
            return target.publish(draft)

    key = ("export", path, stamp(path), tuple(spans), target)
    try:
        written = library.tasks.run(caller, key, "encoding", write, still_holds=Path.exists)
    except UnfinishedError as unfinished:
        return Export(state=TaskState.WORKING, path=None, notes=[str(unfinished)])
    if len(spans) > 1:
        return Export(state=TaskState.DONE, path=str(written), ranges=spans)
    ((first, last),) = spans
    return Export(state=TaskState.DONE, path=str(written), start_seconds=first, end_seconds=last)
