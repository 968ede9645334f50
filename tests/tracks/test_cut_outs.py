import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keyclips.store.pictures import BLOB
from keyclips.tracks.pictures import cut_outs, novelty

seeds = st.integers(0, 10**6)
few = settings(max_examples=8)


def still_view(chance, count):
    scenery = np.kron(chance.uniform(70, 110, (9, 16, 3)), np.ones((10, 10, 1)))
    return scenery + chance.normal(0, 1.5, (count, 90, 160, 3))


def walk(frames, start, seconds, top, colour=(240, 20, 20)):
    for step in range(seconds):
        frames[start + step, top : top + 12, 10 + 6 * step : 15 + 6 * step] = colour


def found_in(frames):
    return cut_outs.find(frames.clip(0, 255).astype(np.uint8))


@few
@given(seeds, st.integers(0, 35), st.integers(2, 20))
def test_a_walker_is_followed_and_cut_out_only_a_few_times(seed, start, seconds):
    frames = still_view(np.random.default_rng(seed), 60)
    walk(frames, start, seconds, top=45)
    blobs = np.sort(found_in(frames), order="sample")
    assert blobs["sample"].tolist() == list(range(start, start + seconds))
    assert blobs["box"][0] == pytest.approx([10 / 160, 0.5, 15 / 160, 57 / 90])
    assert len(set(blobs["cut_out"])) == -(-seconds // 6)


@few
@given(seeds, st.integers(1, 70))
def test_noise_changing_light_and_a_moving_camera_give_none(seed, count):
    chance = np.random.default_rng(seed)
    frames = still_view(chance, count)
    assert not len(found_in(frames * chance.uniform(0.8, 1.2, (count, 1, 1, 1))))
    scenery = np.kron(chance.uniform(40, 110, (9, 16, 3)), np.ones((10, 10, 1)))
    assert not len(found_in(np.stack([np.roll(scenery, 2 * at, axis=1) for at in range(60)])))


def test_in_a_busy_view_everyone_gets_a_first_cut_out_and_the_number_is_bounded():
    frames = still_view(np.random.default_rng(0), 60)
    for top in (2, 20, 38, 56, 74):
        for start in (0, 20, 40):
            walk(frames, start, 18, top)
    blobs = found_in(frames)
    assert len(set(blobs["cut_out"])) == cut_outs.MOST
    firsts = blobs[blobs["cut_out"] < 15]
    assert len({(blob["sample"] // 20, blob["box"][1]) for blob in firsts}) == 15


def test_a_change_in_a_still_corner_is_new_though_the_rest_is_always_moving():
    thumbnails = np.full((30, 36, 64, 3), 100, np.uint8)
    thumbnails[1::2, :, :32] = 110
    thumbnails[17, 28:32, 56:60] = 140
    newness = novelty.local_novelty(thumbnails, np.arange(30.0))
    assert novelty.most_different_first(newness, []) == [0, 17]


def test_the_frames_of_a_slow_camera_are_not_cuts_but_slides_are():
    for every, expected in ((6, [120]), (40, list(range(0, 240, 40)))):
        is_new = np.arange(240) % every == 0
        steps = 30.0 * is_new
        steps[120] = 90
        assert np.flatnonzero(novelty.cuts(steps, is_new)).tolist() == expected


def test_only_sharp_cut_outs_are_embedded_and_ready_takes_those_that_no_frame_shows():
    tiny, seen, unseen = (0, 0, 0.05, 0.05), (0, 0, 0.1, 0.2), (0.5, 0.5, 0.6, 0.7)
    blobs = np.array([(0, 0, tiny), (1, 1, seen), (2, 1, seen), (3, 2, unseen)], BLOB)
    embedded = np.array([True, False, True, False])

    ordered, urgent = cut_outs.by_urgency(blobs, (640, 360), embedded)
    assert (ordered["cut_out"].tolist(), urgent) == ([2, 1, 1, 0], 1)
    assert cut_outs.are_sharp(ordered, (640, 360)).tolist() == [True, True, False]
    # At 1080p even the tiny one is sharp, and previews lack the detail of all three.
    ordered, urgent = cut_outs.by_urgency(blobs, (1920, 1080), embedded)
    assert (ordered["cut_out"].tolist(), urgent) == ([0, 1, 1, 2], 3)
