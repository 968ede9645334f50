"""Compare small pictures of one view, whatever the light does."""

import numpy as np
from PIL import Image

from keyclips.arrays import Floats, Pixels

SIZE = (160, 90)
_DARK = 24  # levels added before the logarithm, which calm the noise in dark parts
LOG = np.log(np.arange(256, dtype=np.float32) + _DARK)
CHANGE = 0.22  # the difference from which a pixel shows something else


def shrunk(picture: Pixels | Image.Image) -> Pixels:
    whole = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    return np.asarray(whole.resize(SIZE, Image.Resampling.BOX, reducing_gap=1))


def difference(pictures: Pixels, background: Pixels) -> Floats:
    """For each pixel of pictures at SIZE, how far it is from the background in its most different
    colour. The background is first made as bright as most of that twelfth of the picture."""
    blocks, behind = pictures.reshape(-1, 3, 30, 4, 40, 3), background.reshape(1, 3, 30, 4, 40, 3)
    some = np.s_[:, :, ::3, :, ::4]
    ratios = (blocks[some] + np.float32(2)) / (behind[some] + np.float32(2))
    gains = np.median(ratios.transpose(0, 1, 3, 5, 2, 4).reshape(-1, 3, 4, 3, 100), axis=-1)
    relit = np.minimum(behind * gains[:, :, None, :, None], 255)
    levels = LOG[blocks]
    # A lamp or a caption keeps its level, whatever the light around it does.
    least = np.minimum(np.abs(levels - np.log(relit + _DARK)), np.abs(levels - LOG[behind]))
    red, green, blue = np.moveaxis(least.reshape(-1, *SIZE[::-1], 3), -1, 0)
    most = np.maximum(red, green)
    most = np.maximum(most, blue)
    return np.asarray(most)
