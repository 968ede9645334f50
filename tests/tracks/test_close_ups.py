import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from keyclips.tracks.pictures import close_ups, novelty


def changes_in(thumbnails):
    pixels = thumbnails.clip(0, 255).astype(np.uint8)
    between = novelty.distances([novelty.outline(small, coarse=True) for small in pixels])
    return close_ups.find(pixels, between)


def still_view(chance, count):
    return chance.uniform(0, 120, (36, 64, 3)) + chance.normal(0, 1, (count, 36, 64, 3))


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 19), st.integers(0, 52))
def test_a_visitor_gets_one_close_up_for_as_long_as_it_stays(seed, start, seconds, left):
    thumbnails = still_view(np.random.default_rng(seed), 60)
    thumbnails[start : start + seconds, 9:18, left : left + 12] += 130
    (change,) = changes_in(thumbnails)
    assert change.box == (left / 64, 0.25, (left + 12) / 64, 0.5)
    assert change.shown_in.tolist() == list(range(start, start + seconds))
    assert change.sample in change.shown_in


@given(st.integers(0, 10**6), st.integers(1, 70))
def test_noise_and_busy_footage_get_none(seed, count):
    chance = np.random.default_rng(seed)
    thumbnails = still_view(chance, count)
    assert changes_in(thumbnails) == []
    for thumbnail in thumbnails:
        left = chance.integers(52)
        thumbnail[9:18, left : left + 12] += 130
    assert changes_in(thumbnails) == []


def test_what_comes_and_stays_is_not_credited_to_frames_that_show_something_else():
    thumbnails = still_view(np.random.default_rng(0), 60)
    thumbnails[5:50, 9:18, 20:32] += 130
    thumbnails[50:, ::3] += 130  # the next slide: little is new, but it is everywhere
    before, arrival = changes_in(thumbnails)
    assert before.shown_in.tolist() == list(range(5))
    assert arrival.sample == 5 and arrival.shown_in.tolist() == list(range(5, 50))


def test_many_visitors_cost_a_bounded_number_and_never_share_one():
    thumbnails = still_view(np.random.default_rng(0), 60)
    for number in range(12):
        thumbnails[3 + 4 * number, 9:18, 5 * number : 5 * number + 5] += 130
    changes = changes_in(thumbnails)
    assert len(changes) == 6
    assert all(change.shown_in.tolist() == [change.sample] for change in changes)
