"""Find the subtitle files that lie beside a video."""

import os
import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from keyclips.media.identity import stamp
from keyclips.media.info import EXTENSIONS

_SUBTITLES = (".srt", ".vtt", ".ass", ".ssa")


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=4096)
def _by_video(folder: Path, _changed: int) -> dict[str, list[tuple[str, str | None]]]:
    """Each subtitle file goes to the longest video name that it starts with, so that
    `talk.part2.srt` belongs to `talk.part2.mp4` and not to `talk.mp4`."""
    names = sorted(entry.name for entry in os.scandir(folder))
    videos = {_key(Path(name).stem) for name in names if Path(name).suffix.lower() in EXTENSIONS}
    found: dict[str, list[tuple[str, str | None]]] = {}
    for name in (name for name in names if name.lower().endswith(_SUBTITLES)):
        parts = _key(Path(name).stem).split(".")
        for count in range(len(parts), 0, -1):
            stem, tags = ".".join(parts[:count]), parts[count:]
            if any(tag.isdigit() for tag in tags):  # `lecture.2.srt` is another lecture's
                break
            tags = [tag for tag in tags if f".{tag}" not in EXTENSIONS]
            language = next((t for t in tags if re.fullmatch(r"[a-z]{2,3}([-_]\w+)*", t)), None)
            found.setdefault(stem, []).append((name, language))
            if stem in videos:
                break
    return found


def find(video: Path) -> list[tuple[Path, str | None]]:
    """Each file with the language in its name. Links that lead out of the folder are not
    followed: whoever may read this video may not read just any file."""
    try:
        listed = _by_video(video.parent, video.parent.stat().st_mtime_ns).get(_key(video.stem), [])
    except OSError:
        return []
    files = [(video.parent / name, language) for name, language in listed]
    return [pair for pair in files if pair[0].resolve().is_relative_to(video.parent)]


def signature(video: Path) -> str:
    """Changes when a subtitle file is added, edited or removed."""
    return "\n".join(f"{path.name} {stamp(path)}" for path, _ in find(video))
