"""The frame that a player shows at each of many times, decoding as little as possible."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from av.stream import Discard
from av.video.frame import VideoFrame

from keyclips.media.decoding import Decoder, Timed
from keyclips.media.info import MediaInfo, require_picture
from keyclips.media.picture import Frame, Painter
from keyclips.media.source import Packet, Pulse, Source

_ROUNDING = 0.0006  # a time that was reported in milliseconds names the same frame again
_REORDERING = 16  # packets by which decoding order can differ from display order
_MOST_HELD = 1024
_RUN_UP_SECONDS = 30
_DENSE_BIT_RATE, _QUICKLY_READ_BYTES = 32e6, 256 << 20


class _Feed:
    """Chooses the packets that a wanted time needs: those from the last keyframe up to it."""

    def __init__(self, source: Source, margin: int) -> None:
        assert source.video
        self._source, self._stream, self._margin = source, source.video, margin
        self._packets: Iterator[tuple[float, Packet]] | None = None
        self._held: list[tuple[float, Packet]] = []
        self._fed: deque[float] = deque(maxlen=2 * _REORDERING)
        self._seek_gap = 12.0
        self.trust_keyframes = True
        self.promised = -math.inf  # the time of the frame that the last `reach` should bring

    def reach(self, time: float) -> Iterator[tuple[Packet, bool] | None]:
        """Packets, each with whether it is needed only as a reference. None means a new start."""
        restart = self._seek_if_far(time)
        assert self._packets
        held = self._held
        at, last, key, later = 0, -1, 0, 0
        while later < _REORDERING:
            if at == len(held):
                if (pair := next(self._packets, None)) is None:
                    break
                held.append(pair)
            seconds, packet = held[at]
            if packet.is_keyframe and seconds <= time - self._source.lead and self.trust_keyframes:
                key = at
            if not packet.is_discard and seconds > time:
                later += 1
            elif not packet.is_discard:
                last, later = at, 0
                # A packet that brings new codec parameters cannot be passed over.
                if key and not held[0][1].has_sidedata("new_extradata"):
                    del held[:key]
                    at, last, restart = at - key, last - key, True
                key = 0
                if last > _MOST_HELD:
                    yield from self._hand_over(last - _MOST_HELD // 2, math.inf, restart)
                    at, last, restart = _MOST_HELD // 2, _MOST_HELD // 2, False
            at += 1
        shown = [s for s, packet in held[: last + 1] if not packet.is_discard]
        self.promised = max((s for s in (*self._fed, *shown) if s <= time), default=-math.inf)
        ahead = 0 if last >= 0 else sum(seconds > time for seconds in self._fed)
        yield from self._hand_over(last + 1 + max(self._margin - ahead, 0), self.promised, restart)

    def _hand_over(
        self, count: int, needed_from: float, restart: bool
    ) -> Iterator[tuple[Packet, bool] | None]:
        if restart:
            yield None
        for seconds, packet in self._held[:count]:
            if not packet.is_discard:
                self._fed.append(seconds)
            yield packet, seconds < needed_from - 0.1 * bool(self._margin)
        del self._held[:count]

    def _seek_if_far(self, time: float) -> bool:
        if self._packets and (not self._held or time - self._held[-1][0] < self._seek_gap):
            return False
        run_up = 0 if self.trust_keyframes else _RUN_UP_SECONDS
        self._packets = self._source.packets(self._stream, time - run_up)
        first = next(self._packets, None)
        if first and self._fed and first[0] <= max(self._fed):
            self._seek_gap *= 8  # keyframes are so rare that seeking loses ground
        self._held[:] = [first] if first else []
        self._fed.clear()
        return True


class FrameReader:
    def __init__(
        self, path: Path, info: MediaInfo, pulse: Pulse = lambda: None, threads: int = 0
    ) -> None:
        require_picture(path, info)
        self._info = info
        self._source = Source(path, info, pulse)
        stream = self._source.video
        assert stream
        self._decoder = Decoder(self._source, stream, threads)
        self._painter = Painter(info, float(stream.sample_aspect_ratio or 1))
        # A frame may span two packets (fields), or sit in a packet with another time (AVI).
        loose = self._source.untimed or stream.codec_context.field_order > 1
        self._feed = _Feed(self._source, margin=4 if loose else 0)
        self._tolerance = 0.12 if loose else _ROUNDING
        self._damaged_until = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._source.container.close()

    @property
    def met_damage(self) -> bool:
        return self._decoder.bad_packets > 0 or self._damaged_until > 0

    def frames_at(self, times: Sequence[float]) -> Iterator[Frame | None]:
        """For each of the rising `times`, the last frame at or before it. One call per reader.

        Until the picture starts, its first frame stands in. None means that nothing near that
        time can be decoded.
        """
        wanted = [max(time, self._info.picture_start) + _ROUNDING for time in times]
        promised: list[float] = []
        done = 0
        shown: Timed | None = None

        def settle() -> Frame | None:
            nonlocal done
            due = promised[done] if done < len(promised) else -math.inf
            found = shown
            if found is None or found[0] < due - self._tolerance:
                found = self._patiently(wanted[done], due)
            done += 1
            return self._frame(*found) if found else None

        def take(frames: list[Timed]) -> Iterator[Frame | None]:
            nonlocal shown
            for timed in frames:
                while done < len(wanted) and timed[0] > wanted[done]:
                    yield settle()
                shown = timed

        for time in wanted:
            for step in self._feed.reach(time):
                if step is None:
                    yield from take(self._decoder.drain() if promised else [])
                    while done < len(promised):
                        yield settle()
                    shown = None
                else:
                    yield from take(self._decoder.feed(step[0], only_if_referenced=step[1]))
            promised.append(self._feed.promised)
        yield from take(self._decoder.drain())
        while done < len(wanted):
            yield settle()

    def _frame(self, seconds: float, decoded: VideoFrame) -> Frame:
        return Frame(round(max(seconds, 0), 3), decoded, self._painter)

    def _patiently(self, time: float, due: float) -> Timed | None:
        """Decode everything from well before `time`: a "keyframe" can need earlier frames."""
        if time < self._damaged_until:
            return None
        found = None
        with Source(self._source.path, self._info, self._source.pulse) as source:
            assert source.video
            packets = source.packets(source.video, time - _RUN_UP_SECONDS)
            near = (packet for _, packet in _until(packets, time + 2))
            for timed in Decoder(source, source.video, threads=1).frames(near):
                if timed[0] > time:
                    break
                found = timed
        if found and found[0] >= due - self._tolerance:
            self._feed.trust_keyframes = False
        elif not found or found[0] < due - 1:
            self._damaged_until = time + 1
            return None
        return found


def _until(packets: Iterator[tuple[float, Packet]], end: float) -> Iterator[tuple[float, Packet]]:
    later = 0
    for pair in packets:
        later = later + 1 if pair[0] > end else 0
        if later > _REORDERING:
            return
        yield pair


def keyframe_times(
    path: Path,
    info: MediaInfo,
    pulse: Pulse = lambda: None,
    span: tuple[float, float] = (0, math.inf),
) -> list[float]:
    """For each keyframe, the first time that can be decoded from it. Only the span and the half
    minute before it are sure to be covered.

    None are given where finding them would cost more than they save: a camera's or an editor's
    dense file must be read whole for it, and has a keyframe every second or so anyway.
    """
    with Source(path, info, pulse) as source:
        assert source.video
        bit_rate = source.video.codec_context.bit_rate or source.container.bit_rate or 0
        if bit_rate > _DENSE_BIT_RATE and bit_rate * info.duration > 8 * _QUICKLY_READ_BYTES:
            return []
        if source.format.startswith("matroska"):
            source.video.discard = Discard.nonkey
        packets = _until(source.packets(source.video, span[0] - _RUN_UP_SECONDS), span[1])
        keys = (pair for pair in packets if pair[1].is_keyframe)
        return sorted(
            round(time + source.lead, 3) for time, packet in keys if not packet.is_discard
        )
