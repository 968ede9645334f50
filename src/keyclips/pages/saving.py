"""Write the page as one file, with its frames and clips inside."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from keyclips.errors import MediaError
from keyclips.library import Library
from keyclips.media.export import Preview
from keyclips.pages.footage import Footage
from keyclips.present import page
from keyclips.present.page import curve
from keyclips.results import Clip, Evidence
from keyclips.runtime.caller import Caller
from keyclips.selection.timeline import Range

# With base64, a page stays under about 24 MB, which mail still carries.
_VIDEO_BYTES, _FRAME_BYTES, _CLIP_BYTES = 9_000_000, 5_000_000, 1_500_000
_CURVE_PREVIEWS = 200
_FEW_CLIPS = 16  # more are kept smaller


def _frames(footage: Footage, clips: Sequence[Clip]) -> dict[float, str]:
    side = 1280 if len(clips) <= _FEW_CLIPS else 800
    if times := sorted({time for clip in clips for time in clip.frame_seconds}):
        with suppress(MediaError):  # the previews stand in for a source that is away or damaged
            return footage.frames(times, side, _FRAME_BYTES)
    return {}


def _video(
    footage: Footage, clip: Clip, ranges: Sequence[Range], count: int
) -> dict[str, Any] | None:
    """Nothing of an excluded range goes into a file that may be sent on."""
    side, rate = (960, 30) if count <= _FEW_CLIPS else (640, 15)
    limits = Preview(side, rate, min(_VIDEO_BYTES // count, _CLIP_BYTES))
    span, peak = (clip.start_seconds, clip.end_seconds), clip.peak_seconds
    bounds = min(ranges, key=lambda own: max(own[0] - peak, peak - own[1]))
    with suppress(MediaError):
        return {"rank": clip.rank, **footage.playable(span, peak, bounds, limits)}
    return None


def save_page(library: Library, result: Evidence, typed: Path) -> None:
    backdrop, clips = result.backdrop, result.clips
    assert backdrop
    footage = Footage(library, Caller(), backdrop.path)
    with ThreadPoolExecutor(2) as pool:
        decoding = pool.submit(_frames, footage, clips)
        videos = pool.map(lambda clip: _video(footage, clip, backdrop.ranges, len(clips)), clips)
        frames, videos_found = decoding.result(), list(filter(None, videos))
    along = [time for points in curve.peaks(backdrop, _CURVE_PREVIEWS) for time, _ in points]
    undecoded = [time for clip in clips for time in clip.frame_seconds if time not in frames]
    previews = {
        time: jpeg
        for time, jpeg in filter(None, footage.previews(along))
        if any(start <= time < end for start, end in backdrop.ranges)
    }
    for time, preview in zip(undecoded, footage.previews(undecoded), strict=True):
        if preview:
            previews[time] = preview[1]
    data = {
        "result": result.model_dump(mode="json", exclude={"notes"}),
        "backdrop": footage.describe(backdrop),
        "frames": list(frames.items()),
        "previews": list(previews.items()),
        "videos": videos_found,
    }
    target = page.page_path(typed)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(page.render(data), encoding="utf-8")
