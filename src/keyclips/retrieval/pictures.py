"""Score a video's stored pictures against a query: whole frames, their regions, and cut-outs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from keyclips.arrays import Box, Floats, Ints, unit
from keyclips.models import regions
from keyclips.models.queries import Query
from keyclips.selection.timeline import Timeline
from keyclips.store.codes import Regions
from keyclips.store.pictures import Chunk

_WHOLE_SHARE = 0.3  # of a sample's score; the rest is its best region's
_USUAL_SHARE = 0.5
_LASTING_SAMPLES = 7
_SHARED_CUT_OUT = 0.003  # the frame that was cut outranks the others that it stands for


@dataclass(frozen=True)
class Pictures:
    """Chunks of one track, joined. Their regions are too large to keep in memory."""

    timeline: Timeline
    rows: Mapping[int, slice]  # of each chunk's vectors
    # For each blob that has a cut-out: when and where it is, and that cut-out's row.
    blob_times: Floats
    blob_boxes: Floats
    blob_rows: Ints
    cut_outs: Floats

    @classmethod
    def of(cls, chunks: Sequence[Chunk]) -> Pictures:
        offsets = np.cumsum([0, *(len(chunk.vectors) for chunk in chunks)]).tolist()
        samples = np.concatenate([chunk.samples for chunk in chunks])
        times = samples["time"].copy()
        timeline = Timeline(
            times=times,
            seconds=samples["seconds"].copy(),
            ends=np.minimum(samples["end"], np.append(times[1:], np.inf)[: len(times)]),
            shots=np.cumsum(samples["cut"]) - samples["cut"],
            on_grid=samples["on_grid"].copy(),
            embedded=samples["embedded"].copy(),
            rows=np.repeat(offsets[:-1], [len(c.samples) for c in chunks]) + samples["row"],
            vectors=np.concatenate([chunk.vectors for chunk in chunks], dtype=np.float32),
        )
        blobs = [chunk.blobs[chunk.blobs["cut_out"] < len(chunk.cut_outs)] for chunk in chunks]
        firsts = np.cumsum([0, *(len(chunk.cut_outs) for chunk in chunks)])
        blob_samples: list[Ints] = [b["sample"] for b in blobs]
        blob_times = [c.samples["time"][at] for c, at in zip(chunks, blob_samples, strict=True)]
        # Two chunks may both hold the frame that is on screen at their border.
        earlier: Floats = np.append(-1, times)
        latest: Floats = np.maximum.accumulate(earlier)
        return cls(
            timeline.keep(times > latest[:-1]),
            {c.number: slice(*offsets[at : at + 2]) for at, c in enumerate(chunks)},
            np.concatenate(blob_times),
            np.concatenate(blobs)["box"],
            np.concatenate([firsts[at] + b["cut_out"] for at, b in enumerate(blobs)]),
            np.concatenate([chunk.cut_outs for chunk in chunks], dtype=np.float32),
        )


@dataclass(frozen=True)
class Leads:
    """What a closer look and the thresholds need to know of each sample."""

    promise: Floats  # how much a closer look may find
    focus: Floats  # the box to look at
    settled: Floats  # the score of what was embedded by itself, and needs no look
    lasting: Floats  # the score that holds for several seconds around it
    best_regions: Regions  # one for each of the timeline's vectors


@dataclass(frozen=True)
class Scored:
    """Every array has one entry for each sample of the timeline."""

    timeline: Timeline
    scores: Floats
    boxes: Floats  # where in the frame the score comes from
    leads: Leads | None = None  # None for a track without regions

    def things(self, samples: Ints) -> Floats:
        """The vector of each sample's best region."""
        assert self.leads
        best = Regions(self.leads.best_regions.records[self.timeline.rows[samples]])
        return unit(best.vectors(self.timeline.vectors_of(samples))[:, 1])


def _lasting(scores: Floats, runs: Ints) -> Floats:
    """The median of the samples around each, which are mirrored at the ends of its run."""
    reach = _LASTING_SAMPLES // 2
    first = np.searchsorted(runs, runs)[:, None]
    count = np.searchsorted(runs, runs, "right")[:, None] - first
    places = (np.arange(len(scores))[:, None] - first + np.arange(-reach, reach + 1)) % (2 * count)
    return np.sort(scores[first + np.minimum(places, 2 * count - 1 - places)])[:, reach]


