"""Which frames, close-ups and words the answer model is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from keyclips.arrays import Box
from keyclips.clock import format_time
from keyclips.media import images
from keyclips.media.images import Size
from keyclips.models.answerers.base import InputLimits
from keyclips.results import Clip, CloseUp, Segment
from keyclips.retrieval.key_clips import Choice, Request
from keyclips.selection.budget import Pick, count_tokens, scaled, tokens
from keyclips.states import Match

_CLOSE_RIVAL = 0.35  # in confidence: a clip this near the best may be the real evidence
_WORD_BYTES_PER_FRAME = 300
CLOSE_UP_SIZE = (448, 448)
_CLOSE_UP_MARGIN = 1.25
_SMALLEST_CLOSE_UP, _LARGEST_CLOSE_UP = 0.3, 0.9  # its side, against the frame's shorter one


@dataclass(frozen=True)
class Shown:
    """All that a model is given of the video."""

    clips: list[Clip] = field(default_factory=list)
    close_ups: list[CloseUp] = field(default_factory=list)
    stills: bool = False  # frames of one size go together, whatever their clip
    region: Box | None = None  # the frames are cut down to it

    @property
    def frames(self) -> int:
        return sum(len(clip.frame_seconds) for clip in self.clips) + len(self.close_ups)

    @property
    def pixels(self) -> int:
        whole = sum(len(c.frame_seconds) * c.width * c.height for c in self.clips)
        return whole + len(self.close_ups) * math.prod(CLOSE_UP_SIZE)

    @property
    def tokens(self) -> int:
        """On Qwen's grid, like every token count here, whichever model answers."""
        picks = [
            Pick(tuple(range(len(c.frame_seconds))), 0, 0, (c.width, c.height)) for c in self.clips
        ]
        close = len(self.close_ups) * tokens(1, CLOSE_UP_SIZE)
        return count_tokens(picks, stills=self.stills) + close

    @property
    def words(self) -> str:
        segments = (segment for clip in self.clips for segment in clip.words)
        in_order = sorted(segments, key=lambda segment: segment.start_seconds)
        return "\n".join(dict.fromkeys(map(_line, in_order)))


def _line(segment: Segment) -> str:
    speaker = f" {segment.speaker}:" if segment.speaker else ""
    text = segment.text.replace("\n", " | ")
    return f"[{format_time(segment.start_seconds, 0)} {segment.source}]{speaker} {text}"


def close_up_of(clip: Clip, frame: Size) -> CloseUp | None:
    """A square around the clip's match, unless that is most of the frame anyway."""
    if not clip.box:
        return None
    corner, far = np.reshape(clip.box, (2, 2))
    side = max(
        float(((far - corner) * frame).max()) * _CLOSE_UP_MARGIN, _SMALLEST_CLOSE_UP * min(frame)
    )
    if side > _CLOSE_UP_MARGIN * max(frame) / 2:
        return None
    side = min(side, _LARGEST_CLOSE_UP * min(frame))
    box = images.box_around((corner + far) / 2, side / np.array(frame))
    return CloseUp(seconds=_peak_frame(clip), box=box)


def _peak_frame(clip: Clip) -> float:
    return min(clip.frame_seconds, key=lambda time: abs(time - clip.peak_seconds))


def _leaders(choice: Choice, count: int) -> list[bool]:
    clips = choice.result.clips
    if choice.about_the_whole or max(choice.confidence) < 0:
        spread = {(2 * i + 1) * len(clips) // (2 * count) for i in range(count)}
        return [at in spread for at in range(len(clips))]
    return [c >= max(choice.confidence) - _CLOSE_RIVAL for c in choice.confidence]


def allocate_frames(choice: Choice, count: int, *, only_leaders: bool) -> list[Clip]:
    """The clips with at most `count` frames between them, for a model that pays by the frame.

    A small model is misled by frames from the wrong place, so weaker clips get a frame only
    after the best clip and its close rivals have had theirs, or not at all.
    """
    clips, turns = choice.result.clips, []
    for clip, leads in zip(clips, _leaders(choice, count), strict=True):
        peak = _peak_frame(clip)
        order = sorted(clip.frame_seconds, key=lambda time: (time != peak, -abs(time - peak)))
        if leads or not only_leaders:
            turns += [(at + 1.5 * (not leads), clip.rank, time) for at, time in enumerate(order)]
    kept = {(rank, time) for _, rank, time in sorted(turns)[:count]}
    return [
        clip.model_copy(update={"frame_seconds": times})
        for clip in clips
        if (times := [time for time in clip.frame_seconds if (clip.rank, time) in kept])
    ]


def _with_words(clips: Sequence[Clip], sources: Sequence[Clip], most_bytes: int) -> list[Clip]:
    """The words of the best `sources` first, until the room is used. Each goes to the clip that is
    nearest to its own."""
    kept: dict[int, list[Segment]] = {clip.rank: [] for clip in clips}
    lines: set[str] = set()
    for source in sorted(sources, key=lambda clip: clip.rank):
        nearest = min(clips, key=lambda clip: abs(clip.peak_seconds - source.peak_seconds))
        for segment in source.words:
            line = _line(segment)
            if line in lines or (most_bytes := most_bytes - len(line.encode())) >= 0:
                lines.add(line)
                kept[source.rank if source.rank in kept else nearest.rank].append(segment)
    return [clip.model_copy(update={"words": kept[clip.rank]}) for clip in clips]


def _resized(clip: Clip, size: Size) -> Clip:
    return clip.model_copy(update={"width": size[0], "height": size[1]})


def fitted(
    choice: Choice, request: Request, frame: Size, limits: InputLimits, *, is_small: bool
) -> Shown:
    """As much of the chosen clips as this model should get. `frame` is the video's size."""
    clips, room, paper = choice.result.clips, limits.most_word_bytes, request.as_in_the_paper
    count = limits.most_frames
    if limits.frames_per_budget:
        count = min(count, max(round(request.budget * limits.frames_per_budget), 1))
    if is_small:
        room = min(room, max(_WORD_BYTES_PER_FRAME * int(count), 600))

    close_ups = []
    if not paper and count > 1:
        best = sorted(clips, key=lambda clip: clip.rank)[: 1 if is_small or count < 6 else 2]
        close_ups = [
            close_up
            for clip in best
            if clip.match is not Match.NONE and (close_up := close_up_of(clip, frame))
        ]
    if count < math.inf:
        only_leaders = is_small and not paper
        clips = allocate_frames(choice, int(count) - len(close_ups), only_leaders=only_leaders)
    clips = _with_words(clips, choice.result.clips if choice.about_the_whole else clips, room)

    left, top, right, bottom = request.region or (0, 0, 1, 1)
    part = (max(round(frame[0] * (right - left)), 1), max(round(frame[1] * (bottom - top)), 1))
    if limits.side:
        clips = [_resized(clip, images.shrunk(part, limits.side)) for clip in clips]
    elif request.region:
        clips = [
            _resized(c, scaled(part, max(max(part) / max(c.width, c.height), 1))) for c in clips
        ]
    if not limits.side and (excess := Shown(clips).pixels / limits.most_pixels) > 1:
        clips = [_resized(c, scaled((c.width, c.height), math.sqrt(excess))) for c in clips]
    return Shown(clips, close_ups, choice.stills, request.region)
