from dataclasses import replace

import pytest

from keyclips.jobs import schedule
from keyclips.store.leases import Wanted
from keyclips.store.tracks import Track
from keyclips.tracks import KINDS


def job(number, video, kind, level, seconds, batch=None):
    track = Track(number, video, kind, "", None, 1, level)
    return Wanted(track, [], batch or video, seconds)


@pytest.mark.parametrize(
    ("jobs", "first"),
    [
        ([job(1, "a", "picture", 0, 60), job(2, "a", "subtitles", 0, 60)], 1),
        ([job(1, "a", "picture", 1, 60), job(2, "a", "speech", 0, 60)], 1),
        ([job(1, "a", "picture", 2, 60), job(2, "a", "screen", 0, 60)], 2),
        ([job(1, "long", "picture", 1, 3600), job(2, "short", "picture", 2, 20)], 2),
        ([job(1, "old", "picture", 2, 600), job(2, "new", "picture", 0, 7200)], 2),
        ([job(1, "a", "picture", 1, 5, "folder"), job(2, "b", "picture", 0, 9000, "folder")], 2),
    ],
)
def test_the_most_awaited_work_goes_first(jobs, first):
    assert schedule.next_job(jobs, KINDS).track.id == first


def test_what_a_query_waits_for_goes_before_a_whole_folder():
    folder = [job(n, f"v{n}", "picture", 0, 60, "folder") for n in range(9)]
    spoken = replace(job(10, "v8", "speech", 0, 600, "folder"), is_awaited=True)
    assert schedule.next_job([*folder, spoken], KINDS) is spoken
