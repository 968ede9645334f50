"""Cut the best few candidates out of their previews, and embed each by itself.

A region's vector is pooled from a few patches. Enlarged to fill the encoder's picture, the same
place is seen in far more detail. Previews are used because seeking in the source can take a tenth
of a second for each candidate, and the source may be away.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from keyclips.arrays import Box, Flags, Floats, Pixels, unit
from keyclips.media import images
from keyclips.models import regions
from keyclips.models.encoder import ImageTower
from keyclips.models.queries import Query
from keyclips.retrieval.pictures import Scored
from keyclips.store import pictures
from keyclips.store.database import Database

_MOST_LOOKS = 10
_HOPELESS = 0.05  # this far below the most promising candidate
_APART_SECONDS = 3.5
_SAME_VIEW, _SEEN_BEFORE = 0.85, 0.015  # a cosine, and what each look at such a frame takes off
_SHARE = 0.5  # of the final score
_MOST_DOUBT = 0.03  # a crop can miss its thing, so it may score only this far below its region


@dataclass(frozen=True)
class _Candidate:
    track_id: int
    sample: int
    promise: float


def _stands_for(scored: Scored, sample: int) -> Flags:
    """The samples beside this one, and those that share its vector and its score."""
    line = scored.timeline
    near = np.abs(line.times - line.times[sample]) < _APART_SECONDS
    same = (line.rows == line.rows[sample]) & (scored.scores == scored.scores[sample])
    return np.asarray(near & (line.shots == line.shots[sample]) | same)


def _candidates(scored: Mapping[int, Scored]) -> list[_Candidate]:
    promises = {key: own.promise for key, own in scored.items() if own.promise is not None}
    left = {key: own - 1e-4 * ~scored[key].timeline.embedded for key, own in promises.items()}
    found: list[_Candidate] = []
    while left and len(found) < _MOST_LOOKS:
        key = max(left, key=lambda key: left[key].max())
        sample = int(left[key].argmax())
        promise = float(promises[key][sample]) if np.isfinite(left[key][sample]) else -np.inf
        if found and promise < found[0].promise - _HOPELESS:
            break
        found.append(_Candidate(key, sample, promise))
        left[key][_stands_for(scored[key], sample)] = -np.inf
        # Many recordings of one view must not take every look from the other videos.
        frame = unit(scored[key].timeline.vectors_of([sample]))[0]
        for other in left if len(left) > 1 else ():
            left[other] -= _SEEN_BEFORE * (scored[other].timeline.relevance(frame) > _SAME_VIEW)
    return found


def _crop(jpeg: bytes, box: Floats, region: Box | None, size: tuple[int, int]) -> Pixels:
    preview = images.from_jpeg(jpeg)
    square = images.square_around(box, preview.size)
    left, top, right, bottom = regions.clipped(np.array(square), region).tolist()
    return images.part_of(preview, (left, top, right, bottom), size)


def _revised(scored: Scored, seen: Mapping[int, float], region: Box | None) -> dict[int, float]:
    """By sample, what the look adds to its score."""
    assert scored.settled is not None
    gains = {}
    for sample, score in seen.items():
        gain = max(score, scored.settled[sample]) - scored.scores[sample]
        # Region vectors are coloured by the rest of the frame. Only a crop keeps to the region.
        gains[sample] = min(gain, _SHARE * gain) if region else _SHARE * max(gain, -_MOST_DOUBT)
    return gains


def look(
    db: Database, tower: ImageTower, scored: Mapping[int, Scored], query: Query, region: Box | None
) -> dict[int, Scored]:
    """The same tracks, by id, with their scores revised."""
    assert tower.size
    crops = {}
    for candidate in _candidates(scored):
        own = scored[candidate.track_id]
        preview = pictures.preview(db, candidate.track_id, own.timeline.times[candidate.sample])
        if preview and own.focus is not None:
            crops[candidate] = _crop(preview[1], own.focus[candidate.sample], region, tower.size)
    if not crops:
        return dict(scored)
    seen: dict[int, dict[int, float]] = {candidate.track_id: {} for candidate in crops}
    for candidate, vectors in zip(crops, tower.encode(list(crops.values())), strict=True):
        seen[candidate.track_id][candidate.sample] = float((vectors @ query.for_crops.T).max())
    gains = {key: _revised(scored[key], own, region) for key, own in seen.items()}
    best = max(scored[key].scores[at] + gain for key in gains for at, gain in gains[key].items())
    # What was not looked at is taken to fare as the candidates did, but it cannot win.
    usual = min(float(np.median([gain for own in gains.values() for gain in own.values()])), 0)

    revised = dict(scored)
    for key, own in scored.items():
        if own.promise is not None:
            scores = np.minimum(own.scores + usual, best - 1e-4)
            for sample, gain in reversed(gains.get(key, {}).items()):
                near = _stands_for(own, sample)
                scores[near] = np.minimum(own.scores[near], own.scores[sample] - 1e-5) + gain
            for sample, gain in gains.get(key, {}).items():
                scores[sample] = own.scores[sample] + gain
            revised[key] = replace(own, scores=scores)
    return revised
