"""Sound on the player's clock."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.audio.resampler import AudioResampler

from keyclips.arrays import Floats
from keyclips.media.info import MediaInfo
from keyclips.media.source import Pulse, Source

_DRIFT_SECONDS = 0.05
_RUN_UP_SECONDS = 0.5  # a decoder needs a few frames before its output is right


def _decoded(
    source: Source, start: float, rate: int, layout: str
) -> Iterator[tuple[float, Floats]]:
    stream = source.audio
    assert stream
    resampler, shape, clock = None, None, 0.0
    for seconds, packet in source.packets(stream, start - _RUN_UP_SECONDS):
        if seconds < start - 10 * _RUN_UP_SECONDS:
            continue
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            continue
        for frame in frames:
            if frame.pts is not None and stream.time_base:
                clock = float(frame.pts * stream.time_base) - source.origin
            # Broadcasts switch between stereo and surround as they go.
            if (
                now := (frame.format.name, frame.layout.name, frame.rate)
            ) != shape or not resampler:
                resampler, shape = AudioResampler("fltp", layout, rate), now
            frame.pts = None
            if blocks := [block.to_ndarray() for block in resampler.resample(frame)]:
                yield clock, np.concatenate(blocks, axis=1).astype(np.float32)
            clock += frame.samples / frame.rate


def sound_blocks(
    path: Path, info: MediaInfo, span: tuple[float, float], rate: int, layout: str, pulse: Pulse
) -> Iterator[Floats]:
    """Blocks of shape (channels, samples) that fill the span exactly; gaps become silence."""
    start, end = span
    total, done = round((end - start) * rate), 0
    channels = av.AudioLayout(layout).nb_channels

    def silence(count: int) -> Iterator[Floats]:
        for first in range(0, count, rate):
            yield np.zeros((channels, min(rate, count - first)), np.float32)

    with Source(path, info, pulse) as source:
        for seconds, block in _decoded(source, start, rate, layout):
            ahead = min(round((seconds - start) * rate), total) - done
            if not done or abs(ahead) > _DRIFT_SECONDS * rate:
                yield from silence(ahead)
                done += max(ahead, 0)
                block = block[:, max(-ahead, 0) :]
            if (block := block[:, : total - done]).size:
                yield block
                done += block.shape[1]
            if done >= total:
                return
    yield from silence(total - done)
