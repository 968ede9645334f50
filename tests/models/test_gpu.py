"""Full-size models with random weights, so that nothing has to be downloaded."""

import numpy as np
import pytest
import torch

import keyclips
from keyclips.functions import close_default_libraries
from keyclips.models.encoder_torch import TorchImages
from tests.support import random_models, videos

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    return random_models.encoder(tmp_path_factory.mktemp("siglip"), full_size=True)


def test_bfloat16_on_the_gpu_agrees_with_float32(siglip):
    pictures = list(np.random.default_rng(0).integers(0, 255, (8, 224, 224, 3), np.uint8))
    tower = TorchImages(siglip, "cuda")
    assert tower.model.dtype == torch.bfloat16
    assert (tower.encode(pictures) * TorchImages(siglip, "cpu").encode(pictures)).sum(
        1
    ).min() > 0.99


def test_a_7b_qwen_answers_at_a_budget_of_32(siglip, tmp_path, monkeypatch):
    qwen = random_models.qwen(tmp_path / "qwen", full_size=True)
    torch.cuda.empty_cache()
    for name, value in {"HOME": tmp_path, "ENCODER": siglip, "ANSWER_MODEL": qwen}.items():
        monkeypatch.setenv(f"KEYCLIPS_{name}", str(value))
    monkeypatch.setenv("KEYCLIPS_SCREEN_TEXT", "false")
    video = videos.timecoded(tmp_path / "hd.mp4", seconds=65, fps=5, size=(1280, 720))
    assert keyclips.index_video(video).videos[0].state == "complete"
    answer = keyclips.answer_question(video, "Which?", ["a", "b"], budget=32, strategy="f2c")
    close_default_libraries()
    assert answer.model == str(qwen) and 5000 < answer.visual_tokens <= 32 * 598
