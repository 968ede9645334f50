"""Score a video's stored pictures against a query."""

from collections.abc import Sequence

import numpy as np

from keyclips.arrays import Floats
from keyclips.models.queries import Query
from keyclips.retrieval.relevance import Curve
from keyclips.selection.timeline import Timeline
from keyclips.store.pictures import Chunk


def timeline_of(chunks: Sequence[Chunk]) -> Timeline:
    offsets = np.cumsum([0, *(len(chunk.vectors) for chunk in chunks)])
    samples = np.concatenate([chunk.samples for chunk in chunks])
    firsts = np.repeat(offsets[:-1], [len(chunk.samples) for chunk in chunks])
    times = samples["time"].copy()
    timeline = Timeline(
        times=times,
        seconds=samples["seconds"].copy(),
        ends=np.minimum(samples["end"], np.append(times[1:], np.inf)[: len(times)]),
        shots=np.cumsum(samples["cut"]) - samples["cut"],
        on_grid=samples["on_grid"].copy(),
        embedded=samples["embedded"].copy(),
        rows=firsts + samples["row"],
        close_ups=firsts + np.concatenate([chunk.closest_rows for chunk in chunks]),
        vectors=np.concatenate([chunk.vectors for chunk in chunks], dtype=np.float32),
    )
    # Two chunks may both hold the frame that is on screen at their border.
    return timeline.keep(times > np.maximum.accumulate(np.append(-1, times))[:-1])


def score(timeline: Timeline, query: Query) -> Curve:
    scores = np.max([timeline.closest_relevance(row) for row in query.vectors], axis=0)
    return Curve(timeline, query, scores, query.confidence(scores))


def score_as_in_the_paper(timeline: Timeline, vector: Floats, query: Query) -> Curve:
    """`vector` gives Eq. 2's scores. `query` only judges whether anything matches."""
    confidence = query.confidence(timeline.relevance(query.vectors[0]))
    return Curve(timeline, query, timeline.relevance(vector), confidence)
