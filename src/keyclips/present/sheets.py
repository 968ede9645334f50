"""Contact sheets, drawn from the stored previews."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from keyclips.clock import format_time
from keyclips.media import images
from keyclips.media.images import Tile
from keyclips.results import Evidence
from keyclips.states import Match, State
from keyclips.store import pictures
from keyclips.store.database import Database
from keyclips.store.tracks import Track

_SHEET_SIDE = 1568  # Claude scales anything larger down
_SHEET_BYTES = 400_000


class Labelled(NamedTuple):
    jpeg: bytes
    label: str
    marked: bool = False
    box: Sequence[float] | None = None


def preview_at(db: Database, track: Track, time: float) -> tuple[float, bytes] | None:
    """A preview with the time that it shows. Before `ready`, that may be an earlier one."""
    preview = pictures.preview(db, track.id, time)
    if preview and track.level >= State.READY.level and preview[0] <= time:
        return time, preview[1]  # the frame repeats that one
    return preview


def contact_sheet(groups: Sequence[Sequence[Labelled]]) -> list[bytes]:
    """One sheet, in which the previews of a group stand side by side; none if there are none."""
    if not (groups := [group for group in groups if group]):
        return []
    decoded = [[Tile(images.tile_picture(one.jpeg), *one[1:]) for one in g] for g in groups]
    across = max(map(len, decoded))
    width, height = np.max([tile.picture.size for g in decoded for tile in g], axis=0).tolist()
    columns, strip = images.grid_for(len(groups), (width * across, height), _SHEET_SIDE)
    tiles: list[Tile | None] = []
    for group in decoded:
        for tile in group:
            tile.picture.thumbnail((max(strip[0] // across, 1), strip[1]))
        tiles += [*group, *[None] * (across - len(group))]
    return [images.jpeg_within(images.sheet(tiles, columns * across), _SHEET_BYTES)]


def ranked_sheet(
    db: Database, wanted: Mapping[int, tuple[Track, float, Sequence[float] | None]]
) -> list[bytes]:
    """One preview for each rank, given as its track, its time and the box to outline."""
    groups = []
    for rank, (track, time, box) in wanted.items():
        if preview := preview_at(db, track, time):
            label = f"#{rank}  {format_time(preview[0])}"
            groups.append([Labelled(preview[1], label, rank == 1, box)])
    return contact_sheet(groups)


def illustrate(db: Database, track: Track, result: Evidence) -> None:
    """Add the contact sheet."""
    clips = result.clips
    each = 4 if len(clips) <= 10 else 2 if len(clips) <= 24 else 1
    groups = []
    for clip in sorted(sorted(clips, key=lambda c: c.rank)[:64], key=lambda c: c.start_seconds):
        times = sorted(sorted(clip.frame_seconds, key=lambda t: abs(t - clip.peak_seconds))[:each])
        shown = dict(filter(None, (preview_at(db, track, time) for time in times)))
        shown = {t: jpeg for t, jpeg in shown.items() if t in times} or dict([*shown.items()][:1])
        peak = min(shown, key=lambda time: abs(time - clip.peak_seconds), default=None)
        box = clip.box if clip.match is not Match.NONE or clip.rank == 1 else None
        groups.append(
            [
                Labelled(
                    jpeg, f"#{clip.rank}  {format_time(t)}", t == peak, box if t == peak else None
                )
                for t, jpeg in shown.items()
            ]
        )
    result.images = contact_sheet(groups)
