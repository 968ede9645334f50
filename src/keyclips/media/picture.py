"""Turn a decoded frame into what a player shows: upright, in shape, in colour, without combing."""

from dataclasses import dataclass

import numpy as np
from av.filter import Graph
from av.video.frame import VideoFrame
from av.video.reformatter import Colorspace, ColorTrc, Interpolation, VideoReformatter

from keyclips.arrays import Pixels
from keyclips.media.hdr import tone_map
from keyclips.media.info import MediaInfo

Size = tuple[int, int]  # width, height

_UNSPECIFIED = 2
_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_FINE = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_QUICK = Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INT
_GRAY = Interpolation.BILINEAR  # with full colour detail, even gray takes three times as long


def display_size(frame: VideoFrame, pixel_aspect: float, swapped: bool) -> Size:
    width = max(round(frame.width * pixel_aspect), 1)
    return (frame.height, width) if swapped else (width, frame.height)


def _first_field(frame: VideoFrame) -> VideoFrame:
    """Two fields are two moments. One alone has no combing, and is scaled back to size."""
    graph = Graph()
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base="1/1",
        colorspace=str(frame.colorspace),
        range=str(frame.color_range),
    )
    graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()


class Painter:
    """Converts one video's frames, keeping a scaler for each size."""

    def __init__(self, info: MediaInfo, pixel_aspect: float) -> None:
        self._orientation = info.orientation
        self._pixel_aspect = pixel_aspect
        self._scalers: dict[tuple[Size, str], VideoReformatter] = {}

    def __copy__(self) -> Painter:
        """For another thread, which needs scalers of its own."""
        other = Painter.__new__(Painter)
        vars(other).update(vars(self), _scalers={})
        return other

    def size(self, frame: VideoFrame) -> Size:
        return display_size(frame, self._pixel_aspect, self._orientation[0])

    def paint(self, frame: VideoFrame, size: Size, layout: str, fine: bool) -> Pixels:
        swapped, mirrored, flipped = self._orientation
        width, height = size[::-1] if swapped else size
        # Players take an untagged picture as BT.709 if it is HD, and as BT.601 otherwise.
        hd = frame.colorspace == _UNSPECIFIED and (frame.width >= 1280 or frame.height > 576)
        transfer = frame.color_trc
        hdr = transfer in _HDR and layout == "rgb24"
        if frame.interlaced_frame and height > frame.height / 4:
            frame = _first_field(frame)
        # FFmpeg's quick scaler garbles the colours of 16-bit output that keeps its height.
        fine = fine or (hdr and height == frame.height)
        if (size, layout) not in self._scalers:
            self._scalers[size, layout] = VideoReformatter()
        scaled = self._scalers[size, layout].reformat(
            frame,
            width,
            height,
            "rgb48le" if hdr else layout,
            src_colorspace=Colorspace.ITU709 if hd else None,
            src_color_range=frame.color_range,
            interpolation=_FINE if fine else _GRAY if layout == "gray" else _QUICK,
            threads=1,
        )
        pixels = scaled.to_ndarray()
        if hdr:
            pixels = tone_map(pixels, hlg=transfer == ColorTrc.ARIB_STD_B67)
        if swapped:
            pixels = pixels.swapaxes(0, 1)
        pixels = pixels[:: -1 if flipped else 1, :: -1 if mirrored else 1]
        return np.ascontiguousarray(pixels, np.uint8)


@dataclass(frozen=True)
class Frame:
    """A decoded frame and the time at which a player first shows it."""

    seconds: float
    decoded: VideoFrame
    painter: Painter

    @property
    def size(self) -> Size:
        return self.painter.size(self.decoded)

    def rgb(self, size: Size | None = None, *, fine: bool = False) -> Pixels:
        """Shape (height, width, 3). `fine` is sharper and slower, for people and models to read."""
        return self.painter.paint(self.decoded, size or self.size, "rgb24", fine)

    def gray(self, size: Size) -> Pixels:
        return self.painter.paint(self.decoded, size, "gray", fine=False)
