"""The paper's equations on cases worked by hand, and what must hold for any input."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyclips.arrays import unit
from keyclips.selection import anchors, budget, lengths, strategies
from keyclips.selection.budget import Pick
from keyclips.selection.lengths import Parameters
from keyclips.selection.strategies import Candidates
from keyclips.selection.timeline import subtract
from keyclips.tools.arguments import StrategyName
from tests.support.timelines import timeline

HD = (1280, 720)


def test_algorithm_1_keeps_the_best_peak_of_each_cluster():
    scores = np.zeros(60)
    scores[[3, 6, 9, 48, 52]] = [0.2, 0.5, 0.4, 0.1, 0.3]
    assert anchors.basin_peaks(scores).tolist() == [3, 6, 9, 48, 52]
    assert anchors.watershed(scores, 2) == [6, 52]
    assert anchors.top_k(scores, 2) == [6, 9]


def test_a_plateau_is_one_peak_and_edges_count():
    assert anchors.basin_peaks(np.array([3, 1, 2, 2, 2, 1, 4.0])).tolist() == [0, 2, 6]


def test_bolt_samples_where_the_mass_is():
    scores = np.concatenate([np.zeros(50), np.ones(40), np.zeros(10)])
    assert anchors.bolt(scores, 4) == pytest.approx([55, 65, 75, 85], abs=1)


def test_aks_splits_only_where_nothing_stands_out():
    spike = np.zeros(64)
    spike[10:14] = 1
    assert anchors.aks(spike, 4) == [10, 11, 12, 13]
    flat = np.ones(64)
    flat[0] = 0
    assert [position // 16 for position in anchors.aks(flat, 4)] == [0, 1, 2, 3]


def test_redundancy_is_the_mean_cosine_between_different_frames():
    assert lengths.redundancy(np.array([[1.0, 0], [0, 1], [1, 0]])) == pytest.approx(1 / 3)
    assert lengths.redundancy(np.array([[1.0, 0]])) == 1


@pytest.mark.parametrize(
    ("anchor", "length", "frames"),
    [
        (5, 2, [5, 6]),
        (5, 3, [4, 5, 6]),
        (5, 4, [4, 5, 6, 7]),
        (0, 4, [0, 1, 2, 3]),
        (9, 4, [6, 7, 8, 9]),
    ],
)
def test_a_clip_has_exactly_its_length(anchor, length, frames):
    assert lengths.window(np.arange(10), anchor, length).tolist() == frames


def test_sizes_and_tokens_are_those_of_figure_9():
    sizes = [budget.scaled(budget.full_size(HD), length**0.5) for length in (1, 2, 3, 4)]
    assert sizes == [(1288, 728), (924, 504), (756, 420), (644, 364)]
    assert budget.tokens(4, sizes[3]) == 598 == budget.token_budget(8, HD) / 8


def test_equation_8_weighs_relevance_against_length():
    line = timeline(np.ones((20, 4)))
    scores = np.zeros(20)

    def length(peak):
        scores[10] = peak
        (pick,) = strategies.f2c(Candidates(line, scores, scores, 1, HD, Parameters())).picks
        return len(pick.samples)

    # One frame scores peak + 0.05/4, and four score peak/4 + 0.05: they tie at a peak of 0.05.
    assert (length(0.04), length(0.06)) == (4, 1)


def test_overlaps_merge_or_stay_at_the_larger_size():
    small, large = (280, 168), (560, 336)
    same = budget.merge([Pick((1, 2, 3), 2, 0.1, small), Pick((3, 4), 4, 0.2, small)])
    assert same == [Pick((1, 2, 3, 4), 4, 0.2, small)]
    mixed = budget.merge([Pick((1, 2, 3), 2, 0.1, small), Pick((3, 4), 4, 0.2, large)])
    assert [(pick.samples, pick.size) for pick in mixed] == [((1, 2), small), ((3, 4), large)]


@given(
    st.integers(0, 10**6),
    st.integers(1, 150),
    st.integers(1, 40),
    st.sampled_from(list(anchors.RULES)),
)
def test_every_rule_spends_the_whole_budget(seed, count, k, rule):
    scores = np.random.default_rng(seed).integers(0, 5, count).astype(float)
    picks = anchors.RULES[rule](scores, k)
    assert picks == sorted(set(picks)) and len(picks) == min(k, count)


@given(
    st.integers(0, 10**6),
    st.integers(1, 120),
    st.integers(1, 33),
    st.tuples(st.integers(8, 4000), st.integers(8, 2200)),
    st.sampled_from([0.5, 1, 2]),
)
def test_no_strategy_passes_the_budget_or_shows_a_frame_twice(seed, count, k, size, ratio):
    chance = np.random.default_rng(seed)
    line = timeline(unit(chance.normal(size=(count, 6)) + 2), cuts=chance.integers(0, count, 4))
    scores, given_ = chance.normal(0.1, 0.03, count), Parameters(anchor_ratio=ratio)
    given_ = Candidates(line, scores, (scores - 0.1) / 0.03, k, size, given_)
    for name in ("f2c", "f2c_fixed", "auto", "top_k", "q_frame"):
        selection = strategies.STRATEGIES[name].select(given_)
        samples = [sample for pick in selection.picks for sample in pick.samples]
        assert samples and samples == sorted(set(samples))
        assert selection.tokens <= budget.token_budget(k, size)
        assert all(pick.peak in pick.samples for pick in selection.picks)
        assert all(side % 28 == 0 and side for pick in selection.picks for side in pick.size)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9)), max_size=5), st.integers(0, 29))
def test_subtracting_leaves_exactly_the_rest(holes, point):
    holes = [(start, start + length) for start, length in holes]
    left = any(start <= point < end for start, end in subtract((5, 25), holes))
    assert left == (5 <= point < 25 and not any(start <= point < end for start, end in holes))


def test_the_tools_offer_every_strategy():
    assert set(get_args(StrategyName)) == set(strategies.STRATEGIES)
