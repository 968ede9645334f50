"""Screen text that says nothing: stray characters, running clocks and menus."""

import re
import unicodedata
from collections.abc import Sequence
from statistics import median

from keyclips.present.screen.layout import Block
from keyclips.results import Cue

_CLOCK = re.compile(r"(?<![\d:])(\d{1,2}):(\d\d)(?::(\d\d))?(?![\d:])")
MENU_SECONDS = 45


def is_stray(text: str) -> bool:
    """What icons, brackets and line numbers come out as."""
    plain = [character for character in text if character.isalpha() or character.isdecimal()]
    dense = len(plain) == 2 and all(ord(character) >= 0x3040 for character in plain)  # CJK words
    icons = sum(unicodedata.category(character) in ("So", "No") for character in text)
    return not dense and (len(plain) < 3 or 2 * icons >= len(plain))


def _ticks(found: re.Match[str]) -> int:
    fields = [int(field) for field in found.groups() if field]
    return int(sum(field * 60**power for power, field in enumerate(reversed(fields))))


def without_running_clocks(cues: Sequence[Cue]) -> list[Cue]:
    """A clock is given as it first reads. It is known by going on as fast as the video."""
    kept = []
    latest: dict[str, tuple[Cue, int]] = {}  # by what stands round the time
    for cue in cues:
        if found := _CLOCK.search(cue.text):
            shape, ticks = re.sub(r"[\W\d]", "", cue.text), _ticks(found)
            before, earlier = latest.get(shape, (None, 0))
            latest[shape] = (cue, ticks)
            if before and cue.start > before.start and cue.start - before.end < 60:
                step, elapsed = abs(ticks - earlier), cue.start - before.start
                if step <= 2 or abs(step - elapsed) <= 2:
                    continue
        kept.append(cue)
    return kept


def is_in_bar(cue: Cue, time: float) -> bool:
    """Whether a line is of a title or status bar: small, at the edge, and long there by `time`."""
    if not cue.box or cue.start >= time - MENU_SECONDS:
        return False
    _, top, _, bottom = cue.box
    return bottom - top < 0.045 and (0 <= top < 0.03 or 0.92 < top < 1)


def is_menu(block: Block, time: float) -> bool:
    """Whether a block is short labels that had long been on screen by `time`."""
    cues = [cue for row in block for cue in row.cues]
    old = sum(cue.start < time - MENU_SECONDS for cue in cues) >= 0.7 * len(cues)
    code = any(re.search("[;{}=]$", cue.text) for cue in cues)
    return old and not code and median(len(cue.text.split()) for cue in cues) <= 2
