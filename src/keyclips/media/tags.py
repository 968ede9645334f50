"""What a file says about itself: when it was recorded, and its chapters."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from keyclips.dates import is_plausible
from keyclips.media.source import Source

# These stamp a file with the time at which they wrote it, which is not when it was recorded.
_CONVERTERS = ("handbrake", "libebml", "produced by google", "adobe", "davinci", "compressor")
_MOST_CHAPTERS, _LONGEST_TITLE = 1000, 200


def _lowered(tags: Mapping[str, str]) -> dict[str, str]:
    return {key.lower(): value for key, value in tags.items()}


def tagged_start(source: Source, duration: float) -> str | None:
    """In ISO form, with an offset: the camera's own if it states one, and else UTC."""
    streams = [_lowered(stream.metadata) for stream in source.container.streams]
    tags = _lowered(source.container.metadata)
    makers = " ".join(
        own.get(key, "") for own in (tags, *streams) for key in ("encoder", "handler_name")
    )
    keys = ["com.apple.quicktime.creationdate"]
    if not any(name in makers.lower() for name in _CONVERTERS):
        keys.append("creation_time")
    for key in (key for key in keys if key in tags):
        with suppress(ValueError, OverflowError):
            start = datetime.fromisoformat(tags[key].split(";")[0])  # FFmpeg joins repeated tags
            if "com.android.version" in tags:  # Android stamps a recording when it ends
                start -= timedelta(seconds=round(duration))
            if is_plausible(start):
                return start.replace(tzinfo=start.tzinfo or UTC).isoformat()
    return None


def chapters(source: Source, duration: float) -> tuple[tuple[float, float, str], ...]:
    """Start, end and title. Each lasts until the next, since files often leave the ends out."""
    titles = {
        round(max(float(chapter["start"] * chapter["time_base"]) - source.origin, 0), 3): " ".join(
            _lowered(chapter["metadata"]).get("title", "").split()
        )[:_LONGEST_TITLE]
        for chapter in source.container.chapters()[:_MOST_CHAPTERS]
        if chapter["time_base"]
    }
    edges = [*sorted(start for start in titles if start < duration), duration]
    return tuple((start, end, titles[start]) for start, end in pairwise(edges))
