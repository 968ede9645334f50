"""Read each line once: a line that looks like an earlier one, anywhere on screen, has its text."""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from keyclips.arrays import Pixels
from keyclips.models import screen
from keyclips.models.screen import Place, Reading
from keyclips.models.screen_scripts import OtherScripts, letters_in

_LEAST_SCORE = 0.8  # textures come out as a few characters with low scores
_SURE_SCORE, _SHORT_SCORE = 0.9, 0.95
_WIDEST_GAP, _WIDEST_ICON = 1.5, 2.5  # in line heights
_REMEMBERED, _COMPARED = 1500, 6
_SAME_PIXELS = 0.2  # of the contrast: the largest difference between two pictures of one line
_LEAST_CONTRAST, _LEAST_HEIGHT, _LEAST_SQUARES = 70, 15, 1.8  # of a line that should be legible
_TALLEST = 0.4  # of the picture: the detector can take a row of trees for a line


@dataclass(frozen=True)
class Text:
    text: str
    score: float
    unread: bool = False  # it plainly has letters, or more letters, that no model could read


@dataclass(frozen=True)
class _Look:
    """A line's pixels with a margin, so that boxes of slightly different sizes compare."""

    gray: Pixels
    margin: int
    width: int
    height: int

    @classmethod
    def of(cls, line: Place, picture: Pixels) -> _Look:
        import cv2

        left, top, right, bottom = line.box
        margin = (bottom - top) // 4 + 2
        size = (right - left + 2 * margin, bottom - top + 2 * margin)
        x, y = max(left - margin, 0), max(top - margin, 0)
        gray = cv2.cvtColor(picture[y : bottom + margin, x : right + margin], cv2.COLOR_RGB2GRAY)
        corner = (left - margin - x + (size[0] - 1) / 2, top - margin - y + (size[1] - 1) / 2)
        gray = cv2.GaussianBlur(cv2.getRectSubPix(gray, size, corner), (3, 3), 0)
        return cls(np.asarray(gray), margin, right - left, bottom - top)

    @property
    def core(self) -> Pixels:
        """Without the rim of the box, into which the lines above and below may reach."""
        rim = self.margin + self.height // 8
        return self.gray[rim:-rim, self.margin : -self.margin]

    @cached_property
    def outline(self) -> list[float]:
        """A few mean levels along the line, by which the likeliest matches are tried first."""
        import cv2

        return list(cv2.resize(self.core, (16, 1), interpolation=cv2.INTER_AREA)[0].tolist())

    def is_within(self, other: _Look) -> bool:
        import cv2

        core = self.core
        if core.shape[0] > other.gray.shape[0] or core.shape[1] > other.gray.shape[1]:
            return False
        x, y = cv2.minMaxLoc(cv2.matchTemplate(other.gray, core, cv2.TM_SQDIFF))[2]
        there = other.gray[y : y + core.shape[0], x : x + core.shape[1]]
        return bool(cv2.absdiff(core, there).max() <= _SAME_PIXELS * np.ptp(core))

    def could_be(self, other: _Look) -> bool:
        slack = min(self.margin, other.margin)
        return (
            abs(self.width - other.width) <= slack and abs(self.height - other.height) <= 2 * slack
        )


def _is_worth_keeping(reading: Reading) -> bool:
    """Icons come out as a character or two, less surely than a number or a closing bracket."""
    text = reading.text
    plausible = sum(map(str.isalnum, text)) >= 2 or text.isdigit() or not text.strip("{}()[];,")
    short = len(text) <= 2 and text.isascii() and text.isalnum()
    return plausible and reading.score >= (_SHORT_SCORE if short else _LEAST_SCORE)


class LineReader:
    def __init__(self, converted: Path, others: OtherScripts) -> None:
        self.detector, self._recogniser = screen.bundled(converted)
        self._others = others
        self._seen: deque[tuple[_Look, Text | None]] = deque(maxlen=_REMEMBERED)
        self._script: str | None = None  # the other script that was last met

    def read(self, picture: Pixels, line: Place) -> Text | None:
        """None where there is no text after all."""
        look = _Look.of(line, picture)
        alike = [seen for seen in self._seen if look.could_be(seen[0])]
        alike.sort(key=lambda seen: math.dist(seen[0].outline, look.outline))
        for other, reading in alike[:_COMPARED]:
            if look.is_within(other) and other.is_within(look):
                return reading
        is_scenery = look.height > _TALLEST * len(picture)
        reading = self._recognise(screen.cut_out(picture, line), line, look, is_scenery)
        self._seen.append((look, reading))
        return reading

    def _recognise(self, pixels: Pixels, line: Place, look: _Look, is_scenery: bool) -> Text | None:
        # Another script comes first, since Russian for Moscow would also pass as `MOCKBA`.
        if self._script and (other := self._others.if_in(self._script, pixels)):
            return Text(other.text, other.score)
        reading = self._recogniser.read(pixels)
        # The bundled model passes over letters that it lacks, Greek ones with accents among them.
        greek = letters_in("GREEK", reading.text) > 2
        # A pointer over a short word is enough to bring its score a little under the limit.
        garbled = reading.score < _LEAST_SCORE - 0.1 * (len(reading.text) < 12)
        widest = _WIDEST_ICON if reading.score >= _SHORT_SCORE else _WIDEST_GAP
        failed = greek or garbled or reading.gap > widest
        if failed and not is_scenery and _is_legible(pixels, line, look, reading.gap):
            if found := self._others.in_any(pixels, _LEAST_SCORE):
                self._script, other = found
                return Text(other.text, other.score)
            sure = reading.score >= _SURE_SCORE and sum(map(str.isalnum, reading.text)) >= 4
            return Text(reading.text if sure else "", reading.score, unread=True)
        good = _is_worth_keeping(reading)
        return Text(reading.text, reading.score) if good else None


def _is_legible(pixels: Pixels, line: Place, look: _Look, gap: float) -> bool:
    """The detector is less sure of blurred signs and rows of icons than of text in any script."""
    height, width = pixels.shape[:2]
    large = height >= _LEAST_HEIGHT and width >= _LEAST_SQUARES * height
    sure = line.score >= (0.78 if gap > 2 * _WIDEST_GAP else 0.85)
    return large and sure and bool(np.ptp(look.core) >= _LEAST_CONTRAST)
