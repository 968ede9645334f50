"""Tone-map BT.2100 (HLG or PQ) to ordinary BT.709. PyAV's wheel has no quick filter for it."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keyclips.arrays import Floats, Pixels

_WHITE_NITS = 203  # BT.2408
_KNEE = 0.6
_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


@cache
def _light(hlg: bool) -> Floats:
    """Linear light for each 16-bit code: scene light from 0 to 1 for HLG, nits for PQ."""
    code = np.linspace(0, 1, 65536)
    if hlg:
        upper = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(code <= 0.5, code**2 / 3, upper).astype(np.float32)
    root = code ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return (10000 * ratio ** (1 / 0.1593017578125)).astype(np.float32)


def tone_map(rgb48: NDArray[Any], *, hlg: bool) -> Pixels:
    light = _light(hlg)[rgb48]
    if hlg:  # what a 1000-nit display makes of it
        light *= 1000 * (light @ _LUMA)[..., None] ** 0.2
    light = np.maximum(light @ (_TO_BT709.T / _WHITE_NITS), 0)
    # Highlights roll off towards white. All three channels shrink alike, which keeps the hue.
    peak = np.maximum(light[..., 0], _KNEE)
    for channel in (1, 2):
        peak = np.maximum(peak, light[..., channel])
    excess = (peak - _KNEE) / (1 - _KNEE)
    light *= ((_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak)[..., None]
    return np.asarray(light ** (1 / 2.4) * 255 + 0.5).astype(np.uint8)
