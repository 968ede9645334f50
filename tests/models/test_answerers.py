import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data
from transformers import AutoModelForImageTextToText

import keyclips
from keyclips.models.answerers import choice, families, local, smolvlm_tower
from keyclips.models.answerers.base import Ending, Footage, TooLargeError
from keyclips.selection.budget import tokens
from tests.support import programs, random_models

SUIT = {"question": "What colour is the astronaut's suit?", "options": ["Blue", "Green", "Orange"]}
FRAMES = [Footage([90, 91, 92], [np.full((56, 112, 3), 99, np.uint8)] * 3)]

pytestmark = pytest.mark.models


def load(folder):
    return families.family_of("tiny", folder)("tiny", folder, "cpu", lambda: None, folder)


@pytest.fixture(scope="module")
def tiny_qwen(tmp_path_factory):
    return random_models.qwen(tmp_path_factory.mktemp("qwen"))


def test_qwen_gets_each_clip_at_its_own_size_and_our_token_count_is_its_own(tiny_qwen):
    shapes = [(1, (1288, 728)), (2, (448, 252)), (3, (112, 56)), (4, (336, 168))]
    footage = [
        Footage([90 + n for n in range(count)], [np.zeros((height, width, 3), np.uint8)] * count)
        for count, (width, height) in shapes
    ]
    qwen = load(tiny_qwen)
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
        assert answer.clips == chosen.clips
        assert answer.visual_tokens == chosen.visual_tokens + 256 * len(answer.close_ups)


def test_a_real_openai_compatible_server_answers(smolvlm, indexed, monkeypatch):
    port = programs.free_port()
    monkeypatch.setenv("KEYCLIPS_ANSWER_URL", f"http://127.0.0.1:{port}/v1")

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


def test_qwen3_gets_its_own_grid_and_the_true_times(tmp_path):
    qwen = load(random_models.qwen3(tmp_path))
    lone = Footage([3600], [np.zeros((252, 448, 3), np.uint8)])
    inputs = qwen.inputs([*FRAMES, lone], "What?")
    assert inputs["video_grid_thw"].tolist() == [[2, 4, 8], [1, 16, 28]]
    text = qwen.processor.tokenizer.decode(inputs["input_ids"][0])
    assert all(f"<{time} seconds>" in text for time in (90.5, 92.0, 3600.0))
    assert qwen.generate([*FRAMES, lone], "What?", 3).ending is not Ending.WHOLE


def test_any_other_checkpoint_takes_images_within_its_context(tmp_path):
    model = load(random_models.llava(tmp_path))
    assert (
        model.inputs(FRAMES, "What?")["input_ids"] == model.model.config.image_token_id
    ).sum() == 12
    assert model.generate(FRAMES, "What?", 3).certainty > 0
    with pytest.raises(TooLargeError, match="room for 400") as raised:
        model.generate(FRAMES * 20, "What?", 3)
    assert raised.value.share < 0.5


def test_an_unusable_checkpoint_is_refused_without_its_weights(tmp_path):
    bare = random_models.llava(tmp_path / "bare", chat_template=None)
    for folder, reason in ((bare, "chat template"), (random_models.encoder(tmp_path), "'siglip'")):
        (folder / "model.safetensors").unlink()
        with pytest.raises(keyclips.KeyclipsError, match=reason):
            families.family_of("it", folder)


def test_a_checkpoints_own_sampling_and_penalty_are_ignored(tiny_qwen, tmp_path):
    folder = shutil.copytree(tiny_qwen, tmp_path / "penalised")
    path = folder / "generation_config.json"
    changes = {"do_sample": True, "temperature": 2.0, "repetition_penalty": 0.01}
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    assert load(folder).generate(FRAMES, "Why?", 8) == load(tiny_qwen).generate(FRAMES, "Why?", 8)


def test_an_overflow_in_float16_is_answered_in_bfloat16(tiny_qwen, monkeypatch):
    monkeypatch.setattr(local, "dtype_for", lambda device: torch.float16)
    qwen = load(tiny_qwen)
    last = qwen.model.model.visual.blocks[-1].mlp
    for layer in (last.up_proj, last.down_proj):
        layer.weight.data *= 50_000
    assert 0 < qwen.generate(FRAMES, "What?", 2).certainty <= 1
    assert qwen.model.dtype == torch.bfloat16


def test_a_loop_is_stopped_early(tiny_qwen):
    qwen, steps = load(tiny_qwen), []
    letter = qwen.processor.tokenizer.convert_tokens_to_ids("a")

    def always_that_letter(_module, _inputs, scores):
        steps.append(1)
        scores[..., letter] = 99

    qwen.model.lm_head.register_forward_hook(always_that_letter)
    assert qwen.generate([], "What?", 500).ending is Ending.LOOPING and len(steps) < 30


def test_running_out_of_memory_asks_for_less(tiny_qwen):
    qwen = load(tiny_qwen)
    qwen.model.lm_head.register_forward_hook(lambda *_: torch.empty(2**50))
    with pytest.raises(TooLargeError, match="out of memory"):
        qwen.generate(FRAMES, "What?", 2)


@pytest.mark.parametrize(
    ("gigabytes", "name"),
    [
        (80, "2.5-VL-7B"),
        (23, "2.5-VL-7B"),
        (16, "3-VL-4B"),
        (11, "3-VL-2B"),
        (7, "Smol"),
        (0, "Smol"),
    ],
)
def test_the_default_is_the_largest_that_fits_the_free_memory(gigabytes, name):
    names = choice.defaults_for(gigabytes)
    assert name in names[0] and "Smol" in names[-1]


def test_the_int8_tower_agrees_with_float32(smolvlm, encoder):
    model = AutoModelForImageTextToText.from_pretrained(smolvlm).model
    picture = np.array(Image.fromarray(data.astronaut()))
    pixels = torch.from_numpy(picture).permute(2, 0, 1)[None] / 127.5 - 1
    with torch.inference_mode():
        ours, theirs = (
            model.connector(tower(pixel_values=pixels).last_hidden_state)
            for tower in (
                smolvlm_tower.Int8Tower(smolvlm, encoder.cache, lambda: None),
                model.vision_model,
            )
        )
    assert torch.cosine_similarity(ours, theirs, -1).mean() > 0.99
