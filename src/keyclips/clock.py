"""Times as people write them."""

import math
import re

from keyclips.errors import InputError

_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)s?")


def parse_time(value: str | float) -> float:
    """Read `90`, `"90.5"`, `"1:30"` or `"01:02:03.5"` as seconds."""
    if not isinstance(value, str):
        if not 0 <= value < float("inf"):
            raise ValueError(f"{value} is not a time: give seconds from the start, 0 or more")
        return float(value)
    if match := _CLOCK.fullmatch(value.strip()):
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        if not (match[2] and seconds >= 60) and not (match[1] and minutes >= 60):
            return hours * 3600 + minutes * 60 + seconds
    raise ValueError(
        f"{value[:40]!r} is not a time: give seconds (90.5), a clock time (1:30), or the "
        "date and time of recording (2019-03-22T10:59:30)"
    )


def parse_range(text: str) -> tuple[float, float]:
    """Read `"1:30-2:00"` as a half-open range of seconds."""
    parts = text.split("-")
    if len(parts) != 2:
        raise ValueError(f"{text[:40]!r} is not a range: write start-end, such as 1:30-2:00")
    start, end = map(parse_time, parts)
    if start >= end:
        raise ValueError(f"the range {text!r} ends before it starts: swap the two times")
    return start, end


def format_time(seconds: float, decimals: int = 2) -> str:
    """Write `1:02:03.5` or `2:03`, without trailing zeros."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    whole, _, fraction = f"{rest:.{decimals}f}".partition(".")
    text = f"{hours}:{minutes:02}:{whole:0>2}" if hours else f"{minutes}:{whole:0>2}"
    return f"{text}.{fraction.rstrip('0')}".rstrip(".")


def format_range(start: float, end: float) -> str:
    """Write `1:30-1:32.5`. Tenths are rounded outwards, so the text holds all of the range and is
    never empty."""
    first = math.floor(round(start * 10, 6))
    last = max(math.ceil(round(end * 10, 6)), first + 1)
    return f"{format_time(first / 10, 1)}-{format_time(last / 10, 1)}"


def span_of(
    start: float | str | None, end: float | str | None, duration: float
) -> tuple[float, float]:
    """The half-open range that was asked for. An end past the video's end is the video's end."""
    first = parse_time(start or 0)
    last = duration if end is None else parse_time(end)
    if first >= duration:
        raise InputError(
            f"start ({format_time(first, 3)}) is past the end: the video lasts "
            f"{format_time(duration, 3)} ({duration:g} s). Give an earlier time."
        )
    if first >= last:
        raise InputError(
            f"start ({first:g} s) must be before end ({last:g} s). Swap them or widen the range."
        )
    return first, min(last, duration)
