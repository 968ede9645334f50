from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyclips.answering import checks, questions
from keyclips.answering.evidence import Shown
from keyclips.answering.questions import Kind
from keyclips.results import Clip, Segment
from keyclips.selection.moments import Stretch
from keyclips.states import ClockSource
from keyclips.wall_clock import WallClock


def read(text, options=()):
    return questions.read(text, options, lambda text: Kind.OTHER)


@pytest.mark.parametrize(
    ("text", "kind", "subjects"),
    [
        ("When does the red van appear?", Kind.WHEN, ["the red van"]),
        ("At what point do we see a fox?", Kind.WHEN, ["a fox"]),
        ("When does she mention the budget?", Kind.WHEN, ["the budget"]),
        ("¿Cuándo aparece un perro?", Kind.WHEN, ["un perro"]),
        ("狗什么时候出现？", Kind.WHEN, ["狗"]),  # noqa: RUF001
        ("How many times does a tram go by?", Kind.COUNT, ["a tram"]),
        ("Сколько раз появляется собака?", Kind.COUNT, ["собака"]),
        ("How many cats are there?", Kind.OTHER, ["cats"]),
        ("Which comes first, the cat or the dog?", Kind.ORDER, ["the cat", "the dog"]),
        ("Was kommt zuerst, der Hund oder die Katze?", Kind.ORDER, ["der Hund", "die Katze"]),
        ("Is the cat shown before the dog?", Kind.ORDER, ["the cat", "the dog"]),
        (
            "In what order do a cat, a dog and a bird appear?",
            Kind.ORDER,
            ["a cat", "a dog", "a bird"],
        ),
        ("Is the first car red or blue?", Kind.OTHER, ["the first car red or blue"]),
        ("What happens after the launch?", Kind.AFTER, ["the launch"]),
        ("What appears before the coffee?", Kind.BEFORE, ["the coffee"]),
        ("Is there a bridge in the video?", Kind.EXISTS, ["a bridge"]),
        ("What does he say about rents?", Kind.SAID, ["rents"]),
        ("What is written on the sign?", Kind.WRITTEN, ["the sign"]),
        ("What colour is the door?", Kind.LOOKS, ["the door"]),
        ("When the dog barks, what colour is the sky?", Kind.LOOKS, None),
        ("Who stole the phone?", Kind.WHY, ["stole the phone"]),
        ("Did anything suspicious happen?", Kind.ACTIVITY, None),
        ("Did anyone come to the door?", Kind.ACTIVITY, None),
        ("¿Pasó algo?", Kind.ACTIVITY, None),
        ("What happens in this video?", Kind.SUMMARY, None),
        ("总结这个视频", Kind.SUMMARY, None),
    ],
)
def test_a_question_is_read_as_its_kind_and_what_to_look_for(text, kind, subjects):
    question = read(text)
    assert question.kind is kind and subjects in (None, list(question.subjects))


def test_first_and_last_pick_an_occurrence_unless_they_name_the_thing():
    assert read("When was the cat last seen?").occurrence == -1
    assert read("When is the last slide shown?").occurrence is None
    assert read("Which appears first?", ["a cat", "a dog"]).subjects == ("a cat", "a dog")


def test_a_time_in_the_question_narrows_the_range_if_the_video_has_it():
    assert questions.named_span("What is said at 1:30?", (0, 600)) == ("What is said?", (88, 92))
    assert questions.named_span("Who is there between 1:00 and 2:00?", (0, 100))[1] == (60, 100)
    assert questions.named_span("What is shown at the end?", (0, 600))[1] == (580, 600)
    assert questions.named_span("What do the blocks spell at the end?", (0, 600))[1] == (0, 600)
    assert questions.named_span("Who meets at 10:30?", (0, 600))[1] == (0, 600)


@given(
    st.lists(
        st.sampled_from(["when", "first", "or", "before", "say", "at 0:05", ",", "猫", "("])
        | st.text(max_size=4)
    )
)
def test_any_text_is_some_question_about_some_part_of_the_range(words):
    text, (start, end) = questions.named_span(" ".join(words), (4, 60))
    assert 4 <= start < end <= 60 and read(text).subjects


def test_a_time_must_be_in_the_evidence():
    def invents(reply):
        return checks.invents_a_time(reply, Shown(), [(60, 70)], "The talk begins at 9:30.")

    assert not any(map(invents, ["At 1:05.", "At 9:30.", "It ends 2:1.", "Never."]))
    assert all(
        map(invents, ["At 1:16:00.", "From 1:05 to 2:00.", "At 2:00: a cat", "At 20 seconds."])
    )


@pytest.mark.parametrize(
    ("fact", "options", "choice"),
    [
        (3, ["Twice", "Three times", "3 or 4 times"], 1),
        (2, ["Twice", "12"], 0),
        ("the cat", ["A dog", "A cat"], 1),
        ("the cat", ["Cat, then dog", "Dog, then cat"], None),
        ("no", ["Yes", "No"], 1),
        (Stretch(60, 70, 65, 1), ["0:10", "Around 1:05"], 1),
    ],
)
def test_a_fact_picks_an_option_only_if_it_fits_exactly_one(fact, options, choice):
    assert checks.option_stating([fact], options) == choice


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What happened at 22:59?", ("What happened?", (240, 300))),
        ("Who came at 10:59:30 pm?", ("Who came?", (268, 272))),
        ("What happened between 0:01 and 0:03?", ("What happened?", (3960, 4080))),
        ("What happened at 10:59?", None),
    ],
)
def test_a_time_of_day_is_read_by_the_recordings_clock(text, expected):
    clock = WallClock.starting(ClockSource.NAME, datetime(2019, 3, 22, 22, 55), 7200)
    assert questions.named_time_of_day(text, clock) == expected


@pytest.mark.parametrize(
    ("options", "is_quoted"),
    [(["Buy milk", "call Ann"], True), (["milk", "tea"], False), (["buy mil", "tea"], False)],
)
def test_only_a_whole_phrase_counts_as_a_quoted_option(options, is_quoted):
    words = Segment(start_seconds=0, end_seconds=1, source="screen", text="1:  buy milk!")
    assert checks.quotes_an_option(Clip.model_construct(words=[words]), options) is is_quoted
