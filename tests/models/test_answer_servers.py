"""Each mock behaves as that server's documentation, source or users' reports say."""

import numpy as np
import pytest

from keyclips import KeyclipsError
from keyclips.models.answerers.base import Ending, Footage, TooLargeError
from keyclips.models.answerers.remote import Remote
from tests.support.answer_server import completion, parts, refusal, serving


def ask(url, frames=2, model="vision"):
    footage = [Footage(range(frames), [np.zeros((28, 28, 3), np.uint8)] * frames)]
    return Remote(url, None, model).generate(footage, "Which?", 16)


@pytest.mark.parametrize("model", ["auto", "vision"])
@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/"])
def test_the_url_works_with_and_without_v1(path, model):
    with serving(lambda request: completion("B")) as (url, requests):
        assert ask(url + path, model=model).text == "B"
    assert [(r["model"], r["temperature"], r["max_tokens"]) for r in requests] == [
        ("vision", 0, 16)
    ]


def test_a_wrong_path_names_the_setting():
    with serving(None) as (url, _), pytest.raises(KeyclipsError, match=r"Unexpected.*ANSWER_URL"):
        ask(f"{url}/api")


def test_a_busy_server_is_tried_again_but_not_for_ever():
    replies = iter([refusal(429), refusal(503), completion("B")])
    with serving(lambda request: next(replies, refusal(503))) as (url, _):
        assert ask(url).text == "B"
        with pytest.raises(KeyclipsError, match="503"):
            ask(url)


def test_openais_reasoning_models_get_the_parameters_that_they_take():
    def respond(request):
        if refused := {"max_tokens", "temperature"} & request.keys():
            return refusal(param=min(refused))
        return (
            completion("B") if request["max_completion_tokens"] > 999 else completion("", "length")
        )

    with serving(respond) as (url, _):
        assert ask(url).text == "B"


@pytest.mark.parametrize("effort", ["honoured", "ignored", "refused"])
def test_a_thinking_model_is_told_not_to_think_and_is_given_room(effort):
    def respond(request):
        if "reasoning_effort" in request and effort != "ignored":
            return completion("B") if effort == "honoured" else refusal(422)
        if request["max_tokens"] > 999 and effort != "honoured":
            return completion("<think>A, or B?</think>\nB")
        return completion("<think>A, or" if effort == "refused" else "", "length")

    with serving(respond) as (url, _):
        assert ask(url).text == "B"


def test_a_model_that_never_stops_thinking_has_no_reply():
    with serving(lambda request: completion(None, "length")) as (url, _):
        assert ask(url).ending is Ending.EMPTY


@pytest.mark.parametrize("frame_tokens", [64, 256, 1200])
def test_frames_that_a_server_drops_in_silence_are_noticed(frame_tokens):
    def respond(request):
        kept = min(len(parts(request, "image_url")), 3)
        return completion("B", prompt_tokens=20 + kept * frame_tokens)

    with serving(respond) as (url, _):
        assert ask(url, frames=3).text == "B"
        with pytest.raises(TooLargeError, match="OLLAMA_CONTEXT_LENGTH") as raised:
            ask(url, frames=16)
    assert 0.1 < raised.value.share < 3 / 16
