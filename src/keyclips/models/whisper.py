"""Whisper in int8 on CTranslate2, through faster-whisper's building blocks.

Its own `transcribe` keeps one language for a whole call, and runs the encoder again for the
language and for every sentence that its 30 s window cuts. Here a window holds whole utterances
and is encoded once, and an utterance that comes out badly is tried in a language of its own.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keyclips.arrays import Floats
from keyclips.models.catalogue import cores
from keyclips.models.voice_activity import SAMPLE_RATE, Span, samples
from keyclips.results import Cue

Hints = Callable[[float], Sequence[str]]  # the terms to expect at a time

_WINDOW_SECONDS, _WINDOW_FRAMES = 30, 3000
_MARGIN_SECONDS = 0.8  # with less, the first and last words of an utterance are clipped
_LONGEST_CUE_SECONDS = 12
_PAUSE_SECONDS = 1.2
_LONGEST_WORD_SECONDS = 1.0
_MOST_NEW_TOKENS = 224
_BEAMS = 5
_MOST_LANES = 4
_HINT_TOKENS = 48
_SURE = 0.75  # the mean probability of an utterance's words from which it is left as it is
_SHORTEST_RETRY_SECONDS = 1.0
_MOST_RETRIES = 2


class _Word(NamedTuple):
    start: float
    end: float
    text: str
    probability: float
    language: str
    utterance: Span


def _padded(spans: Sequence[Span], around: Sequence[Span]) -> list[Span]:
    """Each with a margin, which stops halfway to the next utterance."""
    padded = []
    for start, end in spans:
        before = [(start + other) / 2 for _, other in around if other <= start]
        after = [(end + other) / 2 for other, _ in around if other >= end]
        padded.append(
            (max([0, start - _MARGIN_SECONDS, *before]), min([end + _MARGIN_SECONDS, *after]))
        )
    return padded


def windows(spans: Sequence[Span], around: Sequence[Span]) -> Iterator[list[Span]]:
    """Runs of utterances that fit into Whisper's input together."""
    window: list[Span] = []
    filled = 0.0
    for span, (start, end) in zip(spans, _padded(spans, around), strict=True):
        if window and filled + end - start > _WINDOW_SECONDS - 0.1:
            yield window
            window, filled = [], 0
        window.append(span)
        filled += end - start
    if window:
        yield window


def _is_looping(text: str) -> bool:
    data = text.encode()
    return len(data) > 2.4 * len(zlib.compress(data))


def _cues(words: Sequence[_Word]) -> list[Cue]:
    """A cue is a sentence, or the part of one before a pause."""
    cues: list[Cue] = []
    for word in words:
        last = cues[-1] if cues else None
        late = last and word.end - last.start > _LONGEST_CUE_SECONDS / 2
        if (
            last
            and word.language == last.language
            and not last.text.endswith((*".?!。\uff1f\uff01", *",\uff0c" * bool(late)))
            and word.start - last.end < _PAUSE_SECONDS
            and word.end - last.start < _LONGEST_CUE_SECONDS
        ):
            cues[-1] = last._replace(end=max(word.end, last.end), text=last.text + word.text)
        else:
            cues.append(Cue(word.start, max(word.end, word.start + 0.1), word.text, word.language))
    return [cue._replace(text=cue.text.strip()) for cue in cues if cue.text.strip()]


@dataclass
class _Window:
    """Utterances that are encoded together, ready for the decoder."""

    spans: list[Span]
    padded: list[Span]
    offsets: Floats  # where each begins in the window, in seconds
    frames: int
    encoded: Any
    language: str
    tokenizer: Any
    prompt: list[int]
    tokens: list[int] = field(default_factory=list)


