"""How far each video has come, as results report it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from keyclips.indexing.job import intact
from keyclips.results import State, TrackState, TrackStatus, VideoStatus
from keyclips.settings import Level
from keyclips.store import tracks
from keyclips.store.tracks import Track
from keyclips.store.videos import StoredVideo
from keyclips.tools.core.session import Session

Tracks = Mapping[str, Track]

STATES: tuple[State, ...] = ("queued", *get_args(Level))
WORD_KINDS = ("subtitles", "speech", "screen")
_PICTURE_PROGRESS = (0, 0.15, 0.4, 1, 1)  # at the start of each pass, by typical time spent


def level_of(state: State) -> int:
    return STATES.index(state)


def is_settled(track: Track, level: int = 1) -> bool:
    return track.error is not None or track.level >= level


def state_of(own: Tracks) -> State:
    """The pictures set the state. A file with sound only is complete when its words are."""
    if picture := own.get("picture"):
        return "failed" if picture.error else STATES[picture.level]
    if (speech := own.get("speech")) and speech.error:
        return "failed"
    return "complete" if own and all(map(is_settled, own.values())) else "queued"


def track_status(track: Track, *, wanted: bool = True) -> TrackStatus:
    progress, last = max(track.progress, track.level), 1
    if track.kind == "picture":
        first, following = _PICTURE_PROGRESS[track.level : track.level + 2]
        progress, last = first + (following - first) * track.progress, 3
    state: TrackState = "working" if wanted and (progress or track.activity) else "queued"
    detail = track.activity or track.note
    if track.error or track.level == last:
        state = "failed" if track.error else "complete"
    elif not wanted:
        detail = "paused; index_video resumes it"
    return TrackStatus(state=state, progress=round(progress, 2), detail=detail, error=track.error)


def video_statuses(session: Session, stored: Sequence[StoredVideo]) -> list[VideoStatus]:
    with session.store.read() as db:
        everyone = tracks.of_videos(db, (video.id for video in stored), session.encoder)
        wanted = {job.track.id for job in tracks.wanted(db)}
    return [_video_status(video, everyone[video.id], wanted) for video in stored]


def _video_status(video: StoredVideo, own: Tracks, wanted: set[int]) -> VideoStatus:
    places, state = intact(video), state_of(own)
    if video.info["width"] and "picture" not in own:  # it was indexed with another encoder
        state = "queued"
    picture = own.get("picture")
    left = [t.seconds_left for t in own.values() if t.id in wanted and t.seconds_left is not None]
    return VideoStatus(
        video_id=video.id,
        path=places[0].path if places else video.last_path,
        duration_seconds=video.info["duration"],
        width=video.info["width"],
        height=video.info["height"],
        state=state,
        tracks={kind: track_status(t, wanted=t.id in wanted) for kind, t in own.items()},
        seconds_left=round(sum(left)) if left else None,
        source=None if places else "changed" if Path(video.last_path).exists() else "missing",
        warning=video.info["warning"] or (picture and picture.warning) or _sound_only(video),
        error=(picture or own["speech"]).error if state == "failed" else None,
    )


def _sound_only(video: StoredVideo) -> str | None:
    if video.info["width"]:
        return None
    return "The file has sound but no picture, so only its words can be searched and read."


def caveats(video_info: Mapping[str, object], own: Tracks, kinds: Sequence[str]) -> list[str]:
    """Why a result that rests on these tracks may be missing something."""
    notes = [str(video_info["warning"])] if video_info["warning"] else []
    has = {"speech": video_info["has_sound"], "screen": video_info["width"], "subtitles": False}
    unfinished = []
    for kind in kinds:
        if (track := own.get(kind)) is None:
            if has.get(kind):
                notes.append(f"The {kind} track is switched off in the settings.")
        elif track.error:
            notes.append(f"The {kind} track failed: {track.error}")
        elif kind == "picture" and track.level < 2:
            notes.append("Only a sparse pass is indexed so far, so brief events may be missed.")
        elif kind != "picture" and track.level < 1:
            unfinished.append(f"{kind} {track.progress:.0%}")
        elif track.warning:
            notes.append(track.warning)
    if unfinished:
        notes.append(f"Words are not all indexed yet ({', '.join(unfinished)}).")
    return notes


def summary(news: Sequence[VideoStatus] | str) -> str:
    """Progress in a few words."""
    if isinstance(news, str):
        return news
    busy = ((k, t) for video in news for k, t in video.tracks.items() if t.state == "working")
    parts = [track.detail or f"{kind} {track.progress:.0%}" for kind, track in busy]
    return f"indexing: {', '.join(parts[:3]) or 'queued'}"
