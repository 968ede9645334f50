"""What a kind of track declares, what it is given, and what it yields."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from keyclips.media.info import MediaInfo
from keyclips.results import Cue
from keyclips.settings import Settings
from keyclips.states import Outcome
from keyclips.store.tracks import Track
from keyclips.video import Video

if TYPE_CHECKING:
    from keyclips.store.pictures import Chunk


class RecipeChangedError(Exception):
    """The track's inputs are no longer those that it was asked for with."""


@dataclass(frozen=True)
class Stage:
    """One pass over a video, and its place in the queue."""

    order: int  # among the stages of one video; lower goes first
    weight: float  # between videos, the least weight times remaining seconds goes first
    share: float = 1  # of the track's time


@dataclass(frozen=True)
class Spec:
    """The track that is wanted. See `Track` for the two fields."""

    variant: str = ""
    recipe: str | None = None


@dataclass(frozen=True)
class Context:
    """What a video's spec may depend on."""

    video: Video
    earlier: Mapping[str, Track]  # the wanted tracks of the kinds that were registered before
    named: bool  # the caller asked for this kind by name


class Stored(Protocol):
    """What a track may read of the index. On a cluster, that is a copy of the little it needs."""

    def chunk(self, track_id: int, number: int) -> Chunk | None: ...

    def chunk_levels(self, track_id: int) -> dict[int, int]: ...

    def cues(self, track_id: int) -> list[Cue]: ...


@dataclass(frozen=True)
class Work:
    """One pass to make. It resumes at `track.progress`."""

    track: Track
    path: Path
    info: MediaInfo
    settings: Settings
    stored: Stored
    say: Callable[[str], None]  # tells whoever waits what is taking the time
    span: tuple[float, float] = (0, math.inf)  # the seconds to work on; see `Kind.step_seconds`

    def steps(self, seconds: int, end: float) -> range:
        """The numbers of the steps, each so many seconds long, that begin in the span and before
        `end`."""
        return range(math.ceil(self.span[0] / seconds), math.ceil(min(self.span[1], end) / seconds))


@dataclass(frozen=True)
class Batch:
    """What is committed in one transaction. A kill costs at most the batch in hand."""

    progress: float  # of the pass; 1 finishes it
    cues: Sequence[Cue] = ()
    extends_cues: bool = False  # a cue that repeats one just stored lengthens it instead
    chunk: Chunk | None = None
    previews: Mapping[float, bytes] = field(default_factory=dict)
    blobs: Mapping[int, bytes] = field(default_factory=dict)
    # None leaves each of these as it is.
    outcome: Outcome | None = None
    note: str | None = None
    recipe: str | None = None
    level: int | None = None  # for a pass that does the work of several


class Kind(ABC):
    """Every command imports its module, so heavy libraries are imported inside `run`."""

    name: str
    stages: tuple[Stage, ...]
    version = 1  # raise it when the output improves, and stored tracks are rebuilt
    holds_words = False
    # If set, `run` does only `Work.steps` of this length, and no step depends on another. A cluster
    # can then share out one video.
    step_seconds: int | None = None

    def applies_to(self, info: MediaInfo) -> bool:
        return True

    def spec(self, settings: Settings) -> Spec | None:
        """None if the settings switch this kind off."""
        return Spec()

    def spec_for(self, context: Context, spec: Spec) -> Spec | None:
        """Narrow the spec to one video. None if that cannot be done now."""
        return spec

    def fits(self, track: Track, spec: Spec) -> bool:
        """Whether the track was made from the wanted inputs, by whichever version."""
        unknown = None in (track.recipe, spec.recipe)
        return track.variant == spec.variant and (unknown or track.recipe == spec.recipe)

    def may_stand_in(self, track: Track, video: Video) -> bool:
        """Whether a track that does not fit may answer until one that does is finished."""
        return self.holds_words

    def replaces(self, new: Track, old: Track) -> bool:
        """Whether `old` can be deleted once `new` has come as far."""
        return new.variant == old.variant

    def resume_point(self, seconds: float, cues: Sequence[Cue]) -> float:
        """Where to go on when a recording grows, given that it is right up to `seconds`."""
        return seconds // self.step_seconds * self.step_seconds if self.step_seconds else 0

    def files_of(self, track: Track) -> Sequence[str]:
        """The copies of the video that the track belongs to, if not to the content as such."""
        return ()

    @abstractmethod
    def run(self, work: Work) -> Generator[Batch]:
        """Make the next pass. The last batch has a progress of 1."""
