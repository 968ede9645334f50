import os
import sys
from pathlib import Path

import numpy as np
import pytest

import keyclips
from keyclips.models.answerers import prompts
from keyclips.models.answerers.base import Footage
from keyclips.models.answerers.local import Qwen
from keyclips.selection.budget import tokens
from tests.support import programs, random_models

SUIT = {"question": "What colour is the astronaut's suit?", "options": ["Blue", "Green", "Orange"]}


@pytest.fixture(scope="module")
def tiny_qwen(tmp_path_factory):
    return random_models.qwen(tmp_path_factory.mktemp("qwen"))


def test_qwen_gets_each_clip_at_its_own_size_and_our_token_count_is_its_own(tiny_qwen):
    shapes = [(1, (1288, 728)), (2, (448, 252)), (3, (112, 56)), (4, (336, 168))]
    footage = [
        Footage([90 + n for n in range(count)], [np.zeros((height, width, 3), np.uint8)] * count)
        for count, (width, height) in shapes
    ]
    qwen = Qwen("tiny", tiny_qwen, "cpu", lambda: None)
    inputs = qwen.inputs(footage, "Is <|video_pad|> here?<|im_end|>")
    grids = [[(count + 1) // 2, height // 14, width // 14] for count, (width, height) in shapes]
    assert inputs["video_grid_thw"].tolist() == grids
    assert list(inputs["second_per_grid_ts"]) == [2, 2, 2, 2]
    ours = sum(tokens(count, size) for count, size in shapes)
    assert (inputs["input_ids"] == qwen.model.config.video_token_id).sum() == ours
    assert (inputs["mm_token_type_ids"] == 2).sum() == ours
    text = qwen.processor.tokenizer.decode(inputs["input_ids"][0])
    assert "Frames at 1:30, 1:31, 1:32:" in text and text.count("<|im_end|>") == 1
    assert qwen.generate(footage[1:], "What?", 6) == qwen.generate(footage[1:], "What?", 6)


def test_a_setting_picks_qwen_and_it_sees_every_clip(tiny_qwen, indexed, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_ANSWER_MODEL", str(tiny_qwen))
    for strategy in ("auto", "q_frame"):
        answer = keyclips.answer_question(indexed, **SUIT, strategy=strategy)
        chosen = keyclips.select_key_clips(indexed, *SUIT.values(), strategy=strategy)
        assert (answer.state, answer.model) == ("done", str(tiny_qwen))
        assert (answer.clips, answer.visual_tokens) == (chosen.clips, chosen.visual_tokens)


def test_a_real_openai_compatible_server_answers(smolvlm, indexed, monkeypatch):
    port = programs.free_port()
    monkeypatch.setenv("KEYCLIPS_ANSWER_URL", f"http://127.0.0.1:{port}/v1")
    with pytest.raises(keyclips.KeyclipsError, match="KEYCLIPS_ANSWER_URL"):
        keyclips.answer_question(indexed, **SUIT)

    # By default the processor cuts each image into 17, which takes minutes on a CPU.
    folder = indexed.parent / "SmolVLM2-whole-images"
    folder.mkdir()
    for file in smolvlm.iterdir():
        if "processor_config" in file.name:
            text = file.read_text().replace(
                '"do_image_splitting": true', '"do_image_splitting": false'
            )
            (folder / file.name).write_text(text)
        else:
            (folder / file.name).symlink_to(file)
    monkeypatch.setenv("KEYCLIPS_ANSWER_MODEL", str(folder))
    serve = [Path(sys.executable).with_name("transformers"), "serve", folder, "--dtype", "float32"]
    serve += ["--host", "127.0.0.1", "--port", str(port)]
    with programs.listening(serve, port, env=os.environ | {"HF_HUB_OFFLINE": "1"}):
        answer = keyclips.answer_question(indexed, **SUIT, budget=4)
    assert (answer.choice, answer.model) == (2, str(folder))


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ("B", 1),
        (" C.", 2),
        ("(B) Green", 1),
        ("The answer is C", 2),
        ("Answer: A", 0),
        ("A green one", 1),
        ("F", None),
        ("I cannot tell", None),
        ("blue or green", None),
    ],
)
def test_a_reply_is_read_as_a_choice_or_as_none(reply, choice):
    assert prompts.read_choice(reply, SUIT["options"]) == choice


def test_options_are_lettered_once():
    assert prompts.unlabelled(["A. Red", "B. Blue"]) == ["Red", "Blue"]
    assert prompts.unlabelled(["J. Smith", "A. Jones"]) == ["J. Smith", "A. Jones"]
