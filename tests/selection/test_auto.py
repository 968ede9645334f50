from functools import partial

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from keyclips.selection import auto, chapters, moments, strategies
from keyclips.selection.lengths import Parameters
from tests.support.timelines import timeline

seeds = st.integers(0, 10**6)


def varied(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 64))


def test_anchors_follow_the_evidence_and_keep_coverage():
    confidence = np.full(1000, -1.0)
    confidence[100:140] = 2
    chosen = auto.choose(timeline(varied(1000)), confidence, 8)
    assert all(100 <= at < 140 for at in chosen[:7])
    assert all(at > 300 for at in chosen[7:]) and len(chosen) == 8


def test_a_still_picture_takes_one_anchor_but_each_return_of_it_counts():
    vectors, confidence = varied(600), np.full(600, -1.0)
    for stretch in (slice(50, 150), slice(400, 410)):
        vectors[stretch], confidence[stretch] = vectors[50], 2
    chosen = auto.choose(timeline(vectors), confidence, 8)
    assert sum(confidence[chosen] == 2) == 2


def test_a_moment_that_stands_out_is_shown_even_if_it_is_no_match():
    confidence = np.full(1000, -5.0)
    confidence[333] = -2
    assert auto.choose(timeline(varied(1000)), confidence, 8)[0] == 333


@given(seeds, st.integers(200, 3000), st.integers(2, 32))
def test_without_evidence_no_gap_is_twice_that_of_even_spacing(seed, count, k):
    chosen = auto.choose(timeline(varied(count, seed)), np.full(count, -1.0), k)
    assert np.diff([0, *sorted(chosen), count]).max() <= 2 * count / k


@given(seeds, st.integers(5, 200))
def test_clips_never_cross_a_cut_or_an_excluded_range(seed, count):
    chance = np.random.default_rng(seed)
    line = timeline(varied(count, seed), cuts=chance.integers(0, count, count // 3))
    line = line.within([(0, count // 2), (count // 2 + 1, count)])
    scores = chance.normal(size=len(line))
    given_ = strategies.Candidates(line, scores, scores, 8, (640, 360), Parameters())
    for pick in strategies.automatic(given_).picks:
        assert len(set(line.shots[list(pick.samples)])) == 1
        assert np.all(np.diff(line.times[list(pick.samples)]) == 1)


def test_neighbouring_hits_are_one_moment_and_occurrences_are_counted():
    times, confidence = np.arange(100.0), np.full(100, -1.0)
    confidence[10:15], confidence[12], confidence[60:62] = 1.8, 2, 1.7
    best = moments.best_moments(times, times + 1, confidence, 2)
    assert [(m.start, m.end, m.peak) for m in best] == [(10, 15, 12), (60, 62, 60)]
    assert moments.occurrences(times, times + 1, confidence) == best


@given(seeds, st.integers(2, 300))
def test_no_occurrence_is_a_sliver_or_leaves_the_timeline(seed, count):
    chance = np.random.default_rng(seed)
    times, confidence = np.arange(count, dtype=float), 2 * chance.normal(size=count)
    ends = times + chance.choice([0.02, 1], count)
    for found in (moments.occurrences, partial(moments.best_moments, count=5)):
        for stretch in found(times, ends, confidence):
            assert 0 <= stretch.start <= stretch.peak < stretch.end <= ends[-1]
            assert stretch.end - stretch.start >= 1 - 1e-9


def test_what_is_always_in_view_is_one_occurrence():
    times = np.arange(100.0)
    (only,) = moments.occurrences(times, times + 1, 2 + 0.2 * np.sin(times))
    assert (only.start, only.end) == (0, 100)


def test_an_example_from_a_fixed_camera_does_not_match_all_of_it():
    times, confidence = np.arange(100.0), np.full(100, 2.0)
    confidence[40:43] = 2.4
    best = moments.best_moments(times, times + 1, confidence, 1, by_contrast=True)[0]
    assert (best.start, best.end) == (40, 43)


def test_chapters_start_where_the_picture_or_the_topic_changes():
    pictures = np.repeat(np.eye(3), [10, 30, 5], axis=0)
    assert chapters.boundaries(pictures, 15) == [0, 10, 40]
    assert len(chapters.boundaries(pictures, 2)) == 2
    talk = ["pump valve pressure"] * 20 + ["budget invoice payment"] * 20
    assert chapters.boundaries(chapters.word_features(talk), 15) == [0, 20]
