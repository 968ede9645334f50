"""Which frames and words the answer model is shown."""

from collections.abc import Sequence

from keyclips.clock import format_time
from keyclips.results import Clip
from keyclips.retrieval.key_clips import Choice
from keyclips.selection.budget import Pick, count_tokens

_CLOSE_RIVAL = 0.35  # in confidence: a clip this near the best may be the real evidence


def allocate_frames(choice: Choice, count: int) -> list[Clip]:
    """The clips with only `count` frames between them, for a model that pays by the frame.

    A small model is misled by frames from the wrong place, so weaker clips get a frame only
    after the best clip and its close rivals have had theirs.
    """
    clips = choice.result.clips
    if choice.about_the_whole or max(choice.confidence) < 0:
        spread = {(2 * i + 1) * len(clips) // (2 * count) for i in range(count)}
        leading = [at in spread for at in range(len(clips))]
    else:
        leading = [c >= max(choice.confidence) - _CLOSE_RIVAL for c in choice.confidence]
    turns = []
    for clip, leads in zip(clips, leading, strict=True):
        peak = min(clip.frame_seconds, key=lambda time: abs(time - clip.peak_seconds))
        order = sorted(clip.frame_seconds, key=lambda time: (time != peak, -abs(time - peak)))
        turns += [
            (turn if leads else turn + 1.5, clip.rank, time) for turn, time in enumerate(order)
        ]
    kept = {(rank, time) for _, rank, time in sorted(turns)[:count]}
    return [
        clip.model_copy(update={"frame_seconds": times})
        for clip in clips
        if (times := [time for time in clip.frame_seconds if (clip.rank, time) in kept])
    ]


def words_of(clips: Sequence[Clip], most_bytes: int) -> str:
    """Those of the best clips first, until the room is used; then put in time order."""
    lines: dict[str, float] = {}
    for clip in sorted(clips, key=lambda clip: clip.rank):
        for segment in clip.words:
            text = segment.text.replace("\n", " | ")
            line = f"[{format_time(segment.start_seconds, 0)} {segment.source}] {text}"
            if line not in lines and (most_bytes := most_bytes - len(line.encode())) >= 0:
                lines[line] = segment.start_seconds
    return "\n".join(sorted(lines, key=lines.__getitem__))


def tokens_of(clips: Sequence[Clip], *, stills: bool) -> int:
    """On Qwen's grid, like every token count here, whichever model answers."""
    picks = [Pick(tuple(range(len(c.frame_seconds))), 0, 0, (c.width, c.height)) for c in clips]
    return count_tokens(picks, stills=stills)
