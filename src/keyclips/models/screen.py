"""Read text in a picture with RapidOCR, whose models come inside its wheel."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from keyclips.arrays import Pixels

_LEAST_SCORE = 0.8  # textures come out as a few characters with low scores


@dataclass(frozen=True)
class Line:
    text: str
    box: tuple[float, float, float, float]  # left, top, right, bottom, in pixels


class ScreenReader:
    def __init__(self) -> None:
        from rapidocr import RapidOCR

        self._engine = RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.use_cls": False,
                "Global.text_score": _LEAST_SCORE,
                "Global.max_side_len": 4096,
                "Global.use_vertical_padding": False,
                "Det.limit_side_len": 32,  # by default small pictures are enlarged to 736
                "Rec.rec_batch_num": 1,  # a batch is padded to its longest line
                "Rec.rec_img_shape": [3, 48, 96],  # and by default every word to 320 pixels
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            }
        )

    def read(self, picture: Pixels) -> list[Line]:
        found = self._engine(np.ascontiguousarray(picture[..., ::-1]))
        texts = getattr(found, "txts", None) or ()
        boxes = found.boxes if texts else ()
        return [
            Line(text.strip(), (*box.min(axis=0).tolist(), *box.max(axis=0).tolist()))
            for text, box in zip(texts, boxes, strict=True)
            if sum(character.isalnum() for character in text) >= 2
        ]


@cache
def open_reader(lane: int) -> ScreenReader:
    """One for each thread that reads."""
    return ScreenReader()
