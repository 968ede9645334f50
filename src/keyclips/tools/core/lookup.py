"""From the `video` argument (an id, a path or a file name) to a video."""

import os
import unicodedata
from pathlib import Path

from keyclips.errors import InputError
from keyclips.indexing.job import intact, lost_source
from keyclips.media.identity import stamp
from keyclips.media.info import MediaInfo
from keyclips.store import videos
from keyclips.store.videos import StoredVideo
from keyclips.tools.caller import Caller
from keyclips.tools.core import admission
from keyclips.tools.core.access import Access, is_url, to_path
from keyclips.tools.core.admission import Video
from keyclips.tools.core.session import Session


def _name(text: str) -> str:
    return unicodedata.normalize("NFC", Path(text).name).casefold()


def identify(session: Session, caller: Caller, text: str) -> tuple[StoredVideo | Path, Access]:
    """A video of the library, if an id or URL names it or its file is gone; else a path."""
    access, bare = Access(session, caller), text.strip()
    with session.store.read() as db:
        stored = videos.at(db, bare) if is_url(bare) else videos.by_id(db, bare)
    if stored and (visible := access.visible(stored)):
        return visible, access
    if is_url(bare):
        raise InputError(f"{bare} has not been downloaded. Call index_video with it first.")
    path = to_path(text)
    if Path(bare).name == bare and not (stamp(path) and access.allows(path)):
        named = {
            place: video
            for video in access.library()
            for place in (p.path for p in video.locations)
            if _name(place) == _name(bare)
        }
        present = {place: video for place, video in named.items() if stamp(place)}
        if len({video.id for video in present.values()}) > 1:
            listed = "; ".join(f"{video.id} is {place}" for place, video in present.items())
            raise InputError(f"Several videos are named {bare}: {listed[:900]}. Give an id.")
        if named:
            return (Path(min(present)) if present else named[min(named)]), access
        if not os.path.lexists(path):
            raise InputError(
                f"No video has the id or name {bare!r}, and no such file exists. Call list_videos "
                "to see what is indexed, or index_video with the file's full path."
            )
    access.require(path)
    return path, access


def find(session: Session, caller: Caller, text: str) -> Video:
    """The video with its content checked. A new or changed file is taken into the library."""
    if is_url(text) and not caller.over_mcp:
        url = text.strip()
        return session.tasks.run(
            ("url", url),
            "downloading",
            lambda task: admission.admit_url(session, task, url),
            caller,
        )
    found, _ = identify(session, caller, text)
    if isinstance(found, Path):
        return admission.known(session, found) or _admit(session, caller, found)
    if places := intact(found):
        return Video.of(found, places[0].path)
    for place in found.locations:  # perhaps only its times or permissions changed
        if (
            stamp(place.path)
            and (video := _admit(session, caller, Path(place.path))).id == found.id
        ):
            return video
    raise lost_source(found)


def _admit(session: Session, caller: Caller, path: Path) -> Video:
    return session.tasks.run(
        ("admit", path, stamp(path), caller.over_mcp),
        f"reading {path.name}",
        lambda task: admission.admit(session, task, path, trusted=not caller.over_mcp),
        caller,
    )


def find_file(session: Session, caller: Caller, text: str) -> tuple[Path, MediaInfo]:
    """Like `find`, for tools that only decode: a path is neither hashed nor recorded."""
    found = None if is_url(text) else identify(session, caller, text)[0]
    if not isinstance(found, Path):
        video = find(session, caller, text)
        return video.path, video.info
    if indexed := admission.known(session, found):
        return found, indexed.info
    return found, session.tasks.run(
        ("measure", found, stamp(found)),
        f"reading {found.name}",
        lambda task: admission.measure(session, task, found),
        caller,
    )
