"""Rank moments across the library: by pictures, exactly among the chunks that could win, and by
words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from keyclips.arrays import Floats
from keyclips.models.catalogue import cores
from keyclips.models.queries import Query
from keyclips.results import Match
from keyclips.selection.moments import Stretch, best_moments
from keyclips.store import pictures, words
from keyclips.store.codes import Codes
from keyclips.store.database import Database
from keyclips.store.tracks import Track
from keyclips.tools.core import wording
from keyclips.tools.core.pictures import as_timeline
from keyclips.tools.core.session import Session

_FIRST_CHUNKS, _MOST_CHUNKS = 32, 512
_WORDS_TOUCH_SECONDS = 3


@dataclass(frozen=True)
class Found:
    track: Track
    stretch: Stretch
    match: Match
    text: str | None = None


def codes_of(session: Session, db: Database, track: Track) -> Codes | None:
    codes: Codes | None = session.codes.get(
        track.id, track.revision, lambda: pictures.load_codes(db, track.id)
    )
    return codes


def by_pictures(
    session: Session, tracks: Sequence[Track], query: Query, limit: int, *, exact: bool = False
) -> list[Found]:
    """With `exact`, every chunk is scored, which is what the shortcut is measured against."""
    vector = query.vectors[0]
    with session.store.read() as db:
        coded = [(t, codes) for t in tracks if (codes := codes_of(session, db, t))]
        if not coded:
            return []
        with ThreadPoolExecutor(min(cores(), 4)) as pool:
            scored = list(pool.map(lambda pair: pair[1].best_in_chunks(vector), coded))
        rough, bound = (
            query.confidence(np.concatenate(part)) for part in zip(*scored, strict=True)
        )
        owners = np.repeat(np.arange(len(coded)), [len(codes.numbers) for _, codes in coded])
        numbers = np.concatenate([codes.numbers for _, codes in coded])

        order = np.argsort(-rough, kind="stable")
        curves: dict[int, dict[int, Floats]] = defaultdict(dict)
        moments: dict[int, list[Stretch]] = {}
        batch, looked = (
            order if exact else order[: _FIRST_CHUNKS + limit],
            np.zeros(len(order), bool),
        )
        while len(batch):
            for at in batch.tolist():
                chunks = pictures.load(db, coded[owners[at]][0].id, int(numbers[at]))
                line = as_timeline(chunks)
                confidence = (
                    query.confidence(line.closest_relevance(vector)) - 1e-3 * ~line.embedded
                )
                curves[owners[at]][numbers[at]] = np.stack([line.times, line.ends, confidence])
            for owner in set(owners[batch].tolist()):
                curve = np.hstack([curves[owner][number] for number in sorted(curves[owner])])
                moments[owner] = best_moments(curve[0], curve[1], curve[2], limit)
            best = sorted(
                ((s, owner) for owner, stretches in moments.items() for s in stretches),
                key=lambda pair: -pair[0].confidence,
            )[:limit]
            looked[batch] = True
            to_beat = best[-1][0].confidence if len(best) == limit else -np.inf
            hopeful = order[~looked[order] & (bound[order] > to_beat)]
            batch = hopeful[: min(int(looked.sum()), max(_MOST_CHUNKS - int(looked.sum()), 0))]
    return [Found(coded[owner][0], s, wording.picture_match(s.confidence)) for s, owner in best]


def by_words(session: Session, tracks: Mapping[int, Track], query: str, limit: int) -> list[Found]:
    """Neighbouring hits of one track become one moment."""
    with session.store.read() as db:
        hits = words.search(db, tracks, query)
    found: list[Found] = []
    for hit in (hit for hit in hits if hit.coverage >= wording.LEAST_COVERAGE):
        cue, confidence = hit.cue, wording.word_confidence(hit.coverage)
        for at, old in enumerate(found):
            start, end = old.stretch.start, old.stretch.end
            apart = max(cue.start - end, start - cue.end)
            if old.track.id == hit.track_id and apart < _WORDS_TOUCH_SECONDS and old.text:
                texts = [cue.text, old.text] if cue.start < start else [old.text, cue.text]
                joined = replace(old.stretch, start=min(start, cue.start), end=max(end, cue.end))
                if len(old.text) < 300 and cue.text not in old.text:
                    found[at] = replace(old, stretch=joined, text=" ".join(texts))
                break
        else:
            if len(found) < limit:
                peak = cue.start + min((cue.end - cue.start) / 2, 1)
                stretch = Stretch(cue.start, cue.end, peak, confidence)
                match = wording.word_match(hit.coverage)
                found.append(Found(tracks[hit.track_id], stretch, match, cue.text))
    return found
