"""Read a video's screen text a minute at a time, several minutes at once."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from keyclips.clock import format_time
from keyclips.media.picture import Frame
from keyclips.models import screen
from keyclips.models.catalogue import cores
from keyclips.models.screen_scripts import OtherScripts
from keyclips.runtime import child
from keyclips.states import Outcome
from keyclips.tracks.frames import open_frames
from keyclips.tracks.kind import Batch, Work
from keyclips.tracks.lanes import in_turn
from keyclips.tracks.screen.reader import LineReader
from keyclips.tracks.screen.watcher import Watcher

_MOST_LANES = 6


def _watch_steps(
    work: Work, spans: Sequence[tuple[int, float]], scripts: OtherScripts, pulse: Callable[[], None]
) -> Iterator[tuple[float, Watcher]]:
    """Where each step ends, and what it showed. A step starts afresh, one second early, so its
    text does not depend on which lane or machine takes it."""
    plans = [range(max(start - 1, 0), math.ceil(end)) for start, end in spans]
    with open_frames(work, pulse, threads=1) as reader:
        frames = reader.frames_at(sorted({time for plan in plans for time in plan}))
        latest: tuple[int, Frame | None] = (-1, None)
        for (_, end), plan in zip(spans, plans, strict=True):
            watcher = Watcher(LineReader(work.settings.folder("models"), scripts))
            for time in plan:
                latest = latest if latest[0] == time else (time, next(frames))
                if frame := latest[1]:
                    with child.computing():
                        watcher.see(time, frame, alone=len(plan) == 1)
            yield end, watcher


def read(work: Work, step_seconds: int) -> Generator[Batch]:
    end = work.info.picture_end
    first = round(work.track.progress * end / step_seconds)
    starts = [step * step_seconds for step in work.steps(step_seconds, end) if step >= first]
    steps = [(start, min(start + step_seconds, end)) for start in starts]
    # These small networks gain little from threads of their own, so each core takes a step.
    count = min(cores(), _MOST_LANES, len(steps))
    with child.computing():
        screen.bundled(work.settings.folder("models"))
    scripts = OtherScripts(work.settings.stall_seconds)
    lanes = [partial(_watch_steps, work, steps[lane::count], scripts) for lane in range(count)]
    warned = work.track.outcome is Outcome.PARTIAL
    with closing(in_turn(lanes)) as finished:
        for done, watcher in finished:
            batch = Batch(done / end, watcher.cues_until(done), extends_cues=True)
            if watcher.unread and not warned:
                note = _unread_note(min(watcher.unread), scripts)
                batch, warned = replace(batch, outcome=Outcome.PARTIAL, note=note), True
            yield batch


def _unread_note(seconds: float, scripts: OtherScripts) -> str:
    cause = "It may be blurred, or in a script that no model knows, such as Hebrew"
    if scripts.unavailable:
        cause = (
            "It may be blurred, or in a script whose model could not be downloaded (Cyrillic, "
            "Korean, Arabic, Devanagari, Greek, Thai, Tamil, Telugu)"
        )
    return (
        f"Some screen text cannot be read, first at {format_time(seconds, 0)}, so searches miss "
        f"it. {cause}. Look with get_clip_frames."
    )
