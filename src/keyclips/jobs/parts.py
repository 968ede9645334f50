"""A track's work on one span of a video, packed so that a machine without the index can do it."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

from keyclips.errors import ModelError, SourceError
from keyclips.media.identity import Extent
from keyclips.results import Cue
from keyclips.runtime import child
from keyclips.store.pictures import CHUNK_SECONDS, Chunk
from keyclips.tracks.kind import Batch, Kind, RecipeChangedError, Work

Span = tuple[float, float]

_LEAST_SECONDS = 120  # below this, opening the file and seeking in it begin to count


@dataclass
class Snapshot:
    """What one part may read of the index. It also keeps each pass's chunks for the next."""

    levels: dict[int, int] = field(default_factory=dict)
    chunks: dict[int, Chunk | None] = field(default_factory=dict)
    words: dict[int, list[Cue]] = field(default_factory=dict)  # by track

    @classmethod
    def of(cls, work: Work, level: int, words: dict[int, list[Cue]]) -> Self:
        """Chunks that are at `level` already are not read again, so they stay behind."""
        stored, numbers = work.stored, work.steps(CHUNK_SECONDS, work.info.picture_end)
        levels = {n: done for n, done in stored.chunk_levels(work.track.id).items() if n in numbers}
        chunks = {n: stored.chunk(work.track.id, n) for n, done in levels.items() if done < level}
        return cls(levels, chunks, words)

    def chunk(self, track_id: int, number: int) -> Chunk | None:
        return self.chunks.get(number)

    def chunk_levels(self, track_id: int) -> dict[int, int]:
        return dict(self.levels)

    def cues(self, track_id: int) -> list[Cue]:
        return self.words.get(track_id, [])

    def keep(self, chunk: Chunk) -> None:
        """In float16, as the index would give it back."""
        half = {name: getattr(chunk, name).astype("<f2") for name in ("vectors", "cut_outs")}
        self.levels[chunk.number] = chunk.level
        self.chunks[chunk.number] = replace(chunk, **half)


@dataclass(frozen=True)
class Part:
    kind: Kind
    work: Work  # whose `stored` is a `Snapshot`
    level: int  # the passes wanted
    extent: Extent | None  # by which another machine knows the file

    def run(self) -> list[Batch]:
        """Every wanted pass over the span. The batches of one chunk come back as one."""
        self._require_file()
        kept: dict[object, Batch] = {}
        try:
            for batch in self._passes():
                key = batch.chunk.number if batch.chunk else object()
                kept[key] = _merged(kept[key], batch) if key in kept else batch
        except RecipeChangedError:
            raise other_model(self.kind) from None
        return list(kept.values())

    def _passes(self) -> Iterator[Batch]:
        work, stored = self.work, self.work.stored
        assert isinstance(stored, Snapshot)
        while (level := work.track.level) < self.level:
            reached = level + 1
            with closing(self.kind.run(work)) as batches:
                for batch in batches:
                    child.pulse()
                    if batch.chunk:
                        stored.keep(batch.chunk)
                    reached = batch.level or reached
                    yield batch
            work = replace(work, track=replace(work.track, level=reached, progress=0))

    def _require_file(self) -> None:
        path = self.work.path
        with suppress(OSError), path.open("rb"):
            if self.extent is None or self.extent.seems_kept(path):
                return
        raise SourceError(
            f"{path} is missing there, unreadable or another file. Mount its folder at the same "
            "path on every node, then ask again."
        )

    def in_sequence(self, batches: list[Batch]) -> list[Batch]:
        """As they are committed, after those of the earlier parts. A part makes all its passes at
        once, so such a track gains its levels only with its last part."""
        if len(self.kind.stages) == 1:
            return batches
        start, end = self.work.span
        progress = (start if end == math.inf else end) / self.work.info.duration
        last = [Batch(1, level=self.level)] if end == math.inf else []
        return [replace(batch, progress=progress) for batch in batches] + last


def _merged(earlier: Batch, later: Batch) -> Batch:
    """What committing one after the other would leave."""
    return replace(
        later,
        previews={**later.previews, **earlier.previews},
        blobs={**earlier.blobs, **later.blobs},
        outcome=later.outcome or earlier.outcome,
        note=later.note or earlier.note,
    )


def other_model(kind: Kind) -> ModelError:
    return ModelError(
        f"The model for the {kind.name} track has other weights than those that the track was "
        "begun with. Give every machine the same copy, then ask again."
    )


def spans(kind: Kind, duration: float, cores: int) -> list[Span]:
    """Whole steps, with about a minute for each of the `cores` that will work on one part."""
    if not (step := kind.step_seconds):
        return [(0, math.inf)]
    seconds = math.ceil(max(_LEAST_SECONDS, 60 * cores) / step) * step
    starts = [number * seconds for number in range(max(round(duration / seconds), 1))]
    return list(pairwise([*starts, math.inf]))


def split(
    kind: Kind,
    work: Work,
    level: int,
    extent: Extent | None,
    cores: int,
    words: dict[int, list[Cue]],
) -> list[Part]:
    """`words` are the cues of the tracks that this one may read."""
    works = (
        replace(work, span=span, say=_pulse) for span in spans(kind, work.info.duration, cores)
    )
    return [
        Part(kind, replace(w, stored=Snapshot.of(w, level, words)), level, extent) for w in works
    ]


def _pulse(activity: str) -> None:
    child.pulse()
