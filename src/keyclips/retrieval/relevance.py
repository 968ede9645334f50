"""A search, and what it finds in one video.

Confidence is the scale that all sources share: 0 is where a match begins, and 1 where it is strong.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from keyclips.arrays import Box, Floats
from keyclips.jobs.versions import VideoTracks
from keyclips.models.queries import Query, Scale
from keyclips.retrieval.words import Hit
from keyclips.selection.timeline import Range, Timeline


@dataclass(frozen=True)
class Search:
    text: str | None
    options: tuple[str, ...] = ()
    example: Query | None = None  # an image to look for, in place of `text`
    sources: tuple[str, ...] = ()  # kinds of track; empty for all
    ranges: tuple[Range, ...] | None = None
    as_in_the_paper: bool = False  # Eq. 2 on whole frames at whole seconds, and nothing else
    limit: int = 10  # across videos, how many of the best moments must be found
    region: Box | None = None  # the part of the frame to look in


@dataclass(frozen=True)
class Curve:
    """How well each sample of a timeline fits the query."""

    timeline: Timeline  # across many videos, only the minutes that could win
    scores: Floats  # cosines
    confidence: Floats
    scale: Scale  # between the two
    boxes: Floats | None = None  # where in each frame the match is
    has_regions: bool = False
    about_the_whole: bool = False  # the query is like "summarise this video"

    @classmethod
    def flat(cls, timeline: Timeline) -> Curve:
        """Nothing matches anywhere. Its scores are confidences."""
        low = np.full(len(timeline), -1.0)
        return cls(timeline, low, low, Scale(0, 1))

    def box_at(self, sample: int) -> list[float] | None:
        return None if self.boxes is None else self.boxes[sample].round(3).tolist()


@dataclass(frozen=True)
class Relevance:
    tracks: VideoTracks
    pictures: Curve | None
    hits: list[Hit]  # best first
    # For each source of words, when it has the query's very words.
    occurrences: Mapping[str, Sequence[Range]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    has_speech: bool = False
    lines_on_screen: float = 0  # on average
