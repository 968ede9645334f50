from typing import get_args

import pytest

import keyclips
from keyclips.tools.arguments import StrategyName

SCENES = {"a rocket": 0, "a cup of coffee": 1, "galaxies": 2, "A CAT": 3, "an astronaut": 4}


def best(result):
    return min(result.clips, key=lambda clip: clip.rank)


def test_the_best_clip_is_in_the_right_scene(indexed):
    for query, scene in SCENES.items():
        result = keyclips.select_key_clips(indexed, query)
        assert result.match != "none" and best(result).peak_seconds // 8 == scene
        assert [c.score for c in sorted(result.clips, key=lambda c: -c.rank)] == sorted(
            c.score for c in result.clips
        )
        assert sorted(clip.rank for clip in result.clips) == list(range(1, len(result.clips) + 1))
        assert all(c.start_seconds // 8 == (c.end_seconds - 0.001) // 8 for c in result.clips)


@pytest.mark.parametrize("strategy", get_args(StrategyName))
def test_every_strategy_keeps_to_the_budget_and_the_range(strategy, indexed):
    result = keyclips.select_key_clips(
        indexed, "a cat", budget=4, start="0:04", end=36.5, exclude=["10-20"], strategy=strategy
    )
    assert 0 < result.visual_tokens <= result.token_budget == 4 * 23 * 13 // 2
    assert best(result).peak_seconds // 8 == 3
    for clip in result.clips:
        assert 4 <= clip.start_seconds <= clip.peak_seconds < clip.end_seconds <= 36.5
        assert clip.end_seconds <= 10 or clip.start_seconds >= 20


def test_a_range_between_two_samples_still_gives_a_clip_inside_it(indexed):
    (clip,) = keyclips.select_key_clips(indexed, "a cat", start=25.2, end=25.7).clips
    assert (clip.start_seconds, clip.end_seconds, clip.frame_seconds) == (25.2, 25.7, [25.2])


def test_what_is_not_there_is_none_and_is_not_answered(indexed):
    assert keyclips.select_key_clips(indexed, "a giraffe").match == "none"
    assert keyclips.select_key_clips(indexed, "a cat", exclude=["24-32"]).match == "none"
    answer = keyclips.answer_question(indexed, "What colour is the bus?", ["Red", "Blue"])
    assert "evidence is missing" in answer.answer and (answer.choice, answer.model) == (None, None)


@pytest.mark.parametrize(("query", "scene"), [("cat", 3), ("a person", 4), ("un gato", 3)])
def test_a_word_for_what_fills_the_frame_is_strong(query, scene, indexed):
    result = keyclips.select_key_clips(indexed, query)
    assert result.match == "strong" and best(result).peak_seconds // 8 == scene


def test_no_word_is_too_common_to_be_looked_for(indexed):
    assert keyclips.select_key_clips(indexed, "a person", end=24).match == "none"
    assert keyclips.select_key_clips(indexed, "a can", start=16, end=32).match == "none"


def test_a_broad_question_is_answered_though_it_scores_low(smolvlm, indexed):
    answer = keyclips.answer_question(indexed, "What animal is shown?", budget=4)
    assert answer.match == "weak" and "cat" in answer.answer.lower()


@pytest.mark.parametrize("query", ["summarise this video", "What happens?", "总结这个视频"])
def test_a_query_that_names_nothing_covers_everything(query, indexed):
    result = keyclips.select_key_clips(indexed, query, budget=5)
    assert [clip.peak_seconds // 8 for clip in result.clips] == [0, 1, 2, 3, 4]
    assert result.match == "weak" and result.matching_ranges == []


@pytest.mark.parametrize("strategy", ["auto", "f2c"])
def test_the_end_of_a_long_question_counts(strategy, indexed):
    padding = "Think carefully and consider everything that is known before you reply. " * 7
    options = ["A tabby cat with green eyes", "A kitten", "The face of a cat"]
    result = keyclips.select_key_clips(
        indexed, f"{padding}Which is it?", options, strategy=strategy
    )
    assert best(result).peak_seconds // 8 == 3


def test_the_papers_parameters_are_open_to_python(indexed):
    chosen = keyclips.Parameters(anchor_ratio=0.5, s_max=1, anchors="uniform")
    result = keyclips.select_key_clips(indexed, "a cat", strategy="f2c_fixed", parameters=chosen)
    assert [clip.frame_seconds for clip in result.clips] == [[5, 6], [15, 16], [25, 26], [35, 36]]
    assert {(clip.width, clip.height) for clip in result.clips} == {(644, 364)}


def test_an_overview_finds_the_scenes(indexed):
    overview = keyclips.get_overview(indexed)
    assert [chapter.start_seconds for chapter in overview.chapters] == [0, 8, 16, 24, 32]
    assert [chapter.frame_seconds // 8 for chapter in overview.chapters] == [0, 1, 2, 3, 4]
    part = keyclips.get_overview(indexed, 10, 20).chapters
    assert [(c.start_seconds, c.end_seconds) for c in part] == [(10, 16), (16, 20)]
