"""Put what the words found onto the pictures' timeline."""

from dataclasses import dataclass

import numpy as np

from keyclips.arrays import Floats
from keyclips.retrieval.relevance import Curve
from keyclips.retrieval.words import Hit
from keyclips.selection.timeline import Timeline

_MOST_HITS = 40


@dataclass(frozen=True)
class Fused:
    confidence: Floats  # for each sample, of all the sources together
    word_anchors: list[int]  # the samples that words point to, best first


def _position(timeline: Timeline, hit: Hit) -> int:
    """A little way into the words, among the samples that the range has left."""
    aim = hit.cue.start + min((hit.cue.end - hit.cue.start) / 2, 2)
    during = (timeline.times < hit.cue.end) & (timeline.ends > hit.cue.start)
    return int((np.abs(timeline.times - aim) + 1e6 * ~during).argmin())


def fuse(pictures: Curve, hits: list[Hit]) -> Fused:
    """A sample takes its better source, and a little more where the other agrees."""
    confidence = pictures.confidence.copy()
    anchors = [_position(pictures.timeline, hit) for hit in hits[:_MOST_HITS]]
    for position, hit in zip(anchors, hits, strict=False):
        pair = (pictures.confidence[position], hit.confidence)
        confidence[position] = max(confidence[position], max(pair) + 0.1 * max(min(pair), 0))
    return Fused(confidence, anchors)
