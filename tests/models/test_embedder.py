import numpy as np

from keyclips.arrays import unit
from keyclips.models import catalogue, hub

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
