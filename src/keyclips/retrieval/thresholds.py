"""The scores at which a match begins and is strong, for one query in one video.

No fixed cosine will do: "a player on a stretcher" scores higher in any football match than "a dog"
does on a dog. The constants were fitted for SigLIP2 base; docs/method.md explains them.
"""

import math

import numpy as np

from keyclips.arrays import Floats
from keyclips.models.queries import Query, Scale
from keyclips.retrieval.pictures import Scored
from keyclips.store.codes import Sketches

_STANDS_OUT, _OF_THE_USUAL = Scale(0.086, 0.107), 0.45
_LASTS, _LASTS_FOR_A_QUESTION = Scale(0.079, 0.096), Scale(0.052, 0.096)
_ONE_PLACE, _FOR_VARIETY = 0.8, Scale(0.2, 0.35)  # the length of a video's mean vector
_SPECIFIC, _FOR_PLAINNESS = 0.65, 0.6  # the length of a query's vector
_FOR_LENGTH, _LONG_MINUTES = 0.003, 30
_FOR_UNSEEN, _MOST_FOR_UNSEEN = 0.02, 0.008
_NEAR_SECONDS = 3.5


def _for_variety(scale: Scale, sketches: Sketches) -> Scale:
    """The more varied the footage, the shorter its mean vector, and the more matches by chance."""
    variety = max(_ONE_PLACE - float(np.linalg.norm(sketches.centres.mean(axis=0))), 0)
    return Scale(*(bar + share * variety for bar, share in zip(scale, _FOR_VARIETY, strict=True)))


def to_stand_out(query: Query, sketches: Sketches) -> Scale:
    """Something that comes and goes must beat what the query usually scores in this video."""
    if query.is_example:
        return query.scale
    usual = float(np.median(sketches.usual_scores(query.for_regions)))
    return _for_variety(_STANDS_OUT, sketches).raised(_OF_THE_USUAL * usual)


def _to_last(query: Query, sketches: Sketches) -> Scale:
    """Something that stays in view, and may never leave, holds its score. Chance seldom does,
    though a longer video gives it more tries."""
    tries = _FOR_LENGTH * math.log(min(len(sketches.numbers), _LONG_MINUTES))
    # A plain noun is much like the average text that is taken off, so its vector is short, and
    # even the right picture scores low.
    length = float(np.linalg.norm(query.for_regions[0]))
    plainness = 0 if query.about_the_whole else max(_SPECIFIC - length, 0)
    # "What animal is it?" leaves out the word that would match.
    scale = _LASTS_FOR_A_QUESTION if query.is_question else _LASTS
    return _for_variety(scale, sketches).raised(tries - _FOR_PLAINNESS * plainness)


def calibrated(query: Query, scored: Scored, sketches: Sketches) -> tuple[Scale, Floats]:
    """The scale that holds at the best moment, and each sample's confidence."""
    if not scored.leads or query.is_example:
        return query.scale, query.scale.confidence(scored.scores)
    best, times = scored.scores.argmax(), scored.timeline.times
    lasting = scored.leads.lasting[np.abs(times - times[best]) <= _NEAR_SECONDS].max()
    # The bar is for the lasting score, so a peak must pass it by as much as it passes that.
    at_best = float(scored.scores[best] - lasting)
    one, other = to_stand_out(query, sketches), _to_last(query, sketches).raised(at_best)
    # Until `complete`, the best frame of a thing may not have been embedded.
    unseen = min(_FOR_UNSEEN * float(np.mean(~scored.timeline.embedded)), _MOST_FOR_UNSEEN)
    scale = Scale(min(one.begins - unseen, other.begins), min(one.strong, other.strong))
    return scale, scale.confidence(scored.scores)
