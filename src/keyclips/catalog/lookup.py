"""From the `video` argument (an id, a path, a file name or a URL) to a video."""

import difflib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from keyclips.catalog import filters
from keyclips.catalog.access import Access
from keyclips.catalog.paths import is_url, plain_name, require_file, to_path
from keyclips.catalog.registry import Registry
from keyclips.errors import InputError, MediaError
from keyclips.media.identity import stamp
from keyclips.media.info import MediaInfo
from keyclips.runtime.caller import Caller
from keyclips.runtime.decoder import Decoder
from keyclips.runtime.tasks import Tasks
from keyclips.settings import Settings
from keyclips.states import SourceState
from keyclips.store import videos
from keyclips.store.database import Store
from keyclips.video import Video


def _name(text: str) -> str:
    return plain_name(Path(text).name).casefold()


class Catalog:
    def __init__(self, settings: Settings, store: Store, tasks: Tasks, decoder: Decoder) -> None:
        self._settings, self._store, self._tasks = settings, store, tasks
        self.registry = Registry(settings, store, decoder)

    def access(self, caller: Caller) -> Access:
        return Access(self._settings, self._store, caller)

    def identify(self, caller: Caller, text: str) -> Video | Path:
        """A video of the index, if an id or URL names it or its file is gone; else a path."""
        access, bare = self.access(caller), text.strip()
        with self._store.read() as db:
            stored = videos.at(db, bare) if is_url(bare) else videos.by_id(db, bare)
        if video := access.view(stored):
            return video
        if is_url(bare):
            raise InputError(f"{bare} has not been downloaded. Call index_video with it first.")
        path = to_path(text)
        if Path(bare).name == bare and not (stamp(path) and access.allows(path)):
            if found := _by_name(access, bare):
                return found
            if not os.path.lexists(path):
                raise InputError(
                    f"No video has the id or name {bare!r}, and no such file exists. "
                    f"{_suggestion(access, bare)}Call list_videos to see what is indexed, or "
                    "index_video with the file's full path."
                )
        access.require(path)
        return path

    def find(self, caller: Caller, text: str) -> Video:
        """The video with its content checked. A new or changed file is taken into the index.
        If the file is away, what is stored can still be used."""
        if is_url(text) and caller.trusted:  # others download only through index_video
            url = text.strip()
            return self._tasks.run(
                caller, ("url", url), "downloading", lambda task: self.registry.add_url(task, url)
            )
        found = self.identify(caller, text)
        if isinstance(found, Path):
            known = self.registry.at(caller, found)
            if not known or (found not in known.intact and os.path.lexists(found)):
                return self._add(caller, found)
            found = known
        video = self._verified(caller, found)
        if video.source is SourceState.CHANGED:
            raise video.source_error()
        return self._measured(caller, video)

    def find_file(self, caller: Caller, text: str) -> tuple[Path, MediaInfo]:
        """Like `find`, for tools that only decode: a new file is neither hashed nor recorded."""
        path = None if is_url(text) else self.identify(caller, text)
        if not isinstance(path, Path):
            if (video := self.find(caller, text)).source:
                raise video.source_error()
            return video.path, video.info
        key = ("probe", path, require_file(path))
        if (
            (known := self.registry.at(caller, path))
            and path in known.intact
            and not known.needs_probe
        ):
            return path, known.info
        return path, self._tasks.run(
            caller, key, f"reading {path.name}", lambda task: self.registry.probe(task, path)
        )

    def verified_videos(self, caller: Caller) -> tuple[list[Video], set[str]]:
        """All that the caller may read, once the files that were touched have been checked, and
        the ids of those that were growing."""
        found = self.access(caller).videos()
        if not (doubtful := [video for video in found if video.touched and not video.intact]):
            return found, set()
        for video in doubtful:
            self._verified(caller, video)
        return self.access(caller).videos(), {video.id for video in doubtful if video.growing}

    def narrow(
        self,
        caller: Caller,
        found: Sequence[Video],
        folder: str | os.PathLike[str] | None,
        after: date | str | None,
        before: date | str | None,
    ) -> filters.Filtered:
        """`after` and `before` have been parsed by the tool's schema."""
        assert not isinstance(after, str) and not isinstance(before, str)
        if after or before:  # an earlier release did not read the tags
            found = [self._measured(caller, video) for video in found]
        return filters.narrow(self._store, found, str(folder) if folder else None, after, before)

    def _measured(self, caller: Caller, video: Video) -> Video:
        return self._add(caller, video.path) if video.needs_probe and video.intact else video

    def _verified(self, caller: Caller, video: Video) -> Video:
        """Perhaps only the times or permissions of its file have changed, or it has grown."""
        for path in () if video.intact else video.touched:
            with suppress(MediaError):
                if (again := self._add(caller, path)).id == video.id:
                    return again
                video = replace(video, growing=())
        return video

    def _add(self, caller: Caller, path: Path) -> Video:
        def still_holds(video: Video) -> bool:
            now = self.registry.at(caller, path)
            return bool(now and now.digest == video.digest and path in (*now.intact, *now.growing))

        require_file(path)
        return self._tasks.run(
            caller,
            ("add", path),
            f"reading {path.name}",
            lambda task: self.registry.add_file(task, path),
            still_holds=still_holds,
        )


def _suggestion(access: Access, name: str) -> str:
    """Names are also compared without their extensions, which people leave out."""
    known = {
        _name(spelling): video.path.name
        for video in access.videos()
        for spelling in (video.id, video.path.name, video.path.stem)
    }
    near = difflib.get_close_matches(_name(name), known, 1)
    near = near or [spelling for spelling in known if len(name) > 2 and _name(name) in spelling]
    return f"Did you mean {known[near[0]]!r}? " if near else ""


def _by_name(access: Access, name: str) -> Video | Path | None:
    named = {
        place.path: video
        for video in access.videos()
        for place in video.locations
        if _name(place.path) == _name(name)
    }
    present = {place: video for place, video in named.items() if stamp(place)}
    if len({video.id for video in present.values()}) > 1:
        listed = "; ".join(f"{video.id} is {place}" for place, video in present.items())
        raise InputError(f"Several videos are named {name}: {listed[:900]}. Give an id.")
    if present:
        return Path(min(present))
    return named[min(named)] if named else None
