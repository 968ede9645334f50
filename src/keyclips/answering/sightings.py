"""Where the thing that a question names is seen, said or written, if it is there at all."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from keyclips.answering.questions import actor_of
from keyclips.jobs.versions import VideoTracks
from keyclips.retrieval import fusion
from keyclips.retrieval.key_clips import Choice, Request, choose
from keyclips.retrieval.retriever import Retriever
from keyclips.retrieval.terms import is_broad
from keyclips.retrieval.words import Hit
from keyclips.runtime.caller import Caller
from keyclips.selection import moments
from keyclips.selection.moments import Stretch
from keyclips.tracks import PICTURE, word_kinds

LEAST_WORDS = 0.8  # the confidence from which a sentence is taken to be about the question
# The surer the picture search, the less the model must agree. From _SURE on it is not asked.
_STRONG, _SURE = 1.0, 1.5
_YES_IF_WEAK, _YES_IF_STRONG = 0.75, 0.5  # a small model leans towards yes
_NEARLY_AS_GOOD = 0.3

# How likely the answer model thinks the subject is in the best clip. None if it cannot be asked.
Confirm = Callable[[Choice, str], float | None]


@dataclass(frozen=True)
class Sighting:
    subject: str
    choice: Choice
    stretches: list[Stretch]  # in time order; none if it was not found
    hit: Hit | None = None  # if it was found in the words

    @property
    def best(self) -> Stretch:
        if hit := self.hit:
            return min(self.stretches, key=lambda s: max(s.start - hit.peak, hit.peak - s.end))
        return max(self.stretches, key=lambda stretch: stretch.confidence)

    @property
    def clearest(self) -> list[Stretch]:
        """Those that can be named without a look at their frames."""
        least = self.best.confidence - _NEARLY_AS_GOOD
        return [stretch for stretch in self.stretches if stretch.confidence >= least]


@dataclass(frozen=True)
class Searcher:
    """Searches one video, within what the request allows."""

    retriever: Retriever
    caller: Caller
    tracks: VideoTracks
    request: Request
    confirm: Confirm

    def choose(self, query: str, *, words_only: bool = False) -> Choice:
        sources = self.request.sources
        if words_only:
            sources = tuple(kind for kind in sources if kind != PICTURE) or tuple(word_kinds())
        request = replace(self.request, query=query, options=(), sources=sources)
        return choose(self.retriever, self.caller, self.tracks, request)

    def locate(self, subject: str, *, words_only: bool = False) -> Sighting:
        choice = self.choose(subject, words_only=words_only)
        found = choice.found
        hit = found.hits[0] if found.hits else None
        if hit and (exact := fusion.word_ranges(found)):
            return Sighting(subject, choice, exact, hit)
        if hit and hit.confidence >= max(LEAST_WORDS, _seen(choice)):
            stretch = Stretch(hit.cue.start, hit.cue.end, hit.peak, hit.confidence)
            return Sighting(subject, choice, [stretch], hit)
        if (curve := found.pictures) and self.is_seen(choice, subject):
            line = curve.timeline
            stretches = moments.occurrences(line.times, line.ends, curve.confidence)
            return Sighting(subject, choice, stretches)
        return Sighting(subject, choice, [])

    def is_seen(self, choice: Choice, subject: str) -> bool:
        if not self._is_confirmed(choice, subject, _seen(choice)):
            return False
        # Any frame of a bus matches "the dog gets on the bus", so the dog is looked for too.
        actor = actor_of(self.request.query, subject)
        if not actor or is_broad(actor):
            return True
        return self._is_confirmed(choice, actor, _seen(self.choose(actor)))

    def _is_confirmed(self, choice: Choice, subject: str, seen: float) -> bool:
        if not 0 <= seen < _SURE:
            return seen >= _SURE
        if (yes := self.confirm(choice, subject)) is None:
            return seen >= _STRONG / 2
        return yes >= (_YES_IF_STRONG if seen >= _STRONG else _YES_IF_WEAK)


def _seen(choice: Choice) -> float:
    curve = choice.found.pictures
    return float(curve.confidence.max()) if curve else -1
