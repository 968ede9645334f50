"""What `index_video` does with a file, a folder or a URL."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from keyclips.errors import CancelledError, KeyclipsError, StoreError
from keyclips.results import Videos, VideoStatus
from keyclips.settings import Level
from keyclips.tools.caller import Caller
from keyclips.tools.core import admission, demand, lookup, status
from keyclips.tools.core.access import Access, is_url, to_path
from keyclips.tools.core.admission import Video
from keyclips.tools.core.session import Session
from keyclips.tools.core.status import WORD_KINDS, Tracks
from keyclips.tools.core.tasks import Task, UnfinishedError

_ALL_KINDS = ("picture", *WORD_KINDS)
_LISTED_OVER_MCP = 40
_LEAST_URL_WAIT_SECONDS = 3  # long enough to hear that a URL is refused


@dataclass
class _Intake:
    videos: list[Video] = field(default_factory=list)
    refused: list[VideoStatus] = field(default_factory=list)
    leases: list[int] = field(default_factory=list)


def _printable(text: object) -> str:
    return str(text).encode(errors="replace").decode()


def _admit_folder(
    session: Session, task: Task[_Intake], access: Access, folder: Path, *, trusted: bool
) -> _Intake:
    intake = task.partial = _Intake()
    files = admission.files_in(folder)
    for number, file in enumerate(files):
        task.say(f"reading file {number + 1} of {len(files)}")
        try:
            path = Path(os.path.realpath(file))
            admission.require_file(path)
            access.require(path)
            video = admission.admit(session, task, path, trusted=trusted)
        except (CancelledError, StoreError):
            raise
        except KeyclipsError as error:
            failed = {"path": _printable(file), "error": _printable(error)}
            intake.refused.append(VideoStatus(video_id=None, state="failed", **failed))
            continue
        intake.videos.append(video)
        intake.leases += demand.request(session, video, 1, kinds=["picture"], batch=str(folder))
    return intake


def _take_in(
    session: Session, caller: Caller, text: str, wait: float | None, level: int
) -> _Intake:
    def requested(intake: _Intake, batch: str | None = None) -> _Intake:
        for video in intake.videos:
            intake.leases += demand.request(session, video, level, retry=_ALL_KINDS, batch=batch)
        return intake

    # Indexing is asked for inside the task, so that it starts even if nobody calls again.
    if is_url(text):
        url = text.strip()
        return session.tasks.run(
            ("index", url, level),
            "downloading",
            lambda task: requested(_Intake([admission.admit_url(session, task, url)])),
            caller,
            caller.deadline(wait if wait is None else max(wait, _LEAST_URL_WAIT_SECONDS)),
        )
    path, access, trusted = to_path(text), Access(session, caller), not caller.over_mcp
    if not os.path.lexists(path) and Path(text).name == text:  # an id or an indexed name
        return requested(_Intake([lookup.find(session, caller, text)]))
    access.require(path)

    def work(task: Task[_Intake]) -> _Intake:
        if os.path.isdir(path):  # noqa: PTH112
            return requested(_admit_folder(session, task, access, path, trusted=trusted), str(path))
        return requested(_Intake([admission.admit(session, task, path, trusted=trusted)]))

    return session.tasks.run(("index", path, level, trusted), f"reading {path.name}", work, caller)


def _least_level(everyone: Sequence[Tracks]) -> int:
    """Files with sound only do not hold back the videos beside them."""
    states = [status.state_of(own) for own in everyone if "picture" in own]
    states = states or [status.state_of(own) for own in everyone]
    return min((status.level_of(state) for state in states if state != "failed"), default=4)


def index(
    session: Session, caller: Caller, text: str, wait: float | None, until: Level | None
) -> Videos:
    configured = status.level_of(session.settings.index_until)
    awaited = status.level_of(until) if until else configured
    level = max(awaited, configured) if caller.stays else awaited
    try:
        intake = _take_in(session, caller, text, wait, level)
    except UnfinishedError as unfinished:
        waiting = VideoStatus(video_id=None, path=text, state="queued")
        return _report(session, caller, unfinished.partial or _Intake(), [waiting], str(unfinished))

    before = _least_level([demand.read_tracks(session, video) for video in intake.videos])

    def done(everyone: list[Tracks]) -> bool:
        now = _least_level(everyone)
        if now == 4 or (not until and caller.stays and before < now < 3):
            return True
        if until in ("searchable", "ready"):
            return now >= awaited and all(status.is_settled(own["subtitles"]) for own in everyone)
        return all(demand.is_quiet(session, own, awaited) for own in everyone)

    for own in demand.wait(
        session, caller, intake.videos, done, caller.deadline(wait), intake.leases
    ):
        demand.heard_of(session, own)
    return _report(session, caller, intake)


def _report(
    session: Session,
    caller: Caller,
    intake: _Intake,
    waiting: Sequence[VideoStatus] = (),
    note: str | None = None,
) -> Videos:
    # Only the place that was asked about is named; a copy may lie where the caller cannot look.
    stored = [
        replace(
            video.stored,
            last_path=str(video.path),
            locations=[place for place in video.stored.locations if place.path == str(video.path)],
        )
        for video in list(intake.videos)
    ]
    entries = [*waiting, *status.video_statuses(session, stored), *intake.refused]
    notes, total = [note] if note else [], len(entries)
    if caller.over_mcp and total > _LISTED_OVER_MCP:
        order = ("failed", *status.STATES)
        entries = sorted(entries, key=lambda entry: order.index(entry.state))[:_LISTED_OVER_MCP]
        notes.append(f"The {len(entries)} least advanced of {total} are shown; see list_videos.")
    return Videos(videos=entries, total=total, notes=notes)
