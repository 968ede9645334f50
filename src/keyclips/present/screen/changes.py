"""Screen text over time: what is new at each moment, in reading order."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import groupby

from keyclips.present.screen import clutter, layout
from keyclips.present.screen.layout import Block, Row
from keyclips.results import Cue, Segment

_MEMORY_SECONDS = 120  # a line that was on screen so lately is not given again
_MOST_PARTS = 3
_PLAIN = re.compile(r"[\w\s{}()\[\];,.%$=+#-]+", re.ASCII)


def _key(cue: Cue) -> str:
    """The same for two readings that differ in a space, a caret or a capital."""
    return re.sub(r"[\W_]", "", cue.text).casefold() or cue.text


def _is_known(key: str, seen: Collection[str], same_screen: bool) -> bool:
    """A line that a menu or a tooltip half hides is read as a piece of itself."""
    piece = same_screen and len(key) > 2 and not re.search(r"\d", key)
    return key in seen or (piece and any(key in (k[: len(key)], k[-len(key) :]) for k in seen))


def _is_covered(cue: Cue, others: Sequence[Cue]) -> bool:
    if not cue.box:
        return False
    left, top, right, bottom = cue.box
    boxes = (other.box for other in others if other.box)
    x, y = (right - left) / 4, (top + bottom) / 2
    return any(box[0] < right - x and left + x < box[2] and box[1] < y < box[3] for box in boxes)


def _says_something(row: Row) -> bool:
    return not all(clutter.is_stray(cue.text) for cue in row.cues)


def _counts(cue: Cue, keep: Collection[str]) -> bool:
    return cue.text in keep or not clutter.is_stray(cue.text)


def _tidy(block: Block, *, brief: bool, keep: Collection[str]) -> Block:
    """Brackets, numbers and short words stay only among real text, and icons never."""

    counts = partial(_counts, keep=keep)

    def is_kept(cue: Cue, row: Row) -> bool:
        if brief:  # only a value beside its label
            return cue.text.isdecimal() and any(map(counts, row.cues))
        return bool(_PLAIN.fullmatch(cue.text))

    if not any(counts(cue) for row in block for cue in row.cues):
        return []
    rows = (
        row._replace(cues=[c for c in row.cues if counts(c) or is_kept(c, row)]) for row in block
    )
    return [row for row in rows if row.cues]


def _has_any(block: Block, texts: Collection[str]) -> bool:
    return any(cue.text in texts for row in block for cue in row.cues)


def segments(
    cues: Sequence[Cue], start: float, *, brief: bool = False, keep: Collection[str] = ()
) -> Iterator[Segment]:
    """`cues` are those of a range that begins at `start`, in time order. What is already on
    screen there comes first, as one screen. After that only changes are given.

    `brief` leaves out even brackets. The lines in `keep` are never taken for clutter.
    """
    wanted = {cue for cue in cues if cue.text in keep}.union(clutter.without_running_clocks(cues))
    cues = [cue for cue in cues if cue in wanted]
    cues = [cue for cue in cues if cue.text in keep or not clutter.is_in_bar(cue, start)] or cues
    ends = _ends(cues)
    shown: list[Cue] = []
    seen: dict[str, float] = {}  # until when each text was on screen
    for time, group in groupby(cues, key=lambda cue: max(cue.start, start)):
        arrived = list(group)
        stayed = [cue for cue in shown if cue.end > time and not _is_covered(cue, arrived)]
        shown = stayed + arrived
        # A slide that comes back is given again; a line that only moves or is uncovered is not.
        since = time - _MEMORY_SECONDS if stayed else time
        seen = {key: until for key, until in seen.items() if until >= since}
        new = {cue for cue in arrived if not _is_known(_key(cue), seen, bool(stayed))}
        for cue in arrived:
            seen[_key(cue)] = max(seen.get(_key(cue), 0), cue.end)
        # On an almost empty screen a short word or a number is the message.
        plain = {c.text for c in shown if len(shown) <= 2 and re.fullmatch(r"\w\w+", c.text)}
        kept = {*keep, *plain}
        if not any(_counts(cue, kept) or cue.text.isdecimal() for cue in new):
            continue
        blocks = [_tidy(block, brief=brief, keep=kept) for block in layout.blocks(shown)]
        blocks = [block for block in blocks if block]
        if time == start:
            blocks = [
                b for b in blocks if _has_any(b, keep) or not clutter.is_menu(b, time)
            ] or blocks
        rows = [row for block in blocks for row in _changed(block, new, set(arrived), kept)]
        if time > start:  # a row of a table keeps its other cells, but not a status bar its own
            since = time - clutter.MENU_SECONDS
            rows = [row._replace(cues=[c for c in row.cues if c.start > since]) for row in rows]
        yield from _as_segments(rows, ends)


def _changed(block: Block, new: set[Cue], arrived: set[Cue], keep: Collection[str]) -> Block:
    """The new rows. Where most are new, those that came with them stay, to keep the text whole."""
    rows = [row for row in block if new.intersection(row.cues)]
    together = [row for row in block if arrived.intersection(row.cues)]
    telling = [row for row in rows if any(_counts(cue, keep) for cue in row.cues)]
    return together if telling and 2 * len(rows) > len(together) else telling


def _ends(cues: Sequence[Cue]) -> dict[Cue, float]:
    """When each line leaves the screen. One that moves is stored as a cue for each place."""
    ends: dict[Cue, float] = {}
    following: dict[str, Cue] = {}
    for cue in reversed(cues):
        after = following.get(cue.text)
        goes_on = after is not None and abs(after.start - cue.end) <= 1 and after.start > cue.start
        ends[cue] = max(ends[after], cue.end) if after and goes_on else cue.end
        following[cue.text] = cue
    return ends


def _as_segments(rows: list[Row], ends: dict[Cue, float]) -> Iterator[Segment]:
    """Lines that leave at different times get their own segments, unless that makes many."""

    def span(row: Row) -> tuple[float, float]:
        cues = [cue for cue in row.cues if not clutter.is_stray(cue.text)] or row.cues
        return max(cue.start for cue in row.cues), max(ends[cue] for cue in cues)

    parts = [list(part) for _, part in groupby(rows, key=lambda row: span(row)[1])]
    scraps = not all(any(map(_says_something, part)) for part in parts)
    for part in [rows] if scraps or len(parts) > _MOST_PARTS else parts:
        # Every segment of one moment has one start, so that sorting keeps the reading order.
        yield Segment(
            start_seconds=max(span(row)[0] for row in rows),
            end_seconds=max(span(row)[1] for row in part),
            source="screen",
            text="\n".join(row.text for row in part),
        )
