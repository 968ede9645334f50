"""From a query to a curve for each video: shortlist, regions, closer look, thresholds."""

from collections.abc import Mapping

from keyclips.models import queries
from keyclips.models.encoder import Encoder
from keyclips.models.queries import Query
from keyclips.retrieval import closer_look, pictures, shortlist, thresholds
from keyclips.retrieval.pictures import Pictures, Scored
from keyclips.retrieval.relevance import Curve, Search
from keyclips.selection.timeline import Timeline
from keyclips.store import pictures as stored
from keyclips.store.codes import Sketches
from keyclips.store.database import Database


def as_in_the_paper(encoder: Encoder, timeline: Timeline, search: Search) -> Curve:
    """The scores are Eq. 2's. Only the confidence has had the pull of bland frames removed."""
    vector, query = queries.as_in_the_paper(encoder, search.text or "", search.options)
    line = timeline.keep(timeline.on_grid) if timeline.on_grid.any() else timeline
    line = line.within(search.ranges) if search.ranges else line
    confidence = query.scale.confidence(line.relevance(query.vectors[0]))
    return Curve(
        line, line.relevance(vector), confidence, query.scale, about_the_whole=query.about_the_whole
    )


def _scored(
    db: Database, track_id: int, numbers: list[int], own: Pictures, query: Query, search: Search
) -> Scored:
    line = own.timeline.within(search.ranges) if search.ranges else own.timeline
    read = (
        (number, regions)
        for number in numbers
        if number in own.rows and (regions := stored.load_regions(db, track_id, number))
    )
    return pictures.by_regions(own, line, query, read, search.region)


def curves(
    db: Database,
    encoder: Encoder,
    query: Query,
    search: Search,
    sketches: Mapping[int, Sketches],
    whole: Mapping[int, Pictures],
) -> dict[int, Curve]:
    """By track id. A track that is not given `whole` gets a curve only for its best minutes."""
    if not sketches:
        return {}
    # A sketch does not say where in the frame a thing is, so a region needs a longer list.
    most = shortlist.MOST_CHUNKS * (3 if search.region else 1)
    # Each step ranks as the result will: by how far a score passes the bar of its own video.
    bars = {key: thresholds.to_stand_out(query, own).strong for key, own in sketches.items()}
    chosen = shortlist.best_chunks(sketches, bars, query.for_regions, search.ranges, most)
    scored = {}
    for track_id in dict.fromkeys([*whole, *chosen]):
        numbers, own = chosen.get(track_id, []), whole.get(track_id)
        if not own:
            chunks = [chunk for number in numbers for chunk in stored.load(db, track_id, number)]
            own = Pictures.of(chunks) if any(len(chunk.samples) for chunk in chunks) else None
        if own:
            scored[track_id] = _scored(db, track_id, numbers, own, query, search)
    if encoder.measured:
        # On the CPU even beside a GPU: ten crops take less time than starting one.
        scored = closer_look.look(db, encoder.images("cpu"), scored, bars, query, search.region)

    found = {}
    for track_id, one in scored.items():
        scale, confidence = thresholds.calibrated(query, one, sketches[track_id])
        found[track_id] = Curve(
            one.timeline,
            one.scores,
            confidence,
            scale,
            one.boxes,
            has_regions=one.leads is not None,
            about_the_whole=query.about_the_whole,
        )
    return found
