"""Which answer model the settings and the free memory come to."""

import psutil

from keyclips.models import catalogue
from keyclips.settings import Settings

# Best first. All are under the Apache 2.0 licence; Qwen2.5-VL-3B is for research only.
_DEFAULTS = (catalogue.QWEN_7B, catalogue.QWEN3_4B, catalogue.QWEN3_2B)
# Beside the weights: the encoder, and the default budget of 1080p frames (10,800 tokens).
_WORKING_GB = 4.0


def free_gb(device: str) -> float:
    """Of the memory that a model on this device would use."""
    memory = psutil.virtual_memory()
    if device == "cpu":
        return memory.available / 1e9
    if device == "mps":  # Metal lends the GPU about two thirds of the shared memory
        return min(memory.available, memory.total * 2 / 3) / 1e9
    import torch

    return float(torch.cuda.mem_get_info(device)[0]) / 1e9


def defaults_for(accelerator_gb: float) -> list[str]:
    """Those that fit, best first."""
    room = accelerator_gb - _WORKING_GB
    return [name for name in _DEFAULTS if catalogue.DOWNLOAD_GB[name] <= room] + [catalogue.SMOLVLM]


def candidates(settings: Settings) -> list[str]:
    """The model to load, and then those to fall back on if memory runs out."""
    if settings.answer_model != "auto":
        return [settings.answer_model]
    device = catalogue.resolve_device(settings.device)
    return defaults_for(0 if device == "cpu" else free_gb(device))


def is_small(name: str) -> bool:
    """Whether the model can only describe a few frames, and not weigh evidence."""
    return "smolvlm" in name.lower()
