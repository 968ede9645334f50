"""Open a file safely and read its packets on the player's clock.

PyAV rather than decord, which returns frames from the wrong time on trimmed MP4, MPEG-TS and
variable frame rates (docs/video-files.md).
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from keyclips.errors import MediaError
from keyclips.media.info import MAX_PIXELS, MediaInfo

if TYPE_CHECKING:
    Packet = av.Packet[Any]
else:
    Packet = av.Packet
Pulse = Callable[[], None]

# Containers that hold their own data. Playlists, concat scripts and image sequences name other
# files, and FFmpeg would draw plain text as a video.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,gif,dv,rm,wtv,ivf,yuv4mpegpipe,h264,hevc,"
    "mpegvideo,mp3,wav,w64,flac,aac,ac3,eac3,aiff,caf,amr,dhav"
)
_RAW = {"h264", "hevc", "mpegvideo"}
_UNTIMED = {"avi", "asf", *_RAW}  # they store the order of decoding, not of display
# These stamp only some frames, and FFmpeg can work out the others for MPEG-2 but not for H.264.
_PARTLY_TIMED = {"mpeg", "mxf"}
_JUMPY = {"mpegts", "mpeg"}  # joined recordings restart the clock
_JUMP_SECONDS = (-0.5, 30)
# DivX and Xvid pack two frames into one packet and follow it with an empty one. After a keyframe
# that one is marked as a keyframe too, and decoding from it gives a grey smear with no error.
_PLACEHOLDER_BYTES = 19
_MOST_LEADING_FRAMES = 16
_MOST_ERRORS = 1000


def _open(path: Path) -> InputContainer:
    limits = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
    try:
        container: InputContainer = av.open(
            f"file:{path.absolute()}",
            container_options=limits,
            options={"max_pixels": str(MAX_PIXELS)},
        )
    except FileNotFoundError:
        raise MediaError(f"{path} is missing. Put it back, or index its new location.") from None
    except PermissionError:
        raise MediaError(f"{path} may not be read. Check the file's permissions.") from None
    except av.FFmpegError as error:
        cause = error.strerror if path.stat().st_size else "the file is empty"
        raise MediaError(
            f"{path} is not a video that can be played ({cause}). It may be another kind of file, "
            "a playlist, or a recording that was never finished. Give a file that plays."
        ) from None
    return container


class Source:
    """An open file. `pulse` is called as reading proceeds, so that a watchdog can see life."""

    def __init__(
        self, path: Path, info: MediaInfo | None = None, pulse: Pulse = lambda: None
    ) -> None:
        self.path = path
        self.pulse = pulse
        self.container = _open(path)
        self.format = self.container.format.name
        codec = self.video and self.video.codec_context
        modern = codec is not None and codec.name in ("h264", "hevc")
        self._scrambled = info is not None and info.scrambled
        by_format = self.format in _UNTIMED or (self.format in _PARTLY_TIMED and modern)
        self.untimed = by_format or self._scrambled
        # A program stream stamps packs, not frames, so a keyframe may get its neighbour's time.
        self.misstamps = self.format == "mpeg" and not self.untimed
        # Seconds after a keyframe that only an earlier one reaches rightly: its stamp may be too
        # early, or it may be followed by frames that are shown before it.
        self.lead = 0.2 * self.misstamps
        if self.untimed and modern and info and codec and codec.reorder_depth:
            self.lead = _MOST_LEADING_FRAMES / min(info.frame_rate, 30)  # the rate may be a guess
        self.jumpy = self.format in _JUMPY
        self.seekable = self.format not in _RAW
        self.shift = 0  # ticks added to the latest packet to heal jumps
        self.cut_off = False
        self._info = info
        self._landmarks = info.landmarks if info else ()
        self._unread = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @cached_property
    def origin(self) -> float:
        """Time zero. FFmpeg may not find it in a stream that begins between two keyframes."""
        if self.container.start_time is None and self.jumpy:
            with Source(self.path) as fresh:
                return next((float(p.pts * p.time_base) for p in fresh.demux() if p.pts), 0)
        return (self.container.start_time or 0) / av.time_base

    @property
    def video(self) -> VideoStream | None:
        stills = Disposition.attached_pic | Disposition.timed_thumbnails
        moving = [s for s in self.container.streams.video if not s.disposition & stills]
        return max(moving, key=lambda s: bool(s.disposition & Disposition.default), default=None)

    @property
    def audio(self) -> AudioStream | None:
        streams = [s for s in self.container.streams.audio if s.codec_context is not None]
        return max(streams, key=lambda s: bool(s.disposition & Disposition.default), default=None)

    def packets(self, stream: Stream, start: float = 0) -> Iterator[tuple[float, Packet]]:
        """Each packet with its time, from a keyframe at or before `start`."""
        start -= self.lead * (stream.type == "video")
        # Some containers land after the time asked for, so each landing is checked.
        for back in (0, 2, 10, 60):
            if start - back <= 0 or not self._seek(stream, start - back):
                break
            packets = self._timed(stream)
            first = next((pair for pair in packets if pair[1].is_keyframe), None)
            if first and first[0] <= start:
                return chain([first], packets)
        return self._from_the_top(stream.index)

    def demux(self, *streams: Stream) -> Iterator[Packet]:
        """Packets from the current position up to the end, or to damage that stops reading."""
        self._unread = False
        errors = 0  # since the last packet
        while errors < _MOST_ERRORS:
            try:
                for count, packet in enumerate(self.container.demux(*streams)):
                    if count % 512 == 0:
                        self.pulse()
                    if packet.size:
                        errors = 0
                        yield packet
                break
            except av.FFmpegError as error:  # a player reads on past bad data
                errors += 1 if isinstance(error, av.InvalidDataError) else _MOST_ERRORS
            except IndexError:  # PyAV, at the end of a file in which a new stream appeared midway
                break
        self.cut_off |= errors > 0

    def _from_the_top(self, index: int) -> Iterator[tuple[float, Packet]]:
        self.shift = 0
        if self._unread:
            yield from self._timed(self.container.streams[index])
            return
        # Seeking to zero can miss the first keyframe; a new reader cannot.
        with Source(self.path, self._info, self.pulse) as fresh:
            yield from fresh.packets(fresh.container.streams[index])
            self.cut_off, self.shift = fresh.cut_off, fresh.shift

    def _seek(self, stream: Stream, seconds: float) -> bool:
        assert stream.time_base
        if not self.seekable or (self._landmarks and stream.type != "video"):
            return False
        self._unread = False
        try:
            if self._landmarks:
                earlier = (mark for mark in self._landmarks if mark[0] <= seconds)
                _, position, self.shift = max(earlier, default=self._landmarks[0])
                self.container.seek(position, unsupported_byte_offset=True)
            else:
                self.container.seek(int((seconds + self.origin) / stream.time_base), stream=stream)
        except av.FFmpegError:
            return False
        return True

    @cached_property
    def _delay(self) -> int:
        """Ticks by which display lags decoding in an untimed stream, where its first frame says."""
        if self.format not in _PARTLY_TIMED:
            return 0
        with Source(self.path) as fresh:
            assert fresh.video
            stamped = (p for p in fresh.demux(fresh.video) if None not in (p.pts, p.dts))
            return next(((p.pts or 0) - (p.dts or 0) for p in stamped), 0)

    def _timed(self, stream: Stream) -> Iterator[tuple[float, Packet]]:
        """Rewrites each packet's times, so that the frames made from it carry them too."""
        assert stream.time_base
        tick = float(stream.time_base)
        untimed = self.untimed and stream.type == "video"
        packed = stream.codec_context is not None and stream.codec_context.name == "mpeg4"
        following = None  # the decoding time that should come next
        for packet in self.demux(stream):
            if packed and packet.size <= _PLACEHOLDER_BYTES:
                packet.is_keyframe = False
            if untimed and self._scrambled:
                packet.dts = packet.pts
            dts = packet.dts if packet.dts is not None else packet.pts
            if dts is None:
                dts = (following or 0) - self.shift
            elif untimed:
                dts += self._delay
            if self.jumpy and following is not None:
                jump = dts + self.shift - following
                if not _JUMP_SECONDS[0] < jump * tick < _JUMP_SECONDS[1]:
                    self.shift -= jump
            pts = (dts if untimed or packet.pts is None else packet.pts) + self.shift
            if untimed or self.shift or packet.pts is None:
                packet.pts, packet.dts = pts, dts + self.shift
            following = dts + self.shift + (packet.duration or 0)
            yield pts * tick - self.origin, packet
