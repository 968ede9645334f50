"""The three passes over a video's pictures. Each plans which times to decode in a chunk, and
turns those frames into a draft of the chunk, which lacks only the new vectors."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keyclips.arrays import Floats, Pixels
from keyclips.media import images, lighting
from keyclips.media.info import MediaInfo
from keyclips.media.picture import Frame
from keyclips.store.pictures import BLOB, CHUNK_SECONDS, SAMPLE, Chunk
from keyclips.tracks.pictures import cut_outs, novelty

Seen = Iterable[tuple[float, Frame | None]]

_LOOKS_A_SECOND = 4  # a shot of 0.3 s cannot fall between two looks
_LEAST_GAP, _LONGEST_GAP, _FILLED_GAP = 3, 11, 6  # seconds between the sparse pass's frames
_MOST_SPARSE = 14
_JUST_AFTER = 0.02


@dataclass
class Draft:
    number: int
    samples: NDArray[Any]
    old: Chunk | None  # its vectors are kept; rows after them belong to `pictures`
    pictures: list[Pixels] = field(default_factory=list)
    previews: dict[float, bytes] = field(default_factory=dict)
    blobs: NDArray[Any] = field(default_factory=lambda: np.zeros(0, BLOB))
    wanted_cut_outs: int = 0  # with the old chunk's
    cut_outs: list[Pixels] = field(default_factory=list)  # those after the old chunk's

    def add(self, picture: Pixels) -> int:
        """The row that the picture's vector will have."""
        self.pictures.append(picture)
        return (len(self.old.vectors) if self.old else 0) + len(self.pictures) - 1


@dataclass
class _Glimpse:
    """What is kept of a frame until its chunk has been seen whole."""

    time: float
    seconds: float
    on_grid: bool
    thumbnail: Pixels
    picture: Pixels
    preview: Pixels


def _whole_second(time: float) -> int:
    return math.ceil(time - 0.002)


class Pass(ABC):
    """`size` is the encoder's input size, or None for the picture's own shape."""

    def __init__(self, info: MediaInfo, size: tuple[int, int] | None) -> None:
        self._end, self._size = info.picture_end, size
        self._source_size = (info.width, info.height)

    def span(self, number: int) -> tuple[float, float]:
        return number * CHUNK_SECONDS, min((number + 1) * CHUNK_SECONDS, self._end)

    @abstractmethod
    def times(self, number: int, old: Chunk | None) -> list[float]: ...

    @abstractmethod
    def draft(self, number: int, old: Chunk | None, seen: Seen) -> Draft: ...

    def blobs_to_cut(self, draft: Draft) -> NDArray[Any]:
        """The first blob of each cut-out that this pass adds, in time order."""
        done = len(draft.old.cut_outs) if draft.old else 0
        return np.sort(cut_outs.firsts(draft.blobs)[done : draft.wanted_cut_outs], order="sample")

    def _want_all_cut_outs(self, draft: Draft) -> None:
        draft.wanted_cut_outs = int(cut_outs.are_sharp(draft.blobs, self._source_size).sum())

    def add_cut_outs(
        self, draft: Draft, blobs: NDArray[Any], frames: Iterable[Frame | None]
    ) -> None:
        """`frames` are those of the blobs, decoded again: they are too big to keep."""
        size = self._size or (336, 336)
        black = np.zeros((*size, 3), np.uint8)
        pictures = [
            cut_outs.cut_out(frame, box, size) if frame else black
            for box, frame in zip(blobs["box"], frames, strict=True)
        ]
        draft.cut_outs = [pictures[at] for at in np.argsort(blobs["cut_out"])]

    def _picture(self, frame: Frame) -> Pixels:
        return frame.rgb(self._size or images.shrunk(frame.size, 640))

    def _glimpse(self, time: float, frame: Frame, thumbnail: Pixels) -> _Glimpse:
        # A frame that has been held for a second or more stands at the time asked for.
        stands = frame.seconds if -0.01 < time - frame.seconds < 0.99 else time
        preview = frame.rgb(images.preview_size(frame.size))
        picture = self._picture(frame)
        return _Glimpse(stands, frame.seconds, time % 1 == 0, thumbnail, picture, preview)

    def _finish(self, number: int, samples: NDArray[Any]) -> None:
        samples["end"] = np.append(samples["time"][1:], self.span(number)[1])[: len(samples)]
        samples["twin"] = np.arange(len(samples))


