"""Which of a video's stored tracks answer queries, and which are to be built.

A kind can have several tracks: of other models, of other inputs, or made by an earlier release.
The one that is wanted now is its target. Until the target has caught up, an older one answers.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from keyclips.settings import Settings
from keyclips.states import Outcome, State
from keyclips.store.tracks import Track
from keyclips.tracks import KINDS, SPEECH, SUBTITLES, word_kinds
from keyclips.tracks.kind import Context, Kind, Spec
from keyclips.video import Video


@dataclass(eq=False)
class VideoTracks(Mapping[str, Track]):
    """As a mapping: for each kind, the track that answers queries."""

    video: Video
    answering: dict[str, Track] = field(default_factory=dict)
    targets: dict[str, Track] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)  # kinds whose target has no row yet
    outdated: set[str] = field(default_factory=set)  # answered by an earlier version's track
    switched_off: set[str] = field(default_factory=set)
    replaced: list[Track] = field(default_factory=list)  # no longer needed by anyone

    def __getitem__(self, kind: str) -> Track:
        return self.answering[kind]

    def __iter__(self) -> Iterator[str]:
        return iter(self.answering)

    def __len__(self) -> int:
        return len(self.answering)

    def is_built(self, kind: str, level: int = 1) -> bool:
        """Whether the target has reached `level`, or cannot get any further."""
        if (track := self.targets.get(kind)) is None or not self.video.files:
            return True
        return bool(track.error) or track.level >= min(level, len(KINDS[kind].stages))

    def is_settled(self, kind: str, level: int = 1) -> bool:
        """Whether a query has no reason to wait. It does not wait for a newer version."""
        return kind in self.outdated or self.is_built(kind, level)

    def is_quiet(self, level: int) -> bool:
        return all(self.is_settled(kind, level) for kind in self.targets)

    def words(self, sources: Collection[str] = ()) -> dict[int, Track]:
        """By id. Where speech was left to the subtitles, they answer for it."""
        kinds = [*(sources or word_kinds())]
        if SPEECH in kinds and SPEECH in self and self[SPEECH].outcome is Outcome.SKIPPED:
            kinds.append(SUBTITLES)
        return {
            self[kind].id: self[kind] for kind in word_kinds() if kind in kinds and kind in self
        }


def _furthest(tracks: Sequence[Track]) -> Track | None:
    def merit(track: Track) -> tuple[bool, float, int]:
        return (
            track.outcome is not Outcome.SKIPPED and track.revision > 0,
            track.level + track.progress,
            track.id,
        )

    return max(tracks, key=merit, default=None)


class Plan:
    """What the settings ask for, worked out once for all the videos of a call."""

    def __init__(self, settings: Settings, named: Collection[str] = ()) -> None:
        self._specs = {name: kind.spec(settings) for name, kind in KINDS.items()}
        self._goal = State(settings.index_until).level
        self._named = named

    def resolve(
        self,
        video: Video,
        stored: Sequence[Track],
        add: Callable[[Kind, Spec], Track] | None = None,
    ) -> VideoTracks:
        """`add` makes the row of a target that has none."""
        found = VideoTracks(video)
        for name, spec in self._specs.items():
            if not (kind := KINDS[name]).applies_to(video.info):
                continue
            if spec is None:
                found.switched_off.add(name)
            else:
                spec = kind.spec_for(Context(video, found.targets, name in self._named), spec)
            rows = [track for track in stored if track.kind == name]
            fitting = [track for track in rows if spec and kind.fits(track, spec)]
            target = _furthest([track for track in fitting if track.version >= kind.version])
            if spec and not target and video.files:
                if add:
                    target = add(kind, spec)
                else:
                    found.missing.add(name)
            others = [track for track in rows if track is not target]
            usable = (t for t in others if t in fitting or kind.may_stand_in(t, video))
            stand_in = _furthest([track for track in usable if track.revision])
            if target:
                found.targets[name] = found.answering[name] = target
                found.replaced += [old for old in others if _is_replaced(kind, target, old)]
            if stand_in and not (target and self._has_caught_up(target, stand_in)):
                found.answering[name] = stand_in
                if stand_in.level and stand_in in fitting:
                    found.outdated.add(name)
        return found

    def _has_caught_up(self, target: Track, old: Track) -> bool:
        if not old.level:
            return target.level > 0 or target.progress >= old.progress
        return target.level >= min(old.level, self._goal)


def _is_replaced(kind: Kind, target: Track, old: Track) -> bool:
    would_lose = target.outcome is Outcome.SKIPPED and old.outcome is not Outcome.SKIPPED
    return target.level >= max(old.level, 1) and not would_lose and kind.replaces(target, old)
