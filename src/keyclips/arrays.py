"""Names for the NumPy arrays that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
Box = tuple[float, float, float, float]  # left, top, right and bottom, as fractions of a frame


def unit(vectors: Floats | Ints) -> Floats:
    """Scale the last axis to length 1, as float32."""
    wide = np.asarray(vectors, np.float32)
    scaled: Floats = wide / np.maximum(np.linalg.norm(wide, axis=-1, keepdims=True), 1e-12)
    return scaled