class Sparse(Pass):
    """To `searchable`: the first whole second after each keyframe. It costs a few frames to
    decode, and unlike the keyframe it is a frame that `complete` would have to embed anyway."""

    def __init__(
        self, info: MediaInfo, size: tuple[int, int] | None, keyframes: list[float]
    ) -> None:
        super().__init__(info, size)
        self._cheap = sorted({_whole_second(time) for time in keyframes})

    def times(self, number: int, old: Chunk | None) -> list[float]:
        start, end = self.span(number)
        first, last = (bisect_left(self._cheap, time) for time in (start, end))
        cheap = [*self._cheap[first:last], end]
        before = self._cheap[first - 1] if first else -math.inf
        times = [] if cheap[0] - before <= _LONGEST_GAP and len(cheap) > 1 else [start]
        for time, following in pairwise(cheap):
            if not times or following - times[-1] > _LEAST_GAP:
                times.append(time)
        filled: set[float] = set()
        for time, following in pairwise([*times, end]):
            gap = following - time
            parts = math.ceil(gap / _FILLED_GAP) if gap > _LONGEST_GAP else 1
            filled.update(time + round(gap * part / parts) for part in range(parts))
        return sorted(filled)

    def draft(self, number: int, old: Chunk | None, seen: Seen) -> Draft:
        looks = {time: self._glimpse(time, f, f.rgb(novelty.THUMBNAIL)) for time, f in seen if f}
        if not (glimpses := list(looks.values())):
            return Draft(number, np.zeros(0, SAMPLE), None)
        between = novelty.distances([novelty.outline(g.thumbnail) for g in glimpses])
        newness = between / novelty.sparse_threshold(between)
        chosen = novelty.most_different_first(newness, [], _MOST_SPARSE)

        # Every whole second gets a sample, for which the last frame seen stands in.
        grid = np.arange(*self.span(number), dtype=float)
        places = np.searchsorted(grid, list(looks))
        latest = np.maximum(np.searchsorted(list(looks), grid, "right") - 1, 0)
        samples = np.zeros(len(grid), SAMPLE)
        samples["time"] = samples["seconds"] = grid
        for name in ("time", "seconds"):
            samples[name][places] = [getattr(glimpse, name) for glimpse in glimpses]
        self._finish(number, samples)
        samples["row"] = between[:, chosen].argmin(axis=1)[latest]
        samples["on_grid"] = True
        samples["embedded"][places[chosen]] = True
        samples["cut"][places[1:] - 1] = np.diagonal(between, 1) > novelty.SPARSE_CUT
        pictures = [glimpses[at].picture for at in chosen]
        previews = {glimpse.time: images.preview(glimpse.preview) for glimpse in glimpses}
        return Draft(number, samples, None, pictures, previews)


