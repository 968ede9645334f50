"""The scores at which a match begins and is strong, for one query in one video.

No fixed cosine will do: "a player on a stretcher" scores higher in any football match than "a dog"
does on a dog. The constants were fitted for SigLIP2 base; docs/method.md explains them.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keyclips.arrays import Floats
from keyclips.models.queries import Query, Scale
from keyclips.retrieval.pictures import Scored
from keyclips.store.codes import Sketches

_STANDS_OUT, _OF_THE_USUAL = Scale(0.082, 0.106), 0.45
_ONE_PLACE, _FOR_VARIETY = 0.8, 0.3
_FILLS_THE_VIEW, _OF_THE_SCENE, _SCENE_SAMPLES = 0.143, 0.5, 9
_PLAIN_NOUN, _FOR_PLAINNESS = 0.85, 0.7
_WEAK_WIDTH = 0.02
_QUESTION_WIDTH = 0.04  # "What animal is it?" leaves out the word that would match
# The plainest nouns, such as "a person", score within a narrow range on every picture.
_PLAINEST, _PLAINEST_WIDTHS = (0.92, 0.95), (_WEAK_WIDTH, 0.008)


def _to_stand_out(query: Query, sketches: Sketches) -> Scale:
    """Something that comes and goes must beat what the query usually scores in this video."""
    usual = float(np.median(sketches.usual_scores(query.for_regions)))
    # The more varied the footage, the shorter its mean vector, and the more matches by chance.
    variety = max(_ONE_PLACE - float(np.linalg.norm(sketches.centres.mean(axis=0))), 0)
    shift = _OF_THE_USUAL * usual + _FOR_VARIETY * variety
    return Scale(_STANDS_OUT.begins + shift, _STANDS_OUT.strong + shift)


def _to_fill_the_view(query: Query, scene: float) -> Scale:
    """Something large, which may never leave, lifts all the regions for several seconds."""
    # A plain noun says little about a picture, so even the right picture scores low.
    plainness = max(query.plainness - _PLAIN_NOUN, 0)
    strong = _FILLS_THE_VIEW - _OF_THE_SCENE * scene - _FOR_PLAINNESS * plainness
    width = float(np.interp(query.plainness, _PLAINEST, _PLAINEST_WIDTHS))
    return Scale(strong - (_QUESTION_WIDTH if query.is_question else width), strong)


def calibrated(query: Query, scored: Scored, sketches: Sketches) -> tuple[Scale, Floats]:
    """The scale that holds at the best moment, and each sample's confidence."""
    if scored.scene is None or query.is_example:
        return query.scale, query.scale.confidence(scored.scores)
    padded = np.pad(scored.scene, _SCENE_SAMPLES // 2, "symmetric")  # SciPy is slow to import
    scenes = np.median(sliding_window_view(padded, _SCENE_SAMPLES), axis=1)
    scene = float(scenes[scored.scores.argmax()])
    one, other = _to_stand_out(query, sketches), _to_fill_the_view(query, scene)
    scale = Scale(min(one.begins, other.begins), min(one.strong, other.strong))
    # What fills the view at the best moment does not lower the bar for other scenes.
    higher = np.clip(_OF_THE_SCENE * (scene - scenes), 0, one.strong - scale.strong)
    return scale, scale.confidence(scored.scores - higher)
