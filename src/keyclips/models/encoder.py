"""The vision-language encoder, whose two towers load separately and stay resident."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from keyclips.arrays import Floats, Pixels
from keyclips.errors import ModelError
from keyclips.models import hub
from keyclips.models.catalogue import resolve_device
from keyclips.settings import Settings

# google/siglip2-base-patch16-224: the checkpoint on which int8 and `match` were measured.
_MEASURED = "cb9f1fe801eb69e8"
_PREPROCESSING = 1


class ImageTower(Protocol):
    size: tuple[int, int] | None  # pictures are wanted at this size; None: in their own shape

    def encode(self, pictures: Sequence[Pixels]) -> Floats: ...


class TextTower(Protocol):
    limit: int  # in tokens

    def count(self, text: str) -> int: ...

    def encode(self, texts: Sequence[str]) -> Floats: ...


def recipe_of(folder: Path) -> str:
    """Vectors are compared only if their recipes are equal."""
    return f"{hub.fingerprint(folder)}/{_PREPROCESSING}"


class Encoder:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder = folder
        self.recipe = recipe_of(folder)
        self.measured = hub.fingerprint(folder) == _MEASURED
        self.family = hub.read_config(folder).get("model_type")
        if self.family not in ("clip", "siglip", "siglip2"):
            raise ModelError(
                f"{folder} is a {self.family} model. "
                "Set KEYCLIPS_ENCODER to a CLIP, SigLIP or SigLIP2 checkpoint."
            )
        self.cache = settings.folder("models")
        self._device = settings.device
        self._lock = threading.Lock()
        self._images: ImageTower | None = None
        self._texts: TextTower | None = None

    def images(self) -> ImageTower:
        with self._lock:
            if self._images is None:
                device = resolve_device(self._device)
                if self.measured and device == "cpu":
                    from keyclips.models.encoder_int8 import Int8Images

                    self._images = Int8Images(self.folder, self.cache)
                else:
                    from keyclips.models.encoder_torch import TorchImages

                    self._images = TorchImages(self.folder, device)
            return self._images

    def texts(self) -> TextTower:
        """Always on the CPU: one short text takes less time than starting a GPU."""
        with self._lock:
            if self._texts is None:
                if self.measured:
                    from keyclips.models.encoder_int8 import Int8Texts

                    self._texts = Int8Texts(self.folder, self.cache)
                else:
                    from keyclips.models.encoder_torch import TorchTexts

                    self._texts = TorchTexts(self.folder)
            return self._texts


_resident: dict[tuple[str, str], Encoder] = {}
_resident_lock = threading.Lock()


def open_encoder(name: str, settings: Settings, report: hub.Report = lambda text: None) -> Encoder:
    """The process's one encoder, replaced if another is asked for or its weights have changed."""
    folder = hub.fetch(name, report)
    key = (recipe_of(folder), settings.device)
    with _resident_lock:
        if key not in _resident:
            _resident.clear()
            _resident[key] = Encoder(folder, settings)
        return _resident[key]
