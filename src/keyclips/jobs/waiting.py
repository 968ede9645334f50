"""How much of the index each sort of query waits for."""

import time
from collections.abc import Callable, Collection, Sequence

from keyclips.errors import JobError
from keyclips.jobs.queue import JobQueue, Ticket
from keyclips.jobs.status import state_of
from keyclips.jobs.versions import VideoTracks
from keyclips.runtime.caller import Caller
from keyclips.runtime.tasks import UnfinishedError
from keyclips.states import State
from keyclips.tracks import CHAPTERS, CLOCK, KINDS, PICTURE, SUBTITLES, word_kinds
from keyclips.video import Video

_QUICK = (SUBTITLES, CHAPTERS)  # read without a model, so every query waits for them
_QUICK_WAIT_SECONDS = 10

_Test = Callable[[VideoTracks], bool]


def _has_pictures(own: VideoTracks) -> bool:
    return PICTURE in own and own[PICTURE].level > 0


def _has_quick_tracks(own: VideoTracks) -> bool:
    return all(kind not in own.missing and own.is_settled(kind) for kind in _QUICK)


def until_searchable(
    queue: JobQueue,
    caller: Caller,
    video: Video,
    *,
    sources: Collection[str] = (),
    thorough: bool = False,
) -> VideoTracks:
    """The tracks of a video that can be searched, indexing it first where needed.

    An index that is already searchable is used as it is, unless `thorough`. A new one is given
    the time to become `ready` and to get its words, as far as the caller can wait.
    """
    named = [kind for kind in word_kinds() if kind in sources]
    kinds = list(KINDS) if caller.background else [*_QUICK, *named]
    ticket = Ticket([video], queue.goal, kinds, sources)
    is_new = not _has_pictures(queue.request(ticket).tracks[0])
    if is_new or thorough:
        outdated = () if caller.background else ticket.tracks[0].outdated
        ticket.kinds = [kind for kind in KINDS if kind not in outdated]
        queue.request(ticket, retry=[PICTURE] * is_new)
    queue.prioritise(ticket, [PICTURE, *_QUICK, *named])
    deadline = caller.deadline()

    def is_hopeless(own: VideoTracks) -> bool:
        return video.info.has_picture and own.is_settled(PICTURE) and not _has_pictures(own)

    def wait(done: _Test, limit: float) -> VideoTracks:
        def is_over(everyone: list[VideoTracks]) -> bool:
            return is_hopeless(everyone[0]) or done(everyone[0])

        return queue.wait(caller, ticket, is_over, min(limit, deadline))[0]

    if is_new or thorough:
        level = min(queue.goal, State.READY.level)
        queue.prioritise(ticket, KINDS, level)
        wait(
            lambda own: own.is_quiet(level),
            caller.deadline(None if thorough else caller.grace_seconds),
        )
    wait(lambda own: all(map(own.is_settled, [PICTURE, *named])), deadline)
    own = wait(_has_quick_tracks, time.monotonic() + caller.grace_seconds)
    if is_hopeless(own):
        raise JobError(own[PICTURE].error) if own.video.files else own.video.source_error()
    if video.info.has_picture and not _has_pictures(own):
        raise UnfinishedError(own[PICTURE].activity or f"first pass {own[PICTURE].progress:.0%}")
    return own


def until_transcribed(
    queue: JobQueue, caller: Caller, video: Video, end: float, sources: Collection[str]
) -> VideoTracks:
    """The tracks, once those of `sources` have passed `end` or the caller can wait no longer."""
    needed = {SUBTITLES, *(sources or word_kinds())}
    # A command that only prints words has no use for the pictures.
    ticket = Ticket([video], queue.goal, list(KINDS) if caller.background else needed, sources)

    def done(everyone: list[VideoTracks]) -> bool:
        (own,) = everyone
        return all(
            own.is_settled(kind) or own.targets[kind].progress * video.info.duration >= end
            for kind in needed
        )

    queue.prioritise(queue.request(ticket, retry=needed), needed)
    return queue.wait(caller, ticket, done, caller.deadline())[0]


def until_clock_is_read(queue: JobQueue, caller: Caller, video: Video) -> None:
    ticket = queue.request(Ticket([video], 1, [CLOCK]), retry=[CLOCK])
    queue.prioritise(ticket, [CLOCK])
    (own,) = queue.wait(caller, ticket, lambda own: own[0].is_settled(CLOCK), caller.deadline())
    if not own.is_settled(CLOCK):
        raise UnfinishedError("looking for a clock on the picture")
    if CLOCK in own and own[CLOCK].error:
        raise JobError(own[CLOCK].error)


def library_tracks(
    queue: JobQueue, caller: Caller, videos: Sequence[Video], grown_ids: Collection[str] = ()
) -> list[VideoTracks]:
    """The tracks of many videos as they stand, but for subtitles that were added or edited.
    Tracks of an earlier version start being rebuilt."""

    def after(
        ticket: Ticket, first: Collection[str], is_done: _Test, limit: float
    ) -> list[VideoTracks]:
        queue.prioritise(queue.request(ticket), first)
        queue.wait(caller, ticket, lambda found: all(map(is_done, found)), limit)
        return queue.tracks(videos)

    everyone = queue.tracks(videos)
    # A recording that has grown is searched as far as it goes now.
    if grown := [own.video for own in everyone if own.video.id in grown_ids]:
        ticket = Ticket(grown, queue.goal, list(KINDS) if caller.background else [PICTURE, *_QUICK])
        limit = caller.deadline(caller.grace_seconds)
        everyone = after(ticket, [PICTURE], lambda own: own.is_settled(PICTURE), limit)
    for own in everyone:
        if own.outdated and caller.background:
            queue.request(Ticket([own.video], queue.goal, list(own.outdated | own.missing)))
    if edited := [own.video for own in everyone if not _has_quick_tracks(own)]:
        limit = min(time.monotonic() + _QUICK_WAIT_SECONDS, caller.deadline())
        everyone = after(Ticket(edited, 1, _QUICK), _QUICK, _has_quick_tracks, limit)
    return everyone


def until_indexed(
    queue: JobQueue, caller: Caller, ticket: Ticket, until: State | None, deadline: float
) -> list[VideoTracks]:
    """Until every video has reached `until`. Without it, a caller that stays waits only for the
    next state."""

    def least_level(everyone: Sequence[VideoTracks]) -> int | None:
        """None if all have failed. Files with sound only do not hold back the other videos."""
        filmed = [own for own in everyone if own.video.info.has_picture]
        states = (state_of(own) for own in filmed or everyone if own.video.files)
        return min((state.level for state in states if state is not State.FAILED), default=None)

    before, level = least_level(ticket.tracks) or 0, until.level if until else queue.goal

    def done(everyone: list[VideoTracks]) -> bool:
        now = least_level(everyone)
        if now is None or (not until and caller.background and before < now < State.COMPLETE.level):
            return True
        if until in (State.SEARCHABLE, State.READY):
            is_built = (own.is_built(k, level) for own in everyone for k in (PICTURE, *_QUICK))
            return now >= level and all(is_built)
        return all(own.is_built(kind, level) for own in everyone for kind in KINDS)

    return queue.wait(caller, ticket, done, deadline)
