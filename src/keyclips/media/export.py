"""Write ranges as one MP4 that any player shows the same: upright, SDR, H.264 and AAC."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace

from keyclips.arrays import Floats
from keyclips.clock import format_time
from keyclips.errors import MediaError
from keyclips.media.frames import FrameReader
from keyclips.media.images import shrunk
from keyclips.media.info import MediaInfo
from keyclips.media.picture import Frame, Size
from keyclips.media.sound import sound_blocks
from keyclips.media.source import Pulse, Source

Span = tuple[float, float]

_RATE = 48000
_TICK = Fraction(1, 90000)
_BT709 = 1
_PREVIEW_SOUND_BITS = 48_000  # a second


@dataclass(frozen=True)
class Preview:
    """The limits of a small copy, for a page to play."""

    max_side: int
    max_frame_rate: float
    most_bytes: int


def _frames(
    path: Path, info: MediaInfo, span: Span, least_gap: float, pulse: Pulse
) -> Iterator[Frame]:
    """The frame on screen at the start, and each one that follows before the end."""
    start, end = span
    shown = set()
    with Source(path, info, pulse) as source:
        assert source.video
        for seconds, _ in source.packets(source.video, start):
            if start < seconds < end - 0.001:
                shown.add(seconds)
            elif seconds > end + 20 / info.frame_rate + 5:
                break
    times = [start]
    for seconds in sorted(shown):
        if seconds - times[-1] >= least_gap:
            times.append(seconds)
    last = -math.inf
    with FrameReader(path, info, pulse) as reader:
        for frame in reader.frames_at(times):
            if frame and frame.seconds > last and (frame.seconds < end or last == -math.inf):
                last = frame.seconds
                yield frame
    if last == -math.inf:
        raise MediaError(f"{path} is damaged at {format_time(start)}. Try another range.")


def _reel(
    path: Path, info: MediaInfo, spans: Sequence[Span], least_gap: float, pulse: Pulse
) -> Iterator[tuple[float, Frame]]:
    """The frames of all the spans, each with its time in the output."""
    offset = 0.0
    for start, end in spans:
        for number, frame in enumerate(_frames(path, info, (start, end), least_gap, pulse)):
            yield offset + max(frame.seconds - start, 0) * bool(number), frame
        offset += end - start


def _padded(frame: Frame, size: Size, fine: bool) -> av.VideoFrame:
    """The frame at `size`. One of another shape keeps its shape, between black bars."""
    scale = min(size[0] / frame.size[0], size[1] / frame.size[1])
    width, height = (max(round(side * scale), 1) for side in frame.size)
    spare_width, spare_height = size[0] - width, size[1] - height
    if max(spare_width, spare_height) <= 2:  # only the rounding to even sizes
        pixels = frame.rgb(size, fine=fine)
    else:
        bars = [(spare // 2, spare - spare // 2) for spare in (spare_height, spare_width, 0)]
        pixels = np.pad(frame.rgb((width, height), fine=fine), bars)
    return av.VideoFrame.from_ndarray(pixels).reformat(
        format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
    )


def _video_stream(
    output: OutputContainer, info: MediaInfo, size: Size, seconds: float, preview: Preview | None
) -> av.VideoStream:
    options = {"crf": "18", "preset": "veryfast", "bf": "0"}
    if preview:
        size = shrunk(size, preview.max_side)
        # The encoder may spend its buffer, of two seconds, on top of its rate. A tenth is kept
        # for the container.
        bits = 0.9 * 8 * preview.most_bytes - _PREVIEW_SOUND_BITS * seconds * info.has_sound
        rate = round(max(bits / (seconds + 2), 16_000))
        options |= {"crf": "26", "maxrate": str(rate), "bufsize": str(2 * rate)}
    stream = output.add_stream(
        "libx264", rate=Fraction(info.frame_rate).limit_denominator(1001), options=options
    )
    assert isinstance(stream, av.VideoStream)
    codec = stream.codec_context
    codec.width, codec.height = (side + side % 2 for side in size)
    codec.time_base = _TICK
    codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
    return stream


class _Sound:
    """Writes the sound in step with the picture, so that the file is interleaved."""

    def __init__(
        self, output: OutputContainer, blocks: Iterator[Floats], preview: Preview | None
    ) -> None:
        self._output, self._blocks, self._written = output, blocks, 0
        self._stream = output.add_stream("aac", rate=_RATE, layout="stereo")
        if preview:
            self._stream.codec_context.bit_rate = _PREVIEW_SOUND_BITS

    def write_until(self, seconds: float) -> None:
        while self._written < seconds * _RATE and (block := next(self._blocks, None)) is not None:
            samples = np.ascontiguousarray(block, np.float32)
            frame = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
            frame.rate, frame.pts = _RATE, self._written
            self._written += frame.samples
            self._output.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self.write_until(math.inf)
        self._output.mux(self._stream.encode(None))


def write_reel(
    path: Path,
    info: MediaInfo,
    spans: Sequence[Span],
    target: Path,
    preview: Preview | None,
    pulse: Pulse,
) -> None:
    """The spans one after another, in the shape of their first frame. Frames are encoded anew,
    since a copy could only start at a keyframe."""
    length = sum(end - start for start, end in spans)
    least_gap = 0.95 / preview.max_frame_rate if preview else 0
    with av.open(f"file:{target}", "w", format="mp4", options={"movflags": "faststart"}) as output:
        video, sound = None, None
        if info.has_picture:
            frames = _reel(path, info, spans, least_gap, pulse)
            first = next(frames)
            video = _video_stream(output, info, first[1].size, length, preview)
        if info.has_sound:
            blocks = (sound_blocks(path, info, span, _RATE, "stereo", pulse) for span in spans)
            sound = _Sound(output, chain.from_iterable(blocks), preview)
        if video:
            # Each packet waits for the next, so that the last can be held until the end.
            held: list[av.Packet[av.VideoStream]] = []
            ticks, size = -1, (video.codec_context.width, video.codec_context.height)
            for seconds, frame in chain([first], frames):
                picture = _padded(frame, size, fine=not preview)
                picture.pts = ticks = max(round(seconds / _TICK), ticks + 1)
                picture.time_base = _TICK
                held += video.encode(picture)
                output.mux(held[:-1])
                held = held[-1:]
                if sound:
                    sound.write_until(seconds)
            held += video.encode(None)
            held[-1].duration = max(round(length / _TICK) - ticks, 1)
            output.mux(held)
        if sound:
            sound.finish()


def preview_mp4(path: Path, info: MediaInfo, span: Span, preview: Preview, pulse: Pulse) -> bytes:
    # Through a file, because FFmpeg reopens it to move the index to the front.
    with TemporaryDirectory(prefix="keyclips-") as scratch:
        target = Path(scratch, "preview.mp4")
        write_reel(path, info, [span], target, preview, pulse)
        return target.read_bytes()


def join(picture: Path, sound: Path, target: Path, pulse: Pulse) -> None:
    """Put a download's separate picture and sound into one Matroska file, unchanged."""
    with (
        Source(picture, pulse=pulse) as first,
        Source(sound, pulse=pulse) as second,
        av.open(f"file:{target}", "w", format="matroska") as output,
    ):
        assert first.video and second.audio
        streams = [
            zip(source.packets(kept), repeat(output.add_stream_from_template(kept, opaque=True)))
            for source, kept in ((first, first.video), (second, second.audio))
        ]
        for (_, packet), copy in heapq.merge(*streams, key=lambda entry: entry[0][0]):
            packet.stream = copy
            output.mux(packet)
