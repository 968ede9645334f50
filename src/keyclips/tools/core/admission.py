"""Take a file, a folder or a URL into the library: hash it, measure it and record where it is."""

import os
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import xxhash
from filelock import FileLock

from keyclips.errors import CancelledError, InputError, MediaError
from keyclips.indexing import inside
from keyclips.indexing.children import Child
from keyclips.indexing.job import info_of, intact
from keyclips.media.identity import content_id, stamp
from keyclips.media.info import EXTENSIONS, MediaInfo
from keyclips.store import videos
from keyclips.store.videos import Location, StoredVideo
from keyclips.tools.core.session import Session
from keyclips.tools.core.tasks import Task

MAX_FOLDER_FILES = 10_000


@dataclass(frozen=True)
class Video:
    """A video of the library whose content is, right now, at `path`."""

    id: str
    path: Path
    info: MediaInfo
    stored: StoredVideo

    @classmethod
    def of(cls, stored: StoredVideo, path: Path | str) -> "Video":
        return cls(stored.id, Path(path), info_of(stored), stored)


def require_file(path: Path) -> str:
    """The file's stamp."""
    if now := stamp(path):
        if any(0xD800 <= ord(character) <= 0xDFFF for character in str(path)):
            raise MediaError(f"The name {path.name!a} is not valid Unicode. Rename the file.")
        return now
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{path} is a folder. Name one video; index_video takes folders.")
    cause = "is not an ordinary file" if os.path.exists(path) else "does not exist"  # noqa: PTH110
    raise MediaError(f"{path} {cause}. Check the path; list_videos shows what is indexed.")


def known(session: Session, path: Path) -> Video | None:
    """The video at `path`, if the file is untouched since it was hashed."""
    now = require_file(path)
    with session.store.read() as db:
        stored = videos.at(db, str(path))
    if stored and any(p.path == str(path) and p.stamp == now for p in stored.locations):
        return Video.of(stored, path)
    return None


def measure(session: Session, task: Task[Any], path: Path) -> MediaInfo:
    from keyclips.media.probe import probe

    info: MediaInfo = session.probes.get(
        path, require_file(path), lambda: session.decode(task, probe, path)
    )
    return info


def admit(
    session: Session, task: Task[Any], path: Path, *, trusted: bool, url: str | None = None
) -> Video:
    if video := known(session, path):
        place = next(place for place in video.stored.locations if place.path == str(path))
        if place.trusted >= trusted and url in (None, place.url):
            return video
        video_id, info, place = video.id, video.info, replace(place, trusted=trusted, url=url)
    else:
        place = Location(str(path), require_file(path), trusted, url)
        info = measure(session, task, path)
        video_id = content_id(path, lambda done: task.say(f"reading {path.name}: {done:.0%}"))
        if stamp(path) != place.stamp:
            raise MediaError(f"{path} is still being written. Ask again when it is finished.")
    with session.store.write() as db:
        videos.remember(db, video_id, asdict(info), place)
        stored = videos.by_id(db, video_id)
    assert stored
    return Video.of(stored, path)


def files_in(folder: Path) -> list[Path]:
    """Hidden files and folders are passed over; they hold thumbnails, caches and bins."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in EXTENSIONS]
        if len(found) > MAX_FOLDER_FILES:
            raise InputError(
                f"{folder} holds over {MAX_FOLDER_FILES:,} videos. Index its folders one by one."
            )
    if not found:
        raise InputError(f"{folder} holds no video or sound files. Check the path.")
    return found


def download_folder(session: Session, url: str) -> Path:
    return session.settings.folder("downloads") / xxhash.xxh3_64_hexdigest(url.encode())


def admit_url(session: Session, task: Task[Any], url: str) -> Video:
    from keyclips.media import download

    settings, folder = session.settings, download_folder(session, url)
    with FileLock(settings.folder("locks") / "download.lock"):
        with session.store.read() as db:
            stored = videos.at(db, url)
        if stored and (places := intact(stored)):
            return Video.of(stored, places[0].path)
        child = Child("downloader")  # a new one each time: its socket guard cannot be taken off
        try:
            path = child.call(
                download.download,
                url,
                folder,
                int(settings.max_download_mb * 1e6),
                None if settings.allow_private_urls else download.is_public,
                inside.report,
                report=lambda status: setattr(task, "status", status),
                cancelled=task.cancelled,
            )
            return admit(session, task, path.resolve(), trusted=True, url=url)
        except CancelledError:
            raise
        except Exception as error:
            # A broken connection is resumed; anything else would only waste the space.
            if "could not be downloaded" not in str(error):
                shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                folder.rmdir()
            raise
        finally:
            child.stop()
