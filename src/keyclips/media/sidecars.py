"""Find a video's subtitle files, where players and meeting tools put them."""

import os
import re
import unicodedata
from bisect import bisect
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from keyclips.media import languages
from keyclips.media.identity import stamp
from keyclips.media.info import EXTENSIONS

_READ = re.compile(r"\.(srt|(web)?vtt|ass|ssa|sub|sbv|sa?mi|mpl|ttml2?|dfxp|itt)")
_GENERIC = (".txt", ".json", ".xml", ".docx")
_NOT_READ = re.compile(r"\.(idx|sup|scc|stl|lrc|srv[123]|json3|usf)")
_FOLDER = re.compile(r"sub(title)?s?|captions?|transcripts?")
# Words that describe a subtitle file, and are no part of the video's name.
_KIND = re.compile(
    "forced|foreign|signs|sdh|cc|default|full|auto|(auto)?generated|orig(inal)?|sub(title)?s?"
    "|closed|captions?|transcript(ion)?"
)
_REGION = r"(?:[-_](?:[a-z]{2}|han[st]|latn|cyrl|419)(?![^\W_]))?"
# Zoom adds the view and the size to a video's name, but not to its transcript's.
_VIEW = re.compile(r"(_(gallery|speaker|as|avo|gvo))*_\d{3,4}x\d{3,4}$|[ ._-]\(?\d{3,4}p\)?$")
_WORD = re.compile(r"[^\W_]+")
_MOST_UNUSED = 3


class Sidecar(NamedTuple):
    path: Path
    language: str | None
    forced: bool


@dataclass
class _Listing:
    """The subtitle files of one folder of videos."""

    videos: set[str]  # names without their endings
    by_video: dict[str, list[Sidecar]] = field(default_factory=dict)
    unclaimed: list[tuple[list[str], Path]] = field(default_factory=list)  # sorted, by words


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def may_be_other(path: Path) -> bool:
    """Whether it is no fault if a file is not subtitles: `talk.txt`, but not `captions.txt`."""
    last = _WORD.findall(_key(path.stem))[-1:]
    return path.suffix.lower() in _GENERIC and not any(map(_FOLDER.fullmatch, last))


def _sidecar(path: Path, tags: str) -> Sidecar:
    """`tags` is what the file's name has beyond the video's: `.en.forced`, ` (English)`."""
    found = re.finditer(rf"([^\W\d_]+){_REGION}", tags)
    known = next((tag for tag in found if languages.is_known(tag[1])), None)
    language = known and (known[0] if len(known[1]) <= 3 else languages.code(known[1]))
    rare = (t for t in tags.split(".") if re.fullmatch(r"[a-z]{2,3}(-\w+)*", t))
    language = language or next((t for t in rare if not _is_tag(t)), None)
    return Sidecar(path, language, bool({"forced", "foreign", "signs"} & {*_WORD.findall(tags)}))


def _is_tag(word: str) -> bool:
    return bool(_KIND.fullmatch(word)) or languages.is_known(word) or f".{word}" in EXTENSIONS


def _describes_subtitles(tags: str) -> bool:
    """Whether `talk` + `tags` is still about `talk`: `talk_en` is, but `talk_2` is another talk."""
    if tags.startswith("."):
        return not any(tag.isdigit() for tag in tags.split("."))
    return all(_is_tag(word) for word in re.findall(rf"([^\W_]+){_REGION}", tags))


def _owners(stem: str, aliases: dict[str, set[str]]) -> tuple[set[str], str]:
    """The videos with the longest name that `stem` starts with, and the rest of it. So
    `talk.part2.srt` belongs to `talk.part2.mp4` and not to `talk.mp4`."""
    for cut in reversed([*(found.start() for found in re.finditer(r"[\W_]", stem)), len(stem)]):
        if stem[:cut] in aliases and _describes_subtitles(stem[cut:]):
            return aliases[stem[:cut]], stem[cut:]
    return set(), stem


def _changed(folder: Path) -> int:
    return folder.stat().st_mtime_ns


