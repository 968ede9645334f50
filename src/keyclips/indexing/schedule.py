"""Which track the worker takes next."""

from collections.abc import Sequence

from keyclips.store.tracks import Wanted

# The order of one video's steps, by kind and the passes already finished. Between videos, the
# least remaining work goes first, each second of it weighted by how little anyone waits for it.
_STEPS = {
    ("picture", 0): 0.02,
    ("subtitles", 0): 0.001,
    ("picture", 1): 1.0,
    ("speech", 0): 1.0,
    ("screen", 0): 2.0,
    ("picture", 2): 8.0,
}
_ORDER = list(_STEPS)


def _step(job: Wanted) -> tuple[str, int]:
    return job.track.kind, job.track.level


def next_job(jobs: Sequence[Wanted]) -> Wanted | None:
    first: dict[str, Wanted] = {}
    for job in sorted(jobs, key=lambda job: _ORDER.index(_step(job))):
        first.setdefault(job.track.video_id, job)
    # All the videos of a folder become searchable before any of them goes further.
    unsearchable = {job.batch for job in first.values() if _step(job) == _ORDER[0]}
    allowed = (
        job for job in first.values() if job.batch not in unsearchable or _step(job) in _ORDER[:2]
    )
    return min(
        allowed,
        key=lambda job: (
            _STEPS[_step(job)] * job.duration * (1 - job.track.progress),
            job.track.id,
        ),
        default=None,
    )
