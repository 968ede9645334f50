"""Download a checkpoint's large files so that an interrupted download resumes.

The hub client writes each attempt to a new temporary file, and leaves that behind if it is killed.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from huggingface_hub import get_hf_file_metadata, hf_hub_url, snapshot_download
from huggingface_hub.errors import DryRunError
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from keyclips.runtime import child

_LARGE_BYTES = 20_000_000
_SHA256_DIGITS = 64


def download(name: str, progress: Any, **selection: Any) -> Path:
    """As `snapshot_download`, which is left the small files. `progress` is a tqdm class."""
    try:
        plan = snapshot_download(name, dry_run=True, **selection)
    except DryRunError as error:  # which does not say whether the name or the network is wrong
        raise (error.__cause__ or error) from None
    bar = progress(unit="B")
    for file in plan:
        if (file.file_size or 0) < _LARGE_BYTES:
            continue
        if file.will_download:
            url = hf_hub_url(name, file.filename, revision=file.commit_hash)
            _resume(url, Path(file.local_path), bar)
        else:
            bar.update(file.file_size)
    folder: str = snapshot_download(name, tqdm_class=progress, **selection)
    return Path(folder)


def _resume(url: str, target: Path, bar: Any) -> None:
    """`target` is CACHE/REPOSITORY/snapshots/COMMIT/FILE."""
    about, repository = get_hf_file_metadata(url), target.parents[2]
    assert about.etag and about.size
    partial = repository / "blobs" / f"{about.etag}.partial"
    # The hub client's own lock, so no other program is writing the files that are deleted here.
    lock = FileLock(repository.parent / ".locks" / repository.name / f"{about.etag}.lock", 0.2)
    for path in (partial, target, Path(lock.lock_file)):
        path.parent.mkdir(parents=True, exist_ok=True)
    while not lock.is_locked:
        child.pulse()
        with suppress(Timeout):
            lock.acquire()
    try:
        for abandoned in partial.parent.glob(f"{about.etag}*.incomplete"):
            abandoned.unlink()
        if not target.exists():
            _complete(url, partial, about.size, bar)
            _verify(partial, about.etag)
            partial.replace(target)
    finally:
        lock.release()


def _complete(url: str, partial: Path, size: int, bar: Any) -> None:
    class Part(type(bar)):  # type: ignore[misc]
        def update(self, n: int) -> None:
            bar.update(n)

    with partial.open("ab") as file:
        bar.update(done := file.tell())
        if done < size:
            headers = build_hf_headers()
            http_get(
                url, file, resume_size=done, headers=headers, expected_size=size, tqdm_class=Part
            )


def _verify(partial: Path, etag: str) -> None:
    """A large file's ETag is its SHA-256. A power cut can leave zeros in a partial file."""
    if len(etag) == _SHA256_DIGITS:
        with child.computing(), partial.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if digest != etag:
            partial.unlink()
            raise OSError("a file arrived damaged, and was deleted")
