import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from keyclips.arrays import unit
from keyclips.models import catalogue, hub
from keyclips.models.byte_pairs import BytePairs

TEXTS = ["hot reload", "¿Dónde está la biblioteca?", "The budget was approved on Tuesday. " * 30]


def test_int8_agrees_with_transformers_in_float32_also_past_the_local_window(embedder):
    import torch
    from transformers import AutoModel, AutoTokenizer

    folder = hub.fetch(catalogue.GRANITE)
    model = AutoModel.from_pretrained(folder, dtype=torch.float32)
    batch = AutoTokenizer.from_pretrained(folder)(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        exact = unit(model(**batch).last_hidden_state[:, 0].numpy())
    assert batch["input_ids"].shape[1] > model.config.local_attention
    assert (embedder.encode(TEXTS) * exact).sum(axis=1).min() >= 0.995


def test_a_vector_does_not_depend_on_its_batch(embedder):
    assert np.array_equal(embedder.encode(TEXTS)[1], embedder.encode(TEXTS[1:2])[0])


def test_empty_and_endless_texts_have_vectors(embedder):
    assert np.allclose(np.linalg.norm(embedder.encode(["", "word " * 5000]), axis=1), 1)


@pytest.fixture(scope="module")
def tokenizers(embedder, tmp_path_factory):
    source = hub.fetch(catalogue.GRANITE) / "tokenizer.json"
    whole = Tokenizer.from_file(str(source))
    whole.enable_truncation(64)
    return whole, BytePairs.open(source, tmp_path_factory.mktemp("tokens") / "tokens")


@given(st.lists(st.text(max_size=60) | st.sampled_from(TEXTS), min_size=1, max_size=4))
def test_a_partial_vocabulary_gives_the_tokens_of_the_whole_one(tokenizers, texts):
    whole, partial = tokenizers
    assert partial.encode(texts, 64) == [whole.encode(text).ids for text in texts]
