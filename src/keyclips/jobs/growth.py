"""Reopen the tracks of a recording that has grown, from a little before where it used to end."""

import math

from keyclips.media.info import MediaInfo
from keyclips.states import Outcome
from keyclips.store import leases, pictures, tracks, words
from keyclips.store.database import Database
from keyclips.tracks import KINDS

_UNFINISHED_SECONDS = 2  # the last frames and words of a growing file may be cut off


def reopen(db: Database, video_id: str, old: MediaInfo, new: MediaInfo) -> None:
    """What lies before that point stays stored, and is not indexed again."""
    for track in tracks.of_videos(db, [video_id])[video_id]:
        if not track.revision or track.kind not in KINDS:
            continue
        cues = [cue for _, cue in words.between(db, [track.id], 0, math.inf)]
        whole = max(min(old.duration, new.duration) - _UNFINISHED_SECONDS, 0)
        seconds = KINDS[track.kind].resume_point(whole, cues)
        words.truncate(db, track.id, seconds)
        pictures.truncate(db, track.id, seconds)
        done = min(seconds, old.duration * (1 if track.level else track.progress))
        changes: dict[str, object] = {"level": 0, "progress": done / new.duration}
        if not seconds or (old.warning and track.outcome is Outcome.PARTIAL):
            changes |= {"outcome": Outcome.WHOLE, "note": None}
        leases.drop_fulfilled(db, track)  # their owners no longer look after them
        tracks.advance(db, track, **changes)
