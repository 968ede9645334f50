"""`keyclips index FOLDER --watch`: keep a folder indexed until the command is stopped."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import watchfiles

from keyclips.catalog.folders import list_folder
from keyclips.catalog.paths import to_path
from keyclips.cli import printing
from keyclips.errors import InputError
from keyclips.library import Library
from keyclips.results import Videos
from keyclips.states import State, TrackState

_TICK_MILLISECONDS = 1000
_RESCAN_SECONDS = 60  # network shares announce no changes
_SETTLING_SECONDS = 3
_GROWTH_SECONDS = 30  # each look at a growing file reads it, and indexes its last minute again


def follow(library: Library, typed: str, *, as_json: bool) -> None:
    """Indexing goes on in the background. A video is printed whenever its state has changed."""
    folder = to_path(typed)
    if not folder.is_dir():
        raise InputError(f"--watch follows a folder, and {folder} is none. Name a folder.")
    print(printing.plain(f"Watching {folder}. Ctrl-C stops."), file=sys.stderr)
    indexed: dict[Path, str | None] = {}
    printed: set[object] = set()
    due, indexed_at, is_busy = 0.0, -float("inf"), False

    def show(result: Videos) -> bool:
        """Whether any track is still to be finished."""
        news = {(v.path, v.state, v.duration_seconds, v.error): v for v in result.videos}
        notes = [note for note in result.notes if note not in printed]
        if videos := [video for key, video in news.items() if key not in printed]:
            shown = Videos(videos=videos, total=len(videos), notes=notes)
            print(shown.model_dump_json()) if as_json else printing.show(shown)
            sys.stdout.flush()
            printed.update(news, notes)
        states = {track.state for video in result.videos for track in video.tracks.values()}
        return TrackState.WORKING in states or any(v.state is State.QUEUED for v in result.videos)

    events = watchfiles.watch(
        folder,
        rust_timeout=_TICK_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    with suppress(KeyboardInterrupt):
        for changes in events:
            now = time.monotonic()
            due = min(due, now + _SETTLING_SECONDS) if changes else due
            if now >= due:
                due, stamps = now + _RESCAN_SECONDS, list_folder(folder).stamps
                if stamps.keys() == indexed.keys() and now < indexed_at + _GROWTH_SECONDS:
                    due = indexed_at + _GROWTH_SECONDS
                elif stamps and stamps != indexed:
                    is_busy = show(library.index_video(folder, wait_seconds=0))
                    indexed, indexed_at = stamps, time.monotonic()
            elif is_busy:
                is_busy = show(library.list_videos(limit=1000, folder=folder))
