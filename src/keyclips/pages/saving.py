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
from keyclips.results import Answer, Clip, Evidence
from keyclips.runtime.caller import Caller
from keyclips.selection.timeline import Range
from keyclips.states import Basis

# With base64, a page stays under about 24 MB, which mail still carries.
_VIDEO_BYTES, _FRAME_BYTES, _CLIP_BYTES = 9_000_000, 5_000_000, 1_500_000
_CURVE_PREVIEWS = 200
_FEW_CLIPS = 16  # more are kept smaller


def _frame_times(result: Evidence) -> list[float]:
    times = {time for clip in result.clips for time in clip.frame_seconds}
    close_ups = result.close_ups if isinstance(result, Answer) else []
    return sorted(times | {close_up.seconds for close_up in close_ups})


def _frames(footage: Footage, result: Evidence) -> dict[float, str]:
    side = 1280 if len(result.clips) <= _FEW_CLIPS else 800
    if times := _frame_times(result):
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
    bounds = next(((start, end) for start, end in ranges if start <= peak < end), span)
    with suppress(MediaError):
        return {"rank": clip.rank, **footage.playable(span, peak, bounds, limits)}
    return None


def save_page(library: Library, result: Evidence, typed: Path) -> None:
    backdrop, clips = result.backdrop, result.clips
    assert backdrop
    footage = Footage(library, Caller(), backdrop.path)
    with ThreadPoolExecutor(2) as pool:
        decoding = pool.submit(_frames, footage, result)
        videos = pool.map(lambda clip: _video(footage, clip, backdrop.ranges, len(clips)), clips)
        frames, videos_found = decoding.result(), list(filter(None, videos))
    along = [time for points in curve.peaks(backdrop, _CURVE_PREVIEWS) for time, _ in points]
    undecoded = [time for time in _frame_times(result) if time not in frames]
    previews = {
        time: jpeg
        for time, jpeg in filter(None, footage.previews(along))
        if any(start <= time < end for start, end in backdrop.ranges)
    }
    for time, preview in zip(undecoded, footage.previews(undecoded), strict=True):
        if preview:
            previews[time] = preview[1]
    # A refusal goes on to tell an agent what to call next, as notes do. The page words its own.
    is_declined = isinstance(result, Answer) and result.basis is Basis.DECLINED
    data = {
        "result": result.model_dump(
            mode="json", exclude={"notes", "answer"} if is_declined else {"notes"}
        ),
        "backdrop": footage.describe(backdrop),
        "frames": list(frames.items()),
        "previews": list(previews.items()),
        "videos": videos_found,
    }
    target = page.page_path(typed)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(page.render(data), encoding="utf-8")
