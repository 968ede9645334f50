"""Measure a file. Headers are missing or wrong too often, so the length comes from the packets."""

import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import av
from av.sidedata.sidedata import Type
from av.stream import Stream
from av.video.stream import VideoStream

from keyclips.clock import format_time
from keyclips.errors import MediaError
from keyclips.media import tags
from keyclips.media.decoding import Decoder
from keyclips.media.endings import ends_abruptly
from keyclips.media.info import MAX_HOURS, MAX_PIXELS, MediaInfo
from keyclips.media.picture import display_size
from keyclips.media.source import Packet, Pulse, Source

_HEADER_SLACK = 0.6
_LANDMARK_SECONDS = 10
_OPENING_FRAMES = 24
_REWRITTEN_HEADERS = ("matroska", "flv", "avi", "asf", "wav", "w64", "flac", "caf", "aiff")


def probe(path: Path, pulse: Pulse = lambda: None) -> MediaInfo:
    with Source(path, pulse=pulse) as source:
        video, audio = source.video, source.audio
        if not video and not audio:
            raise MediaError(f"{path} holds neither picture nor sound. Give a file that plays.")
        data_start = _data_start(path, source)
        info = _first_picture(source, video) if video else MediaInfo(0)
        promised = _promised_seconds(source)
        played = [s.index for s in (video, audio, *source.container.streams.audio) if s]

    with Source(path, pulse=pulse) as source:
        ends, landmarks = _ends(source, source.container.streams[played[0]], promised)
        cut_off = source.cut_off or ends_abruptly(path, source.format)
        duration = max(ends.get(index, 0) for index in played)
        tagged_start, chapters = (
            tags.tagged_start(source, duration),
            tags.chapters(source, duration),
        )
    if promised and abs(promised - duration) <= _HEADER_SLACK:
        duration = max(promised, duration) if source.jumpy else promised  # a stream's is a guess
    if duration > MAX_HOURS * 3600:
        raise MediaError(
            f"{path} lasts {duration / 3600:.0f} hours and the limit is {MAX_HOURS}. Split it."
        )
    if video:
        duration = max(duration, info.picture_start + 0.001)
    elif duration <= 0:
        raise MediaError(f"{path} holds no sound that can be played. Give a file that plays.")

    # Some headers count from zero and not from the first packet; streams only estimate.
    missing = (promised or 0) - max(source.origin, 0) - max(duration, *ends.values())
    warning = None
    if cut_off or (video and not source.jumpy and missing > _HEADER_SLACK):
        of = f" of the {format_time(promised or 0)} that it promises" if missing > 0 else ""
        warning = (
            f"The file is partial: it is cut off at {format_time(duration)}{of}, "
            "and is read as far as it goes."
        )
    return replace(
        info,
        duration=round(duration, 3),
        picture_end=round(min(max(ends.get(played[0], 0), 0.001), duration), 3) if video else 0,
        has_sound=audio is not None,
        warning=warning,
        landmarks=landmarks,
        data_start=data_start,
        tagged_start=tagged_start,
        chapters=chapters,
    )


def _data_start(path: Path, source: Source) -> int:
    """Where the packets begin, in a format whose header is filled in when the recording ends."""
    if not source.format.startswith(_REWRITTEN_HEADERS):
        return 0
    with Source(path) as fresh:
        return max(next((packet.pos or 0 for packet in fresh.demux()), 0), 0)


def _promised_seconds(source: Source) -> float | None:
    video = source.video
    if source.format == "avi" and video and video.frames and video.time_base:
        return float(video.frames * video.time_base)  # FFmpeg shrinks `duration` to fit a cut file
    return (source.container.duration or 0) / av.time_base or None


def _first_picture(source: Source, stream: VideoStream) -> MediaInfo:
    if stream.codec_context is None:
        raise MediaError(f"{source.path} uses an unknown video codec. Convert it to H.264.")
    too_large = stream.codec_context.width * stream.codec_context.height > MAX_PIXELS
    packets = iter(()) if too_large else source.packets(stream)
    reorders = stream.codec_context.reorder_depth > 0 and not source.untimed
    opening = list(islice(packets, 2 * _OPENING_FRAMES)) if reorders else []
    frames = Decoder(source, stream, threads=1).frames(pair[1] for pair in chain(opening, packets))
    if (first := next(frames, None)) is None:
        raise MediaError(
            f"{source.path} has no picture that can be decoded. It is damaged, encrypted, or over "
            f"the limit of {MAX_PIXELS:,} pixels a frame. Give a copy that plays, scaled down."
        )
    seconds, frame = first
    shown = [seconds]
    # Stamps that never go back, where frames may be reordered, are wrong if any frames are.
    if reorders and _rises([time for time, _ in opening]):
        shown += [time for time, _ in islice(frames, _OPENING_FRAMES)]
    orientation = (False, False, False)
    if (matrix := frame.side_data.get(Type.DISPLAYMATRIX)) is not None:
        a, b, _, c, d, *_ = struct.unpack("9i", bytes(matrix))
        orientation = (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
    width, height = display_size(frame, float(stream.sample_aspect_ratio or 1), orientation[0])
    rate = float(max(stream.guessed_rate or 0, stream.average_rate or 0) or 25)
    info = MediaInfo(0, width, height, max(min(shown), 0), frame_rate=rate, orientation=orientation)
    return replace(info, scrambled=not _rises(shown))


def _rises(times: list[float]) -> bool:
    return times == sorted(times)


def _ends(
    source: Source, main: Stream, promised: float | None
) -> tuple[dict[int, float], tuple[tuple[float, int, int], ...]]:
    """When each stream ends, from the last packets alone where the container can find them."""
    if source.seekable and not source.jumpy and (ends := _tail(source, main, promised)):
        return ends, ()
    end, last_mark, landmarks = 0.0, -math.inf, []
    for seconds, packet in source.packets(main):
        end = max(end, _end_of(seconds, packet))
        if packet.is_keyframe and (packet.pos or 0) > 0 and seconds > last_mark + _LANDMARK_SECONDS:
            landmarks.append((seconds, packet.pos or 0, source.shift))
            last_mark = seconds
    if source.jumpy and (source.shift or any(shift for *_, shift in landmarks)):
        return {main.index: end}, tuple(landmarks)
    if source.jumpy and promised and source.audio:
        return {main.index: end, source.audio.index: promised}, ()
    return {main.index: end}, ()


def _tail(source: Source, main: Stream, promised: float | None) -> dict[int, float]:
    def after(seconds: float) -> Iterator[Packet]:
        assert main.time_base
        try:
            source.container.seek(int((seconds + source.origin) / main.time_base), stream=main)
        except av.FFmpegError:
            return iter(())
        return source.demux()

    # A cut-off file has nothing where its header says that it ends.
    for start in (max((promised or MAX_HOURS * 3600) - 1, 0), 0):
        ends: dict[int, float] = {}
        for packet in after(start):
            index = packet.stream_index
            untimed = source.untimed and source.container.streams[index].type == "video"
            ticks = packet.dts if untimed or packet.pts is None else packet.pts
            if packet.is_corrupt:
                source.cut_off = True
            elif ticks is not None:
                end = _end_of(float(ticks * packet.time_base) - source.origin, packet)
                ends[index] = max(ends.get(index, 0), end)
        if main.index in ends:
            return ends
    return {}


def _end_of(seconds: float, packet: Packet) -> float:
    """Packets that an edit list hides do not count."""
    if packet.is_discard:
        return 0
    return seconds + max((packet.duration or 0) * float(packet.time_base), 0.001)
