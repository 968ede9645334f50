"""Ask for a video's tracks to be indexed, and wait for them."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from keyclips.errors import CancelledError, KeyclipsError
from keyclips.indexing.job import intact
from keyclips.media import sidecars
from keyclips.media.info import MediaInfo
from keyclips.models import hub
from keyclips.models.encoder import recipe_of
from keyclips.results import State, TrackKind
from keyclips.store import tracks, words
from keyclips.store.database import Database
from keyclips.store.tracks import Track
from keyclips.store.videos import StoredVideo
from keyclips.tools.caller import Caller
from keyclips.tools.core import status
from keyclips.tools.core.admission import Video
from keyclips.tools.core.session import Session
from keyclips.tools.core.status import WORD_KINDS, Tracks, is_settled
from keyclips.tools.core.tasks import UnfinishedError

Plan = dict[TrackKind, tuple[str, str | None]]  # kind to model and recipe

_POLL_SECONDS = 0.05
SUBTITLE_WAIT_SECONDS = 10
_FRESH_WAIT_SECONDS = 12


def encoder_recipe(session: Session) -> str | None:
    folder = hub.on_disk(session.encoder)
    return recipe_of(folder) if folder else None


def subtitle_recipe(stored: StoredVideo) -> str:
    signatures = {sidecars.signature(Path(place.path)) for place in intact(stored)}
    return "\n".join(sorted(signatures - {""}))


def _plan(session: Session, stored: StoredVideo, info: MediaInfo) -> Plan:
    plan: Plan = {}
    if info.has_picture:
        plan["picture"] = (session.encoder, encoder_recipe(session))
    plan["subtitles"] = ("", subtitle_recipe(stored))
    if info.has_sound and session.settings.speech_model != "off":
        plan["speech"] = (session.settings.speech_model, None)
    if info.has_picture and session.settings.screen_text:
        plan["screen"] = ("", None)
    return plan


def _is_outdated(track: Track, recipe: str | None) -> bool:
    return None not in (track.recipe, recipe) and track.recipe != recipe


def read_tracks(session: Session, video: Video) -> Tracks:
    with session.store.read() as db:
        return tracks.of_videos(db, [video.id], session.encoder)[video.id]


def _renew_tracks(session: Session, db: Database, video: Video, plan: Plan, asked: bool) -> Tracks:
    own = tracks.of_videos(db, [video.id], session.encoder)[video.id]
    for kind, (model, recipe) in plan.items():
        track = own.get(kind)
        if track and asked and model not in (track.model, "auto"):  # another speech model
            tracks.remove(db, track)
        elif track:
            if _is_outdated(track, recipe):
                tracks.restart(db, track, recipe)
                # Speech that was skipped for subtitles may be needed now.
                if (
                    kind == "subtitles"
                    and "speech" in own
                    and not words.count(db, own["speech"].id)
                ):
                    tracks.restart(db, own["speech"], None)
            continue
        tracks.add(db, video.id, kind, model, recipe)
    return tracks.of_videos(db, [video.id], session.encoder)[video.id]


def request(
    session: Session,
    video: Video,
    level: int,
    *,
    kinds: Collection[str] = ("picture", *WORD_KINDS),
    retry: Collection[str] = (),
    batch: str | None = None,
) -> list[int]:
    """Lease what is unfinished, with pictures up to `level`. Returns the new leases.

    A failed track in `retry` is tried again, unless this caller has yet to hear of the failure.
    """
    plan, owner = _plan(session, video.stored, video.info), session.supervisor.owner

    def goal(track: Track) -> int:
        return level if track.kind == "picture" else 1

    def is_due(track: Track) -> bool:
        again = track.kind in retry and track.id not in session.awaited
        wanted = track.kind in kinds and track.kind in plan
        return wanted and track.level < goal(track) and (again or not track.error)

    own = read_tracks(session, video)
    if not retry or all(own[k].model == plan[k][0] for k in plan if k in own):
        current = all(k in own and not _is_outdated(own[k], plan[k][1]) for k in plan)
        if current and not any(map(is_due, own.values())):
            return []
    with session.store.write() as db:
        before = tracks.held(db, owner)
        due = list(filter(is_due, _renew_tracks(session, db, video, plan, bool(retry)).values()))
        for track in due:
            if track.error:
                tracks.update(db, track.id, error=None, crashes=0)
            tracks.lease(db, owner, track.id, goal(track), batch or video.id)
    session.awaited.update(track.id for track in due)
    session.supervisor.wake()
    return [track.id for track in due if track.id not in before]


def wait(
    session: Session,
    caller: Caller,
    videos: Sequence[Video],
    done: Callable[[list[Tracks]], bool],
    deadline: float,
    leases: Sequence[int] = (),
) -> list[Tracks]:
    """Until `done` or the deadline. If the call is cancelled, its `leases` are given up."""
    try:
        while True:
            with session.store.read() as db:
                found = tracks.of_videos(db, (video.id for video in videos), session.encoder)
            everyone: list[Tracks] = [found[video.id] for video in videos]
            if not any(everyone) and videos:
                raise KeyclipsError("The video was forgotten meanwhile. Call index_video again.")
            if done([own for own in everyone if own]) or time.monotonic() >= deadline:
                return everyone
            if session.supervisor.trouble:
                raise session.supervisor.trouble
            if caller.progress:
                caller.progress(status.video_statuses(session, [v.stored for v in videos]))
            # The longer the wait and the list, the less a quick reply matters.
            slow = min((time.monotonic() - caller.began) / 50, 0.15) + len(videos) / 500
            caller.pause(_POLL_SECONDS + slow)
    except CancelledError:
        with session.store.write() as db:
            tracks.release(db, session.supervisor.owner, leases)
        raise


def heard_of(session: Session, own: Tracks) -> None:
    """The caller now knows of these failures, so asking again retries them."""
    session.awaited.difference_update(track.id for track in own.values() if track.error)


def is_quiet(session: Session, own: Tracks, level: int) -> bool:
    """Whether pictures have reached `level` and no words are still to come."""
    settings = session.settings
    off = {"speech": settings.speech_model == "off", "screen": not settings.screen_text}
    return all(
        off.get(kind) or is_settled(track, level if kind == "picture" else 1)
        for kind, track in own.items()
    )


def usable(
    session: Session, caller: Caller, video: Video, deadline: float, *, thorough: bool = False
) -> Tracks:
    """The tracks of a video that can be searched, indexing it first where needed.

    An index that is already searchable is used as it is, unless `thorough`. A new one is given
    the time to become `ready` and to get its words, as far as the caller can wait.
    """
    goal = status.level_of(session.settings.index_until)
    picture = read_tracks(session, video).get("picture")
    fresh = not picture or not picture.level or _is_outdated(picture, encoder_recipe(session))
    kinds = ("picture", *WORD_KINDS) if caller.stays or fresh or thorough else ("subtitles",)
    leases = request(session, video, goal, kinds=kinds, retry=["picture"] * fresh)

    def until(done: Callable[[Tracks], bool], limit: float) -> Tracks:
        return wait(session, caller, [video], lambda own: done(own[0]), limit, leases)[0]

    def broken(own: Tracks) -> bool:
        return "picture" in own and bool(own["picture"].error) and not own["picture"].level

    if fresh or thorough:
        soon = (
            caller.deadline(_FRESH_WAIT_SECONDS) if caller.over_mcp and not thorough else deadline
        )
        until(lambda o: broken(o) or is_quiet(session, o, min(goal, 2)), min(soon, deadline))
    until(lambda own: "picture" not in own or is_settled(own["picture"]), deadline)
    soon = min(time.monotonic() + SUBTITLE_WAIT_SECONDS, deadline) if caller.over_mcp else deadline
    own = until(lambda own: broken(own) or is_settled(own["subtitles"]), soon)
    heard_of(session, own)
    if broken(own):
        raise KeyclipsError(own["picture"].error)
    if (picture := own.get("picture")) and not picture.level:
        raise UnfinishedError(picture.activity or f"first pass {picture.progress:.0%}")
    return own


def searchable_state(own: Tracks) -> State:
    """A later pass may have failed; what is stored can still be searched."""
    if picture := own.get("picture"):
        return status.state_of({"picture": replace(picture, error=None)})
    return status.state_of(own)


def words_up_to(
    session: Session, caller: Caller, video: Video, end: float, kinds: Collection[str]
) -> Tracks:
    """The tracks, once those of `kinds` have passed `end` or the caller can wait no longer."""
    planned = _plan(session, video.stored, video.info)
    needed = {"subtitles", *kinds}
    level = status.level_of(session.settings.index_until)
    # A command that only prints words has no use for the pictures.
    wanted = ("picture", *WORD_KINDS) if caller.stays else needed
    leases = request(session, video, level, kinds=wanted, retry=needed)

    def done(everyone: list[Tracks]) -> bool:
        awaited = (t for kind, t in everyone[0].items() if kind in needed and kind in planned)
        return all(is_settled(t) or t.progress * video.info.duration >= end for t in awaited)

    (own,) = wait(session, caller, [video], done, caller.deadline(), leases)
    heard_of(session, own)
    return own
