"""Activity as `find_activity` returns it."""

from keyclips.arrays import Box
from keyclips.jobs import status, waiting
from keyclips.jobs.queue import JobQueue, Ticket
from keyclips.jobs.versions import VideoTracks
from keyclips.present import sheets
from keyclips.results import Activity, Event
from keyclips.retrieval import activity
from keyclips.runtime.caller import Caller
from keyclips.runtime.tasks import Task, Tasks
from keyclips.selection.timeline import Range
from keyclips.states import State
from keyclips.store import pictures
from keyclips.store.database import Store
from keyclips.tracks import PICTURE
from keyclips.video import Video

_SHEET_EVENTS = 40
_WAITING_SHARE = 0.8  # of a call; the rest is for comparing the frames
_STILL = "Nothing happens here, apart from any change of light."
_WHOLE_FRAMES = "This index has whole frames only, so small things may be missed."


def indexed(queue: JobQueue, caller: Caller, video: Video) -> VideoTracks:
    """Once every second has been looked at, as far as the caller can wait and the settings go."""
    own = waiting.until_searchable(queue, caller, video, sources=[PICTURE])
    level = min(queue.goal, State.READY.level)
    if own.is_settled(PICTURE, level):
        return own
    ticket = queue.request(Ticket([video], queue.goal, [PICTURE]))
    deadline = caller.deadline(caller.max_wait_seconds * _WAITING_SHARE)
    return queue.wait(caller, ticket, lambda all_: all_[0].is_settled(PICTURE, level), deadline)[0]


def find(
    store: Store,
    tasks: Tasks,
    caller: Caller,
    own: VideoTracks,
    span: Range,
    region: Box | None,
    limit: int,
) -> Activity:
    video, track = own.video, own[PICTURE]

    def work(task: Task[list[activity.Change]]) -> list[activity.Change]:
        def report(share: float) -> None:
            task.report(f"comparing frames, {share:.0%}")

        with store.read() as db:
            return activity.find(db, track.id, video.info.picture_end, span, region, report)

    key = ("activity", track, span, region)
    changes = tasks.run(caller, key, "comparing frames", work, video_id=video.id)
    events = [
        Event(
            rank=rank,
            start_seconds=change.stretch.start,
            end_seconds=change.stretch.end,
            peak_seconds=change.stretch.peak,
            box=change.box,
        )
        for rank, change in enumerate(changes[:limit], 1)
    ]
    events.sort(key=lambda event: event.start_seconds)
    shown = {e.rank: (track, e.peak_seconds, e.box) for e in events if e.rank <= _SHEET_EVENTS}
    notes = status.caveats(own, [PICTURE])
    with store.read() as db:
        images = sheets.ranked_sheet(db, shown)
        if not pictures.load_regions(db, track.id, 0):
            notes.append(_WHOLE_FRAMES)
        elif not events and track.level >= State.READY.level:
            notes.append(_STILL)
    if len(changes) > limit:
        notes.append(
            f"These are the strongest {limit} of {len(changes)}. Narrow the range for more."
        )
    state = status.searchable_state(own)
    return Activity(video_id=video.id, state=state, events=events, notes=notes, images=images)
