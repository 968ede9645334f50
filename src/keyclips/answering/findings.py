"""What the index can say to each kind of question."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import pairwise

from keyclips.answering import checks, phrases, quotes
from keyclips.answering.questions import Kind, Question, counts_things
from keyclips.answering.sightings import LEAST_WORDS, Searcher, Sighting
from keyclips.clock import format_range, format_time
from keyclips.present.segments import shortened
from keyclips.results import Activity, Clip
from keyclips.retrieval.key_clips import Choice, choose
from keyclips.retrieval.overview import overview
from keyclips.retrieval.terms import is_broad
from keyclips.retrieval.words import Hit
from keyclips.selection.budget import full_size, scaled
from keyclips.selection.moments import Stretch, stretches_above
from keyclips.selection.timeline import Range
from keyclips.states import Match, State
from keyclips.tracks import SCREEN

_MOST_LISTED = 12
_SEQUEL_SECONDS = 12
_CLEAR_SECONDS = 0.5  # the edge of a match is not exact
_SHORT_RANGE_SECONDS = 30
_MOST_COUNTED_SHARE = 0.5  # of the range; what is in view for longer does not come and go
_WHOLE_QUOTE_BYTES = 600
_TALKED_OF = 0.4
_RIVAL = 0.7  # in confidence: a match this far below another may still be a true one
_LEAST_FOR_OPTIONS = 0.5  # options give the encoder more words to agree with by chance
_COVERAGE_QUERY = "summarize the video"


class Verdict(Enum):
    ANSWERED = auto()
    LOOK = auto()  # the frames may tell
    DESCRIBE = auto()  # the chapters have no words, so their frames must tell
    BEYOND = auto()  # only a capable model could tell
    UNSURE = auto()  # the match is too weak for the index, or a small model, to build on
    ABSENT = auto()


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    choice: Choice  # the evidence
    text: str = ""  # the answer, or why there is none
    ranges: Sequence[Range] = ()
    # What a multiple-choice option could be matched with.
    facts: Sequence[str | int | Stretch] = field(default_factory=tuple)


def _listed(ranges: Sequence[Range]) -> str:
    more = f" and {len(ranges) - _MOST_LISTED} more" * (len(ranges) > _MOST_LISTED)
    return ", ".join(format_range(*each) for each in ranges[:_MOST_LISTED]) + more


def _ranges(stretches: Sequence[Stretch]) -> list[Range]:
    return [(stretch.start, stretch.end) for stretch in stretches]


def _name(subject: str) -> str:
    return f"\u201c{shortened(subject, 120)}\u201d"


def _with_clips(choice: Choice, clips: list[Clip], match: Match | None) -> Choice:
    """Other evidence in place of what a search chose. The clips must be ranked."""
    result = choice.result.model_copy(update={"clips": clips, "match": match})
    return replace(choice, result=result, confidence=[1.0] * len(clips))


class Finder:
    def __init__(self, searcher: Searcher, activity: Callable[[Range], Activity]) -> None:
        self._searcher, self._activity = searcher, activity
        self._request, self._store = searcher.request, searcher.retriever.store
        self._words = searcher.tracks.words(self._request.sources)

    def find(self, question: Question) -> Finding:
        kind = question.kind
        if kind is Kind.ACTIVITY:
            return self._anything(question)
        if kind is Kind.ORDER:
            return self._order(question)
        if kind is Kind.SUMMARY or (kind is Kind.SAID and is_broad(question.subject)):
            return self._summary(words_only=kind is Kind.SAID)
        located = {
            Kind.WHEN: self._when,
            Kind.COUNT: self._count,
            Kind.EXISTS: self._whether,
            Kind.WHETHER: self._whether,
            Kind.BEFORE: self._sequel,
            Kind.AFTER: self._sequel,
        }
        if kind not in located or not question.subject:
            return self._open(question)
        seen = self._searcher.locate(question.subject, words_only=question.is_about_speech)
        if seen.stretches:
            return located[kind](question, seen)
        if kind is Kind.EXISTS and seen.choice.result.match is Match.NONE:
            text = f"No: nothing in the video matches {_name(seen.subject)}."
            text += " A search can miss something very small or brief."
            return Finding(Verdict.ANSWERED, seen.choice, text, facts=["no"])
        if kind is Kind.WHETHER and self._is_short():
            return Finding(Verdict.LOOK, seen.choice)
        return self._not_found(seen.choice, seen.subject)

    def for_options(self) -> Finding:
        """The evidence for a multiple-choice question, whose options are searched for too."""
        searcher, query = self._searcher, self._request.query
        choice = choose(searcher.retriever, searcher.caller, searcher.tracks, self._request)
        needs_no_match = choice.about_the_whole or is_broad(query) or self._is_short()
        best = min(choice.result.clips, key=lambda clip: clip.rank)
        least = 0 if checks.quotes_an_option(best, self._request.options) else _LEAST_FOR_OPTIONS
        if needs_no_match or not choice.is_calibrated or max(choice.confidence) >= least:
            return Finding(Verdict.LOOK, choice)
        return self._not_found(choice, query)

    def _not_found(self, choice: Choice, subject: str) -> Finding:
        text = f"The evidence is missing: nothing in the video matches {_name(subject)}"
        if choice.result.match is Match.NONE:
            return Finding(Verdict.ABSENT, choice, f"{text}.")
        text += " well enough."
        if (hits := choice.found.hits) and hits[0].confidence >= 0 and hits[0].source != SCREEN:
            text += f" The nearest words follow. {self._passage(hits[0])}"
        return Finding(Verdict.UNSURE, choice, text)

    def _is_short(self) -> bool:
        """The caller has pointed at the place, so nothing needs to be found."""
        length = self._request.span[1] - self._request.span[0]
        return length <= _SHORT_RANGE_SECONDS and length < self._searcher.tracks.video.info.duration

    def _passage(self, hit: Hit) -> str:
        with self._store.read() as db:
            return quotes.passage(db, hit)

    def _when(self, question: Question, seen: Sighting) -> Finding:
        one = seen.best if question.occurrence is None else seen.clearest[question.occurrence]
        others = [stretch for stretch in seen.clearest if stretch is not one]
        if seen.hit and one is seen.best:
            text = self._passage(seen.hit)
        else:
            which = {None: "best", 0: "first", -1: "last"}[question.occurrence]
            text = (
                f"At {format_time(one.peak, 0)}: the {which} match for {_name(seen.subject)}, "
                f"which lasts {format_range(one.start, one.end)}."
            )
        text += f" It matches nearly as well at {_listed(_ranges(others))}." * bool(others)
        return Finding(Verdict.ANSWERED, seen.choice, text, _ranges(seen.stretches), [one])

    def _count(self, question: Question, seen: Sighting) -> Finding:
        ranges, name = _ranges(seen.stretches), _name(seen.subject)
        is_times = bool(phrases.HOW_OFTEN.search(question.text))
        if seen.hit and not is_times:  # the number may be stated
            return Finding(Verdict.ANSWERED, seen.choice, self._passage(seen.hit))
        if not self._is_countable(seen):
            text = (
                f"The matches for {name} cannot be counted, as they do not stand apart from "
                f"the rest of the video. The clearest are at {_listed(ranges)}."
            )
            return Finding(Verdict.BEYOND, seen.choice, text, ranges)
        caveat = (
            "This counts the passages that match"
            if seen.hit
            else "This counts the stretches of video that match, so a replay counts again, "
            "and things that are in view together count once"
        )
        count = f"{len(ranges)} match{'es' * (len(ranges) > 1)}"
        text = f"{count} for {name}: {_listed(ranges)}. {caveat}."
        return Finding(Verdict.ANSWERED, seen.choice, text, ranges, [len(ranges)] * is_times)

    def _is_countable(self, seen: Sighting) -> bool:
        """A count is worth giving if a somewhat laxer threshold would come to about the same."""
        if seen.hit or not (curve := seen.choice.found.pictures):
            return bool(seen.hit and seen.hit.is_exact)
        line, count = curve.timeline, len(seen.stretches)
        weakest = min(stretch.confidence for stretch in seen.stretches)
        near = stretches_above(line.times, line.ends, curve.confidence, weakest - _RIVAL)
        further = [
            other
            for other in near
            if not any(one.start <= other.peak <= one.end for one in seen.stretches)
        ]
        covered = sum(one.end - one.start for one in seen.stretches)
        is_sparse = covered <= _MOST_COUNTED_SHARE * (line.ends[-1] - line.times[0])
        return bool(is_sparse and len(further) <= count // 5)

    def _whether(self, question: Question, seen: Sighting) -> Finding:
        ranges = _ranges(seen.stretches)
        if seen.hit:
            # Words on a subject may as well deny it, so only a mention gets a yes.
            is_yes = seen.hit.is_exact and question.is_about_speech
            text = "Yes. " * is_yes + self._passage(seen.hit)
            return Finding(Verdict.ANSWERED, seen.choice, text, ranges, ["yes"] * is_yes)
        if question.kind is Kind.WHETHER:
            return Finding(Verdict.LOOK, seen.choice, ranges=ranges)
        text = f"Yes: {_name(seen.subject)} matches at {_listed(_ranges(seen.clearest))}."
        return Finding(Verdict.ANSWERED, seen.choice, text, ranges, ["yes"])

    def _order(self, question: Question) -> Finding:
        locate, words_only = self._searcher.locate, question.is_about_speech
        everything = [locate(subject, words_only=words_only) for subject in question.subjects]
        if missing := next((seen for seen in everything if not seen.stretches), None):
            return self._not_found(missing.choice, missing.subject)

        everything.sort(key=lambda seen: seen.clearest[0].start)
        firsts = [seen.clearest[0] for seen in everything]
        leading = [
            min(seen.choice.result.clips, key=lambda clip: abs(clip.peak_seconds - one.peak))
            for seen, one in zip(everything, firsts, strict=True)
        ]
        clips = [clip.model_copy(update={"rank": rank}) for rank, clip in enumerate(leading, 1)]
        choice = _with_clips(everything[0].choice, clips, everything[0].choice.result.match)
        if any(a.start <= b.peak <= a.end and b.start <= a.peak for a, b in pairwise(firsts)):
            text = (
                f"Their order cannot be told, as they match together: {_listed(_ranges(firsts))}."
            )
            return Finding(Verdict.BEYOND, choice, text, _ranges(firsts))
        steps = (
            f"{_name(seen.subject)} at {format_time(one.start, 0)}"
            for seen, one in zip(everything, firsts, strict=True)
        )
        wanted = everything[question.occurrence or 0].subject
        is_choice = not phrases.BEFORE.search(question.text) and not phrases.AFTER.search(
            question.text
        )
        text = f"First {', then '.join(steps)}."
        return Finding(Verdict.ANSWERED, choice, text, _ranges(firsts), [wanted] * is_choice)

    def _sequel(self, question: Question, seen: Sighting) -> Finding:
        one, (start, end) = seen.best, self._request.span
        span = (one.end + _CLEAR_SECONDS, min(one.end + _SEQUEL_SECONDS, end))
        if question.kind is Kind.BEFORE:
            span = (max(one.start - _SEQUEL_SECONDS, start), one.start - _CLEAR_SECONDS)
        anchor = f"{_name(seen.subject)} matches at {format_range(one.start, one.end)}."
        if min(span[1], self._request.ranges[-1][1]) - span[0] < 1:
            side = "before" if question.kind is Kind.BEFORE else "after"
            return Finding(Verdict.ABSENT, seen.choice, f"{anchor} Nothing comes {side} that.")
        request = replace(self._request, span=span, ranges=(span,))
        nearby = Finder(replace(self._searcher, request=request), self._activity)
        finding = nearby._summary(words_only=question.is_about_speech)
        return replace(finding, text=f"{finding.text}\n{anchor}".strip())

    def _anything(self, question: Question) -> Finding:
        activity, choice = (
            self._activity(self._request.span),
            self._searcher.choose(_COVERAGE_QUERY),
        )
        events, choice.result.notes = activity.events, activity.notes
        ranges = [(event.start_seconds, event.end_seconds) for event in events]
        if not events and activity.state is State.SEARCHABLE:
            return Finding(Verdict.UNSURE, choice, "Too few frames are indexed to tell.")
        if not events:
            text = (
                "No activity was found: the scene stays as it is, apart from any change of light."
            )
            return Finding(Verdict.ANSWERED, choice, text, facts=["no"])
        strongest = sorted(events, key=lambda event: event.rank)
        clips = self._stills(
            [
                (e.start_seconds, e.end_seconds, e.peak_seconds)
                for e in strongest[: self._request.budget]
            ]
        )
        for clip, event in zip(clips, strongest, strict=False):
            clip.box, clip.match = event.box, Match.STRONG
        main = sorted((e.start_seconds, e.end_seconds) for e in strongest[:_MOST_LISTED])
        which = f", of which the strongest {len(main)} are" * (len(main) < len(events))
        text = (
            f"There is activity in {len(events)} stretch{'es' * (len(events) > 1)}{which} at "
            f"{_listed(main)}. These are changes in the picture: only the frames can tell who or "
            "what it is, and whether it matters."
        )
        clips.sort(key=lambda clip: clip.start_seconds)
        verdict = Verdict.ANSWERED
        if counts_things(question.text):
            verdict, text = Verdict.BEYOND, f"The index cannot tell one person from another. {text}"
        return Finding(verdict, _with_clips(choice, clips, Match.STRONG), text, ranges)

    def _stills(self, places: Sequence[tuple[float, float, float]]) -> list[Clip]:
        """One frame for each start, end and peak, ranked in that order and within the budget."""
        info = self._searcher.tracks.video.info
        size = (info.width, info.height)
        # A lone frame costs as much as two.
        scale = max(math.sqrt(2 * len(places) / self._request.budget), 1)
        width, height = scaled(full_size(size), scale)
        return [
            Clip(
                rank=rank,
                start_seconds=start,
                end_seconds=end,
                peak_seconds=peak,
                frame_seconds=[peak],
                width=width,
                height=height,
                score=0,
            )
            for rank, (start, end, peak) in enumerate(places, 1)
        ]

    def _summary(self, *, words_only: bool) -> Finding:
        searcher, span = self._searcher, self._request.span
        choice = searcher.choose(_COVERAGE_QUERY)
        with self._store.read() as db:
            said = quotes.spoken_between(db, self._words, span)
        if said and sum(len(cue.text.encode()) for cue in said) <= _WHOLE_QUOTE_BYTES:
            text = f"Said from {format_time(said[0].start, 0)}: {quotes.quoted(said)}"
            return Finding(Verdict.ANSWERED if words_only else Verdict.DESCRIBE, choice, text)
        if words_only and not said:
            return Finding(Verdict.ABSENT, choice, "The evidence is missing: nothing is said here.")
        chapters = overview(searcher.retriever, searcher.tracks, span).chapters
        if digest := quotes.digest(chapters, said):
            return Finding(Verdict.ANSWERED, choice, digest)
        longest = sorted(chapters, key=lambda chapter: chapter.start_seconds - chapter.end_seconds)
        places = [
            (c.start_seconds, c.end_seconds, c.frame_seconds)
            for c in longest
            if c.frame_seconds is not None
        ]
        if len(places) > 2:
            clips = sorted(self._stills(places), key=lambda clip: clip.start_seconds)
            choice = _with_clips(choice, clips, Match.WEAK)
        return Finding(Verdict.DESCRIBE, choice)

    def _open(self, question: Question) -> Finding:
        """What, where, why and the like: from the words if they speak of it, else from frames."""
        kind, subject = question.kind, question.subject
        if kind is not Kind.LOOKS and (finding := self._in_the_words(question)):
            return finding
        choice = self._searcher.choose(question.text if is_broad(subject) else subject)
        if choice.about_the_whole and kind is Kind.OTHER and not subject:
            return self._summary(words_only=False)
        needs_no_match = is_broad(subject) or self._is_short() or not choice.is_calibrated
        if kind is Kind.WHY:
            is_absent = choice.result.match is Match.NONE and not needs_no_match
            verdict = Verdict.ABSENT if is_absent else Verdict.BEYOND
            return Finding(verdict, choice, "No words in the video answer this.")
        if not needs_no_match and not self._searcher.is_seen(choice, subject):
            told = self._in_the_words(question) if kind is Kind.LOOKS else None
            return told or self._not_found(choice, subject)
        if kind is Kind.WRITTEN:
            time = min(choice.result.clips, key=lambda clip: clip.rank).peak_seconds
            with self._store.read() as db:
                if text := quotes.written_at(db, self._words, time):
                    return Finding(Verdict.ANSWERED, choice, text)
        return Finding(Verdict.LOOK, choice)

    def _in_the_words(self, question: Question) -> Finding | None:
        """None if the frames are the better hope."""
        choice = self._searcher.choose(question.text, words_only=True)
        said = [hit for hit in choice.found.hits if hit.source != SCREEN]
        written = [hit for hit in choice.found.hits if hit.source == SCREEN]
        is_written = question.kind is Kind.WRITTEN
        # Menus and logos are a little like many questions, so screen text must match strongly.
        tries = [(said, LEAST_WORDS), (written, LEAST_WORDS if is_written else 1)]
        for hits, least in tries[::-1] if is_written else tries:
            if hits and hits[0].confidence >= least:
                return Finding(Verdict.ANSWERED, choice, self._passage(hits[0]))
        # What is talked about is not in the frames, and a small model would make it up.
        is_talked_of = said and said[0].confidence >= _TALKED_OF and not is_broad(question.subject)
        if question.kind is Kind.SAID or (is_talked_of and not is_written):
            return self._not_found(choice, question.subject)
        return None
