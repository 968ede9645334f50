"""The vision-language encoder, whose two towers load separately and stay resident."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol
from weakref import WeakValueDictionary

from keyclips.arrays import Floats, Pixels
from keyclips.errors import ModelError
from keyclips.models import hub
from keyclips.models.catalogue import resolve_device
from keyclips.settings import Settings

# google/siglip2-base-patch16-224: the checkpoint on which int8 and `match` were measured.
_MEASURED = "cb9f1fe801eb69e8"


class ImageTower(Protocol):
    size: tuple[int, int] | None  # pictures are wanted at this size; None: in their own shape

    def encode(self, pictures: Sequence[Pixels]) -> Floats:
        """Shape (pictures, boxes, dimensions): all of `regions.BOXES`, or only the first, which
        is the whole picture."""


class TextTower(Protocol):
    limit: int  # in tokens

    def count(self, text: str) -> int: ...

    def encode(self, texts: Sequence[str]) -> Floats: ...


# By recipe. The libraries of a process share a text tower for as long as any of them holds it.
_text_towers: WeakValueDictionary[str, TextTower] = WeakValueDictionary()


class Encoder:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder = folder
        self.recipe = hub.recipe_of(folder)
        self.measured = hub.fingerprint(folder) == _MEASURED
        self.family = hub.read_config(folder).get("model_type")
        if self.family not in ("clip", "siglip", "siglip2"):
            raise ModelError(
                f"{folder} is a {self.family} model. "
                "Set KEYCLIPS_ENCODER to a CLIP, SigLIP or SigLIP2 checkpoint."
            )
        self.cache = settings.folder("models")
        self._device = settings.device
        self._images_lock, self._texts_lock = threading.Lock(), threading.Lock()
        self._images: dict[str, ImageTower] = {}  # by device
        self._texts: TextTower | None = None
        self.references: tuple[Floats, Floats] | None = None  # kept here by `queries.prepare`

    def images(self, device: str | None = None) -> ImageTower:
        """On the device of the settings, unless one is named."""
        with self._images_lock:
            device = resolve_device(device or self._device)
            if device not in self._images:
                if self.measured and device == "cpu":
                    from keyclips.models.encoder_int8 import Int8Images

                    self._images[device] = Int8Images(self.folder, self.cache)
                else:
                    from keyclips.models.encoder_torch import TorchImages

                    self._images[device] = TorchImages(self.folder, device)
            return self._images[device]

    def texts(self) -> TextTower:
        """Always on the CPU: one short text takes less time than starting a GPU."""
        with self._texts_lock:
            self._texts = self._texts or _text_towers.get(self.recipe)
            if self._texts is None:
                if self.measured:
                    from keyclips.models.encoder_int8 import Int8Texts

                    self._texts = Int8Texts(self.folder, self.cache)
                else:
                    from keyclips.models.encoder_torch import TorchTexts

                    self._texts = TorchTexts(self.folder)
                _text_towers[self.recipe] = self._texts
            return self._texts


class EncoderCache:
    """Holds one encoder, which is replaced if another is asked for or its weights have changed."""

    def __init__(self) -> None:
        self._encoder: Encoder | None = None
        self._lock = threading.Lock()

    def open(self, name: str, settings: Settings, report: hub.Report) -> Encoder:
        folder = hub.fetch(name, report, settings.long_stall_seconds)
        with self._lock:
            if self._encoder is None or self._encoder.recipe != hub.recipe_of(folder):
                self._encoder = Encoder(folder, settings)
            return self._encoder

    def clear(self, *, unless_slow: bool = False) -> None:
        """Only the default encoder loads without torch, which takes seconds."""
        with self._lock:
            if self._encoder and (self._encoder.measured or not unless_slow):
                self._encoder = None
