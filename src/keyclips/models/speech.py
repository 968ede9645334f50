"""Fetch a Whisper checkpoint, convert it for CTranslate2 once, and keep it loaded."""

from functools import lru_cache
from pathlib import Path

from keyclips.models import hub, nvidia
from keyclips.models.catalogue import resolve_device, speech_name
from keyclips.models.conversions import load_converted
from keyclips.models.whisper import Transcriber
from keyclips.runtime import child
from keyclips.runtime.children import Child
from keyclips.settings import Settings


def open_transcriber(wanted: str, settings: Settings, report: hub.Report) -> Transcriber:
    """`wanted` is a checkpoint, or `auto`."""
    device = usable_device(resolve_device(settings.device))
    folder = hub.fetch(speech_name(wanted, device), report, settings.long_stall_seconds)
    converted = settings.folder("models") / f"whisper-{hub.fingerprint(folder)}"
    if not converted.exists():
        report("preparing the speech model")
    return _resident(folder, converted, device, settings.long_stall_seconds)


@lru_cache(maxsize=1)
def _resident(folder: Path, converted: Path, device: str, stall_seconds: float) -> Transcriber:
    def convert(draft: Path) -> None:
        with Child("converter") as process:  # it needs torch, which should not stay in memory
            process.call(_convert, folder, draft, silence=stall_seconds)

    return load_converted(converted, convert, lambda path: Transcriber(path, device))


def _convert(folder: Path, target: Path) -> None:
    """Once for each checkpoint, so that the publisher's own weights are the only download."""
    with child.computing():
        from ctranslate2.converters import TransformersConverter

        files = ["tokenizer.json", "preprocessor_config.json"]
        TransformersConverter(str(folder), copy_files=files).convert(
            str(target), quantization="int8"
        )


def usable_device(device: str) -> str:
    """CTranslate2 has no Metal back end, and its wheels for Arm have none for CUDA."""
    if not (device.startswith("cuda") and nvidia.load_cublas()):
        return "cpu"
    from ctranslate2 import get_cuda_device_count

    return device if get_cuda_device_count() else "cpu"
