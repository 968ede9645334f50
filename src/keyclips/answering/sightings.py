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
# Pictures. From the second on, the index is believed; between the two, the model must agree.
_LEAST_PICTURE, _SURE_PICTURE = 0.0, 1.0
_NEARLY_AS_GOOD = 0.3

# Whether the answer model sees the subject in the best clip. None if it cannot be asked.
Confirm = Callable[[Choice, str], bool | None]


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
        seen = float(found.pictures.confidence.max()) if found.pictures else -1
        hit = found.hits[0] if found.hits else None
        if hit and (exact := fusion.word_ranges(found)):
            return Sighting(subject, choice, exact, hit)
        if hit and hit.confidence >= max(LEAST_WORDS, seen):
            stretch = Stretch(hit.cue.start, hit.cue.end, hit.peak, hit.confidence)
            return Sighting(subject, choice, [stretch], hit)
        if (curve := found.pictures) and self.is_seen(choice, subject):
            line = curve.timeline
            stretches = moments.occurrences(line.times, line.ends, curve.confidence)
            return Sighting(subject, choice, stretches)
        return Sighting(subject, choice, [])

    def is_seen(self, choice: Choice, subject: str) -> bool:
        if not (curve := choice.found.pictures):
            return False
        seen = float(curve.confidence.max())
        if seen < _LEAST_PICTURE or not self._has_its_actor(choice, subject):
            return False
        if seen >= _SURE_PICTURE:
            return True
        confirmed = self.confirm(choice, subject)
        return seen >= (_LEAST_PICTURE + _SURE_PICTURE) / 2 if confirmed is None else confirmed

    def _has_its_actor(self, choice: Choice, subject: str) -> bool:
        """Any frame of a bus matches "the dog gets on the bus", so the dog is looked for too."""
        if not (actor := actor_of(self.request.query, subject)) or is_broad(actor):
            return True
        curve = self.choose(actor).found.pictures
        seen = float(curve.confidence.max()) if curve else -1
        if seen >= _SURE_PICTURE:
            return True
        confirmed = self.confirm(choice, actor)
        return seen >= _LEAST_PICTURE if confirmed is None else confirmed
