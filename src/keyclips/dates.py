"""Dates as recorders write them: on the picture, and in file names."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

Order = Literal["dmy", "mdy", "ymd"]
ORDERS: tuple[Order, ...] = ("dmy", "mdy", "ymd")

_FIRST_YEAR = 1980  # earlier dates come from a clock that was never set
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"

# Text recognition often drops the space between the date and the time, so the time is taken first.
TIME_ON_SCREEN = re.compile(
    r"([0-2]?\d) ?: ?([0-5]\d) ?: ?([0-5]\d)(?:[.:,]\d{1,3}\b)? ?([ap]m)?", re.I
)
_GAP = r" ?[-/.,年月 ] ?"
DATE_ON_SCREEN = re.compile(
    rf"(?<!\d)(\d{{4}}|\d\d?|{_MONTH}){_GAP}(\d\d?|{_MONTH}){_GAP}(\d{{4}}|\d\d?)(?!\d)", re.I
)

_TIME_IN_NAME = (
    r"(?:(?:\D{0,6}|\D+at\D)(?<![+])([01]\d|2[0-3]|(?<=\D)\d(?=[.:]))[-_.:h]?([0-5]\d)[-_.:m]?([0-5]\d)"
    r"(?:\d{3})?(?!\d)\s?([AP]M\b|Z\b)?|(?!\d))"
)
_DATES_IN_NAME = (
    re.compile(rf"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d){_TIME_IN_NAME}", re.I),
    re.compile(rf"(?<!\d)(\d\d?)[-_.](\d\d?)[-_.]((?:19|20)\d\d){_TIME_IN_NAME}", re.I),
)
_NAMED_IN_UTC = re.compile(r"PXL_|GMT\d")  # Pixel phones and Zoom's cloud recordings


def is_plausible(moment: datetime) -> bool:
    tomorrow = datetime.now() + timedelta(days=1)
    return moment.year >= _FIRST_YEAR and moment.replace(tzinfo=None) <= tomorrow


def _moment(date: tuple[str, ...], time: tuple[str | None, ...], order: Order) -> datetime | None:
    """`order` counts only where the fields themselves leave it open."""
    if len(date[0]) == 4 and date[0].isdigit():
        order = "ymd"
    elif date[0].isalpha() or (date[1].isalpha() and len(date[2]) == 4):
        order = "mdy" if date[0].isalpha() else "dmy"
    fields, half = dict(zip(order, date, strict=True)), (time[3] or "").lower()
    with suppress(ValueError):
        month = fields["m"].lower()
        year, (hour, minute, second) = int(fields["y"]), (int(part or 0) for part in time[:3])
        moment = datetime(
            year + 2000 * (len(fields["y"]) == 2),
            _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month),
            int(fields["d"]),
            hour % 12 + 12 * (half == "pm") if half in ("am", "pm") and hour <= 12 else hour,
            minute,
            second,
        )
        return moment if is_plausible(moment) else None
    return None


def read_on_screen(text: str, order: Order) -> datetime | None:
    """A line with a date and a time. A weekday beside them rules out a wrong `order`."""
    if not (time := TIME_ON_SCREEN.search(text)):
        return None
    if not (date := DATE_ON_SCREEN.search(f"{text[: time.start()]} | {text[time.end() :]}")):
        return None
    moment = _moment(date.groups(), time.groups(), order)
    weekday = re.search("|".join(_WEEKDAYS), text[date.end() :].lower()[:6] or text.lower()[:3])
    return None if moment and weekday and _WEEKDAYS[moment.weekday()] != weekday[0] else moment


def read_in_name(name: str) -> tuple[list[datetime], bool]:
    """Each moment that a file name can mean, and whether it gives the time of day."""
    for match in (match for pattern in _DATES_IN_NAME for match in pattern.finditer(name)):
        date, time = match.groups()[:3], match.groups()[3:]
        readings = {moment for order in ORDERS if (moment := _moment(date, time, order))}
        if time[0] and (time[3] in ("Z", "z") or _NAMED_IN_UTC.match(name)):
            readings = {moment.replace(tzinfo=UTC).astimezone() for moment in readings}
        if readings:
            return sorted(readings), bool(time[0])
    return [], False
