import shutil
from pathlib import Path

from keyclips.errors import InputError
from keyclips.results import Forgotten
from keyclips.tools import arguments as a
from keyclips.tools.caller import current_caller
from keyclips.tools.registry import tool


@tool("Forget a video", "forget", read_only=False, destructive=True)
def forget_video(video: a.Video) -> Forgotten:
    """Stop a video's indexing and delete its index, words, previews and download. The user's own
    file and exported clips are kept."""
    from keyclips.store import tracks, videos
    from keyclips.tools.core import admission, lookup
    from keyclips.tools.core.session import current_session

    session = current_session()
    found, access = lookup.identify(session, current_caller(), str(video))
    doomed = [found] if not isinstance(found, Path) else []
    if isinstance(found, Path):  # with the earlier contents of that file
        doomed = [
            stored
            for stored in access.library()
            if str(found) in (stored.last_path, *(place.path for place in stored.locations))
        ]
    if not doomed:
        raise InputError(f"{found} is not in the index. Call list_videos to see what is.")

    size, ids = session.store.size(), [stored.id for stored in doomed]
    with session.store.write() as db:
        removed = [
            t for own in tracks.of_videos(db, ids, session.encoder).values() for t in own.values()
        ]
        for video_id in ids:
            videos.remove(db, video_id)
    session.tasks.cancel(lambda key: isinstance(key, tuple) and key[1] in ids)
    for track in removed:
        session.timelines.drop(track.id)
        session.codes.drop(track.id)
    session.store.scrub()
    freed, kinds = max(size - session.store.size(), 0), [str(track.kind) for track in removed]

    for url in {place.url for stored in doomed for place in stored.locations}:
        if url and (folder := admission.download_folder(session, url)).exists():
            freed += sum(file.stat().st_size for file in folder.iterdir())
            shutil.rmtree(folder)
            kinds.append("download")
    last = doomed[-1]
    return Forgotten(
        video_id=last.id, path=last.last_path, removed=[*dict.fromkeys(kinds)], freed_bytes=freed
    )
