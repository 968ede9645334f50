"""Decode on a graphics card or a media engine, and in software wherever that does not work.

A device gets only codecs whose standards fix every pixel, so both ways give the same frames.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.video.codeccontext import VideoCodecContext
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter

from keyclips.media.decoding import Decoder
from keyclips.media.frames import FrameReader
from keyclips.media.info import MediaInfo
from keyclips.media.picture import Frame
from keyclips.media.source import Pulse, Source

_DEVICES = ("cuda", "videotoolbox", "d3d11va", "vaapi")
_CODECS = {"h264": "h264", "hevc": "hevc", "vp9": "vp9", "av1": "av1", "libdav1d": "av1"}
_FORMATS = ("yuv420p", "yuvj420p", "yuv420p10le")
_PLANAR = {"nv12": "yuv420p", "p010le": "yuv420p10le"}  # devices interleave the colour planes
_COPIED = (
    "extradata",
    "reorder_depth",
    "colorspace",
    "color_range",
    "color_trc",
    "color_primaries",
)
# For less, one core is done before a device has started and its frames have been fetched.
_LEAST_PIXELS, _LEAST_FRAMES = 1280 * 720, 30

# A device is as fast as a few cores, and is shared. Further readers keep their own core.
_turns = threading.Semaphore(2)


def open_codec(name: str, device: str) -> VideoCodecContext | None:
    """A decoder on the first device that has one. `device` is as in the settings."""
    index = device.partition(":")[2] or None
    for kind in (kind for kind in _DEVICES if kind in hwdevices_available()):
        with suppress(av.FFmpegError, ValueError, NotImplementedError):
            hardware = HWAccel(kind, index, allow_software_fallback=False)
            codec = av.CodecContext.create(name, "r", hwaccel=hardware)
            if codec.is_hwaccel and isinstance(codec, VideoCodecContext):
                return codec
    return None


def _suits(source: Source) -> bool:
    assert source.video
    codec = source.video.codec_context
    is_plain = not source.untimed and codec.field_order <= 1 and codec.pix_fmt in _FORMATS
    return is_plain and codec.name in _CODECS and codec.width * codec.height >= _LEAST_PIXELS


class _DeviceReader(FrameReader):
    def __init__(self, path: Path, info: MediaInfo, pulse: Pulse, codec: VideoCodecContext) -> None:
        super().__init__(path, info, pulse)
        stream = self._source.video
        assert stream
        for name in _COPIED:
            setattr(codec, name, getattr(stream.codec_context, name))
        self._decoder = Decoder(self._source, stream, threads=1, codec=codec)
        self._planes = VideoReformatter()

    def _frame(self, seconds: float, decoded: VideoFrame) -> Frame:
        """In the layout of software, since the scaler does not treat the two alike."""
        layout, levels = _PLANAR.get(decoded.format.name), decoded.color_range
        planar = self._planes.reformat(
            decoded, format=layout, src_color_range=levels, dst_color_range=levels, threads=1
        )
        return super()._frame(seconds, planar)


class AcceleratedReader(FrameReader):
    """A `FrameReader` that leaves to a device as many frames as it gets right."""

    def __init__(
        self, path: Path, info: MediaInfo, pulse: Pulse, threads: int, device: str
    ) -> None:
        super().__init__(path, info, pulse, threads)
        self._device = device
        self._held = ExitStack()
        self.from_device = 0  # frames

    def __exit__(self, *_: object) -> None:
        self._held.close()
        super().__exit__()

    def frames_at(self, times: Sequence[float]) -> Iterator[Frame | None]:
        if len(times) >= _LEAST_FRAMES and _suits(self._source) and _turns.acquire(blocking=False):
            self._held.callback(_turns.release)
            with self._held, suppress(av.FFmpegError):
                for frame in self._until_trouble(times):
                    self.from_device += 1
                    yield frame
        if rest := times[self.from_device :]:
            yield from super().frames_at(rest)

    def _until_trouble(self, times: Sequence[float]) -> Iterator[Frame]:
        """A profile that the device lacks, a fault in it and damage in the file all look alike.
        Software goes on from there, and is the judge of the file."""
        source = self._source
        assert source.video
        if not (codec := open_codec(_CODECS[source.video.codec_context.name], self._device)):
            return
        reader = self._held.enter_context(
            _DeviceReader(source.path, self._info, source.pulse, codec)
        )
        for time, frame in zip(times, reader.frames_at(times), strict=True):
            if frame is None or reader.met_damage:
                return
            if not self.from_device and not self._agrees(time, frame):
                return
            yield frame

    def _agrees(self, time: float, frame: Frame) -> bool:
        """A driver can be wrong without an error, so its first frame is checked."""
        with FrameReader(self._source.path, self._info, self._source.pulse) as software:
            right = next(software.frames_at([time]))
        if right is None or (right.seconds, right.size) != (frame.seconds, frame.size):
            return False
        return bool((right.rgb() == frame.rgb()).all())
