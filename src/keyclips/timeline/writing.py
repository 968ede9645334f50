"""Write the timeline to a file, with frames from the source in place of the small previews."""

from pathlib import Path

from keyclips.media import stills
from keyclips.results import Evidence
from keyclips.timeline import render
from keyclips.tools.caller import current_caller
from keyclips.tools.core import lookup
from keyclips.tools.core.session import current_session

_FRAME_SIDE = 800


def write_page(result: Evidence, target: Path) -> None:
    assert result.backdrop
    session, caller = current_session(), current_caller()
    path, info = lookup.find_file(session, caller, result.backdrop.path)
    times = sorted({time for clip in result.clips for time in clip.frame_seconds})
    look = stills.Look(_FRAME_SIDE, len(times), labels=False)
    shown = session.tasks.run(
        ("page", path, tuple(times)),
        "decoding",
        lambda task: session.decode(task, stills.show, path, info, times, look),
        caller,
    )
    decoded = [(time, jpeg) for (time, _), jpeg in zip(shown.frames, shown.jpegs, strict=True)]
    frames = {
        time: max((pair for pair in decoded if pair[0] <= time + 0.001), default=decoded[0])[1]
        for time in times
    }
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(render(result, frames), encoding="utf-8")
