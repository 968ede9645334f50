"""An hour of 1080p to `complete` on a GPU, and a 7B Qwen at K = 32.

The weights are random and full-size, so nothing is downloaded: times are true, answers are not.
"""

import os
import shutil
import subprocess
import sys
from functools import partial
from importlib.util import find_spec

import torch

import keyclips
from benchmarks import footage, harness
from tests.support import random_models


def main() -> None:
    args = harness.parser(__doc__).parse_args()
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a CUDA device.")
    work = args.work
    part = footage.splice(args.footage, work, 3, 10, 1080).path
    video = footage.joined(work / "hour-1080.mp4", [part] * 6)
    encoder = random_models.encoder(work / "random-siglip", full_size=True)
    qwen = random_models.qwen(work / "random-qwen", full_size=True)
    torch.cuda.empty_cache()
    shutil.rmtree(work / "gpu", ignore_errors=True)
    settings = {
        "HOME": work / "gpu",
        "ENCODER": encoder,
        "ANSWER_MODEL": qwen,
        "SCREEN_TEXT": "false",
        "WORD_MODEL": "off",
    }
    os.environ.update({f"KEYCLIPS_{name}": str(value) for name, value in settings.items()})

    ours = harness.seconds(partial(harness.run, "index", video))
    rows = [("keyclips to complete", f"{ours:.1f}", "1.0")]
    for decoder in ("decord", "pyav") if find_spec("decord") else ("pyav",):
        command = [sys.executable, "-m", "benchmarks.baseline", decoder, video, work / "plain.npy"]
        command += ["--model", encoder, "--device", "cuda", "--batch", "256"]
        taken = harness.seconds(partial(subprocess.run, command, check=True))
        rows.append((f"{decoder}, bfloat16, batches of 256", f"{taken:.1f}", f"{taken / ours:.1f}"))
    for state in ("cold", "warm"):
        ask = partial(keyclips.answer_question, video, f"Is it {state}?", ["Yes", "No"], budget=32)
        rows.append((f"7B answer at K = 32, {state}", f"{harness.seconds(ask):.1f}", ""))
    harness.report(torch.cuda.get_device_name(), ("", "seconds", "times keyclips'"), rows)


if __name__ == "__main__":
    main()
