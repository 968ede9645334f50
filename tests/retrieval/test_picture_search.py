"""Scoring, thresholds and the shortlist, on made-up vectors whose scores are known."""

import numpy as np

from keyclips.arrays import unit
from keyclips.models import regions
from keyclips.models.queries import Query, Scale
from keyclips.retrieval import closer_look, pictures, shortlist, thresholds
from keyclips.store import codes
from keyclips.store.codes import Regions
from keyclips.store.pictures import SAMPLE, Chunk

AXES = np.eye(8, dtype=np.float32)
QUERY = Query(AXES[:1], AXES[:1], AXES[:1], Scale(0, 1))


def minute(scores, view=1):
    """Every region of each second has that score, and otherwise lies along the axis `view`."""
    frames = unit(np.outer(scores, AXES[0]) + AXES[view])
    samples = np.zeros(len(frames), SAMPLE)
    samples["time"] = samples["seconds"] = samples["row"] = np.arange(len(frames))
    samples["end"], samples["embedded"] = samples["time"] + 1, True
    own = pictures.Pictures.of([Chunk(0, 3, samples, frames, cut_outs=AXES[:0])])
    read = [(0, Regions.of(np.repeat(frames[:, None], len(regions.BOXES), axis=1)))]
    sketches = codes.unpack([(0, codes.sketch(frames, frames.mean(axis=0)))], len(AXES))
    return pictures.by_regions(own, own.timeline, QUERY, read, None), sketches


def confidence(scores):
    return thresholds.calibrated(QUERY, *minute(scores))[1].max()


def test_a_score_that_lasts_is_strong_where_a_glimpse_of_it_is_not():
    assert confidence([0.1] * 60) >= 1
    assert confidence([0.04] * 30 + [0.1] + [0.04] * 29) < 0
    assert confidence([-0.04] * 30 + [0.1] + [-0.04] * 29) >= 1  # here it stands out


def test_a_video_that_scores_high_throughout_does_not_crowd_out_one_where_a_thing_stands_out():
    videos = {1: minute([0.05] * 59 + [0.09]), 2: minute([-0.05] * 59 + [0.08], view=2)}
    scored, sketches = ({key: own[part] for key, own in videos.items()} for part in (0, 1))
    bars = {key: thresholds.to_stand_out(QUERY, own).strong for key, own in sketches.items()}
    assert shortlist.best_chunks(sketches, bars, QUERY.for_regions, None, most=1) == {2: [0]}
    assert closer_look.candidates(scored, bars)[0] == (2, 59)


def test_one_thing_in_many_recordings_does_not_take_every_look():
    scored = {key: minute([0] * 9 + [0.12])[0] for key in range(20)}
    scored[20] = minute([0] * 9 + [0.1], view=2)[0]
    assert closer_look.candidates(scored, dict.fromkeys(scored, 0.1))[1] == (20, 9)
