"""Write ranges as a timeline for a video editor, which refers to the source and copies nothing.

OpenTimelineIO writes all three formats. Each file is read back before it is handed over.
"""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from keyclips.errors import InputError, MediaError
from keyclips.media.info import MediaInfo
from keyclips.media.source import Pulse, Source

_ADAPTERS = {"otio": "otio_json", "fcp_xml": "fcp_xml", "edl": "cmx_3600"}
# The rates that SMPTE timecode can count in.
_RATES = (24000 / 1001, 24, 25, 30000 / 1001, 30, 50, 60000 / 1001, 60)
# An EDL's reel for any file. The adapter would use the file's name, whose spaces split the field.
_FROM_A_FILE = {"cmx_3600": {"reel": "AX"}}
_DAY_SECONDS = 24 * 3600
_ROUNDING_SECONDS = 0.0006  # a time that was reported in milliseconds names the same frame again


def timeline_rate(info: MediaInfo) -> float:
    """The video's frame rate if editors know it, and otherwise one that it divides, or 30."""
    nearest = min(_RATES, key=lambda rate: abs(rate - info.frame_rate))
    if abs(nearest - info.frame_rate) < 0.01 * nearest:
        return nearest
    own = Fraction(info.frame_rate).limit_denominator(100)
    return next((rate for rate in (30, 25, 24, 60, 50) if own and rate % own == 0), 30)


def _start_timecode(path: Path, info: MediaInfo, rate: float, pulse: Pulse) -> RationalTime:
    """A camera's own timecode, by which editors find a frame in its file. Most files have none."""
    with Source(path, info, pulse) as source:
        tags = [part.metadata for part in (*source.container.streams, source.container)]
    stated = next((own["timecode"] for own in tags if "timecode" in own), "00:00:00:00")
    try:
        return otio.opentime.from_timecode(stated, rate)
    except ValueError:  # counted at a rate that no timeline has, so an editor cannot use it either
        return RationalTime(0, rate)


def _frame_range(span: tuple[float, float], origin: RationalTime, count: int) -> TimeRange:
    """Whole frames that cover the span, of the `count` that the source has."""
    first = min(math.floor((span[0] + _ROUNDING_SECONDS) * origin.rate), count - 1)
    last = min(math.ceil((span[1] - _ROUNDING_SECONDS) * origin.rate), count)
    return TimeRange(
        origin + RationalTime(first, origin.rate), RationalTime(max(last - first, 1), origin.rate)
    )


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _timeline(
    path: Path, info: MediaInfo, whole: TimeRange, cuts: Sequence[TimeRange], title: str
) -> Any:
    timeline = otio.schema.Timeline(
        _one_line(title), global_start_time=RationalTime(0, whole.duration.rate)
    )
    kinds = {
        otio.schema.TrackKind.Video: info.has_picture,
        otio.schema.TrackKind.Audio: info.has_sound,
    }
    for kind in (kind for kind, is_present in kinds.items() if is_present):
        track = otio.schema.Track(kind, kind=kind)
        for cut in cuts:
            source = otio.schema.ExternalReference(path.as_uri(), whole)
            source.name = _one_line(path.name)
            track.append(otio.schema.Clip(source.name, source, cut, _FROM_A_FILE))
        timeline.tracks.append(track)
    if info.has_picture:  # without it, an editor makes a sequence of its own default size
        size = {"samplecharacteristics": {"width": str(info.width), "height": str(info.height)}}
        timeline.metadata["fcp_xml"] = {"media": {"video": {"format": size}}}
    return timeline


def _completed_edl(text: str, info: MediaInfo) -> str:
    """The adapter leaves out how timecode is counted, and writes events for the picture alone."""
    title, events = text.split("\n", 1)
    counting = "DROP FRAME" if re.search(r"\d\d:\d\d:\d\d;\d\d", events) else "NON-DROP FRAME"
    if info.has_sound:
        events = re.sub(r"(?m)^(\d{3}  .{8}) V    ", r"\1 AA/V ", events)
    return f"{title}\nFCM: {counting}\n{events}"


def _frames_of(cuts: Sequence[TimeRange]) -> list[tuple[int, int]]:
    return [(round(cut.start_time.value), round(cut.duration.value)) for cut in cuts]


def write_edit_list(
    path: Path,
    info: MediaInfo,
    spans: Sequence[tuple[float, float]],
    target: Path,
    format_name: str,
    title: str,
    pulse: Pulse,
) -> None:
    rate = timeline_rate(info)
    origin, count = _start_timecode(path, info, rate, pulse), max(round(info.duration * rate), 1)
    cuts = [_frame_range(span, origin, count) for span in spans]
    options = {}
    if format_name == "edl":
        if not info.has_picture:
            raise InputError("An EDL needs a picture. For sound alone, use otio or fcp_xml.")
        if max(cut.end_time_exclusive().to_seconds() for cut in cuts) >= _DAY_SECONDS:
            raise InputError("An EDL's timecode ends at 24 hours. Use otio or fcp_xml.")
        options = {"rate": rate}
    timeline = _timeline(path, info, TimeRange(origin, RationalTime(count, rate)), cuts, title)
    adapter = _ADAPTERS[format_name]
    text = otio.adapters.write_to_string(timeline, adapter, **options)
    if format_name == "edl":
        text = _completed_edl(text, info)
    read_back = otio.adapters.read_from_string(text, adapter, **options)
    found = [clip.source_range for clip in read_back.tracks[0].find_clips()]
    if _frames_of(found) != _frames_of(cuts):
        raise MediaError(f"{format_name} cannot hold these ranges exactly. Use otio or mp4.")
    target.write_text(text, encoding="utf-8")
