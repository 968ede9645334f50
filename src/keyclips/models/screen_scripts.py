"""PaddlePaddle's recognisers for the scripts that the bundled one lacks."""

import re
import threading
import unicodedata
from dataclasses import replace
from pathlib import Path

from keyclips.arrays import Pixels
from keyclips.errors import ModelError
from keyclips.models import hub
from keyclips.models.onnx_session import load_session
from keyclips.models.screen import Reading, Recogniser
from keyclips.runtime import child

# By the first word of their letters' Unicode names. Each is about 8 MB.
MODELS = {
    script: f"PaddlePaddle/{prefix}_PP-OCRv5_mobile_rec_onnx"
    for script, prefix in {
        "CYRILLIC": "cyrillic",
        "HANGUL": "korean",
        "ARABIC": "arabic",
        "DEVANAGARI": "devanagari",
        "GREEK": "el",
        "THAI": "th",
        "TAMIL": "ta",
        "TELUGU": "te",
    }.items()
}
FILES = ("inference.onnx", "inference.yml")
_CERTAIN = 0.95


def letters_in(script: str, text: str) -> int:
    return sum(unicodedata.name(character, "").startswith(script) for character in text)


def _logical_order(text: str) -> str:
    """The network reads from the left. Arabic runs from the right, but its numbers do not."""
    runs = re.findall(r"[A-Za-z\d]+(?:[ .,:/%+-][A-Za-z\d]+)*|.", text)
    return "".join(reversed(runs))


def _load(folder: Path) -> Recogniser:
    import yaml

    model, config = (folder / name for name in FILES)
    characters = yaml.safe_load(config.read_bytes())["PostProcess"]["character_dict"]
    return Recogniser(load_session(model, threads=1), [*map(str, characters)])


class OtherScripts:
    """The models are fetched when the first line needs them."""

    def __init__(self, stall_seconds: float) -> None:
        self._stall_seconds = stall_seconds
        self._lock = threading.Lock()
        self._recognisers: dict[str, Recogniser | None] = {}
        self.unavailable = False  # a download has failed, so no more are tried

    def _folder(self, name: str) -> Path | None:
        if not self.unavailable:
            try:
                return hub.fetch(name, lambda text: child.pulse(), self._stall_seconds, FILES)
            except ModelError:
                self.unavailable = True
        return hub.on_disk(name, FILES)

    def _recogniser(self, script: str) -> Recogniser | None:
        with self._lock:
            if script not in self._recognisers:
                folder = self._folder(MODELS[script])
                self._recognisers[script] = _load(folder) if folder else None
            return self._recognisers[script]

    def _read(self, script: str, line: Pixels) -> Reading | None:
        recogniser = self._recogniser(script)
        reading = recogniser and recogniser.read(line)
        if not reading or letters_in(script, reading.text) < 2:
            return None
        return (
            replace(reading, text=_logical_order(reading.text)) if script == "ARABIC" else reading
        )

    def if_in(self, script: str, line: Pixels) -> Reading | None:
        """The line, if it is certainly in that script."""
        reading = self._read(script, line)
        return reading if reading and reading.score >= _CERTAIN else None

    def in_any(self, line: Pixels, least_score: float) -> tuple[str, Reading] | None:
        readings = [(script, self._read(script, line)) for script in MODELS]
        good = [(script, r) for script, r in readings if r and r.score >= least_score]
        return max(good, key=lambda pair: pair[1].score - pair[1].gap / 10, default=None)
