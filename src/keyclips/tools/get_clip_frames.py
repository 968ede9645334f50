import json
import math
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from keyclips.clock import parse_time
from keyclips.results import FrameInfo, Frames
from keyclips.tools import arguments as a
from keyclips.tools.caller import current_caller
from keyclips.tools.registry import tool

# What the strictest clients take: 1 MB with base64, and 25,000 tokens of 28 x 28 pixels each.
_MCP_BYTES, _MCP_IMAGES, _MCP_SIDE, _MCP_PIXELS = 640_000, 12, 2000, 16_000 * 28 * 28
_MOST_PIXELS = 400_000_000
_FRAME_SIDE, _ONE_IMAGE_SIDE = 768, 1568


def _numbers(value: object) -> object:
    return json.loads(f"[{value.strip('[]() ')}]") if isinstance(value, str) else value


def _box(box: Sequence[float]) -> Sequence[float]:
    if box and not (len(box) == 4 and 0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise ValueError("give left, top, right and bottom as fractions, such as [0.5, 0, 1, 0.5]")
    return box


Crop = Annotated[
    Sequence[float],
    AfterValidator(_box),
    BeforeValidator(_numbers),
    Field(description="left, top, right, bottom as fractions"),
]


@tool("Look at frames", "frames")
def get_clip_frames(
    video: a.Video,
    start: a.Start = "0",
    end: Annotated[a.Time, Field(description="Exclusive; absent: one frame")] = None,
    max_frames: Annotated[int, Field(ge=1, le=256, description="Spread evenly")] = 8,
    max_side: Annotated[
        int | None, Field(ge=16, le=8192, description="Pixels; 768, or 1568 for one image")
    ] = None,
    crop: Crop = (),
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
    from keyclips.tools.core import lookup
    from keyclips.tools.core.session import current_session

    session, caller = current_session(), current_caller()
    path, info = lookup.find_file(session, caller, str(video))
    require_picture(path, info)
    single = end is None or parse_time(end) == parse_time(start or 0)
    first, last = a.span_of(start, None if single else end, info.duration)
    available = 1 if single else max(math.ceil((last - first) * info.frame_rate - 1e-6), 1)
    most, notes = max_frames, []
    if caller.over_mcp and layout == "frames" and most > _MCP_IMAGES:
        most = _MCP_IMAGES
        if available > most:
            notes.append(f"Clients take {most} images a call; for more use layout=sheet.")
    # Where every frame fits, each is looked for twice, so that uneven timing hides none.
    count = 1 if single else min(available + 1, most)
    looks = 2 * count if 1 < count > available else count
    times = [first + (last - first) * step / looks for step in range(looks)]

    side = max_side or (_ONE_IMAGE_SIDE if layout == "sheet" or count == 1 else _FRAME_SIDE)
    if caller.over_mcp and side > _MCP_SIDE and max(info.width, info.height) > _MCP_SIDE:
        notes.append(f"Clients take {_MCP_SIDE} pixels a side; use crop for more detail.")
    look = stills.Look(
        max_side=min(side, _MCP_SIDE) if caller.over_mcp else side,
        crop=(crop[0], crop[1], crop[2], crop[3]) if crop else None,
        as_sheet=layout == "sheet",
        labels=labels,
        most_frames=count,
        most_bytes=_MCP_BYTES if caller.over_mcp else 10**10,
        most_pixels=_MCP_PIXELS if caller.over_mcp else _MOST_PIXELS,
    )
    shown = session.tasks.run(
        ("frames", path, stamp(path), tuple(times), look),
        "decoding",
        lambda task: session.decode(task, stills.show, path, info, times, look),
        caller,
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
