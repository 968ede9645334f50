"""Score the sentences of one track against a query, by words and by meaning (docs/word-search.md).

Relevance orders the sentences of a track. Confidence says whether any of them is an answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from keyclips.arrays import Flags, Floats, Ints
from keyclips.retrieval import speakers, terms
from keyclips.retrieval.terms import Term
from keyclips.selection.timeline import Range
from keyclips.text.index import WordIndex, smoothed
from keyclips.text.tokens import guess_languages

if TYPE_CHECKING:
    from keyclips.models.embedder import Embedder

VERBATIM = 2.0  # the confidence of a sentence with every term; one more with a code among them
HOPELESS = -0.4  # a sentence under this is not even a near miss
_NEAR_SECONDS = 4
_NEIGHBOUR_CREDIT = 0.7  # a thought often runs over two sentences, and a slide has several lines
_WEAK_COVERAGE, _STRONG_COVERAGE = 0.45, 0.75
_BM25_SECONDS = (10, 45)  # the reach of a remark, and of a topic
_BM25_K1 = 2
_LONE_SENTENCE = 1.5  # standard deviations by which a sentence must beat its passage to count alone
_SPEAKER_WEIGHTS = (1.5, 2.3)  # for speaking the sentence, and for the share of the passage
# A logistic fit of "this track answers the query", and the log odds of a weak and a strong match.
_SENTENCE_COSINE, _PASSAGE_COSINE, _AVERAGE_COSINE, _COVERAGE, _LOG_SIZE = 45, 28, -53, 3, -0.5
_WEAK_ODDS, _STRONG_ODDS = 19.5, 23.5
_TRANSLATED_COVERAGE = 0.3  # what a query is credited with if its words cannot be in the track
_NOT_STRONG, _ON_TOPIC = 0.9, 0.25
_APART_SECONDS = 30  # hits that are closer are one place
_CROWDING = 10  # far more than relevance ever differs by
_SHORT_QUERY = 3  # terms


@dataclass(frozen=True)
class Meaning:
    vector: Floats
    average_cosine: float  # with sentences on nothing in particular

    @classmethod
    def of(cls, embedder: Embedder, text: str) -> Meaning:
        (vector,) = embedder.encode([text])
        return cls(vector, float(embedder.average @ vector))


_languages_of = lru_cache(maxsize=16)(guess_languages)  # one query, many tracks


def _standardized(values: Floats) -> Floats:
    standardized: Floats = (values - values.mean()) / (values.std() + 1e-6)
    return standardized


class Scorer:
    """Each array has one value a sentence. They are computed only when asked for."""

    def __init__(
        self,
        index: WordIndex,
        query: str,
        options: Sequence[str],
        embed: Callable[[str], Meaning] | None,
    ) -> None:
        self.index, self._query, self._options = index, query, options
        known = set(filter(None, index.speakers))
        self._speakers, names = (
            speakers.named(query, known, self._is_said) if known else (set(), [])
        )
        rest = speakers.without(query, names)
        self._terms = terms.query_terms(rest, index.languages)
        # With nothing else to look for, a name is also found where it is said.
        self._name_only = bool(names) and not self._terms
        if not self._terms:  # or only small words: look for exactly those, in that order
            self._terms = terms.phrase(" ".join(names) or query, index.languages)
        self._pieces = [index.pieces_at(self._positions(term)) for term in self._terms]
        # Nothing resembles a code or a value: it is there or it is not.
        is_literal = all(term.exact for term in self._terms) or terms.is_quotation(query)
        self.topic = None if is_literal else terms.topic_of(rest)
        self._meaning = (
            embed(self.topic) if embed and self.topic and index.vectors is not None else None
        )

    def _is_said(self, word: str) -> bool:
        return any(len(self._positions(t)) for t in terms.phrase(word, self.index.languages))

    def _positions(self, term: Term) -> Ints:
        found = self.index.positions(term.parts[0])
        for offset, forms in enumerate(term.parts[1:], 1):
            found = np.intersect1d(found, self.index.positions(forms) - offset)
        return np.union1d(found, self.index.positions(term.joined)) if term.joined else found

    def _count(self, pieces: np.ndarray) -> Ints:
        return np.bincount(pieces["sentence"], minlength=len(self.index))

    @cached_property
    def _counts(self) -> Floats:
        """Terms by sentences."""
        counts = np.array([self._count(p) for p in self._pieces], float).reshape(
            -1, len(self.index)
        )
        return counts + self._by_speaker if self._name_only else counts

    @cached_property
    def _by_speaker(self) -> Floats:
        return np.array([speaker in self._speakers for speaker in self.index.speakers], float)

    @cached_property
    def _shares(self) -> Floats:
        """Each term's share of the query, rare ones counting most."""
        holders = np.count_nonzero(self._counts, axis=1)
        rarity = np.log(1 + (len(self.index) + 100) / np.maximum(holders, 1))
        weights = rarity * [
            term.weight * (1 if held or term.is_word else 0.3)
            for term, held in zip(self._terms, holders, strict=True)
        ]
        shares: Floats = weights / max(weights.sum(), 1e-9)
        return shares

    def _is_near(self, holders: Flags) -> Flags:
        """Whether one of these sentences is said, or shown, at about the same time."""
        rows = self.index.sentences
        held = np.sort(rows[holders], order="start")
        ends = np.append(-np.inf, np.maximum.accumulate(held["end"]))
        until = rows["start" if self.index.on_screen else "end"] + _NEAR_SECONDS
        near: Flags = ends[held["start"].searchsorted(until)] > rows["start"] - _NEAR_SECONDS
        return near

    @cached_property
    def own_coverage(self) -> Floats:
        """The share of the query that the sentence itself holds."""
        coverage: Floats = self._shares @ (self._counts > 0)
        return coverage

    @cached_property
    def _coverage(self) -> Floats:
        """With credit for its neighbours, and for being one of the options."""
        near = np.array([self._is_near(row > 0) for row in self._counts]).reshape(
            self._counts.shape
        )
        own = self.own_coverage
        coverage: Floats = own + _NEIGHBOUR_CREDIT * (self._shares @ near - own) * (own > 0)
        coverage += 0.3 * (1 - coverage) * (own > 0) * self._names_an_option
        return coverage

    @cached_property
    def _has_exact_terms(self) -> Flags:
        """False throughout if the query has none."""
        counts = self._counts[[term.exact for term in self._terms]]
        return np.asarray(counts.all(axis=0) & bool(len(counts)))

    @cached_property
    def _names_an_option(self) -> Flags:
        named = np.zeros(len(self.index), bool)
        for option in self._options:
            if wanted := terms.query_terms(option, self.index.languages)[:4]:
                found = (self.index.pieces_at(self._positions(term)) for term in wanted)
                named |= np.all([self._count(pieces) for pieces in found], axis=0)
        return named

    @cached_property
    def _passage_coverage(self) -> Floats:
        nearby = smoothed((self._counts > 0) * 1.0, self.index.sentences["at"], 30)
        coverage: Floats = self._shares @ np.minimum(nearby, 1)
        return coverage

    def _bm25(self) -> Floats:
        """With term counts that fade with distance, in place of those of fixed windows."""
        at = self.index.sentences["at"]
        windows = at // 30
        holders = np.array([len(np.unique(windows[row > 0])) for row in self._counts])
        idf = np.log(1 + (len(np.unique(windows)) - holders + 0.5) / (holders + 0.5))
        counts = np.array([smoothed(self._counts, at, seconds) for seconds in _BM25_SECONDS])
        weights = idf * [term.weight for term in self._terms]
        scores: Floats = weights @ (counts / (counts + _BM25_K1)).sum(axis=0)
        return scores

    def _spread(self, values: Floats, otherwise: float) -> Floats:
        """From the embedded sentences to all."""
        spread = np.full(len(self.index), otherwise, float)
        spread[self.index.embedded] = values
        return spread

    @cached_property
    def relevance(self) -> Floats:
        # Standardizing would make much of one chance word, so words count as far as they are found.
        relevance: Floats = self._passage_coverage.max() * _standardized(self._bm25())
        relevance += self._names_an_option * self.own_coverage
        if self._meaning:
            own, passage = map(_standardized, self.index.whitened_cosines(self._meaning.vector))
            relevance += self._spread(np.maximum(passage, own - _LONE_SENTENCE), 0)
        if self._speakers:
            rows, said = self.index.sentences, self._by_speaker
            seconds = rows["end"] - rows["start"] + 0.01
            theirs, everyones = smoothed(np.stack([said * seconds, seconds]), rows["at"], 10)
            relevance += np.dot(_SPEAKER_WEIGHTS, [said, theirs / everyones])
        return relevance

    def _likeness(self) -> Floats:
        """The confidence that a sentence answers, whatever its words."""
        if not self._meaning:
            by_words = np.minimum((self._passage_coverage - 0.3) / 0.7, _NOT_STRONG)
            return np.where(self.own_coverage > 0, by_words, -np.inf)
        translated = set(self.index.languages).isdisjoint(_languages_of(self._query))
        own, passage = self.index.cosines(self._meaning.vector)
        odds = (
            self._spread(_SENTENCE_COSINE * own + _PASSAGE_COSINE * passage, 0)
            + _AVERAGE_COSINE * self._meaning.average_cosine
            + _COVERAGE * np.maximum(self._passage_coverage, _TRANSLATED_COVERAGE * translated)
            + _LOG_SIZE * np.log(len(self.index) + 20)
        )
        likeness: Floats = (odds - _WEAK_ODDS) / (_STRONG_ODDS - _WEAK_ODDS)
        return likeness

    @cached_property
    def confidence(self) -> Floats:
        likeness = self._likeness()
        if sum(term.weight >= 1 for term in self._terms) <= _SHORT_QUERY:
            # Half of a short query makes a sentence look alike, but each of its words matters.
            partial = (self.own_coverage > 0) & (self._coverage < _STRONG_COVERAGE)
            likeness = np.where(partial, np.minimum(likeness, _NOT_STRONG), likeness)
        literal = (self._coverage - _WEAK_COVERAGE) / (_STRONG_COVERAGE - _WEAK_COVERAGE)
        # Above 1 it flattens, so that nothing reaches the query's very words.
        confidence = np.maximum(likeness, literal)
        confidence = np.where(confidence > 1, 1 + 0.9 * np.tanh(confidence - 1), confidence)
        is_exact = self._has_exact_terms
        if any(term.exact for term in self._terms):  # 3.5 mg is very like 35 mg, and is no answer
            confidence = np.where(is_exact, confidence, np.minimum(confidence, _NOT_STRONG))
        if any(term.exact and len(term.parts) > 1 for term in self._terms):  # no chance likeness
            confidence = np.where(is_exact, np.maximum(confidence, 1), confidence)
        verbatim = VERBATIM + is_exact + 0.1 * np.clip(likeness, 0, 5)
        confidence = np.where(self.own_coverage > 0.99, verbatim, confidence)
        if self._speakers and not self._name_only:  # another's words are not verbatim theirs
            confidence = np.where(self._by_speaker, confidence, np.minimum(confidence, 1.5))
        return confidence

    def _places(self, sentence: int) -> list[Range]:
        """When the sentence has its rarest term, or else its middle."""
        for term in np.argsort(-self._shares):
            if len(found := self._pieces[term][self._pieces[term]["sentence"] == sentence]):
                break
        else:
            first, last = self.index.pieces["sentence"].searchsorted([sentence, sentence + 1])
            found = self.index.pieces[first:last]
            found = found[found["end"] >= self.index.sentences["at"][sentence]][:1]
        return sorted(set(found[["start", "end"]].tolist()))

    def peak(self, sentence: int) -> float:
        """A little way into the sentence's best words."""
        start, end = self._places(sentence)[0]
        return start + min((end - start) / 2, 2)

    def best(self, allowed: Flags, count: int) -> list[tuple[int, float]]:
        """Sentences in different places, best first, each with its confidence.

        Relevance orders better than confidence does, so the confidences are dealt out by rank.
        """
        at, confidence = self.index.sentences["at"], self.confidence
        wins = (confidence >= VERBATIM) | ((confidence >= 1) & self._has_exact_terms)
        order = self.relevance + 0.5 * np.clip(confidence, -1, VERBATIM) + 1000 * wins
        free, apart = allowed & (confidence > HOPELESS), min(_APART_SECONDS, np.ptp(at) / 20)
        chosen: list[int] = []
        while free.any() and len(chosen) < count:
            chosen.append(int(np.where(free, order, -np.inf).argmax()))
            distance = np.abs(at - at[chosen[-1]])
            # Each time that the very words are said is a hit, but other places come first.
            order -= _CROWDING * (distance <= apart)
            free &= distance > np.where(wins, min(apart, _NEAR_SECONDS), apart)
        ranked = np.sort(confidence[chosen])[::-1]
        if chosen and ranked[0] >= 0 and not wins[chosen[0]]:
            # In a track that does speak of the topic, a near miss is likelier to be an answer.
            ceiling = min(ranked[0], _ON_TOPIC)
            raised = np.minimum(ranked + _ON_TOPIC, ceiling)
            ranked = np.maximum(ranked, raised)
        return list(zip(chosen, ranked.tolist(), strict=True))

    def occurrences(self, allowed: Flags) -> list[Range]:
        """When the query's very words are said or shown, in time order."""
        verbatim = np.flatnonzero(allowed & (self.confidence >= VERBATIM)).tolist()
        return sorted(place for sentence in verbatim for place in self._places(sentence))
