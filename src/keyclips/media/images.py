"""JPEGs and contact sheets. Labels go in a margin, never over the picture."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from keyclips.arrays import Box, Floats, Pixels
from keyclips.errors import MediaError
from keyclips.media.info import MAX_PIXELS

Size = tuple[int, int]

MARGIN = 20
_GAP = 3
_PAPER, _INK, _ACCENT = (24, 24, 27), (255, 255, 255), (255, 204, 51)
_PREVIEW_PIXELS, _TILE_PIXELS = 640 * 360, 288 * 162
_PREVIEW_BYTES = 19_000  # with the vectors, this holds an hour of any footage under 150 MB
_EXAMPLE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")


@dataclass(frozen=True)
class Tile:
    picture: Image.Image
    label: str
    marked: bool = False
    box: Sequence[float] | None = None  # to outline


def shrunk(size: Size, longest: float) -> Size:
    """`size` with its longer side at most `longest`."""
    scale = min(longest / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def box_around(centre: Floats, sides: Floats) -> Box:
    """Moved and shrunk as far as it takes to lie inside the frame. All are fractions."""
    sides = np.minimum(sides, 1)
    corner = np.clip(centre - sides / 2, 0, 1 - sides)
    left, top, right, bottom = np.append(corner, np.minimum(corner + sides, 1)).tolist()
    return left, top, right, bottom


def part_of(picture: Pixels | Image.Image, box: Box, size: Size) -> Pixels:
    whole = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    left, top, right, bottom = np.multiply(box, whole.size * 2).tolist()
    return np.asarray(whole.resize(size, Image.Resampling.BICUBIC, (left, top, right, bottom)))


def to_jpeg(picture: Image.Image, quality: int = 85, *, optimize: bool = False) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=quality, optimize=optimize)
    return buffer.getvalue()


def from_jpeg(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data), formats=["JPEG"])


def jpeg_within(picture: Image.Image, most_bytes: int) -> bytes:
    """Lower the quality, and then the size, until it fits."""
    while True:
        for quality in (85, 70, 50):
            if len(data := to_jpeg(picture, quality)) <= most_bytes:
                return data
        picture = picture.resize(shrunk(picture.size, max(picture.size) * 0.8))


def _within_pixels(size: Size, pixels: int) -> Size:
    return shrunk(size, max(size) * math.sqrt(pixels / (size[0] * size[1])))


def preview_size(size: Size) -> Size:
    return _within_pixels(size, _PREVIEW_PIXELS)


def preview(pixels: Pixels) -> bytes:
    picture = Image.fromarray(pixels)
    coarseness = 0.5  # of the JPEG tables; 1 is quality 50
    while True:
        quality = max(int(100 - 50 * coarseness if coarseness < 1 else 50 / coarseness), 1)
        data = to_jpeg(picture, quality, optimize=True)
        if len(data) <= _PREVIEW_BYTES or quality == 1:
            return data
        # The size falls with about the 0.6th power, so the second try nearly always fits.
        coarseness *= (1.05 * len(data) / _PREVIEW_BYTES) ** (1 / 0.6)


def tile_picture(jpeg: bytes) -> Image.Image:
    """A preview at the size that it has on a contact sheet."""
    picture = from_jpeg(jpeg)
    picture.thumbnail(_within_pixels(picture.size, _TILE_PIXELS), reducing_gap=1)
    return picture


def read_example(path: Path) -> Pixels:
    """A user's image file, upright and on white."""
    try:
        with Image.open(path, formats=_EXAMPLE_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"it has over {MAX_PIXELS:,} pixels")
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise MediaError(
            f"{path} is not an image that can be read ({error}). Give a JPEG, PNG or WebP file, "
            "or a moment of a video as video@time."
        ) from None
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    return np.asarray(flat)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(15)


@lru_cache(maxsize=256)
def _glyph(character: str) -> Image.Image:
    """Labels are a few digits, and pasting them is ten times quicker than typesetting."""
    mask = Image.new("L", (math.ceil(_font().getlength(character)), MARGIN))
    ImageDraw.Draw(mask).text((0, 0), character, fill=255, font=_font())
    return mask


def sheet(tiles: Sequence[Tile | None], columns: int) -> Image.Image:
    """A grid in which each tile has its label above it. None leaves a cell empty."""
    present = [tile for tile in tiles if tile]
    width = max(max(t.picture.width, sum(_glyph(c).width for c in t.label) + 4) for t in present)
    height = max(tile.picture.height for tile in present) + MARGIN
    columns = min(columns, len(tiles))
    rows = math.ceil(len(tiles) / columns)
    page = Image.new("RGB", (columns * (width + _GAP) - _GAP, rows * height), _PAPER)
    for place, tile in enumerate(tiles):
        if tile:
            left, top = place % columns * (width + _GAP), place // columns * height
            page.paste(tile.picture, (left, top + MARGIN))
            if tile.box:
                corners = np.multiply(tile.box, np.subtract(tile.picture.size * 2, 1))
                corners += (left, top + MARGIN) * 2
                ImageDraw.Draw(page).rectangle(corners.tolist(), outline=_ACCENT, width=2)
            for character in tile.label:
                page.paste(_ACCENT if tile.marked else _INK, (left + 2, top + 1), _glyph(character))
                left += _glyph(character).width
    return page


def grid_for(count: int, size: Size, longest: int) -> tuple[int, Size]:
    """The columns and tile size that show `count` pictures largest on a page of that side."""

    def tile_side(columns: int) -> float:
        across = (longest + _GAP) / columns - _GAP
        down = longest / math.ceil(count / columns) - MARGIN
        return max(min(across / size[0], down / size[1], 1) * max(size), 16) // 1

    def squareness(columns: int) -> float:
        return -abs(math.log(columns * size[0] / (math.ceil(count / columns) * size[1]) / 1.3))

    columns = max(range(1, count + 1), key=lambda n: (tile_side(n), squareness(n)))
    return columns, shrunk(size, tile_side(columns))
