"""Which device and which models the settings come to."""

import os
import platform
import sys
from functools import cache

from keyclips.models import nvidia
from keyclips.settings import Settings

SIGLIP2 = "google/siglip2-base-patch16-224"
SMOLVLM = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
QWEN_7B = "Qwen/Qwen2.5-VL-7B-Instruct"
QWEN3_4B = "Qwen/Qwen3-VL-4B-Instruct"
QWEN3_2B = "Qwen/Qwen3-VL-2B-Instruct"
WHISPER_BASE = "openai/whisper-base"
WHISPER_TURBO = "openai/whisper-large-v3-turbo"
GRANITE = "ibm-granite/granite-embedding-97m-multilingual-r2"

# The int8 graphs and `match` were measured on these very weights, so an edit upstream is not taken.
REVISIONS = {
    SIGLIP2: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    GRANITE: "d0638e6c9b1f30388df3fd3187951b547c422883",
}

DOWNLOAD_GB = {
    SIGLIP2: 1.5,
    SMOLVLM: 2.0,
    QWEN_7B: 16.6,
    QWEN3_4B: 8.9,
    QWEN3_2B: 4.3,
    WHISPER_BASE: 0.3,
    WHISPER_TURBO: 1.6,
    GRANITE: 0.22,
}


def cores() -> int:
    """How many cores this process may use. PYTHON_CPU_COUNT, as set at its start, overrides it."""
    return os.process_cpu_count() or 1


@cache
def resolve_device(wanted: str) -> str:
    if wanted != "auto":
        return wanted
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return "mps"
    return "cuda" if nvidia.is_usable() else "cpu"


def encoder_name(settings: Settings) -> str:
    return SIGLIP2 if settings.encoder == "auto" else settings.encoder


def embedder_name(settings: Settings) -> str | None:
    return {"auto": GRANITE, "off": None}.get(settings.word_model, settings.word_model)


def speech_name(wanted: str, device: str) -> str:
    if wanted != "auto":
        return wanted
    return WHISPER_TURBO if device.startswith("cuda") else WHISPER_BASE
