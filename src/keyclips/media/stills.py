"""Frames decoded from the source, for a caller or an answerer to look at."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from keyclips.arrays import Pixels
from keyclips.clock import format_time
from keyclips.errors import MediaError
from keyclips.media import images
from keyclips.media.frames import FrameReader
from keyclips.media.images import Size, Tile
from keyclips.media.info import MediaInfo
from keyclips.media.picture import Frame
from keyclips.media.source import Pulse

_MOST_ZOOM = 4


@dataclass(frozen=True)
class Look:
    """How frames are to be shown, and what the caller can take."""

    max_side: int
    most_frames: int
    crop: tuple[float, float, float, float] | None = None
    as_sheet: bool = False
    labels: bool = True
    most_bytes: int = 10**9
    most_pixels: int = 10**12


@dataclass(frozen=True)
class Stills:
    frames: list[tuple[float, Size]]
    jpegs: list[bytes]
    damaged: int  # times at which nothing could be decoded
    reduced: bool  # smaller than asked for, to stay within the caller's limits


def _damaged(path: Path, time: float) -> MediaError:
    return MediaError(f"{path} is damaged at {format_time(time)}. Try another time.")


def _box(frame: Frame, look: Look) -> tuple[int, int, int, int]:
    (width, height), (left, top, right, bottom) = frame.size, look.crop or (0, 0, 1, 1)
    x, y = min(round(left * width), width - 1), min(round(top * height), height - 1)
    return x, y, max(round(right * width), x + 1), max(round(bottom * height), y + 1)


def _natural_size(frame: Frame, look: Look) -> Size:
    left, top, right, bottom = _box(frame, look)
    zoom = 1 if (right - left, bottom - top) == frame.size else _MOST_ZOOM
    size = images.shrunk(((right - left) * zoom, (bottom - top) * zoom), look.max_side)
    tallest = max(look.max_side - images.MARGIN * look.labels, look.max_side / 2)
    return images.shrunk(size, max(size) * tallest / size[1])


def _picture(frame: Frame, look: Look, size: Size) -> Image.Image:
    if not look.crop:
        return Image.fromarray(frame.rgb(size, fine=True))
    part = Image.fromarray(frame.rgb(fine=True)).crop(_box(frame, look))
    return part.resize(size, Image.Resampling.LANCZOS)


def _shown(tiles: Sequence[Tile], columns: int, look: Look, most_bytes: int) -> bytes:
    if look.labels:
        return images.jpeg_within(images.sheet(tiles, columns), most_bytes)
    page = tiles[0].picture
    if len(tiles) > 1:
        (width, height), rows = page.size, math.ceil(len(tiles) / columns)
        page = Image.new("RGB", (width * columns, height * rows))
        for place, tile in enumerate(tiles):
            page.paste(tile.picture, (place % columns * width, place // columns * height))
    return images.jpeg_within(page, most_bytes)


def show(path: Path, info: MediaInfo, times: Sequence[float], look: Look, pulse: Pulse) -> Stills:
    """The distinct frames at these times as JPEGs: one each, or one sheet."""
    # Each frame is encoded on another thread while the next is decoded.
    seconds: list[float] = []
    tiles: list[Tile] = []
    pending = []
    damaged, reduced, columns = 0, False, 1
    count = look.most_frames
    with FrameReader(path, info, pulse) as reader, ThreadPoolExecutor(1) as encoder:
        for frame in reader.frames_at(times):
            damaged += frame is None
            if frame is None or frame.seconds in seconds[-1:] or len(seconds) == count:
                continue
            size = _natural_size(frame, look)
            if look.as_sheet:
                columns, size = images.grid_for(count, size, look.max_side)
            elif (excess := size[0] * size[1] * count / look.most_pixels) > 1:
                size, reduced = images.shrunk(size, max(size) / math.sqrt(excess)), True
            seconds.append(frame.seconds)
            tiles.append(Tile(_picture(frame, look, size), format_time(frame.seconds, 3)))
            if not look.as_sheet:
                share = look.most_bytes // count
                pending.append(encoder.submit(_shown, tiles[-1:], 1, look, share))
        if not tiles:
            raise _damaged(path, times[0])
    jpegs = [job.result() for job in pending] or [_shown(tiles, columns, look, look.most_bytes)]
    sizes = [tile.picture.size for tile in tiles]
    for place, jpeg in enumerate(jpegs if pending else []):
        if (width := images.from_jpeg(jpeg).width) < sizes[place][0]:
            sizes[place] = (width, round(sizes[place][1] * width / sizes[place][0]))
            reduced = True
    return Stills(list(zip(seconds, sizes, strict=True)), jpegs, damaged, reduced)


def pixels(
    path: Path, info: MediaInfo, wanted: Sequence[tuple[float, Size]], pulse: Pulse
) -> list[tuple[float, Pixels]]:
    """For each time and size, in rising order of time: the true time and the picture."""
    found = []
    with FrameReader(path, info, pulse) as reader:
        frames = reader.frames_at([time for time, _ in wanted])
        for (time, size), frame in zip(wanted, frames, strict=True):
            if frame is None:
                raise _damaged(path, time)
            found.append((frame.seconds, frame.rgb(size, fine=True)))
    return found
