"""Delete a video from the index, as far as the caller can see it."""

from keyclips.store import answers, tracks, videos
from keyclips.store.database import Database
from keyclips.store.tracks import Track
from keyclips.tracks import KINDS
from keyclips.video import Video


def remove(db: Database, video: Video) -> list[Track]:
    """Returns the deleted tracks. A copy that the caller may not read keeps its entry, and the
    tracks that were made from the content alone."""
    stored, own = videos.by_id(db, video.id), tracks.of_videos(db, [video.id])[video.id]
    visible = {place.path for place in video.locations}
    hidden = [p.path for p in stored.locations if p.path not in visible] if stored else []
    if not hidden:
        videos.remove(db, video.id)
        return own
    answers.remove(db, video.id)
    videos.keep_only(db, video.id, hidden)
    removed = [t for t in own if t.kind in KINDS and visible & {*KINDS[t.kind].files_of(t)}]
    for track in removed:
        tracks.remove(db, track)
    return removed
