"""The number format for each kind of device."""

import torch


def dtype_for(device: str) -> torch.dtype:
    if device == "cpu":
        return torch.float32
    if device.startswith("cuda") and not torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.float16
    return torch.bfloat16
