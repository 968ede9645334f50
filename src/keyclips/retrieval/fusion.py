"""One ranking of pictures, speech and screen text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from keyclips.arrays import Floats
from keyclips.retrieval.passages import HOPELESS, VERBATIM
from keyclips.retrieval.relevance import Curve, Relevance, Search
from keyclips.retrieval.terms import Form, form_of, names_a_value
from keyclips.retrieval.words import Hit
from keyclips.selection.moments import Stretch
from keyclips.selection.timeline import Timeline
from keyclips.tracks import SCREEN

_MOST_HITS = 40
# Confidences.
_BARELY, _CONTENDS, _NOT_STRONG = 0.05, 0.3, 0.9
_CHANCE = 1  # by how much the best of many look-alike frames stands out
_SCREENCAST_LINES = 8  # of text on the screen, on average


@dataclass(frozen=True)
class Fused:
    confidence: Floats  # for each sample, of all the sources together
    word_anchors: list[int]  # the samples that words point to, best first


def _lowered(confidence: Floats, ceiling: float) -> Floats:
    """In the same order, with its best at most `ceiling`."""
    best = float(confidence.max())
    if best <= ceiling:
        return confidence
    if ceiling <= 0:
        return confidence - (best - ceiling)
    return np.where(confidence > 0, confidence * ceiling / best, confidence)


def _screen_background(hits: Sequence[Hit], duration: float) -> float:
    """The confidence that text on the screen has for most of the video."""
    moments = np.linspace(0, duration, 101)
    shown = [
        np.where((h.cue.start <= moments) & (moments <= h.cue.end), h.confidence, 0) for h in hits
    ]
    return float(np.median(np.max(shown, axis=0)))


def _just_under(confidence: float) -> float:
    return confidence - 0.1 * abs(confidence) - 0.001


def _picture_ceiling(seen: Floats, heard: float, form: Form, *, is_screencast: bool) -> float:
    """The most that the pictures may count in a video with speech, whose best is `heard`."""
    best, usual = float(seen.max()), float(np.median(seen))
    stands_out, under_speech = best - max(usual, 0), _just_under(heard)
    if form is Form.ABOUT_SPEECH:
        seen_instead = stands_out - _CHANCE if heard < 0 else under_speech
        return min(max(seen_instead, under_speech), _NOT_STRONG)
    if form is not Form.CAPTION and (is_screencast or (form is Form.HOW_OR_WHY and usual > 0)):
        return max(stands_out - _CHANCE, min(under_speech, _NOT_STRONG), _BARELY)
    if form in (Form.QUESTION, Form.HOW_OR_WHY) and heard >= _CONTENDS:
        return max(stands_out, under_speech)
    # A thing that is always in view is there, though words that match strongly say better where.
    return max(stands_out, under_speech, 1) if heard >= 1 else best


def _screen_ceiling(found: Relevance, written: Sequence[Hit], heard: float, form: Form) -> float:
    best = written[0]
    if form is Form.ABOUT_SPEECH:  # a name that was misheard may still be on the screen
        return _NOT_STRONG if best.is_exact else min(_just_under(heard), _NOT_STRONG)
    if found.lines_on_screen >= _SCREENCAST_LINES and not best.is_exact:
        return _NOT_STRONG  # among so many lines, the query's words meet by chance
    usual = _screen_background(written, found.tracks.video.info.duration)
    return max(best.confidence - usual, _just_under(heard)) if heard >= 1 else best.confidence


def weigh(found: Relevance, search: Search) -> Relevance:
    """In a video with speech, what is seen counts by how far its best stands out there.

    Every frame of a screencast looks like any question about programming, and a file's name stays
    on the screen throughout. Neither says where to look.
    """
    if search.as_in_the_paper or not search.text:
        return found
    is_read = found.lines_on_screen > 0 or any(hit.is_exact for hit in found.hits)
    if found.pictures and is_read and names_a_value(search.text):
        # To the encoder, a slide with XK-4471 looks just like one with XK-4472.
        seen = _lowered(found.pictures.confidence, _NOT_STRONG)
        found = replace(found, pictures=replace(found.pictures, confidence=seen))
    if not found.has_speech:
        return found
    form = form_of(search.text)
    written = [hit for hit in found.hits if hit.source == SCREEN]
    others = [hit for hit in found.hits if hit.source != SCREEN]
    heard = others[0].confidence if others else HOPELESS
    if curve := found.pictures:
        is_screencast = found.lines_on_screen >= _SCREENCAST_LINES
        ceiling = _picture_ceiling(curve.confidence, heard, form, is_screencast=is_screencast)
        curve = replace(curve, confidence=_lowered(curve.confidence, ceiling))
    if written:
        ceiling = _screen_ceiling(found, written, heard, form)
        read = _lowered(np.array([hit.confidence for hit in written]), ceiling).tolist()
        written = [replace(hit, confidence=c) for hit, c in zip(written, read, strict=True)]
    hits = sorted(others + written, key=lambda hit: -hit.confidence)
    return replace(found, pictures=curve, hits=hits)


def _position(timeline: Timeline, hit: Hit) -> int:
    """The sample nearest to the hit's peak, among those that the range has left."""
    during = (timeline.times < hit.cue.end) & (timeline.ends > hit.cue.start)
    return int((np.abs(timeline.times - hit.peak) + 1e6 * ~during).argmin())


def fuse(pictures: Curve, hits: list[Hit]) -> Fused:
    """A sample takes its better source, and a little more where strong pictures agree."""
    confidence, anchors = pictures.confidence.copy(), []
    least = min(float(confidence.max()), VERBATIM) - 1  # chance words do not displace a clear sight
    for rank, hit in enumerate(hit for hit in hits[:_MOST_HITS] if hit.confidence >= least):
        position = _position(pictures.timeline, hit)
        seen, heard = pictures.confidence[position], hit.confidence + 1e-6 * (_MOST_HITS - rank)
        agreement = 0.1 * max(min(seen, heard), 0) * (seen >= 1)
        confidence[position] = max(confidence[position], max(seen, heard) + agreement)
        anchors.append(position)
    return Fused(confidence, anchors)


def word_ranges(found: Relevance) -> list[Stretch]:
    """Each time that the source of the best words has the query's very words or, where it never
    has and words beat the pictures, each hit as good as the best. Empty if the pictures match as
    well, since "a dog" is counted where it is seen; a code is not."""
    ranges: list[Stretch] = []
    is_seen = found.pictures and found.pictures.confidence.max() >= 1
    if not found.hits or (is_seen and found.hits[0].confidence < VERBATIM + 1):
        return ranges
    best, spans = found.hits[0], found.occurrences[found.hits[0].source]
    seen = float(found.pictures.confidence.max()) if found.pictures else HOPELESS
    if not spans and best.confidence >= max(seen, 0):
        spans = sorted(
            (hit.cue.start, hit.cue.end) for hit in found.hits if hit.match is best.match
        )
    for start, end in spans:
        if ranges and start < ranges[-1].end - 0.01:
            ranges[-1] = replace(ranges[-1], end=max(end, ranges[-1].end))
        else:
            ranges.append(Stretch(start, end, start, found.hits[0].confidence))
    return ranges
