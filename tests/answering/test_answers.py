"""The sample shows a rocket, coffee, galaxies, a cat and an astronaut, for 8 s each."""

import os
import shutil

import pytest

import keyclips
from keyclips.answering import meanings
from keyclips.answering.checks import times_in
from keyclips.answering.questions import Kind
from keyclips.functions import default_library
from keyclips.runtime.caller import Caller
from tests.support import videos
from tests.support.answer_server import completion, parts, refusal, serving


@pytest.fixture(scope="module")
def talk(sample, tmp_path_factory):
    video = shutil.copy(sample, tmp_path_factory.mktemp("talk") / "talk.mp4")
    videos.srt(
        video.with_suffix(".srt"),
        (2, 6, "The budget review has moved to Thursday."),
        (18, 22, "Our supplier in Lisbon charges forty euros a crate."),
        (33, 37, "Please send me the budget tonight."),
    )
    return video


@pytest.fixture(scope="module")
def folder(encoder, _sample_index, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    shutil.copytree(encoder.cache, folder / "models", copy_function=os.link)
    for file in _sample_index.glob("index.db*"):
        shutil.copy(file, folder)
    return folder


def open_library(folder, **settings):
    return keyclips.Library(
        folder, device="cpu", screen_text=False, speech_model="off", word_model="auto", **settings
    )


@pytest.fixture(scope="module")
def small(folder, smolvlm):
    with open_library(folder) as library:
        yield library


def test_times_counts_and_order_come_from_the_index(small, talk):
    when = small.answer_question(talk, "When does the cat appear?")
    assert (when.basis, when.model) == ("index", None) and 24 <= times_in(when.answer)[0] < 32
    count = small.answer_question(talk, "¿Cuántas veces aparece una taza de café?")
    assert count.answer.startswith("1 match") and count.matching_ranges[0][0] == 8
    order = small.answer_question(
        talk, "Which comes first, the cat or the rocket?", ["Cat", "Rocket"]
    )
    assert (order.basis, order.choice) == ("index", 1) and len(order.images) == 1


def test_what_is_said_is_quoted_and_counted(small, talk):
    said = small.answer_question(talk, "What does the supplier charge?")
    assert said.basis == "index" and "0:18" in said.answer and "forty euros" in said.answer
    count = small.answer_question(talk, "How often is the budget mentioned?")
    assert count.answer.startswith("2 matches") and len(count.matching_ranges) == 2
    assert "Lisbon" in small.answer_question(talk, "What is said at 0:20?").answer


@pytest.mark.parametrize(
    "question",
    ["When does the giraffe appear?", "What does she say about volcanoes?", "Why is the cat sad?"],
)
def test_a_false_premise_or_a_reason_is_declined_with_the_next_call(small, talk, question):
    result = small.answer_question(talk, question)
    assert result.basis == "declined" and "get_clip_frames(" in result.answer and result.clips


def test_a_language_without_phrases_is_understood_by_meaning(small):
    embedder = small.retriever.words.embedder(Caller())
    assert meanings.kind_of(embedder, "Hányszor jelenik meg a macska?") is Kind.COUNT
    assert meanings.kind_of(embedder, "Πότε εμφανίζεται το τρένο;") is Kind.WHEN


def test_a_capable_model_writes_from_the_findings_and_is_checked(folder, talk):
    state = {"reply": completion("At 0:26."), "most": 99}

    def respond(request):
        return refusal() if len(parts(request, "image_url")) > state["most"] else state["reply"]

    with serving(respond) as (url, requests), open_library(folder, answer_url=url) as library:
        result = library.answer_question(talk, "When does the cat appear?")
        assert (result.basis, result.answer, result.model) == ("model", "At 0:26.", "vision")
        prompt = parts(requests[0], "text")[-1]["text"]
        listed = [segment.text for clip in result.clips for segment in clip.words]
        assert all(text in prompt for text in [result.findings, *listed])
        frames = sum(len(clip.frame_seconds) for clip in result.clips) + len(result.close_ups)
        assert len(parts(requests[0], "image_url")) == frames > 4
        assert library.answer_question(talk, "When does the cat appear?").answer == result.answer
        assert len(requests) == 1

        state["reply"] = completion("At 1:16:00.")
        result = library.answer_question(talk, "When is the cat shown?")
        assert result.basis == "index" and 24 <= times_in(result.answer)[0] < 32
        for reply in (("",), ("It is", "length"), ("a cat, " * 30,), ("CANNOT TELL: it is dark",)):
            state["reply"] = completion(*reply)
            assert library.answer_question(talk, "What colour is the cat?").basis == "declined"

        state.update(reply=completion("Brown."), most=2)
        result = library.answer_question(talk, "What colour is the cat?")
        frames = sum(len(clip.frame_seconds) for clip in result.clips) + len(result.close_ups)
        assert result.answer == "Brown." and frames == len(parts(requests[-1], "image_url")) <= 2
        assert "less than the budget" in " ".join(result.notes)


def test_another_process_gives_the_same_answer_unasked_until_the_words_change(indexed, tmp_path):
    video = shutil.copy(indexed, tmp_path / "clip.mp4")
    question = "What colour is the cat?"

    def ask(url):
        with keyclips.Library(answer_url=url) as library:
            return library.answer_question(video, question)

    with serving(lambda _: completion("Brown.")) as (url, requests):
        first, second = ask(url), ask(url)
        assert len(requests) == 1 and second.answer == "Brown."
        assert (second.model_dump(), second.images) == (first.model_dump(), first.images)
        assert (second.backdrop.scores == first.backdrop.scores).all()
        videos.srt(video.with_suffix(".srt"), (25, 28, "The cat is called Biscuit."))
        assert "Biscuit" in ask(url).model_dump_json() and len(requests) == 2

    library = default_library()
    for kept in (2, 0):
        with library.store.read() as db:
            assert db.execute("SELECT count(*) FROM answers").fetchone() == (kept,)
        if kept:
            library.forget_video(video)
