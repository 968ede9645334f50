"""Sound on the player's clock, from every track of a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.audio.resampler import AudioResampler
from av.stream import Disposition

from keyclips.arrays import Floats
from keyclips.media import languages
from keyclips.media.info import MediaInfo
from keyclips.media.source import Pulse, Source

_DRIFT_SECONDS = 0.05
_RUN_UP_SECONDS = 0.5  # a decoder needs a few frames before its output is right
_ASIDES = Disposition.comment | Disposition.visual_impaired | Disposition.dub
_COMPARED_SECONDS, _COMPARED_RATE = 120, 4000
_MOST_LAG_SECONDS = 0.08  # between two microphones in a room, or two codecs' delays
SAME_SOUND = 0.25  # the `likeness` from which two signals carry the same sound

Span = tuple[float, float]


@dataclass(frozen=True)
class AudioTrack:
    index: int
    dubbed: bool  # tagged with another language than the default track
    aside: bool  # marked as commentary or description, which a player plays only on request


def audio_tracks(path: Path, info: MediaInfo) -> list[AudioTrack]:
    """The default track first."""
    with Source(path, info) as source:
        if (default := source.audio) is None:
            return []
        # A broadcast announces tracks that it does not send; those have no sample rate.
        sent = [
            s for s in source.container.streams.audio if s.codec_context and s.codec_context.rate
        ]
        streams = [default, *(stream for stream in sent if stream.index != default.index)]
        return [
            AudioTrack(
                stream.index,
                dubbed=languages.differ(stream.language, default.language),
                aside=bool(stream.disposition & _ASIDES),
            )
            for stream in streams
        ]


def _decoded(
    source: Source, index: int, start: float, rate: int, layout: str | None
) -> Iterator[tuple[float, Floats]]:
    stream = source.container.streams[index]
    assert isinstance(stream, av.AudioStream)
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
                resampler, shape = AudioResampler("flt", layout or frame.layout, rate), now
            frame.pts = None
            blocks = [b.to_ndarray().reshape(b.samples, -1) for b in resampler.resample(frame)]
            if blocks:
                yield clock, np.concatenate(blocks).T.astype(np.float32)
            clock += frame.samples / frame.rate


def _track_blocks(
    path: Path, info: MediaInfo, index: int, span: Span, rate: int, layout: str | None, pulse: Pulse
) -> Iterator[Floats]:
    """Blocks of shape (channels, samples) that fill the span exactly; gaps become silence."""
    start, end = span
    total, done = round((end - start) * rate), 0
    channels = av.AudioLayout(layout or "mono").nb_channels

    def silence(count: int) -> Iterator[Floats]:
        for first in range(0, count, rate):
            yield np.zeros((channels, min(rate, count - first)), np.float32)

    with Source(path, info, pulse) as source:
        for seconds, block in _decoded(source, index, start, rate, layout):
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


def read_channels(
    path: Path, info: MediaInfo, track: AudioTrack, span: Span, rate: int, pulse: Pulse
) -> Floats:
    """Shape (channels, samples), unmixed: a downmix drops channels, and opposite phases cancel."""
    blocks = list(_track_blocks(path, info, track.index, span, rate, None, pulse))
    widths = [block.shape[1] for block in blocks]
    channels = np.zeros((max(map(len, blocks), default=1), sum(widths)), np.float32)
    for block, end in zip(blocks, np.cumsum(widths), strict=True):
        channels[: len(block), end - block.shape[1] : end] = block
    return channels


def likeness(first: Floats, second: Floats, rate: int) -> float:
    """The correlation of two signals of one length, from 0 to 1, at its best over small delays."""
    from scipy.signal import correlate

    first, second = np.diff(first), np.diff(second)  # hum and rumble are in every microphone
    power = float(np.linalg.norm(first) * np.linalg.norm(second))
    if power == 0:
        return 0
    padded = np.pad(first, round(_MOST_LAG_SECONDS * rate))
    return float(np.abs(correlate(padded, second, "valid", "fft")).max()) / power


def _played_together(path: Path, info: MediaInfo, span: Span, pulse: Pulse) -> list[int]:
    """The default track and those that add to it, such as a recorder's separate microphone.
    Dubs are left out, and so are copies of a sound that is already there."""
    default, *others = audio_tracks(path, info)
    indexes = [default.index, *(t.index for t in others if not t.dubbed and not t.aside)]
    if len(indexes) == 1:
        return indexes
    opening = (span[0], min(span[1], span[0] + _COMPARED_SECONDS))
    kept: dict[int, Floats] = {}
    for index in indexes:
        blocks = _track_blocks(path, info, index, opening, _COMPARED_RATE, "mono", pulse)
        sound = np.concatenate([np.zeros(2, np.float32), *(block[0] for block in blocks)])
        if all(likeness(sound, other, _COMPARED_RATE) < SAME_SOUND for other in kept.values()):
            kept[index] = sound
    return list(kept)


def sound_blocks(
    path: Path, info: MediaInfo, span: Span, rate: int, layout: str, pulse: Pulse
) -> Iterator[Floats]:
    """The file's sound as one mix, in blocks of shape (channels, samples) that fill the span."""
    first, *others = (
        _track_blocks(path, info, index, span, rate, layout, pulse)
        for index in _played_together(path, info, span, pulse)
    )
    waiting = [np.zeros((av.AudioLayout(layout).nb_channels, 0), np.float32) for _ in others]
    for block in first:
        count = block.shape[1]
        for at, blocks in enumerate(others):
            while waiting[at].shape[1] < count:
                waiting[at] = np.hstack([waiting[at], next(blocks)])
            block, waiting[at] = block + waiting[at][:, :count], waiting[at][:, count:]
        yield np.clip(block, -1, 1) if others else block