class Survey(Pass):
    """To `ready`: look at everything, find the cuts, and embed what is new. With `everything`,
    embed all that is not a repeat, which is `complete`."""

    def __init__(self, info: MediaInfo, size: tuple[int, int] | None, *, everything: bool) -> None:
        super().__init__(info, size)
        self._everything = everything

    @staticmethod
    def _known(old: Chunk | None) -> dict[float, int]:
        embedded = old.samples[old.samples["embedded"]] if old else np.zeros(0, SAMPLE)
        return dict(zip(embedded["time"].tolist(), embedded["row"].tolist(), strict=True))

    def times(self, number: int, old: Chunk | None) -> list[float]:
        start, end = self.span(number)
        looks = np.arange(start, end, 1 / _LOOKS_A_SECOND).tolist()
        # The next chunk's first frame shows whether a cut falls between the two.
        return [*looks, *([end] if end < self._end else [])]

    def _look(self, seen: Seen, end: float) -> tuple[list[float], Floats, dict[int, _Glimpse]]:
        """Every look's true time, the steps between looks, and glimpses of possible samples."""
        seconds: list[float] = []
        steps: list[float] = []
        glimpses: dict[int, _Glimpse] = {}
        last_frame, last_outline, jumped = None, None, False
        for time, frame in seen:
            if frame is None:
                continue
            if last_frame is None or frame.seconds != last_frame.seconds:
                thumbnail = frame.rgb(novelty.THUMBNAIL)
                outline = novelty.outline(thumbnail)
            if last_outline is not None:
                steps.append(float(np.linalg.norm(outline - last_outline)))
                jumped = steps[-1] > novelty.CUT_FLOOR
            if time < end and (time % 1 == 0 or jumped):
                glimpses[len(seconds)] = self._glimpse(time, frame, thumbnail)
            seconds.append(frame.seconds)
            last_frame, last_outline = frame, outline
        return seconds, np.array(steps), glimpses

    def draft(self, number: int, old: Chunk | None, seen: Seen) -> Draft:
        known = self._known(old)
        seconds, steps, candidates = self._look(seen, self.span(number)[1])
        cuts = np.append(novelty.cuts(steps, np.diff(seconds) != 0), False)
        shots = np.cumsum(cuts) - cuts
        kept = {glimpse.time: look for look, glimpse in candidates.items() if glimpse.on_grid}
        sampled = {shots[look] for look in kept.values()}
        if self.span(number)[1] < self._end and seconds:
            sampled.add(shots[-1])
        for look, glimpse in candidates.items():
            if shots[look] not in sampled:  # a shot too short to touch a whole second
                kept.setdefault(glimpse.time, look)
                sampled.add(shots[look])
        looks = [kept[time] for time in sorted(kept)]
        glimpses = [candidates[look] for look in looks]

        samples = np.zeros(len(looks), SAMPLE)
        for name in ("time", "seconds", "on_grid"):
            samples[name] = [getattr(glimpse, name) for glimpse in glimpses]
        self._finish(number, samples)
        for at, (look, following) in enumerate(zip(looks, [*looks[1:], len(cuts)], strict=False)):
            if cuts[look:following].any():
                last_seen = max(
                    seconds[look + int(cuts[look:following].argmax())], glimpses[at].time
                )
                samples["cut"][at] = True
                samples["end"][at] = min(last_seen + _JUST_AFTER, samples["end"][at])
        draft = Draft(number, samples, old)
        if glimpses:
            self._assign_vectors(draft, glimpses, known)
        return draft

    def _assign_vectors(
        self, draft: Draft, glimpses: Sequence[_Glimpse], known: dict[float, int]
    ) -> None:
        twins = draft.samples["twin"]
        for at in range(1, len(glimpses)):
            if novelty.is_repeat(glimpses[at].thumbnail, glimpses[twins[at - 1]].thumbnail):
                twins[at] = twins[at - 1]
        heads = np.unique(twins)
        rows = {int(twins[at]): known[g.time] for at, g in enumerate(glimpses) if g.time in known}

        thumbnails = np.stack([glimpse.thumbnail for glimpse in glimpses])
        between = novelty.local_novelty(thumbnails, draft.samples["time"])
        new = [int(head) for head in heads if head not in rows]
        if not self._everything:
            order = novelty.most_different_first(
                between[np.ix_(heads, heads)], np.searchsorted(heads, list(rows)).tolist()
            )
            new = heads[order].tolist()
        rows |= {head: draft.add(glimpses[head].picture) for head in new}

        owners = list(rows)
        nearest = between[twins][:, owners].argmin(axis=1)
        draft.samples["row"] = [
            rows.get(twin, rows[owners[other]]) for twin, other in zip(twins, nearest, strict=True)
        ]
        draft.samples["embedded"] = np.isin(twins, owners)
        draft.previews = {glimpses[at].time: images.preview(glimpses[at].preview) for at in heads}
        if len(heads) > 1:
            small = {at: lighting.shrunk(glimpses[at].preview) for at in heads}
            blobs = cut_outs.find(np.stack([small[twin] for twin in twins]))
            draft.blobs, draft.wanted_cut_outs = cut_outs.by_urgency(
                blobs, self._source_size, draft.samples["embedded"]
            )
        if self._everything:
            self._want_all_cut_outs(draft)


class Rest(Pass):
    """To `complete`: decode and embed only the frames that still borrow a vector."""

    @staticmethod
    def _missing(old: Chunk) -> NDArray[Any]:
        twins = old.samples["twin"][~old.samples["embedded"]]
        return np.unique(twins)

    def times(self, number: int, old: Chunk | None) -> list[float]:
        assert old
        return list(old.samples["time"][self._missing(old)].tolist())

    def draft(self, number: int, old: Chunk | None, seen: Seen) -> Draft:
        assert old
        draft = Draft(number, old.samples.copy(), old, blobs=old.blobs)
        self._want_all_cut_outs(draft)
        for head, (_, frame) in zip(self._missing(old), seen, strict=True):
            if frame:
                group = draft.samples["twin"] == head
                draft.samples["row"][group] = draft.add(self._picture(frame))
                draft.samples["embedded"][group] = True
        return draft
