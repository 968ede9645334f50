"""Write a range as an MP4 that any player shows the same: upright, SDR, H.264 and AAC."""

import heapq
import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import repeat
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from keyclips.media.frames import FrameReader
from keyclips.media.info import MediaInfo
from keyclips.media.picture import Frame
from keyclips.media.sound import sound_blocks
from keyclips.media.source import Pulse, Source

_RATE = 48000
_TICK = Fraction(1, 90000)
_BT709 = 1


def _frames(
    path: Path, info: MediaInfo, span: tuple[float, float], pulse: Pulse
) -> Iterator[Frame]:
    """The frame on screen at the start, and each one that follows before the end."""
    start, end = span
    times = {start}
    with Source(path, info, pulse) as source:
        assert source.video
        for seconds, _ in source.packets(source.video, start):
            if start < seconds < end - 0.001:
                times.add(seconds)
            elif seconds > end + 20 / info.frame_rate + 5:
                break
    last = -math.inf
    with FrameReader(path, info, pulse) as reader:
        for frame in reader.frames_at(sorted(times)):
            if frame and frame.seconds > last:
                last = frame.seconds
                yield frame


def write_clip(
    path: Path, info: MediaInfo, span: tuple[float, float], target: Path, pulse: Pulse
) -> None:
    """Frames are encoded anew, since a copy could only start at a keyframe."""
    start, end = span
    with av.open(f"file:{target}", "w", format="mp4", options={"movflags": "faststart"}) as output:
        size = (info.width + info.width % 2, info.height + info.height % 2)
        if info.has_picture:
            video = output.add_stream(
                "libx264",
                rate=Fraction(info.frame_rate).limit_denominator(1001),
                options={"crf": "18", "preset": "veryfast", "bf": "0"},
            )
            assert isinstance(video, av.VideoStream)
            codec = video.codec_context
            codec.width, codec.height = size
            codec.time_base = _TICK
            codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        audio = output.add_stream("aac", rate=_RATE, layout="stereo") if info.has_sound else None
        blocks = sound_blocks(path, info, span, _RATE, "stereo", pulse) if audio else iter(())
        written = 0

        def sound_until(seconds: float) -> None:
            nonlocal written
            while audio and written < seconds * _RATE and (block := next(blocks, None)) is not None:
                frame = av.AudioFrame.from_ndarray(
                    np.ascontiguousarray(block, np.float32), "fltp", "stereo"
                )
                frame.rate, frame.pts = _RATE, written
                written += frame.samples
                output.mux(audio.encode(frame))

        if info.has_picture:
            # Each packet waits for the next, so that the last can be held until the end.
            held: list[av.Packet[av.VideoStream]] = []
            for frame in _frames(path, info, span, pulse):
                picture = av.VideoFrame.from_ndarray(frame.rgb(size, fine=True)).reformat(
                    format="yuv420p",
                    dst_colorspace=Colorspace.ITU709,
                    dst_color_range=ColorRange.MPEG,
                )
                picture.pts = round(max(frame.seconds - start, 0) / _TICK)
                picture.time_base = _TICK
                held += video.encode(picture)
                output.mux(held[:-1])
                held = held[-1:]
                sound_until(frame.seconds - start)
            held += video.encode(None)
            if held:
                held[-1].duration = max(round((end - start) / _TICK) - (held[-1].pts or 0), 1)
            output.mux(held)
        sound_until(math.inf)
        if audio:
            output.mux(audio.encode(None))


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
