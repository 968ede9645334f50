"""Turn packets into frames that carry their true time."""

from collections import deque
from collections.abc import Iterable, Iterator

import av
from av.video.codeccontext import VideoCodecContext
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from keyclips.media.info import MAX_PIXELS
from keyclips.media.source import Packet, Source

Timed = tuple[float, VideoFrame]


class Decoder:
    def __init__(
        self,
        source: Source,
        stream: VideoStream,
        threads: int,
        codec: VideoCodecContext | None = None,
    ) -> None:
        """`codec` is used in place of the stream's own."""
        assert stream.time_base
        self._source = source
        self._tick = float(stream.time_base)
        self._codec = codec or stream.codec_context
        self._codec.thread_type = "AUTO"
        self._codec.thread_count = threads
        self._codec.options = {"max_pixels": str(MAX_PIXELS)}
        # In HEVC a "non-reference" picture may still serve a higher temporal layer.
        self._can_skip = self._codec.name == "h264" and not source.untimed
        self._fed: deque[int] = deque()
        self._latest: int | None = None
        self.bad_packets = 0

    def frames(self, packets: Iterable[Packet]) -> Iterator[Timed]:
        for packet in packets:
            yield from self.feed(packet)
        yield from self.drain()

    def feed(self, packet: Packet, *, only_if_referenced: bool = False) -> list[Timed]:
        if self._can_skip:
            self._codec.skip_frame = "NONREF" if only_if_referenced else "DEFAULT"
        if self._source.untimed and packet.dts is not None:
            self._fed.append(packet.dts)
        return self._decode(packet)

    def drain(self) -> list[Timed]:
        """The frames still inside. The next packet must be a keyframe."""
        frames = self._decode(None)
        self._codec.flush_buffers()
        self._fed.clear()
        self._latest = None
        return frames

    def _decode(self, packet: Packet | None) -> list[Timed]:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.bad_packets += 1
            return []
        if frames:
            self._source.pulse()
        ticks = [self._by_order(f) if self._source.untimed else self._stamp(f) for f in frames]
        origin = self._source.origin
        pairs = zip(ticks, frames, strict=True)
        return [(tick * self._tick - origin, frame) for tick, frame in pairs if tick is not None]

    def _stamp(self, frame: VideoFrame) -> int | None:
        """Frames leave in display order, so a stamp that goes back was meant for another."""
        if self._source.misstamps and frame.pts is not None and self._latest is not None:
            self._latest = frame.pts if frame.pts > self._latest else self._latest + frame.duration
        else:
            self._latest = frame.pts
        return self._latest

    def _by_order(self, frame: VideoFrame) -> int | None:
        """Without presentation times, the nth frame out takes the time of the nth packet in."""
        # A packet that gave no frame must not delay all the later ones.
        ahead = self._codec.reorder_depth + 1
        while frame.dts is not None and len(self._fed) > ahead and self._fed[ahead] <= frame.dts:
            self._fed.popleft()
        return self._fed.popleft() if self._fed else None
