import math
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from keyclips.clock import parse_time, span_of
from keyclips.results import FrameInfo, Frames
from keyclips.runtime.caller import current_caller
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool

if TYPE_CHECKING:
    from keyclips.library import Library

_FRAME_SIDE, _ONE_IMAGE_SIDE = 768, 1568


@tool(
    "Look at frames",
    Command(
        "frames",
        "Save frames from the source as JPEGs. Needs no index.",
        saves_images=True,
        positional=("start", "end"),
    ),
)
def get_clip_frames(
    library: "Library",
    video: a.Video,
    start: a.Start = "0",
    end: Annotated[a.Time, Field(description="Exclusive; absent: one frame")] = None,
    max_frames: Annotated[int, Field(ge=1, le=256, description="Spread evenly")] = 8,
    max_side: Annotated[
        int | None, Field(ge=16, le=8192, description="Pixels; 768, or 1568 for one image")
    ] = None,
    crop: a.Crop = (),
    layout: Annotated[
        Literal["frames", "sheet"], Field(description="sheet: all in one image, cheaper")
    ] = "frames",
    labels: Annotated[bool, Field(description="Time in a margin")] = True,
) -> Frames:
    """See frames decoded from the source, with their true times; no index needed. Use a short
    range to follow fast motion, a sheet to see what comes next, and crop to read small text."""
    from keyclips.media import stills
    from keyclips.media.identity import stamp
    from keyclips.media.info import require_picture

    caller = current_caller()
    limits = caller.limits
    path, info = library.catalog.find_file(caller, str(video))
    require_picture(path, info)
    single = end is None or parse_time(end) == parse_time(start or 0)
    first, last = span_of(start, None if single else end, info.duration)
    available = 1 if single else max(math.ceil((last - first) * info.frame_rate - 1e-6), 1)
    most, notes = max_frames, []
    if layout == "frames" and most > limits.images:
        most = limits.images
        if available > most:
            notes.append(f"Clients take {most} images a call; for more use layout=sheet.")
    # Where every frame fits, each is looked for twice, so that uneven timing hides none.
    count = 1 if single else min(available + 1, most)
    looks = 2 * count if 1 < count > available else count
    times = [first + (last - first) * step / looks for step in range(looks)]

    side = max_side or (_ONE_IMAGE_SIDE if layout == "sheet" or count == 1 else _FRAME_SIDE)
    if side > limits.image_side and max(info.width, info.height) > limits.image_side:
        notes.append(f"Clients take {limits.image_side} pixels a side; use crop for more detail.")
    look = stills.Look(
        max_side=min(side, limits.image_side),
        crop=a.box(crop),
        as_sheet=layout == "sheet",
        labels=labels,
        most_frames=count,
        most_bytes=limits.image_bytes,
        most_pixels=limits.pixels,
    )
    shown = library.tasks.run(
        caller,
        ("frames", path, stamp(path), tuple(times), look),
        "decoding",
        lambda task: library.decoder.call(task, stills.show, path, info, times, look),
    )
    if count < available:
        notes.append(f"{len(shown.frames)} of about {available} frames; narrow the range for more.")
    if shown.reduced:
        notes.append("Frames were made smaller to fit; ask for fewer, or crop, for more detail.")
    if shown.damaged:
        notes.append(f"{shown.damaged} of the frames are damaged in the file and were left out.")
    if end is not None and parse_time(end) > info.duration:
        notes.append(f"The video ends at {info.duration:g} s.")
    if info.warning:
        notes.append(info.warning)
    frames = [FrameInfo(seconds=time, width=w, height=h) for time, (w, h) in shown.frames]
    return Frames(frames=frames, images=shown.jpegs, notes=notes)