class Transcriber:
    def __init__(self, folder: Path, device: str) -> None:
        from faster_whisper import WhisperModel

        kind, _, index = device.partition(":")
        # On a CPU, a window for each core wastes far less than several cores on one window.
        self._lanes = min(cores(), _MOST_LANES) if kind == "cpu" else 1
        self._model = WhisperModel(
            str(folder),
            device=kind,
            device_index=int(index or 0),
            cpu_threads=min(cores() // self._lanes, 4),
            num_workers=self._lanes,
        )

    def transcribe(
        self,
        sound: Floats,
        spans: Sequence[Span],
        around: Sequence[Span] = (),
        hints: Hints = lambda seconds: (),
    ) -> list[Cue]:
        """The words of the utterances `spans`. Times count from the start of `sound`.

        `around` has the utterances to stay clear of.
        """
        around = [*spans, *around]
        return _cues(self._hear(sound, list(windows(spans, around)), around, hints, _MOST_RETRIES))

    def _hear(
        self, sound: Floats, runs: list[list[Span]], around: list[Span], hints: Hints, retries: int
    ) -> list[_Word]:
        """Each run of utterances gets a window."""

        def words_of(window: _Window) -> list[_Word]:
            """Whisper takes a window to be in one language. What is in another it leaves out,
            garbles or translates, so those utterances get a window to themselves."""
            words, spans = self._timed_words(window), window.spans
            if len(spans) == 1 or not retries:
                return words
            own = ((span, [word for word in words if word.utterance == span]) for span in spans)
            doubts = [self._is_doubtful(sound, *pair, window.language) for pair in own]
            for run in _doubtful_runs(spans, doubts):
                again = self._hear(sound, [run], around, hints, retries - 1)
                if _worth(again) > _worth([word for word in words if word.utterance in run]):
                    words = [word for word in words if word.utterance not in run] + again
            return sorted(words, key=lambda word: word.utterance)

        with ThreadPoolExecutor(self._lanes) as pool:
            encoded = list(pool.map(partial(self._encode, sound, around, hints), runs))
            list(pool.map(self._decode, _batches(encoded, self._lanes)))
            return [word for words in pool.map(words_of, encoded) for word in words]

    def _is_doubtful(
        self, sound: Floats, span: Span, words: list[_Word], language: str
    ) -> bool | None:
        """None where an utterance is too short to tell."""
        seconds = span[1] - span[0]
        dropped = sum(len(word.text.encode()) for word in words) < 4 * seconds
        if not dropped and np.mean([word.probability for word in words]) >= _SURE:
            return False
        if seconds < _SHORTEST_RETRY_SECONDS:
            return None
        if dropped:
            return True
        # A few seconds are encoded in a fraction of a window's time, and show their language.
        features = self._model.feature_extractor(samples(sound, span))
        odds = self._languages(self._model.encode(np.pad(features, ((0, 0), (0, 50)))))
        return odds[language] < 0.25 * max(odds.values())

    def _languages(self, encoded: Any) -> dict[str, float]:
        """The likeliest first."""
        if not self._model.model.is_multilingual:
            return {"en": 1}
        return {token[2:-2]: odds for token, odds in self._model.model.detect_language(encoded)[0]}

    def _encode(
        self, sound: Floats, around: list[Span], hints: Hints, spans: list[Span]
    ) -> _Window:
        from ctranslate2 import StorageView
        from faster_whisper.tokenizer import Tokenizer

        padded, whisper = _padded(spans, around), self._model.model
        pieces = [samples(sound, span) for span in padded]
        features = self._model.feature_extractor(np.concatenate(pieces))[:, :_WINDOW_FRAMES]
        frames = features.shape[1]
        features = np.pad(features, ((0, 0), (0, _WINDOW_FRAMES - frames)))[None].copy()
        encoded = whisper.encode(StorageView.from_array(features), to_cpu=True)
        language = next(iter(self._languages(encoded)))
        tokenizer = Tokenizer(
            self._model.hf_tokenizer, whisper.is_multilingual, "transcribe", language
        )
        # A prompt in English would make Whisper translate other languages.
        terms = hints((spans[0][0] + spans[-1][1]) / 2) if language == "en" else ()
        prompt = self._prompt(tokenizer, terms)
        offsets = np.cumsum([0, *map(len, pieces)]) / SAMPLE_RATE
        return _Window(spans, padded, offsets, frames, encoded, language, tokenizer, prompt)

    def _prompt(self, tokenizer: Any, terms: Sequence[str] = ()) -> list[int]:
        """A batch needs prompts of one length, so hints are cut or padded with spaces."""
        texts = (f" On the screen: {', '.join(terms[:n])}." for n in range(len(terms), 0, -1))
        fitting = (one for one in map(tokenizer.encode, texts) if len(one) <= _HINT_TOKENS)
        hints: list[int] = next(fitting, [])
        if hints:
            hints = tokenizer.encode(" ") * (_HINT_TOKENS - len(hints)) + hints
        return list(self._model.get_prompt(tokenizer, hints, without_timestamps=True))

    def _decode(self, batch: Sequence[_Window], **options: Any) -> None:
        """Set their tokens, which stay empty where Whisper hears no speech. If it repeats itself,
        it gets a second try. Each step reads all the weights, and a batch shares that cost."""
        from ctranslate2 import StorageView

        encoded = np.concatenate([np.asarray(window.encoded) for window in batch])
        results = self._model.model.generate(
            StorageView.from_array(encoded),
            [window.prompt for window in batch],
            beam_size=_BEAMS,
            max_length=min(2 * _MOST_NEW_TOKENS + len(batch[0].prompt), self._model.max_length),
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=[-1],
            **options,
        )
        for window, result in zip(batch, results, strict=True):
            tokenizer = window.tokenizer
            tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
            if not options and _is_looping(tokenizer.decode(tokens)):
                window.prompt = self._prompt(tokenizer)
                self._decode([window], repetition_penalty=1.2, no_repeat_ngram_size=6)
            elif result.no_speech_prob <= 0.6 or result.scores[0] >= -1:
                window.tokens = tokens

    def _timed_words(self, window: _Window) -> list[_Word]:
        if not window.tokens:
            return []
        (aligned,) = self._model.find_alignment(
            window.tokenizer, [window.tokens], window.encoded, window.frames
        )
        words: list[_Word] = []
        for found in aligned:
            text = found["word"]
            if words and not any(map(str.isalnum, text)) and not text.startswith(" "):
                words[-1] = words[-1]._replace(text=words[-1].text + text)
                continue
            # The alignment stretches a word back over the pause before it; its end is sound.
            at = int(np.searchsorted(window.offsets[1:-1], found["end"] - 0.1))
            first, last = span = window.spans[at]
            end = min(max(found["end"] - window.offsets[at] + window.padded[at][0], first), last)
            start = max(end - min(found["end"] - found["start"], _LONGEST_WORD_SECONDS), first)
            words.append(
                _Word(float(start), float(end), text, found["probability"], window.language, span)
            )
        return words


def _batches(encoded: Sequence[_Window], lanes: int) -> Iterator[list[_Window]]:
    """A batch for each lane, of the windows whose prompts are equally long."""
    for length in {len(window.prompt) for window in encoded}:
        alike = [window for window in encoded if len(window.prompt) == length]
        yield from (alike[lane::lanes] for lane in range(min(lanes, len(alike))))


def _worth(words: Sequence[_Word]) -> float:
    """More text is better, if it is more likely right than wrong."""
    return sum((word.probability - 0.25) * len(word.text.encode()) for word in words)


def _doubtful_runs(spans: list[Span], doubts: list[bool | None]) -> list[list[Span]]:
    """The runs of doubtful utterances, with the short ones among them. A run that is the whole
    window would only come out the same again, so it is split at its longest pause."""
    runs = []
    for _, group in groupby(zip(spans, doubts, strict=True), key=lambda pair: pair[1] is False):
        pairs = list(group)
        if any(doubt for _, doubt in pairs):
            runs.append([span for span, _ in pairs])
    if runs != [spans]:
        return runs
    cut = 1 + int(np.argmax([after[0] - before[1] for before, after in pairwise(spans)]))
    return [spans[:cut], spans[cut:]]
