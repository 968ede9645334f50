import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyclips.models.answerers import prompts, replies
from keyclips.models.answerers.base import Ending


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ("B", 1),
        (" C.", 2),
        ("(B) Green", 1),
        ("B - red", 1),
        ("A - red", 0),
        ("**A**", 0),
        ("B\n\nThe suit is not blue.", 1),
        ("B because it is not orange", 1),
        ("A The suit is not green", 0),
        ("The answer is C", 2),
        ("The answer is A green one", 1),
        ("Answer: A", 0),
        ("A green one", 1),
        ("F", None),
        ("I cannot tell", None),
        ("blue or green", None),
    ],
)
def test_a_reply_is_read_as_a_choice_or_as_none(reply, choice):
    assert replies.read_choice(reply, ["Blue", "Green", "Orange"]) == choice


def test_options_are_lettered_once():
    assert prompts.unlabelled(["A. Red", "B. Blue"]) == ["Red", "Blue"]
    assert prompts.unlabelled(["J. Smith", "A. Jones"]) == ["J. Smith", "A. Jones"]


@pytest.mark.parametrize(
    ("text", "ran_out", "ending"),
    [
        ("A cat.", False, Ending.WHOLE),
        ("It cost 1,000,000,000.\n\n--------------------------------\nDone.", False, Ending.WHOLE),
        ("At 0:10, 0:20, 0:30, 0:40, 0:50, 1:00 and 1:10.", False, Ending.WHOLE),
        ("A cat that", True, Ending.CUT_OFF),
        (" \n", False, Ending.EMPTY),
        ("!!!!!!!!!!!!!!!!", True, Ending.EMPTY),
        ("<think>It is", True, Ending.EMPTY),
        ("".join(f"{n}. The man hits the ball.\n" for n in range(5)), False, Ending.LOOPING),
    ],
)
def test_a_reply_is_whole_only_if_it_ends_by_itself_and_says_something(text, ran_out, ending):
    assert replies.judged(text, ran_out=ran_out).ending is ending


@given(st.text("abc .,", max_size=40), st.from_regex(r"[a-z][a-z ,]{0,40}", fullmatch=True))
def test_any_phrase_that_keeps_repeating_is_a_loop(opening, phrase):
    assert replies.is_looping(opening + phrase * 40)
