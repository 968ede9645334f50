"""Tokens, sentences and matching by words alone. No model is loaded."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyclips.results import Cue
from keyclips.retrieval.passages import VERBATIM, Scorer
from keyclips.text import sentences
from keyclips.text.index import WordIndex, build, smoothed


def scorer(cues, query, options=(), on_screen=False):
    return Scorer(build(cues, 1, on_screen=on_screen), query, options, None)


def confidence(line, query, language=None):
    return scorer([Cue(0, 2, line, language)], query).confidence[0]


def best(found):
    """The texts of the hits that match."""
    hits = found.best(np.ones(len(found.index), bool), 10)
    return [found.index.texts[row] for row, confidence in hits if confidence >= 0]


@pytest.mark.parametrize(
    ("line", "query"),
    [
        ("The roof cost $25,000 in the end.", "25000"),
        ("The roof cost 25000 dollars.", "$25,000"),
        ("It cost twenty-five thousand.", "25,000"),
        ("Le toit a coûté 25 000 euros.", "25000"),
        ("Das Dach kostet 25.000 Euro und ist neu.", "25,000"),
        ("We hired twelve engineers.", "12"),
        ("We hired 12 engineers.", "twelve engineers"),
        ("Hemos contratado a doce personas.", "12"),
        ("Sales rose by 15%.", "fifteen percent"),
        ("They raised 2.5 million.", "2,500,000"),
        ("Il faut prendre 3,5 mg par jour.", "3.5 mg"),
        ("Take 3.5mg a day.", "3.5 mg"),
        ("The doors open at 3:30 p.m.", "3:30 pm"),
        ("Install v2.4.1 first.", "2.4.1"),
        ("मेरे पास १२ किताबें हैं", "12"),
        ("It is written in C++.", "c++"),
        ("The serial number is XK-4471", "xk4471"),
        ("The serial number is XK4471", "XK 4471"),
        ("Send an e-mail.", "email"),
        ("Call setState here.", "set state"),
        ("Le CAFÉ ouvre à huit heures", "cafe"),
        ("Привет, ёлка", "ЕЛКА"),
        ("我们明天在北京大学开会", "北京"),
        ("東京タワーは赤いです", "タワー"),
        ("To be or not to be", "to be or not to be"),
        ("We moved the launch.", "When are we launching?"),
        ("Los camiones llegan el jueves.", "camión"),
        ("Les chevaux sont dans l'écurie.", "cheval écuries"),
        ("Die Kinder spielen in den Gärten.", "Garten"),
        ("Не забудьте купить билеты.", "билетов"),  # noqa: RUF001
        ("Kitapları masaya koydum.", "kitap"),  # noqa: RUF001
    ],
)
def test_the_same_value_or_word_matches_however_it_is_written(line, query):
    assert confidence(line, query) >= VERBATIM


@pytest.mark.parametrize(
    ("line", "query"),
    [
        ("Take 3.5 milligrams.", "35 milligrams"),
        ("Take 35 milligrams.", "3.5 milligrams"),
        ("Take 3-5 tablets.", "35 tablets"),
        ("It costs 1,500.", "500"),
        ("It costs 500.", "1,500"),
        ("It was -5 outside.", "5"),
        ("Use Python 3.10.", "Python 3.1"),
        ("Install 2.4.1 first.", "2.4"),
        ("It is written in C#.", "C++"),
        ("It is written in C++.", "C"),
        ("मुझे दाल पसंद है", "दिल"),
        ("A spare is kept as XK-4472", "XK-4471"),
        ("The review of the budget is late.", '"budget review"'),
        ("A man is playing outside", "a man playing the piano"),
    ],
)
def test_another_value_or_half_a_query_is_not_strong(line, query):
    assert confidence(line, query) < 1


def test_a_phrase_is_found_across_cues_and_the_peak_is_where_its_rarest_word_is():
    cues = [
        Cue(0, 3, "so we looked at the annual"),
        Cue(3, 6, "budget review and"),
        Cue(6, 9, "found XK-4471."),
    ]
    assert scorer(cues, '"annual budget review"').confidence[0] >= VERBATIM
    assert 6 < scorer(cues, "XK-4471").peak(0) < 9


def test_a_code_beats_a_place_that_has_all_the_other_words():
    cues = [Cue(n, n + 1, "The pump failed from pressure.") for n in range(5)]
    found = scorer([*cues, Cue(99, 100, "See INC-20448.")], "pump pressure failure in INC-20448")
    assert best(found)[0] == "See INC-20448."


def test_a_speakers_name_finds_their_words_but_a_common_word_of_it_does_not():
    cues = [
        Cue(0, 2, "The budget is fine.", speaker="Project Manager"),
        Cue(60, 62, "The budget is too small.", speaker="Priya Shah"),
        Cue(120, 122, "This project is late.", speaker="Priya Shah"),
    ]
    assert best(scorer(cues, "What did Priya say about the budget?"))[0] == cues[1].text
    assert best(scorer(cues, "the project manager on the budget"))[0] == cues[0].text
    assert sorted(best(scorer(cues, "shah"))) == [cues[1].text, cues[2].text]
    assert best(scorer(cues, "project")) == [cues[2].text]


def test_an_option_picks_among_the_places_that_the_question_points_to():
    cues = [Cue(0, 2, "The launch was costly."), Cue(99, 101, "The launch is on Thursday.")]
    assert best(scorer(cues, "launch date", ["Monday", "Thursday"]))[0] == cues[1].text


def test_a_slide_matches_from_when_all_its_lines_are_shown():
    cues = [Cue(0, 100, "Pump maintenance"), Cue(50, 60, "Replace the filter")]
    assert best(scorer(cues, "pump filter", on_screen=True))[0] == "Replace the filter"


def test_sentences_end_at_punctuation_a_pause_or_another_speaker():
    cues = [
        Cue(0, 2, "Ask Dr. Lee. She knows", speaker="A"),
        Cue(2, 4, "the way", speaker="A"),
        Cue(4, 6, "does she", speaker="B"),
        Cue(9, 11, "well then", speaker="B"),
    ]
    texts = [sentences.text_of(sentence) for sentence in sentences.of_speech(cues)]
    assert texts == ["Ask Dr. Lee.", "She knows the way", "does she", "well then"]


ODD_TEXT = st.text(
    alphabet=st.sampled_from("\"'*^():-+#.,{} \n;%_\\aNEAROD10٣½北éि\u0301"), max_size=30
)


@given(ODD_TEXT, ODD_TEXT)
def test_any_text_is_only_text(line, query):
    found = scorer([Cue(0, 1, line, speaker=query), Cue(5, 6, "A line.")], query, [query])
    assert not np.isnan(found.confidence).any() and np.isfinite(found.relevance).all()
    assert set(best(found)) <= set(found.index.texts)


@given(st.lists(st.tuples(st.floats(0, 40_000), st.floats(0, 9)), min_size=1, max_size=20))
def test_smoothing_is_the_sum_by_distance(pairs):
    times, values = np.array(pairs).T
    expected = np.exp(-np.abs(times[:, None] - times) / 10) @ values
    assert smoothed(values, times, 10) == pytest.approx(expected, abs=1e-6)


def test_a_stored_index_gives_the_cosines_of_sentences_and_of_their_passages():
    cues = [Cue(5 * n, 5 * n + 4, f"This is sentence {n}.") for n in range(6)]
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(384, 6)))[0].T
    index = WordIndex.from_bytes(build(cues, 1, on_screen=False).with_vectors(vectors).to_bytes())
    weights = np.exp(-np.abs(np.arange(6)[:, None] - np.arange(6)) / 2)
    own, passage = index.cosines(vectors[2])
    assert own == pytest.approx(np.eye(6)[2], abs=0.01)
    assert passage == pytest.approx(weights[2] / np.linalg.norm(weights, axis=1), abs=0.01)
