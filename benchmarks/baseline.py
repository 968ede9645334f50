"""The plain pipeline: a decoder, stock transformers, every second, batches of 16.

Run as a process, so that its time includes loading, as the product's does.
"""

import argparse
import json
import time
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from transformers import AutoImageProcessor, AutoTokenizer, SiglipTextModel, SiglipVisionModel

from keyclips.models import hub
from keyclips.models.catalogue import SIGLIP2


def with_pyav(path: Path) -> Iterator[Any]:
    import av

    with av.open(str(path)) as container:
        stream, second = container.streams.video[0], 0
        stream.codec_context.thread_type = "AUTO"
        for frame in container.decode(stream):
            if frame.time >= second - 1e-3:
                second += 1
                yield frame.to_ndarray(format="rgb24")


def with_decord(path: Path) -> Iterator[Any]:
    from decord import VideoReader

    reader = VideoReader(str(path))
    places = np.arange(0, len(reader), reader.get_avg_fps()).astype(int).tolist()
    for first in range(0, len(places), 16):
        yield from reader.get_batch(places[first : first + 16]).asnumpy()


def embed_video(frames: Iterator[Any], folder: Path, device: str, batch_size: int) -> np.ndarray:
    dtype = torch.float32 if device == "cpu" else torch.bfloat16
    model = SiglipVisionModel.from_pretrained(folder, dtype=dtype).to(device)
    processor, vectors = AutoImageProcessor.from_pretrained(folder), []
    began = time.perf_counter()
    for batch in batched(frames, batch_size, strict=False):
        inputs = processor(list(batch), return_tensors="pt").to(device, dtype=dtype)
        vectors.append(model(**inputs).pooler_output.float().cpu())
    print(time.perf_counter() - began)  # without loading
    return torch.nn.functional.normalize(torch.cat(vectors)).numpy()


def embed_texts(texts: list[str], folder: Path) -> tuple[np.ndarray, float]:
    """The vectors, and the median seconds for one."""
    model, tokenizer = (
        SiglipTextModel.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )
    vectors, taken = [], []
    for text in texts:
        began = time.perf_counter()
        tokens = tokenizer(
            [text.lower()],
            padding="max_length",
            max_length=64,
            truncation=True,
            return_tensors="pt",
        )
        vectors.append(model(tokens.input_ids).pooler_output)
        taken.append(time.perf_counter() - began)
    return torch.nn.functional.normalize(torch.cat(vectors)).numpy(), median(taken)


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["pyav", "decord", "texts", "text"])
    parser.add_argument("source", type=Path, nargs="?", help="a video, or a JSON list of texts")
    parser.add_argument("target", type=Path, nargs="?", help="the vectors, as .npy")
    parser.add_argument("--model", default=SIGLIP2)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch", type=int, default=16)
    args = parser.parse_args()
    folder = hub.fetch(args.model)
    if args.what == "text":
        print(embed_texts(["a red van at a gate"] * 25, folder)[1])
    elif args.what == "texts":
        np.save(args.target, embed_texts(json.loads(args.source.read_bytes()), folder)[0])
    else:
        frames = (with_pyav if args.what == "pyav" else with_decord)(args.source)
        np.save(args.target, embed_video(frames, folder, args.device, args.batch))


if __name__ == "__main__":
    main()
