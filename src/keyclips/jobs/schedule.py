"""Which track is worked on next, among all that the processes of a home are waiting for."""

from collections.abc import Mapping, Sequence

from keyclips.store.leases import Wanted
from keyclips.tracks import PICTURE
from keyclips.tracks.kind import Kind, Stage


def next_job(jobs: Sequence[Wanted], kinds: Mapping[str, Kind]) -> Wanted | None:
    """What a query waits for comes before the rest. Each video takes its stages in order, and
    between videos the least weighted work goes first."""

    def stage(job: Wanted) -> Stage:
        return kinds[job.track.kind].stages[job.track.level]

    def cost(job: Wanted) -> tuple[float, int]:
        return stage(job).weight * job.duration * (1 - job.track.progress), job.track.id

    jobs = [job for job in jobs if job.track.kind in kinds]
    first: dict[str, Wanted] = {}
    for job in sorted([j for j in jobs if j.is_awaited] or jobs, key=lambda j: stage(j).order):
        first.setdefault(job.track.video_id, job)
    # All the videos of a folder become searchable before any of them starts on `ready`.
    to_searchable, to_ready = kinds[PICTURE].stages[:2]
    unsearchable = {job.batch for job in first.values() if stage(job) is to_searchable}
    allowed = (
        job
        for job in first.values()
        if job.batch not in unsearchable or stage(job).order < to_ready.order
    )
    return min(allowed, key=cost, default=None)
