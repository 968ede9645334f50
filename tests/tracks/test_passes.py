"""What each state holds."""

import numpy as np
from PIL import Image

import keyclips
from examples.sample_video import photograph, write
from keyclips.functions import default_library
from keyclips.jobs.job import Job
from keyclips.store import tracks
from keyclips.tracks import KINDS
from keyclips.tracks.pictures import embedding
from tests.support import videos
from tests.support.stored import timeline_of, tracks_of
from tests.support.videos import SMALL


def test_each_state_embeds_more_and_complete_has_every_second(home, sample, monkeypatch):
    counts = []
    for state in ("searchable", "ready", "complete"):
        monkeypatch.setenv("KEYCLIPS_INDEX_UNTIL", state)
        assert keyclips.index_video(sample, until=state).videos[0].state == state
        line = timeline_of(sample)
        assert line.times.tolist() == list(range(40))
        counts.append(line.embedded.sum())
    assert 5 <= counts[0] <= counts[1] < counts[2] == 40
    assert np.flatnonzero(np.diff(line.shots)).tolist() == [7, 15, 23, 31]


def test_a_shot_of_a_third_of_a_second_is_found(home, tmp_path):
    video = videos.stills(tmp_path / "v.mp4", ("rocket", 61.3), ("chelsea", 0.3), ("coffee", 5))
    keyclips.index_video(video, until="complete")
    result = keyclips.select_key_clips(video, "a cat")
    best = min(result.clips, key=lambda clip: clip.rank)
    assert result.match == "strong" and 61.3 <= best.start_seconds < best.end_seconds <= 61.6
    assert len(timeline_of(video).vectors) <= 6  # repeats share a vector


def test_a_small_brief_event_before_a_still_camera_is_in_ready(home, tmp_path, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_INDEX_UNTIL", "ready")
    view, visited = photograph("rocket", SMALL), photograph("rocket", SMALL)
    visited.paste(photograph("chelsea", (32, 24)), (30, 40))
    noise = np.random.default_rng(0).normal(0, 3, (7, 180, 320, 3))
    frames = (np.asarray(visited if 373 <= n < 393 else view) + noise[n % 7] for n in range(600))
    video = write(
        tmp_path / "v.mp4", (Image.fromarray(f.clip(0, 255).astype("u1")) for f in frames)
    )
    keyclips.index_video(video, until="ready")
    line = timeline_of(video)
    assert line.embedded[[38, 39]].any() and line.rows[38] != line.rows[30]
    assert len(line.vectors) <= 6


def test_a_sparse_index_never_denies(home, sample, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_INDEX_UNTIL", "searchable")
    assert keyclips.select_key_clips(sample, "a giraffe").match == "weak"
    assert keyclips.search_videos("a giraffe").match == "weak"


def test_a_video_shorter_than_a_second_works_with_any_budget(home, tmp_path):
    video = videos.stills(tmp_path / "v.mp4", ("chelsea", 0.3))
    for strategy in ("auto", "f2c", "aks", "q_frame"):
        (clip,) = keyclips.select_key_clips(video, "a cat", budget=64, strategy=strategy).clips
        assert (clip.start_seconds, clip.end_seconds, clip.frame_seconds) == (0, 0.3, [0])


def test_parallel_lanes_straight_to_complete_give_the_same_index(home, tmp_path, monkeypatch):
    """The GPU's way of working, run here on the CPU."""
    shots = [("rocket", 50), ("coffee", 45.5), ("chelsea", 60), ("astronaut", 40)]
    video = videos.stills(tmp_path / "v.mp4", *shots, fps=4)
    keyclips.index_video(video, until="complete")
    staged = timeline_of(video)

    monkeypatch.setattr(embedding, "lane_count", lambda on_gpu: 3)
    monkeypatch.setattr(embedding, "resolve_device", lambda wanted: "cuda")
    library, old = default_library(), tracks_of(video)["picture"]
    with library.store.write() as db:
        tracks.remove(db, old)
        new = tracks.add(db, old.video_id, old.kind, old.variant, None, old.version)
    job = Job(library.settings, library.store, KINDS["picture"], new)
    assert len(list(job.steps())) == 4 and job.track.level == 3
    straight = timeline_of(video)
    assert np.array_equal(straight.times, staged.times) and np.array_equal(
        straight.shots, staged.shots
    )
    cosines = (straight.vectors[straight.rows] * staged.vectors[staged.rows]).sum(axis=1)
    assert cosines.min() > 0.97
