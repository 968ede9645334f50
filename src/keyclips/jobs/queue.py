"""Ask for tracks to be built, and wait for them."""

import secrets
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from keyclips import extras
from keyclips.errors import CancelledError, ForgottenError
from keyclips.jobs import status
from keyclips.jobs.supervisor import Supervisor
from keyclips.jobs.versions import Plan, VideoTracks
from keyclips.jobs.worker import Worker
from keyclips.results import VideoStatus
from keyclips.runtime.caller import Caller
from keyclips.runtime.log import Log
from keyclips.settings import Settings
from keyclips.states import State
from keyclips.store import leases, tracks, videos
from keyclips.store.database import Database, Store
from keyclips.store.leases import Owner
from keyclips.store.tracks import Track
from keyclips.tracks import KINDS
from keyclips.tracks.kind import Kind, Spec
from keyclips.video import Video

_POLL_SECONDS = 0.05


@dataclass
class Ticket:
    """What one call has asked for."""

    videos: Sequence[Video]
    level: int  # the passes wanted of each kind, as far as it has that many
    kinds: Collection[str]
    named: Collection[str] = ()  # the kinds that the caller asked for by name
    batch: str | None = None  # the folder that the videos came with
    leases: set[int] = field(default_factory=set)  # those that this call was the first to take
    tracks: list[VideoTracks] = field(default_factory=list)  # as last read


class JobQueue:
    def __init__(self, settings: Settings, store: Store, log: Log) -> None:
        self._settings, self._store = settings, store
        self.goal = State(settings.index_until).level  # of background indexing
        present = [extra for extra, is_installed in extras.installed().items() if is_installed]
        self._owner = Owner(secrets.token_hex(8), " ".join([settings.device, *present]))
        worker = Worker
        if settings.ray:
            from keyclips.jobs.cluster import ClusterWorker

            extras.require("ray", "Indexing on a cluster")
            worker = ClusterWorker
        self._supervisor = Supervisor(worker(settings, self._owner, KINDS), store, log)
        # A failure is retried only after a caller has been told of it.
        self._unreported: set[int] = set()

    def tracks(self, wanted: Sequence[Video]) -> list[VideoTracks]:
        """As they stand. Nothing is asked for."""
        plan = Plan(self._settings)
        with self._store.read() as db:
            stored = tracks.of_videos(db, (video.id for video in wanted), self._owner.environment)
        return [plan.resolve(video, stored[video.id]) for video in wanted]

    def statuses(self, everyone: Iterable[VideoTracks]) -> list[VideoStatus]:
        with self._store.read() as db:
            wanted = {job.track.id for job in leases.wanted(db)}
        return [status.video_status(own, wanted) for own in everyone]

    def request(self, ticket: Ticket, retry: Collection[str] = ()) -> Ticket:
        """Lease what is unfinished. Failed tracks of the kinds in `retry` are tried again."""
        self._update(ticket, retry)
        if self._supervisor.error:
            self._supervisor.wake()
        return ticket

    def prioritise(self, ticket: Ticket, kinds: Collection[str], level: int = 1) -> None:
        """A query waits for these, so they go before whatever is only indexed in the background."""
        awaited = [
            own.targets[kind].id
            for own in ticket.tracks
            for kind in kinds
            if not own.is_settled(kind, level)
        ]
        if awaited:
            with self._store.write() as db:
                leases.mark_awaited(db, self._owner, awaited, level)

    def wait(
        self,
        caller: Caller,
        ticket: Ticket,
        done: Callable[[list[VideoTracks]], bool],
        deadline: float,
    ) -> list[VideoTracks]:
        """Until `done` or the deadline. A cancelled call gives up the leases that it took."""
        try:
            while not done(ticket.tracks) and time.monotonic() < deadline:
                if self._supervisor.error:
                    raise self._supervisor.error
                if caller.on_progress:
                    caller.report(self.statuses(ticket.tracks))
                # The longer the wait and the list, the less a quick reply matters.
                slow = min((time.monotonic() - caller.began) / 50, 0.15) + len(ticket.videos) / 500
                caller.sleep(_POLL_SECONDS + slow)
                self._update(ticket)
        except CancelledError:
            with self._store.write() as db:
                leases.release(db, self._owner, ticket.leases)
            raise
        for own in ticket.tracks:
            self._unreported.difference_update(t.id for t in own.targets.values() if t.error)
        return ticket.tracks

    def close(self) -> None:
        self._supervisor.close()

    def _update(self, ticket: Ticket, retry: Collection[str] = ()) -> None:
        """Read the ticket's tracks again, and write only if something is to be added or leased."""
        plan = Plan(self._settings, ticket.named)
        with self._store.read() as db:
            ticket.tracks = self._resolve(db, plan, ticket, add=False)
            due = self._due(ticket, retry, leases.held(db, self._owner))
        if not due and not any(own.missing or own.replaced for own in ticket.tracks):
            return
        with self._store.write() as db:
            ticket.tracks = self._resolve(db, plan, ticket, add=True)
            held = leases.held(db, self._owner)
            for track, level in (due := self._due(ticket, retry, held)):
                tracks.clear_failure(db, track.id, self._owner.environment)
                leases.take(db, self._owner, track.id, level, ticket.batch or track.video_id)
            for own in ticket.tracks:
                for track in own.replaced:
                    tracks.remove(db, track)
            ticket.tracks = self._resolve(db, plan, ticket, add=False)
        if due:
            ticket.leases.update(track.id for track, _ in due if track.id not in held)
            self._unreported.update(track.id for track, _ in due)
            self._supervisor.wake()

    def _resolve(self, db: Database, plan: Plan, ticket: Ticket, *, add: bool) -> list[VideoTracks]:
        def add_row(video: Video, kind: Kind, spec: Spec) -> Track:
            return tracks.add(db, video.id, kind.name, spec.variant, spec.recipe, kind.version)

        ids = [video.id for video in ticket.videos]
        current, rows = videos.by_ids(db, ids), tracks.of_videos(db, ids, self._owner.environment)
        if ids and not current:
            raise ForgottenError
        found = []
        for video in (video for video in ticket.videos if video.id in current):
            # The files are looked at again, but only those that the caller may know of.
            known = {place.path for place in video.locations}
            places = [place for place in current[video.id].locations if place.path in known]
            stored = replace(current[video.id], locations=places, last_path=str(video.path))
            video = Video.of(stored, video.path)
            found.append(
                plan.resolve(video, rows[video.id], partial(add_row, video) if add else None)
            )
        return found

    def _due(
        self, ticket: Ticket, retry: Collection[str], held: dict[int, int]
    ) -> list[tuple[Track, int]]:
        """The tracks to lease, each with its level."""
        due = []
        for own in (own for own in ticket.tracks if own.video.files):
            for kind, track in own.targets.items():
                level = min(ticket.level, len(KINDS[kind].stages))
                may_run = not track.error or (kind in retry and track.id not in self._unreported)
                if (
                    kind in ticket.kinds
                    and may_run
                    and max(track.level, held.get(track.id, 0)) < level
                ):
                    due.append((track, level))
        return due
