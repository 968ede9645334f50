"""A video of the library, and whether its file is still what was indexed."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from keyclips.errors import SourceError
from keyclips.media.identity import Extent, has_grown, stamp
from keyclips.media.info import PROBE_VERSION, MediaInfo
from keyclips.states import SourceState
from keyclips.store.videos import OVERWRITTEN, Location, StoredVideo

_INFO = TypeAdapter(MediaInfo)


@dataclass(frozen=True)
class Video:
    id: str
    info: MediaInfo
    path: Path  # where its content is, or else where it was last seen
    locations: tuple[Location, ...]  # only those that the caller may know of
    intact: tuple[Path, ...]  # the files that are untouched since they were hashed
    growing: tuple[Path, ...]  # those that seem only to have had more appended
    touched: tuple[Path, ...]  # those that must be hashed again to tell, growing or not
    needs_probe: bool  # `info` was measured by an earlier release
    digest: str
    extent: Extent | None

    @classmethod
    def of(cls, stored: StoredVideo, preferred: Path | None = None) -> Video:
        stamps = {p: stamp(p.path) for p in stored.locations if p.stamp != OVERWRITTEN}
        intact = [Path(p.path) for p, now in stamps.items() if now == p.stamp]
        extent = Extent(**stored.extent) if stored.extent else None
        growing = [
            Path(p.path)
            for p, now in stamps.items()
            if extent and has_grown(p.stamp, now) and extent.seems_kept(p.path)
        ]
        touched = [Path(p.path) for p, now in stamps.items() if now not in (None, p.stamp)]
        usable = intact or growing or touched or [Path(stored.last_path)]
        return cls(
            stored.id,
            _INFO.validate_python(stored.info),
            preferred if preferred and preferred in usable else usable[0],
            tuple(stored.locations),
            tuple(intact),
            tuple(growing),
            tuple(touched),
            stored.probe_version < PROBE_VERSION,
            stored.digest,
            extent,
        )

    @property
    def is_hashed(self) -> bool:
        """A large file is known by a sample until it has become searchable."""
        return self.extent is None or self.extent.data is not None

    @property
    def files(self) -> tuple[Path, ...]:
        """Where indexing can read it. The worker checks a touched file before it does."""
        return self.intact or self.growing or self.touched

    @property
    def source(self) -> SourceState | None:
        if self.intact or self.growing:
            return None
        away = not self.touched and any(p.stamp != OVERWRITTEN for p in self.locations)
        return SourceState.MISSING if away else SourceState.CHANGED

    def source_error(self) -> SourceError:
        if self.source is SourceState.CHANGED:
            return SourceError(
                f"{self.path} has changed since it was indexed as {self.id}. "
                "Call index_video with that path, and use the id that it returns."
            )
        return SourceError(
            f"The source of {self.id}, {self.path}, is missing. Connect its drive or, if it was "
            "moved, call index_video with its new path (nothing is indexed twice). If it is gone "
            "for good, call forget_video."
        )
