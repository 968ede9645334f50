from pathlib import Path
from typing import TYPE_CHECKING

from keyclips.errors import InputError
from keyclips.results import Forgotten
from keyclips.runtime.caller import current_caller
from keyclips.tools import arguments as a
from keyclips.tools.registry import Command, tool

if TYPE_CHECKING:
    from keyclips.library import Library


@tool(
    "Forget a video",
    Command("forget", "Delete a video's index. The file itself is kept."),
    read_only=False,
    destructive=True,
)
def forget_video(library: "Library", video: a.Video) -> Forgotten:
    """Stop a video's indexing and delete its index, words, previews and download. The user's own
    file and exported clips are kept."""
    from keyclips.catalog import downloads
    from keyclips.jobs.removal import remove

    caller = current_caller()
    found = library.catalog.identify(caller, str(video))
    if not isinstance(found, Path):
        videos = [found]
    else:  # with the earlier contents of that file
        videos = [
            known
            for known in library.catalog.access(caller).videos()
            if found in (known.path, *(Path(place.path) for place in known.locations))
        ]
    if not videos:
        raise InputError(f"{found} is not in the index. Call list_videos to see what is.")

    size = library.store.size()
    with library.store.write() as db:
        tracks = [track for known in videos for track in remove(db, known)]
    for known in videos:
        library.tasks.cancel(known.id)
    library.drop_from_caches(tracks)
    library.store.scrub()
    freed, removed = max(size - library.store.size(), 0), [track.kind for track in tracks]
    notes = []
    for url in {place.url for known in videos for place in known.locations if place.url}:
        if (downloaded := downloads.delete(library.settings, url)) is None:
            notes.append("The download is in use. It is deleted at a later start of keyclips.")
        elif downloaded:
            freed += downloaded
            removed.append("download")
    return Forgotten(
        video_id=videos[-1].id,
        path=str(videos[-1].path),
        removed=[*dict.fromkeys(removed)],
        freed_bytes=freed,
        notes=notes,
    )
