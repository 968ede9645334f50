"""One ranking of pictures, speech and screen text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from keyclips.arrays import Floats
from keyclips.retrieval.passages import VERBATIM
from keyclips.retrieval.relevance import Curve, Relevance, Search
from keyclips.retrieval.terms import asks_for_speech
from keyclips.retrieval.words import Hit
from keyclips.selection.moments import Stretch
from keyclips.selection.timeline import Timeline
from keyclips.tracks import SCREEN, SPOKEN

_MOST_HITS = 40
_NOT_STRONG = 0.9


@dataclass(frozen=True)
class Fused:
    confidence: Floats  # for each sample, of all the sources together
    word_anchors: list[int]  # the samples that words point to, best first


def _lowered(confidence: Floats, ceiling: float) -> Floats:
    """With its best at most `ceiling`. What matched still matches, in the same order."""
    best = float(confidence.max())
    if best <= ceiling:
        return confidence
    return np.where(confidence > 0, confidence * ceiling / best, confidence)


def _screen_background(hits: Sequence[Hit], duration: float) -> float:
    """The confidence that text on the screen has for most of the video."""
    moments = np.linspace(0, duration, 101)
    shown = [
        np.where((h.cue.start <= moments) & (moments <= h.cue.end), h.confidence, 0) for h in hits
    ]
    return float(np.median(np.max(shown, axis=0)))


def weigh(found: Relevance, search: Search) -> Relevance:
    """Where speech matches too, what is seen counts by how far its best stands out in this video.

    Every frame of a screencast looks like a question about programming, and a file's name stays on
    the screen throughout. Neither says where to look.
    """
    spoken = [hit for hit in found.hits if hit.source != SCREEN]
    written = [hit for hit in found.hits if hit.source == SCREEN]
    heard = spoken[0].confidence if spoken else -1
    has_speech = any(
        t.kind in SPOKEN and t.revision and not t.is_empty
        for t in found.tracks.words(search.sources).values()
    )
    wants_speech = has_speech and asks_for_speech(search.text or "")
    if search.as_in_the_paper or not (wants_speech or heard > 0):
        return found

    def ceiling(best: float, background: float, *, is_exact: bool = False) -> float:
        below_speech = 0.9 * heard if heard > 0 else _NOT_STRONG
        if wants_speech:  # a name that was misheard may still be on the screen
            return _NOT_STRONG if is_exact else min(below_speech, _NOT_STRONG)
        return max(best - max(background, 0), below_speech)

    if curve := found.pictures:
        seen = curve.confidence
        seen = _lowered(seen, ceiling(float(seen.max()), float(np.median(seen))))
        curve = replace(curve, confidence=seen)
    if written:
        background = _screen_background(written, found.tracks.video.info.duration)
        most = ceiling(written[0].confidence, background, is_exact=written[0].is_exact)
        read = _lowered(np.array([hit.confidence for hit in written]), most).tolist()
        written = [replace(hit, confidence=c) for hit, c in zip(written, read, strict=True)]
    hits = sorted(spoken + written, key=lambda hit: -hit.confidence)
    return replace(found, pictures=curve, hits=hits)


def _position(timeline: Timeline, hit: Hit) -> int:
    """The sample nearest to the hit's peak, among those that the range has left."""
    during = (timeline.times < hit.cue.end) & (timeline.ends > hit.cue.start)
    return int((np.abs(timeline.times - hit.peak) + 1e6 * ~during).argmin())


def fuse(pictures: Curve, hits: list[Hit]) -> Fused:
    """A sample takes its better source, and a little more where the other agrees."""
    confidence, anchors = pictures.confidence.copy(), []
    for rank, hit in enumerate(hits[:_MOST_HITS]):
        position = _position(pictures.timeline, hit)
        pair = (pictures.confidence[position], hit.confidence - 1e-6 * rank)
        confidence[position] = max(confidence[position], max(pair) + 0.1 * max(min(pair), 0))
        anchors.append(position)
    return Fused(confidence, anchors)


def word_ranges(found: Relevance) -> list[Stretch]:
    """Each time that the source of the best words has the query's very words. Empty if the
    pictures match as well, since "a dog" is counted where it is seen; a code is not."""
    ranges: list[Stretch] = []
    is_seen = found.pictures and found.pictures.confidence.max() >= 1
    if not found.hits or (is_seen and found.hits[0].confidence < VERBATIM + 1):
        return ranges
    for start, end in found.occurrences[found.hits[0].source]:
        if ranges and start < ranges[-1].end - 0.01:
            ranges[-1] = replace(ranges[-1], end=max(end, ranges[-1].end))
        else:
            ranges.append(Stretch(start, end, start, found.hits[0].confidence))
    return ranges
