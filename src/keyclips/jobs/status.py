"""How far each video has come, as results report it."""

from collections.abc import Collection, Iterable

from keyclips.jobs.versions import VideoTracks
from keyclips.results import TrackStatus, VideoStatus
from keyclips.states import SourceState, State, TrackState
from keyclips.store.tracks import Track
from keyclips.tracks import KINDS, PICTURE, SPEECH, source_kinds

_SOUND_ONLY = "The file has sound but no picture, so only its words can be searched and read."
_AWAY = "The source file is away, so this comes from the index alone, and no frames can be decoded."
_OUTDATED = (
    "An earlier release made part of this index. It answers until it has been rebuilt, which a "
    "server does by itself, and `keyclips index` does at once."
)


def searchable_state(own: VideoTracks) -> State:
    """The pictures set the state. A file with sound only is complete when its words are."""
    if own.video.info.has_picture:
        return State.at(own[PICTURE].level if PICTURE in own else 0)
    if SPEECH in own and own[SPEECH].error:
        return State.FAILED
    is_done = own and all(
        own[kind].level or own[kind].error or kind in own.switched_off for kind in own
    )
    return State.COMPLETE if is_done else State.QUEUED


def state_of(own: VideoTracks) -> State:
    """Also says so if a later pass has failed, though what is stored can be searched."""
    return State.FAILED if PICTURE in own and own[PICTURE].error else searchable_state(own)


def track_status(track: Track, *, wanted: bool = True) -> TrackStatus:
    shares = [stage.share for stage in KINDS[track.kind].stages]
    progress = sum(shares[: track.level]) + sum(shares[track.level :][:1]) * track.progress
    state = TrackState.WORKING if wanted and (progress or track.activity) else TrackState.QUEUED
    detail = track.activity or track.note
    if track.error:
        state = TrackState.FAILED
    elif track.level == len(shares):
        state = TrackState.COMPLETE
    elif not wanted:
        detail = "paused; index_video resumes it"
    return TrackStatus(state=state, progress=round(progress, 2), detail=detail, error=track.error)


def video_status(own: VideoTracks, wanted: Collection[int]) -> VideoStatus:
    """`wanted` are the ids of the tracks that some process is waiting for."""
    video, state, shown = own.video, state_of(own), own.answering | own.targets
    left = [t.seconds_left for t in shown.values() if t.id in wanted and t.seconds_left is not None]
    warnings = [video.info.warning, *(track.warning for track in own.values())]
    if not video.info.has_picture:
        warnings.append(_SOUND_ONLY)
    return VideoStatus(
        video_id=video.id,
        path=str(video.path),
        duration_seconds=video.info.duration,
        width=video.info.width,
        height=video.info.height,
        state=state,
        tracks={
            kind: track_status(shown[kind], wanted=shown[kind].id in wanted)
            for kind in KINDS
            if kind in shown
        },
        seconds_left=round(sum(left)) if left else None,
        source=video.source,
        warning=" ".join(filter(None, warnings)) or None,
        error=(own.get(PICTURE) or own[SPEECH]).error if state is State.FAILED else None,
    )


def caveats(own: VideoTracks, kinds: Iterable[str] = ()) -> list[str]:
    """Why a result that rests on these kinds (by default, all) may be missing something."""
    kinds = list(kinds or source_kinds())
    notes = [own.video.info.warning] if own.video.info.warning else []
    notes += [_AWAY] * (own.video.source is SourceState.MISSING)
    notes += [_OUTDATED] * any(kind in own.outdated for kind in kinds)
    unfinished = []
    for kind in kinds:
        track, target = own.get(kind), own.targets.get(kind)
        if target and target.error and target is not track:
            notes.append(
                f"The {kind} track is the earlier one, as a new one failed: {target.error}"
            )
        elif track is None:
            if kind in own.switched_off:
                notes.append(f"The {kind} track is switched off in the settings.")
        elif track.error:
            notes.append(f"The {kind} track failed: {track.error}")
        elif kind == PICTURE and track.level < State.READY.level:
            notes.append("Only a sparse pass is indexed so far, so brief events may be missed.")
        elif not track.level:
            unfinished.append(f"{kind} {track.progress:.0%}")
        elif track.warning:
            notes.append(track.warning)
    if unfinished:
        notes.append(f"Words are not all indexed yet ({', '.join(unfinished)}).")
    return notes
