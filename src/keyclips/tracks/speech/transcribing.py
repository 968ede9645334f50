"""Transcribe a file a few minutes at a time."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial

from keyclips import extras
from keyclips.errors import ModelError
from keyclips.media import sound
from keyclips.media.cues import SAME_WORDS, CueIndex
from keyclips.models import speech
from keyclips.models.voice_activity import SAMPLE_RATE, Span
from keyclips.results import Cue
from keyclips.runtime import child
from keyclips.states import Outcome
from keyclips.tracks.kind import Batch, Work
from keyclips.tracks.speech import subtitled
from keyclips.tracks.speech.hints import ScreenHints
from keyclips.tracks.speech.voices import Voice, find_voices

_STEP_SECONDS = 200  # seven or eight windows, which Whisper takes in batches
_EDGE_SECONDS = 1.5
_BORDER_SECONDS = 30  # twice the longest utterance, and a little
_FULL_BYTES_A_SECOND = 2  # over a whole video; a forced track has far less
_LEFT_OUT = "left out where the subtitles have it; name speech in `sources` for all of it"
_UNCHECKED = "not transcribed, and not compared with the subtitles"


def transcribe(work: Work, section_seconds: int) -> Generator[Batch]:
    written = work.stored.cues(int(work.track.recipe)) if work.track.recipe else []
    try:
        extras.require("speech", "Speech recognition")
        subtitles, done = CueIndex(written), work.track.progress * work.info.duration
        for number in work.steps(section_seconds, work.info.duration):
            start, end = number * section_seconds, (number + 1) * section_seconds
            if end > done:
                section = max(_border(work, start), done), _border(work, end)
                yield from _steps(work, section, subtitles)
    except ModelError as error:
        # Without Whisper, subtitles that look whole are taken on trust.
        size = sum(len(cue.text.encode()) for cue in written)
        if not size or size < _FULL_BYTES_A_SECOND * work.info.duration:
            raise
        yield Batch(1, outcome=Outcome.SKIPPED, note=f"{_UNCHECKED}: {error}")


def _voices(work: Work, span: Span) -> list[Voice]:
    tracks = sound.audio_tracks(work.path, work.info)
    read = partial(sound.read_channels, work.path, work.info)
    with child.computing():
        return find_voices((read(t, span, SAMPLE_RATE, child.pulse), t.dubbed) for t in tracks)


def _border(work: Work, seconds: float) -> float:
    """The last pause before `seconds`. The sections on both sides find it, each by itself."""
    if not 0 < seconds < work.info.duration:
        return min(seconds, work.info.duration)
    start = seconds - _BORDER_SECONDS
    return start + _last_pause(_voices(work, (start, seconds)), _BORDER_SECONDS)


def _steps(work: Work, section: Span, subtitles: CueIndex) -> Generator[Batch]:
    (start, last), duration, hints = section, work.info.duration, ScreenHints(work)
    while start < last - 1e-6:  # a resumed `start` has been rounded
        end = start + _STEP_SECONDS if last - start > _STEP_SECONDS + 10 else last
        voices = _voices(work, (start, end))
        if end < last:
            end = start + _last_pause(voices, end - start)
        cues: list[Cue] = []
        skipped = False
        for voice in voices:
            with child.computing():
                heard, left_out = _hear(work, voice, (start, end), subtitles, hints)
            # A second microphone across a room has the same words, but not the same waves.
            earlier = CueIndex(cues)
            cues += [cue for cue in heard if voice.dubbed or earlier.share_of(cue) < SAME_WORDS]
            skipped |= left_out
        batch = Batch(end / duration, sorted(cues, key=lambda cue: cue.start))
        yield replace(batch, outcome=Outcome.SKIPPED, note=_LEFT_OUT) if skipped else batch
        start = end


def _last_pause(voices: list[Voice], seconds: float) -> float:
    """Where to end a step, so that the next one hears the utterance at its edge whole."""
    spans = sorted((span for voice in voices for span in voice.own), reverse=True)
    cut = seconds - _EDGE_SECONDS
    for start, end in spans:
        if start < cut < end + 0.1 and start > seconds / 2:
            cut = start
    before = max((end for _, end in spans if end <= cut), default=0)
    return max((before + cut) / 2, cut - _EDGE_SECONDS)


def _hear(
    work: Work, voice: Voice, step: Span, subtitles: CueIndex, hints: ScreenHints
) -> tuple[list[Cue], bool]:
    """A voice's cues in one step, and whether any speech was left to the subtitles."""
    start, end = step

    def cues_of(spans: list[Span]) -> list[Cue]:
        if not spans:  # only a video in which someone speaks makes Whisper download and load
            return []
        model = speech.open_transcriber(work.track.variant, work.settings, work.say)
        return [
            cue._replace(
                start=start + cue.start, end=min(start + cue.end, end), main=not voice.dubbed
            )
            for cue in model.transcribe(
                voice.sound, spans, voice.utterances, lambda t: hints.at(start + t)
            )
        ]

    spans = [(first, min(last, end - start)) for first, last in voice.own if first < end - start]
    covered = [s for s in spans if subtitled.has_text_for(subtitles, (start + s[0], start + s[1]))]
    sample = subtitled.sample(covered)
    heard = cues_of(sample)
    if subtitled.are_in(subtitles, heard):
        rest = cues_of([span for span in spans if span not in covered])
        return [cue for cue in rest if subtitles.share_of(cue) < SAME_WORDS], True
    return heard + cues_of([span for span in spans if span not in sample]), False
