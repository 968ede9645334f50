"""Find a checkpoint on disk, downloading it only when it is not there.

Every loader is handed a local folder, so nothing else in the product talks to the hub.
"""

import json
import threading
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import xxhash

from keyclips.errors import ModelError
from keyclips.models.catalogue import DOWNLOAD_GB, REVISIONS
from keyclips.runtime import child
from keyclips.runtime.children import Child, ChildLostError

Report = Callable[[str], None]

_PREPROCESSING = 1
_REPORT_SECONDS = 0.5

# No pickles and no code.
_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"]
_SUBFOLDERS = ["*/*"]
# For every `from_pretrained`: no network and no remote code.
SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


def read_config(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    return config


def read_header(weights: Path) -> tuple[int, dict[str, Any]]:
    """Where the data of a safetensors file starts, and each tensor's shape and offsets in it."""
    with weights.open("rb") as file:
        tensors = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        tensors.pop("__metadata__", None)
        return file.tell(), tensors


def _is_whole(folder: Path, files: Sequence[str]) -> bool:
    """A download that was interrupted leaves a folder with only some of the files."""
    if files:
        return all((folder / file).exists() for file in files)
    index = folder / "model.safetensors.index.json"
    weights = ["model.safetensors"]
    if index.exists():
        weights = list(set(json.loads(index.read_bytes())["weight_map"].values()))
    # A model of text alone has no processor. Sentence Transformers marks it with modules.json.
    inputs = "tokenizer.json" if (folder / "modules.json").exists() else "*processor_config.json"
    needed = ["config.json", "tokenizer_config.json", inputs, *weights]
    return all(any(folder.glob(pattern)) for pattern in needed)


def on_disk(name: str, files: Sequence[str] = ()) -> Path | None:
    """The folder of a checkpoint that needs no download."""
    if Path(name).is_dir():
        return Path(name)
    if name in REVISIONS:  # nearly every call asks for one of these, and the client is slow to load
        from huggingface_hub.constants import HF_HUB_CACHE

        folder = Path(
            HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", REVISIONS[name]
        )
        return folder if _is_whole(folder, files) else None
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, [*files, "config.json"][0])
    except ValueError:
        return None
    if isinstance(config, str) and _is_whole(Path(config).parent, files):
        return Path(config).parent
    return None


def fetch(
    name: str,
    report: Report = lambda text: None,
    stall_seconds: float = 120,
    files: Sequence[str] = (),
) -> Path:
    """The folder of a checkpoint, given its hub name or its folder. `files` are for a model that
    is no transformers checkpoint: all that it needs."""
    folder = on_disk(name, files) or _download(name, report, stall_seconds, files)
    if not _is_whole(folder, files):
        raise ModelError(
            f"The model {name} lacks its config, tokenizer, processor or safetensors weights "
            "(pickled weights are never loaded). Choose a complete transformers checkpoint."
        )
    return folder


def fetch_description(name: str, report: Report, stall_seconds: float) -> Path:
    """A folder with all of a checkpoint that is small. It may lack the weights."""
    return on_disk(name) or _download(name, report, stall_seconds, _FILES[:-1])


def _download(name: str, report: Report, stall_seconds: float, files: Sequence[str]) -> Path:
    """In a process of its own, since some of the hub client's requests have no time limit."""
    report(f"downloading {name}")
    with Child("model downloader") as process:
        try:
            return process.call(_snapshot, name, files, silence=stall_seconds, report=report)
        except ChildLostError as error:
            cause = f"nothing came for {stall_seconds:g} s" if error.hung else str(error)
            raise _not_downloaded(name, cause) from error


def _not_downloaded(name: str, cause: str) -> ModelError:
    return ModelError(
        f"The model {name} could not be downloaded ({cause}). Check its name, the network and "
        "free disk space, or set KEYCLIPS_ENCODER, KEYCLIPS_ANSWER_MODEL, KEYCLIPS_SPEECH_MODEL "
        "or KEYCLIPS_WORD_MODEL to a local folder; then ask again."
    )


def _snapshot(name: str, files: Sequence[str]) -> Path:
    with child.computing():
        from tqdm.auto import tqdm

        from keyclips.models import weights

    size = f" of {DOWNLOAD_GB[name]} GB" if name in DOWNLOAD_GB else ""

    class Progress(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            self.received = self.reported_at = 0.0
            self.counts_bytes = options.get("unit") == "B"
            super().__init__(args[0] if args else None, disable=True)

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            if n and self.counts_bytes and time.monotonic() - self.reported_at > _REPORT_SECONDS:
                self.reported_at = time.monotonic()
                child.report(f"downloading {name}: {self.received / 1e9:.2f} GB{size}")

    # tqdm's own lock is a named semaphore, which Python reports as leaked when this process ends.
    tqdm.set_lock(threading.RLock())
    try:
        # The small files first: whole weights then mean a whole checkpoint.
        for patterns in [list(files)] if files else (_FILES[:-1], _FILES):
            folder = weights.download(
                name,
                Progress,
                revision=REVISIONS.get(name),
                allow_patterns=patterns,
                ignore_patterns=_SUBFOLDERS,
            )
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise _not_downloaded(name, cause) from error
    return folder


def recipe_of(folder: Path) -> str:
    """Vectors are compared only if the recipes of their encoders are equal."""
    return f"{fingerprint(folder)}/{_PREPROCESSING}"


def fingerprint(folder: Path) -> str:
    """A short digest of a checkpoint's weights and preprocessing, the same for any copy."""
    files = [*folder.glob("*.safetensors"), *folder.glob("*processor_config.json")]
    return _fingerprint(tuple((path, path.stat().st_ctime_ns) for path in sorted(files)))


@lru_cache(maxsize=8)
def _fingerprint(files: tuple[tuple[Path, int], ...]) -> str:
    digest = xxhash.xxh3_64()
    for path, _changed in files:
        with path.open("rb") as file:
            if path.suffix == ".json":
                digest.update(file.read())
                continue
            start, tensors = read_header(path)
            for _name, tensor in sorted(tensors.items()):
                first, last = tensor["data_offsets"]
                file.seek(start + first)
                digest.update(file.read(min(1024, last - first)))
    return digest.hexdigest()