def _best_cut_outs(
    pictures: Pictures, line: Timeline, queries: Floats, region: Box | None
) -> tuple[Floats, Floats]:
    """Each sample's best cut-out: its score, or minus infinity, and its box."""
    scores = (pictures.cut_outs @ queries.T).max(axis=1)[pictures.blob_rows]
    scores -= _SHARED_CUT_OUT * (np.diff(pictures.blob_rows, prepend=-1) == 0)
    places = np.minimum(np.searchsorted(line.times, pictures.blob_times), len(line) - 1)
    wanted = line.times[places] == pictures.blob_times
    if region:
        wanted &= regions.share_inside(pictures.blob_boxes, region) >= 0.5
    order = np.flatnonzero(wanted)[np.argsort(scores[wanted])]  # the best is assigned last
    best, boxes = np.full(len(line), -np.inf), np.zeros((len(line), 4))
    best[places[order]], boxes[places[order]] = scores[order], pictures.blob_boxes[order]
    return best, boxes


def by_frames(pictures: Pictures, line: Timeline, query: Query) -> Scored:
    """For a track without regions."""
    whole = np.max([line.relevance(row) for row in query.vectors], axis=0)
    cut, boxes = _best_cut_outs(pictures, line, query.vectors, None)
    # Of the frames that share a cut-out, the one that fits best as a whole leads.
    scores = whole + 0.99 * np.maximum(cut - whole, 0)
    return Scored(line, scores, np.where((cut > whole)[:, None], boxes, regions.BOXES[0]))


def by_regions(
    pictures: Pictures,
    line: Timeline,
    query: Query,
    read: Iterable[tuple[int, Regions]],
    region: Box | None,
) -> Scored:
    """`read` has the regions of some chunks, by number. The others count as whole frames."""
    frames = line.vectors @ query.for_regions.T
    parts = np.repeat(frames.max(axis=1, keepdims=True), len(regions.BOXES), axis=1)
    allowed = regions.within(region)
    is_read, best_regions = np.zeros(len(frames), bool), Regions.none(*line.vectors.shape)
    for number, stored in read:
        rows = pictures.rows[number]  # a chunk may have grown since these were counted
        own = Regions(stored.records[: rows.stop - rows.start])
        parts[rows, 1:] = (frames[rows, None] + own.products(query.for_regions)).max(axis=2)
        places = np.where(allowed[1:], parts[rows, 1:], -np.inf).argmax(axis=1)
        best_regions.records[rows] = np.take_along_axis(own.records, places[:, None], axis=1)
        is_read[rows] = True
    parts, is_read = parts[line.rows], is_read[line.rows]
    if not is_read.any():
        return by_frames(pictures, line, query)
    scene, best = parts[:, allowed].mean(axis=1), parts[:, allowed].max(axis=1)
    whole = parts[:, 0] if allowed[0] else (scene + best) / 2

    # A part of the view that always looks a little like the query should not get every look.
    usual = _USUAL_SHARE * np.median(parts[is_read], axis=0)
    unusual = np.where(allowed, parts - (usual - usual[allowed].mean()), -np.inf)
    cut, cut_boxes = _best_cut_outs(pictures, line, query.for_crops, region)
    boxes, focus = (
        regions.clipped(np.where((cut > best)[:, None], cut_boxes, locate(unusual)), region)
        for locate in (regions.extent, regions.focus)
    )
    scores, promise = (
        (1 - _WHOLE_SHARE) * np.maximum(top, cut) + _WHOLE_SHARE * whole
        for top in (best, unusual.max(axis=1))
    )
    settled = np.maximum(cut, whole if allowed[0] else -np.inf)
    # A shot may be too short for anything to last. Then what fills all of it counts.
    lasting = np.maximum(_lasting(scores, line.runs()), _lasting(whole, line.shots))
    leads = Leads(promise, focus, settled, lasting, best_regions)
    return Scored(line, scores, boxes, leads)
