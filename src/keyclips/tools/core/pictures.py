"""The stored pictures as selection and contact sheets need them."""

from collections.abc import Sequence

import numpy as np

from keyclips.errors import KeyclipsError, MediaError
from keyclips.media import images
from keyclips.media.images import Tile
from keyclips.models import queries
from keyclips.models.encoder import Encoder, open_encoder
from keyclips.selection.timeline import Timeline
from keyclips.store import pictures
from keyclips.store.pictures import Chunk
from keyclips.store.tracks import Track
from keyclips.tools.caller import Caller
from keyclips.tools.core.session import Session
from keyclips.tools.core.tasks import Task

_SHEET_SIDE = 1568  # Claude scales anything larger down
_SHEET_BYTES = 400_000

Labelled = tuple[bytes, str, bool]  # a preview, its label, and whether to mark it


def ready_encoder(session: Session, caller: Caller) -> Encoder:
    def load(task: Task[Encoder]) -> Encoder:
        encoder = open_encoder(session.encoder, session.settings, task.say)
        queries.prepare(encoder)
        return encoder

    return session.tasks.run("encoder", "loading the encoder", load, caller)


def require_recipe(track: Track, encoder: Encoder) -> None:
    if track.recipe != encoder.recipe:
        raise KeyclipsError("The encoder's weights have just changed. Call index_video again.")


def as_timeline(chunks: Sequence[Chunk]) -> Timeline:
    offsets = np.cumsum([0, *(len(chunk.vectors) for chunk in chunks)])
    samples = np.concatenate([chunk.samples for chunk in chunks])
    firsts = np.repeat(offsets[:-1], [len(chunk.samples) for chunk in chunks])
    times = samples["time"].copy()
    return Timeline(
        times=times,
        seconds=samples["seconds"].copy(),
        ends=np.minimum(samples["end"], np.append(times[1:], np.inf)[: len(times)]),
        shots=np.cumsum(samples["cut"]) - samples["cut"],
        on_grid=samples["on_grid"].copy(),
        embedded=samples["embedded"].copy(),
        rows=firsts + samples["row"],
        close_ups=firsts + np.concatenate([chunk.closest_rows for chunk in chunks]),
        vectors=np.concatenate([chunk.vectors for chunk in chunks], dtype=np.float32),
    )


def timeline_of(session: Session, track: Track) -> Timeline:
    def load() -> Timeline:
        with session.store.read() as db:
            chunks = pictures.load(db, track.id)
        if not any(len(chunk.samples) for chunk in chunks):
            raise MediaError("No frame of this video could be decoded. Give a copy that plays.")
        timeline = as_timeline(chunks)
        # Two chunks may both hold the frame that is on screen at their border.
        latest = np.maximum.accumulate(np.append(-1, timeline.times[:-1]))
        return timeline.keep(timeline.times > latest)

    timeline: Timeline = session.timelines.get(track.id, track.revision, load)
    return timeline


def previews_at(
    session: Session, wanted: Sequence[tuple[Track, float]]
) -> list[tuple[float, bytes] | None]:
    """Each preview with the time that it shows. Before `ready`, that may be an earlier one."""
    found = []
    with session.store.read() as db:
        for track, time in wanted:
            preview = pictures.preview(db, track.id, time)
            repeats = preview and track.level >= 2 and preview[0] <= time
            found.append((time, preview[1]) if preview and repeats else preview)
    return found


def contact_sheet(groups: Sequence[Sequence[Labelled]]) -> list[bytes]:
    """One sheet, in which the previews of a group stand side by side; none if there are none."""
    if not (groups := [group for group in groups if group]):
        return []
    decoded = [[Tile(images.from_jpeg(j), label, mark) for j, label, mark in g] for g in groups]
    across = max(map(len, decoded))
    width, height = np.max([tile.picture.size for g in decoded for tile in g], axis=0).tolist()
    columns, strip = images.grid_for(len(groups), (width * across, height), _SHEET_SIDE)
    tiles: list[Tile | None] = []
    for group in decoded:
        for tile in group:
            tile.picture.thumbnail((max(strip[0] // across, 1), strip[1]))
        tiles += [*group, *[None] * (across - len(group))]
    return [images.jpeg_within(images.sheet(tiles, columns * across), _SHEET_BYTES)]
