"""Whisper through faster-whisper: int8 on CTranslate2, behind the Silero voice detector."""

import ctypes
import sys
from functools import lru_cache
from pathlib import Path

from keyclips.arrays import Floats
from keyclips.models import hub
from keyclips.models.catalogue import cores, resolve_device, speech_name
from keyclips.models.conversions import load_converted
from keyclips.results import Cue
from keyclips.runtime import child
from keyclips.runtime.children import Child
from keyclips.settings import Settings

SAMPLE_RATE = 16000
_LONGEST_CUE_SECONDS = 12
_PAUSE_SECONDS = 1.2


def has_voice(sound: Floats) -> bool:
    from faster_whisper.vad import get_speech_timestamps

    return bool(get_speech_timestamps(sound))


class Transcriber:
    def __init__(self, folder: Path, device: str) -> None:
        from faster_whisper import WhisperModel

        kind, _, index = device.partition(":")
        self._model = WhisperModel(
            str(folder), device=kind, device_index=int(index or 0), cpu_threads=min(cores(), 8)
        )

    def transcribe(self, sound: Floats) -> list[Cue]:
        """Times count from the start of `sound`, which is mono at `SAMPLE_RATE`."""
        segments, info = self._model.transcribe(
            sound,
            temperature=(0.0, 0.4),
            condition_on_previous_text=False,  # one slip would otherwise repeat for minutes
            vad_filter=True,
            vad_parameters={"speech_pad_ms": 800},  # less clips the first and last words
            word_timestamps=True,
        )
        cues: list[Cue] = []
        for segment in segments:
            fresh = True
            for word in segment.words:
                last = cues[-1] if cues and not fresh else None
                if (
                    last
                    and word.start - last.end < _PAUSE_SECONDS
                    and word.end - last.start < _LONGEST_CUE_SECONDS
                ):
                    cues[-1] = last._replace(end=float(word.end), text=last.text + word.word)
                else:
                    cues.append(Cue(float(word.start), float(word.end), word.word, info.language))
                fresh = False
        return [cue._replace(text=cue.text.strip()) for cue in cues if cue.text.strip()]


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
    """CTranslate2 has no Metal back end, and needs cuBLAS 12, which torch may not bring."""
    if not device.startswith("cuda"):
        return "cpu"
    try:
        ctypes.CDLL("cublas64_12" if sys.platform == "win32" else "libcublas.so.12")
    except OSError:
        return "cpu"
    return device