@lru_cache(maxsize=8192)
def _entries(folder: Path, _changed: int) -> tuple[list[Path], list[Path]]:
    """The files, and the folders that are not links."""
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    entries = [entry for entry in entries if not entry.name.startswith("._")]
    folders = [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
    return [Path(entry) for entry in entries if not entry.is_dir()], folders


def _subfolders(folder: Path) -> list[Path]:
    return _entries(folder, _changed(folder))[1] if os.access(folder, os.R_OK) else []


def _subtitle_files(folder: Path) -> list[Path]:
    files = _entries(folder, _changed(folder))[0] if os.access(folder, os.R_OK) else []
    endings = ((path, path.suffix.lower()) for path in files)
    return [
        p
        for p, end in endings
        if end in _GENERIC or _READ.fullmatch(end) or _NOT_READ.fullmatch(end)
    ]


@lru_cache(maxsize=4096)
def _subtitle_folders(folder: Path, _changed: int) -> list[Path]:
    return [sub for sub in _subfolders(folder) if _FOLDER.fullmatch(_key(sub.name))]


@lru_cache(maxsize=4096)
def _listing(folders: tuple[Path, ...], changed: tuple[int, ...], extra: str | None) -> _Listing:
    """`folders` are the videos' own and its `Subs`. `extra` is a video with an unusual ending."""
    files = _entries(folders[0], changed[0])[0]
    videos = {_key(path.stem) for path in files if path.suffix.lower() in EXTENSIONS}
    listing = _Listing(videos | ({extra} if extra else set()))
    aliases: dict[str, set[str]] = {}
    for video in listing.videos:
        for alias in (video, _VIEW.sub("", video)):
            aliases.setdefault(alias, set()).add(video)
    for folder in folders:
        for path in _subtitle_files(folder):
            owners, tags = _owners(_key(path.stem), aliases)
            bare = re.sub(r"^\d+_", "", tags)
            if not owners and len(listing.videos) == 1 and _describes_subtitles(f"_{bare}"):
                owners = set() if may_be_other(path) else listing.videos  # `Subs/2_English.srt`
            for video in owners:
                listing.by_video.setdefault(video, []).append(_sidecar(path, tags))
            if not owners and not may_be_other(path):
                listing.unclaimed.append((_name_words(path.stem), path))
    listing.unclaimed.sort()
    return listing


def _name_words(stem: str) -> list[str]:
    words = _WORD.findall(_key(stem))
    return [w for w in words if not _is_tag(w) and not re.fullmatch(r"\d{3,4}(p|x\d+)", w)]


def _look_alike(first: list[str], second: list[str]) -> bool:
    """Names that start alike, and do not then differ in a number as two episodes do."""
    for at, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return at >= 2 and not (re.search(r"\d", one) and re.search(r"\d", other))
    return bool(first and second)


def _candidates(video: Path) -> tuple[list[Sidecar], list[Path]]:
    """The files that are named after the video, and those whose names only come close."""
    stem, folder = _key(video.stem), video.parent
    try:
        folders = (folder, *_subtitle_folders(folder, _changed(folder)))
        extra = None if video.suffix.lower() in EXTENSIONS else stem
        listing = _listing(folders, tuple(map(_changed, folders)), extra)
        own = list(listing.by_video.get(stem, []))
        for inner in (subs / video.stem for subs in folders[1:]):  # `Subs/talk/2_English.srt`
            if inner.is_dir() and not inner.is_symlink():
                own += [_sidecar(path, _key(path.stem)) for path in _subtitle_files(inner)]
    except OSError:
        return [], []
    words = _name_words(video.stem)
    at = bisect(listing.unclaimed, words, key=lambda entry: entry[0])
    near = listing.unclaimed[max(at - _MOST_UNUSED, 0) : at + _MOST_UNUSED]
    alone = len(listing.videos) == 1 and len(listing.unclaimed) <= _MOST_UNUSED
    return own, [path for other, path in near if alone or _look_alike(words, other)]


def _is_read(path: Path, video: Path) -> bool:
    """Links that lead out of the folder are not followed: whoever may read this video may not
    read just any file. A `.sub` beside an `.idx` is a DVD's pictures."""
    pictures = path.suffix.lower() == ".sub" and path.with_suffix(".idx").exists()
    inside = Path(os.path.realpath(path)).is_relative_to(video.parent)
    return inside and not pictures and not _NOT_READ.fullmatch(path.suffix.lower())


def find(video: Path) -> list[Sidecar]:
    return [sidecar for sidecar in _candidates(video)[0] if _is_read(sidecar.path, video)]


def unused(video: Path) -> list[str]:
    """A sentence for each file that looks like this video's subtitles and is not read."""
    own, alike = _candidates(video)
    return [
        f"{sidecar.path.relative_to(video.parent)} is not used: it is a link out of the folder, "
        "or its format cannot be read. Save it there as SRT, VTT or ASS."
        for sidecar in own
        if not _is_read(sidecar.path, video)
    ] + [
        f"{path.relative_to(video.parent)} is not used. If it belongs to this video, rename it "
        f"{video.stem}{path.suffix}."
        for path in alike[:_MOST_UNUSED]
    ]


def signature(video: Path) -> str:
    """Changes when a subtitle file is added, edited or removed."""
    own, alike = _candidates(video)
    stamped = [f"{sidecar.path.name} {stamp(sidecar.path)}" for sidecar in own]
    return "\n".join(stamped + [path.name for path in alike])
