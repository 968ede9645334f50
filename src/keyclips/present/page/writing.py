"""Write the timeline to a file, with frames from the source in place of the small previews."""

from pathlib import Path

from keyclips.errors import InputError
from keyclips.media.info import MediaInfo
from keyclips.present.page import render
from keyclips.results import Evidence
from keyclips.runtime.caller import Caller
from keyclips.runtime.decoder import Decoder

_FRAME_SIDE = 800


def page_path(typed: Path) -> Path:
    """The file that would really be written. Only a page may be overwritten."""
    target = typed.expanduser().resolve()
    if target.exists() and target.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"--html would overwrite {target}, which is not a page. Name an .html file."
        )
    return target


def frames_of(
    decoder: Decoder, result: Evidence, path: Path, info: MediaInfo
) -> dict[float, bytes]:
    from keyclips.media import stills

    times = sorted({time for clip in result.clips for time in clip.frame_seconds})
    look = stills.Look(_FRAME_SIDE, len(times), labels=False)
    shown = decoder.call(Caller(), stills.show, path, info, times, look)
    decoded = [(time, jpeg) for (time, _), jpeg in zip(shown.frames, shown.jpegs, strict=True)]
    return {
        time: max((pair for pair in decoded if pair[0] <= time + 0.001), default=decoded[0])[1]
        for time in times
    }


def write_page(result: Evidence, frames: dict[float, bytes] | None, typed: Path) -> None:
    target = page_path(typed)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(render(result, frames), encoding="utf-8")
