"""Find and read lines of text with PP-OCR, whose models come inside RapidOCR's wheel.

The two networks are run directly, because RapidOCR's pipeline reads every line that it finds,
and most lines of a video have been read before.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from keyclips.arrays import Floats, Pixels
from keyclips.models.onnx_session import open_session

_STRIDE = 32  # the detector takes sides that are multiples of this
_INK, _LEAST_BOX_SCORE, _UNCLIP = 0.3, 0.5, 1.6  # PP-OCR's own settings
_LEVEL_DEGREES = 3
_HEIGHT = 48
_WIDEST = 3200
_GRAPH_VERSION = 1


@dataclass(frozen=True)
class Place:
    """Where a line is, in pixels."""

    box: tuple[int, int, int, int]  # left, top, right, bottom
    score: float
    corners: Floats | None = None  # of a slanted line: clockwise from the top left


@dataclass(frozen=True)
class Reading:
    text: str
    score: float  # the mean probability of its characters
    gap: float  # the widest stretch in which nothing was recognised, in line heights


def _run(session: InferenceSession, picture: NDArray[Any]) -> Floats:
    """Both networks take blue first, from -1 to 1."""
    batch = picture[None, :, :, ::-1].transpose(0, 3, 1, 2).astype(np.float32, order="C")
    output: Floats = session.run(None, {session.get_inputs()[0].name: batch / 127.5 - 1})[0][0]
    return output


class Detector:
    def __init__(self, session: InferenceSession) -> None:
        self._session = session

    def find(self, picture: Pixels, scale: float) -> list[Place]:
        """The lines in a picture, which is looked at `scale` times its size."""
        import cv2

        height, width = picture.shape[:2]
        size = (max(round(width * scale), 1), max(round(height * scale), 1))
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        padding = (0, -size[1] % _STRIDE, 0, -size[0] % _STRIDE)
        odds = _run(self._session, cv2.copyMakeBorder(small, *padding, cv2.BORDER_REPLICATE))[0]
        mask = cv2.dilate((odds > _INK).view(np.uint8), np.ones((2, 2), np.uint8))
        places = []
        for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, w, h = cv2.boundingRect(contour)
            score = float(odds[y : y + h, x : x + w][mask[y : y + h, x : x + w] > 0].mean())
            centre, (long, short), angle = cv2.minAreaRect(contour)
            if min(long, short) < 3 or score < _LEAST_BOX_SCORE:
                continue
            turns = round(angle / 90)
            angle -= 90 * turns
            long, short = (short, long) if turns % 2 else (long, short)
            slanted = long > 2 * short and (abs(angle) > _LEVEL_DEGREES or h > 1.5 * short + 2)
            if not slanted:
                centre, long, short, angle = (x + (w - 1) / 2, y + (h - 1) / 2), w - 1, h - 1, 0
            # The network marks the core of a line, which is grown back to its full size.
            grown = _UNCLIP * long * short / (long + short)
            points = cv2.boxPoints((centre, (long + grown, short + grown), angle))
            corners = np.asarray((np.roll(points, -1, axis=0) + 0.5) / scale, np.float32)
            left, top = np.maximum(corners.min(axis=0), 0).round().astype(int).tolist()
            right, bottom = np.minimum(corners.max(axis=0), (width, height)).astype(int).tolist()
            if right - left > 3 and bottom - top > 3:
                places.append(
                    Place((left, top, right, bottom), score, corners if slanted else None)
                )
        return _joined(places)


def _joined(places: list[Place]) -> list[Place]:
    """The detector breaks a line at wide spaces, as in a monospaced font."""
    lines: list[Place] = []
    for place in sorted(places, key=lambda place: place.box):
        left, top, right, bottom = place.box
        for at, line in enumerate(lines if place.corners is None else ()):
            start, upper, end, lower = line.box
            tall = max(bottom - top, lower - upper)
            level = min(bottom, lower) - max(top, upper) > 0.6 * tall
            is_word = end - start > 1.3 * (lower - upper)  # not an icon or a line number
            if level and is_word and line.corners is None and left - end < 0.45 * tall:
                box = (start, min(top, upper), max(right, end), max(bottom, lower))
                lines[at] = Place(box, line.score)
                break
        else:
            lines.append(place)
    return lines


def cut_out(picture: Pixels, place: Place) -> Pixels:
    """The line, turned level."""
    import cv2

    if place.corners is None:
        left, top, right, bottom = place.box
        return picture[top:bottom, left:right]
    width, height = (round(np.linalg.norm(place.corners[n] - place.corners[0])) for n in (1, 3))
    level = np.array([(0, 0), (width, 0), (width, height)], np.float32)
    turn = cv2.getAffineTransform(place.corners[:3].astype(np.float32), level)
    return np.asarray(cv2.warpAffine(picture, turn, (width, height), None, 1, cv2.BORDER_REPLICATE))


class Recogniser:
    def __init__(self, session: InferenceSession, characters: Sequence[str] = ()) -> None:
        """`characters` is for a model that does not hold its own list."""
        self._session = session
        stated = self._session.get_modelmeta().custom_metadata_map.get("character", "")
        self.characters = ["", *(characters or stated.splitlines()), " "]

    def read(self, line: Pixels) -> Reading:
        import cv2

        squares = line.shape[1] / line.shape[0]
        width = min(max(round(_HEIGHT * squares), 16), _WIDEST)
        batch = cv2.resize(line, (width, _HEIGHT))
        batch = cv2.copyMakeBorder(batch, 0, 0, 0, max(64 - width, 0), cv2.BORDER_REPLICATE)
        odds = _run(self._session, batch)
        best = odds.argmax(axis=1)
        steps = np.flatnonzero((best > 0) & (np.diff(best, prepend=0) != 0))  # CTC
        text = "".join(self.characters[index] for index in best[steps]).strip()
        score = float(odds[steps, best[steps]].mean()) if text else 0
        marks = steps[best[steps] != len(self.characters) - 1]
        gap = np.diff([0, *marks, len(best)]).max() / len(best) * squares
        return Reading(text, score, float(gap))


def bundled_model(kind: str) -> Path:
    """`det` or `rec`. RapidOCR itself need not be imported."""
    package = find_spec("rapidocr")
    assert package and package.origin
    return max(Path(package.origin).with_name("models").glob(f"*_{kind}_*.onnx"))


def _int8_session(model: Path, converted: Path) -> InferenceSession:
    def build() -> bytes:
        from keyclips.models import ocr_graph

        return ocr_graph.build(model)

    name = f"{model.stem}-{model.stat().st_size}-{_GRAPH_VERSION}"
    return open_session(converted / name.replace(".", "_"), build, threads=1)


@cache
def bundled(converted: Path) -> tuple[Detector, Recogniser]:
    """For Latin, Chinese and Japanese. Several threads may use them at once. `converted` is the
    folder of converted models."""
    detector, recogniser = (_int8_session(bundled_model(k), converted) for k in ("det", "rec"))
    return Detector(detector), Recogniser(recogniser)
