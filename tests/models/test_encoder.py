import numpy as np
import pytest
import torch
from PIL import Image

import keyclips
from examples.sample_video import SCENES, photograph
from keyclips.models import patch_reuse, queries, regions
from keyclips.models.encoder import Encoder
from keyclips.models.encoder_torch import TorchImages, TorchTexts
from keyclips.settings import Settings
from tests.support import random_models, videos

PICTURES = [np.asarray(photograph(name).resize((224, 224))) for name in SCENES]
TEXTS = ["A Rocket On Its Launch Pad", "a cup of coffee", "galaxies", "a cat", "an astronaut"]


def test_int8_towers_agree_with_transformers_in_float32(encoder):
    assert encoder.measured
    exact = TorchImages(encoder.folder, "cpu").encode(PICTURES)
    cosines = (encoder.images().encode(PICTURES) * exact).sum(axis=2)
    assert cosines.shape == (5, len(regions.BOXES)) and cosines[:, 0].mean() >= 0.99
    assert cosines.mean() >= 0.98
    texts = encoder.texts().encode(TEXTS)
    assert (texts * TorchTexts(encoder.folder).encode(TEXTS)).sum(axis=1).min() >= 0.997
    assert (texts @ exact[:, 0].T).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]


def test_a_small_change_is_embedded_from_its_own_patches_and_still_shows(encoder):
    before, after = PICTURES[0], PICTURES[0].copy()
    after[150:198, 20:68] = np.asarray(Image.fromarray(PICTURES[3]).resize((48, 48)))
    (group,) = patch_reuse.groups(np.stack([patches_of(before), patches_of(after)]))
    assert group.followers[1].sum() == 16
    first, reused, repeated = encoder.images().encode([before, after, before])
    (whole,) = encoder.images().encode([after])
    assert (repeated * first).sum(axis=1).min() > 0.995
    cat = queries.for_search(encoder, "a cat").for_regions[0]
    without, with_reuse, in_full = ((vectors @ cat).max() for vectors in (first, reused, whole))
    assert with_reuse - without > 0.9 * (in_full - without) > 0.05


def patches_of(picture):
    return picture.reshape(14, 16, 14, 48).swapaxes(1, 2).reshape(196, 768)


def test_a_vector_does_not_depend_on_unlike_pictures_in_its_batch(encoder):
    assert np.array_equal(
        encoder.images().encode(PICTURES[:3])[2], encoder.images().encode(PICTURES[2:3])[0]
    )


@pytest.mark.parametrize("text", ["One more sentence. " * 60, "word " * 300, "字" * 400])
def test_a_long_text_is_split_and_nothing_is_dropped(text, encoder):
    pieces = queries.pieces(text.strip(), encoder.texts())
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")
    assert max(map(encoder.texts().count, pieces)) <= 64


@pytest.mark.parametrize("family", ["clip", "siglip", "siglip2"])
def test_each_family_is_encoded_as_its_own_processor_would(family, tmp_path):
    from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

    folder = random_models.encoder(tmp_path / family, family)
    ours, model = (
        Encoder(folder, Settings(home=tmp_path, device="cpu")),
        AutoModel.from_pretrained(folder),
    )
    picture = np.array(photograph("coffee", ours.images().size or (640, 360)))
    padding = (
        {}
        if family == "clip"
        else {"padding": "max_length", "max_length": 64, "padding_side": "right"}
    )
    tokens = AutoTokenizer.from_pretrained(folder)(
        ["a cat"], return_tensors="pt", **padding
    ).input_ids
    with torch.inference_mode():
        output = model(
            tokens, **AutoImageProcessor.from_pretrained(folder)(picture, return_tensors="pt")
        )
    assert ours.images().encode([picture])[:, 0] == pytest.approx(
        output.image_embeds.numpy(), abs=1e-4
    )
    assert ours.texts().encode(["A Cat", "a longer text"])[:1] == pytest.approx(
        output.text_embeds.numpy(), abs=1e-4
    )


def test_the_batch_is_halved_when_memory_runs_out(tmp_path):
    tower = TorchImages(random_models.encoder(tmp_path), "cpu")
    pictures = list(np.random.default_rng(0).integers(0, 255, (11, 32, 32, 3), np.uint8))
    expected = tower.encode(pictures)

    def small_device(_, inputs):
        if len(inputs[0]) > 3:
            raise torch.OutOfMemoryError

    tower.model.vision_model.embeddings.patch_embedding.register_forward_pre_hook(small_device)
    assert tower.encode(pictures) == pytest.approx(expected, abs=1e-5)
    assert tower.batch == 2


def test_a_changed_encoder_never_meets_the_old_vectors(indexed, tmp_path, monkeypatch):
    def scores(video):
        return [clip.score for clip in keyclips.select_key_clips(video, "a cat").clips]

    before = scores(indexed)
    monkeypatch.setenv("KEYCLIPS_ENCODER", str(random_models.encoder(tmp_path / "model", "clip")))
    assert keyclips.list_videos().videos[0].state == "queued"
    assert "not searchable" in " ".join(keyclips.search_videos("a cat").notes)
    video = videos.stills(tmp_path / "short.mp4", ("chelsea", 2))
    scores(video)
    random_models.encoder(tmp_path / "model", "clip", seed=1)  # the same name, other weights
    replaced = scores(video)
    keyclips.forget_video(video)
    assert scores(video) == replaced
    monkeypatch.delenv("KEYCLIPS_ENCODER")
    assert scores(indexed) == before


def test_pickled_weights_are_refused(home, sample, tmp_path, monkeypatch):
    folder = random_models.encoder(tmp_path / "model")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    monkeypatch.setenv("KEYCLIPS_ENCODER", str(folder))
    (video,) = keyclips.index_video(sample).videos
    assert video.state == "failed" and "safetensors" in video.error
