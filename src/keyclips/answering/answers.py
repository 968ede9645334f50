"""From a question to its answer, which is then remembered."""

from dataclasses import replace

from keyclips.answering import checks, meanings, questions
from keyclips.answering.cache import AnswerCache
from keyclips.answering.findings import Finder, Finding, Verdict
from keyclips.answering.model import AnswerModel
from keyclips.answering.questions import Kind, Question
from keyclips.answering.sightings import Searcher
from keyclips.answering.writing import Writer
from keyclips.catalog.clocks import clocks_of
from keyclips.clock import format_range
from keyclips.errors import ModelError
from keyclips.jobs import waiting
from keyclips.jobs.queue import JobQueue
from keyclips.jobs.versions import VideoTracks
from keyclips.present.sheets import illustrate
from keyclips.results import Activity, Answer
from keyclips.retrieval import events
from keyclips.retrieval.key_clips import Choice, Request, choose, ranges_of
from keyclips.retrieval.retriever import Retriever
from keyclips.runtime.caller import Caller
from keyclips.runtime.tasks import Tasks
from keyclips.selection.timeline import Range
from keyclips.settings import Settings
from keyclips.states import Basis, ClockSource, Match, State
from keyclips.tracks import PICTURE
from keyclips.video import Video

_MOST_EVENTS = 200
# One strong match answers the others. These speak of the whole video, so they need all of it.
_OF_THE_WHOLE = (Kind.WHEN, Kind.COUNT, Kind.ORDER, Kind.ACTIVITY, Kind.SUMMARY, Kind.SAID)
# The options say what to look for in the others, and a model picks between them.
_BY_THE_INDEX = (Kind.WHEN, Kind.COUNT, Kind.ORDER, Kind.ACTIVITY, Kind.EXISTS)


class Answers:
    def __init__(
        self,
        settings: Settings,
        queue: JobQueue,
        retriever: Retriever,
        tasks: Tasks,
        model: AnswerModel,
    ) -> None:
        self._queue, self._retriever, self._tasks, self.model = queue, retriever, tasks, model
        self._cache = AnswerCache(settings, retriever.store)

    def answer(self, caller: Caller, video: Video, request: Request, *, force: bool) -> Answer:
        own = waiting.until_searchable(self._queue, caller, video, sources=request.sources)
        result = self._cache.get(own, request, force)
        if result is None or self._server_has_changed(caller, result):
            own, result = self._work_out(caller, own, request, force)
            # A local model would fail in the same way again, but a server may have recovered.
            if not (self.model.is_remote and result.model and result.basis is Basis.DECLINED):
                self._cache.put(own, request, force, result)
        with self._retriever.store.read() as db:
            illustrate(db, own[PICTURE], result)
        return result

    def _server_has_changed(self, caller: Caller, given: Answer) -> bool:
        """With `auto`, the model is whichever one the server has now."""
        return bool(self.model.is_remote and given.model and given.model != self.model.name(caller))

    def close(self) -> None:
        self.model.close()

    def _work_out(
        self, caller: Caller, own: VideoTracks, request: Request, force: bool
    ) -> tuple[VideoTracks, Answer]:
        video = own.video
        if request.as_in_the_paper:
            chosen = Finding(Verdict.LOOK, choose(self._retriever, caller, own, request))
            return own, Writer(self.model, caller, video, request, force).as_in_the_paper(chosen)

        with self._retriever.store.read() as db:
            clock = next(iter(clocks_of(db, [video])[video.id]), None)
        first, last = request.span[0], request.ranges[-1][1]
        by_clock = clock and questions.named_time_of_day(request.query, clock)
        if by_clock and not first <= by_clock[1][0] < last:
            by_clock = None
        text, span = by_clock or questions.named_span(request.query, (first, last))
        notes = []
        if text != request.query:
            how = ", by the recording's own clock" if by_clock else ""
            notes.append(
                f"The question's time was taken to mean {format_range(*span)} of the video{how}."
            )
            span, ranges = ranges_of(video, *span)
            request = replace(request, span=span, ranges=ranges)
        question = questions.read(text, request.options, lambda t: self._kind_by_meaning(caller, t))
        is_surveillance = clock and clock.source is ClockSource.PICTURE and not video.info.has_sound
        if question.kind is Kind.SUMMARY and is_surveillance:  # a small model invents its captions
            question = replace(question, kind=Kind.ACTIVITY)
        writer = Writer(self.model, caller, video, request, force)
        finding = None
        if question.kind not in _OF_THE_WHOLE or own.is_quiet(State.READY.level):
            finding = self._find(caller, own, question, writer)
        is_settled = finding and finding.choice.result.match is Match.STRONG
        if not finding or not (is_settled or own.is_quiet(State.READY.level)):
            own = waiting.until_searchable(
                self._queue, caller, video, sources=request.sources, thorough=True
            )
            finding = self._find(caller, own, question, writer)
        result = writer.write(question, finding)
        result.notes += notes
        return own, result

    def _find(
        self, caller: Caller, own: VideoTracks, question: Question, writer: Writer
    ) -> Finding:
        request, store = writer.request, self._retriever.store

        def activity(span: Range) -> Activity:
            return events.find(store, self._tasks, caller, own, span, request.region, _MOST_EVENTS)

        def confirm(choice: Choice, subject: str) -> float | None:
            return writer.confirm(choice, subject) if question.is_english else None

        finder = Finder(Searcher(self._retriever, caller, own, request, confirm), activity)
        if not request.options:
            return finder.find(question)
        if question.kind in _BY_THE_INDEX:
            finding = finder.find(question)
            if checks.option_stating(finding.facts, request.options) is not None:
                return finding
        return finder.for_options()

    def _kind_by_meaning(self, caller: Caller, text: str) -> Kind:
        try:
            return meanings.kind_of(self._retriever.words.embedder(caller), text)
        except ModelError:  # it could not be downloaded
            return Kind.OTHER
