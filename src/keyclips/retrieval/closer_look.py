"""Cut the best few candidates out of their previews, and embed each by itself.

A region's vector is pooled from a few patches. Enlarged to fill the encoder's picture, the same
place is seen in far more detail. Where the leaders are then close, a second, wider look shows each
in its surroundings. Previews are used because seeking in the source can take a tenth of a second
for each candidate, and the source may be away.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from keyclips.arrays import Box, Flags, Floats, Pixels
from keyclips.media import images
from keyclips.models import regions
from keyclips.models.encoder import ImageTower
from keyclips.models.queries import Query
from keyclips.retrieval.pictures import Scored
from keyclips.store import pictures
from keyclips.store.database import Database

_MOST_LOOKS = 10
_HOPELESS, _HOPELESS_AMONG_MANY = 0.03, 0.05  # this far below the most promising sample
_MOST_SECOND_LOOKS, _CLOSE_RACE = 4, 0.02
_PLAINLY_THERE = 0.03  # above its bar; then a second look is not worth its time
_NARROW, _WIDE = 0.4, 0.68  # the sides of the two looks, as shares of the frame's mean side
_MOST_CONTENDERS = 3000
_APART_SECONDS = 3.5
_ALIKE, _SEEN_BEFORE = 0.8, 0.04  # a cosine, and what each look at the very same thing takes off
# Of the score. The best of a whole library owes more to luck, which a look does not share.
_SHARE, _SHARE_AMONG_MANY, _SECOND_SHARE = 1 / 2, 2 / 3, 1 / 3
_MOST_DOUBT = 0.03  # a crop can miss its thing, so it may score only this far below its region


class Place(NamedTuple):
    track_id: int
    sample: int


def _stands_for(scored: Scored, sample: int) -> Flags:
    """The samples beside this one, and those that share its vector and its score."""
    line = scored.timeline
    near = np.abs(line.times - line.times[sample]) < _APART_SECONDS
    same = (line.rows == line.rows[sample]) & (scored.scores == scored.scores[sample])
    return np.asarray(near & (line.shots == line.shots[sample]) | same)


def candidates(scored: Mapping[int, Scored], bars: Mapping[int, float]) -> list[Place]:
    """The samples that are worth a look, best first. Every track must have regions."""
    hopeless = _HOPELESS if len(scored) == 1 else _HOPELESS_AMONG_MANY
    each = [
        own.leads.promise - bars[key] - 1e-4 * ~own.timeline.embedded
        for key, own in scored.items()
        if own.leads
    ]
    promise, counts = np.concatenate(each), [len(own) for own in each]
    best = np.argsort(-promise, kind="stable")[:_MOST_CONTENDERS]
    least = promise[best[0]] - hopeless
    best = best[promise[best] >= least]
    best = np.sort(best)
    left, keys = promise[best], np.repeat(list(scored), counts)[best]
    samples = np.concatenate([np.arange(count) for count in counts])[best]
    things = np.concatenate(
        [scored[key].things(samples[keys == key]) for key in dict.fromkeys(keys.tolist())]
    )
    found: list[Place] = []
    while len(found) < _MOST_LOOKS and np.isfinite(left.max()):
        at = left.argmax()
        found.append(place := Place(int(keys[at]), int(samples[at])))
        # One thing that is in many recordings must not take every look.
        likeness = np.maximum(things @ things[at] - _ALIKE, 0) / (1 - _ALIKE)
        own = keys == keys[at]
        left -= _SEEN_BEFORE * likeness * ~own
        covered = _stands_for(scored[place.track_id], place.sample)
        left[own] = np.where(covered[samples[own]], -np.inf, left[own])
    return found


def _crop(jpeg: bytes, box: Floats, side: float, region: Box | None, size: images.Size) -> Pixels:
    """A square around the middle of `box`. A very small box gets a smaller one."""
    preview = images.from_jpeg(jpeg)
    side *= min(2 * float((box[2:] - box[:2]).max()) / _NARROW, 1)
    sides = side * np.sqrt(np.prod(preview.size)) / np.array(preview.size)
    square = images.box_around((box[:2] + box[2:]) / 2, sides)
    left, top, right, bottom = regions.clipped(np.array(square), region).tolist()
    return images.part_of(preview, (left, top, right, bottom), size)


def _gain(scored: Scored, sample: int, seen: float, share: float, region: Box | None) -> float:
    """What the first look adds to its sample's score."""
    assert scored.leads
    gain = float(max(seen, scored.leads.settled[sample]) - scored.scores[sample])
    # Region vectors are coloured by the rest of the frame. Only a crop keeps to the region.
    return min(gain, share * gain) if region else share * max(gain, -_MOST_DOUBT)


def _revised(scored: Scored, gains: dict[int, float], usual: float, ceiling: float) -> Scored:
    """What was not looked at is taken to fare as the candidates did, but it cannot win."""
    scores = np.minimum(scored.scores + usual, ceiling - 1e-4)
    for sample, gain in reversed(gains.items()):
        near = _stands_for(scored, sample)
        scores[near] = np.minimum(scored.scores[near], scored.scores[sample] - 1e-5) + gain
    for sample, gain in gains.items():
        scores[sample] = scored.scores[sample] + gain
    return replace(scored, scores=scores)


def look(
    db: Database,
    tower: ImageTower,
    scored: Mapping[int, Scored],
    bars: Mapping[int, float],
    query: Query,
    region: Box | None,
) -> dict[int, Scored]:
    """The same tracks, by id, with their scores revised. Each competes against its own bar."""

    def seen(places: Sequence[Place], side: float) -> dict[Place, Floats]:
        """The scores of each crop's regions, the whole crop first."""
        size, crops = tower.size, {}
        for place in places:
            own = scored[place.track_id]
            preview = pictures.preview(db, place.track_id, own.timeline.times[place.sample])
            if preview and own.leads and size:
                crops[place] = _crop(preview[1], own.leads.focus[place.sample], side, region, size)
        vectors = tower.encode(list(crops.values())) if crops else ()
        return {p: (v @ query.for_crops.T).max(axis=1) for p, v in zip(crops, vectors, strict=True)}

    def score(place: Place) -> float:
        return float(scored[place.track_id].scores[place.sample]) + gains[place]

    def margin(place: Place) -> float:
        return score(place) - bars[place.track_id]

    detailed = {key: own for key, own in scored.items() if own.leads}
    share = _SHARE if len(detailed) == 1 else _SHARE_AMONG_MANY
    first = seen(candidates(detailed, bars), _NARROW) if detailed else {}
    gains = {
        p: _gain(scored[p.track_id], p.sample, float(scores.max()), share, region)
        for p, scores in first.items()
    }
    if not gains:
        return dict(scored)
    usual = min(float(np.median(list(gains.values()))), 0)

    leaders = sorted(gains, key=margin, reverse=True)[:_MOST_SECOND_LOOKS]
    leaders = [place for place in leaders if margin(place) >= margin(leaders[0]) - _CLOSE_RACE]
    if len(leaders) > 1 and margin(leaders[0]) < _PLAINLY_THERE:
        # Only they get this look, so it decides between them and leaves their mean alone.
        wide = seen(leaders, _WIDE)
        second = {place: float(s[0] + s.max()) / 2 - score(place) for place, s in wide.items()}
        for place, gain in second.items():
            gains[place] += _SECOND_SHARE * (gain - fmean(second.values()))

    best, revised = max(map(margin, gains)), dict(scored)
    for key, own in detailed.items():
        own_gains = {place.sample: gain for place, gain in gains.items() if place.track_id == key}
        revised[key] = _revised(own, own_gains, usual, best + bars[key])
    return revised
