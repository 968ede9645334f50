"""The speech track: Whisper's transcript, where the video has no subtitles."""

from collections.abc import Generator
from typing import TYPE_CHECKING

from keyclips import extras
from keyclips.media.info import MediaInfo
from keyclips.models import catalogue
from keyclips.runtime import child
from keyclips.settings import Settings
from keyclips.states import Outcome
from keyclips.store.tracks import Track
from keyclips.tracks.kind import Batch, Context, Kind, Spec, Stage, Work
from keyclips.tracks.subtitles import Subtitles

if TYPE_CHECKING:
    from keyclips.models.speech import Transcriber

_WINDOW_SECONDS = 120
_EDGE_SECONDS = 3


class Speech(Kind):
    """The variant is the model's setting. The recipe is the id of the subtitle track that may
    make it needless, or empty if it is wanted regardless."""

    name = "speech"
    stages = (Stage(order=40, weight=1),)
    holds_words = True

    def applies_to(self, info: MediaInfo) -> bool:
        return info.has_sound

    def spec(self, settings: Settings) -> Spec | None:
        return None if settings.speech_model == "off" else Spec(settings.speech_model)

    def spec_for(self, context: Context, spec: Spec) -> Spec:
        subtitles = context.earlier.get(Subtitles.name)
        return Spec(spec.variant, str(subtitles.id) if subtitles and not context.named else "")

    def fits(self, track: Track, spec: Spec) -> bool:
        if track.outcome is Outcome.SKIPPED or not track.revision:
            return (track.variant, track.recipe) == (spec.variant, spec.recipe)
        if spec.variant == "auto":  # any model's finished transcript will do
            return track.variant == "auto" or track.level > 0
        return spec.variant in (track.variant, catalogue.speech_name(track.variant, "cpu"))

    def run(self, work: Work) -> Generator[Batch]:
        if (
            work.track.recipe
            and not work.track.revision
            and work.stored.cues(int(work.track.recipe))
        ):
            yield Batch(1, outcome=Outcome.SKIPPED, note="not needed: the video has subtitles")
        else:
            extras.require("speech", "Speech recognition")
            yield from _transcribe(work)


def _transcribe(work: Work) -> Generator[Batch]:
    import numpy as np

    from keyclips.media.sound import sound_blocks
    from keyclips.models import speech

    duration, rate = work.info.duration, speech.SAMPLE_RATE
    start = work.track.progress * duration
    while start < duration:
        # A short rest joins the last window, where the language is known.
        end = start + _WINDOW_SECONDS if duration - start > _WINDOW_SECONDS + 10 else duration
        blocks = sound_blocks(work.path, work.info, (start, end), rate, "mono", child.pulse)
        sound = np.concatenate([np.zeros((1, 0), np.float32), *blocks], axis=1)[0]
        with child.computing():
            heard = _transcriber(work).transcribe(sound) if speech.has_voice(sound) else []
        cues = [
            cue._replace(
                start=start + cue.start, end=min(start + max(cue.end, cue.start + 0.1), end)
            )
            for cue in heard
        ]
        if end < duration:
            # A sentence that the window cuts is heard again, whole, in the next one.
            cues = [cue for cue in cues if cue.end < end - _EDGE_SECONDS]
            cut = min((start + cue.start for cue in heard[len(cues) :]), default=end)
            spoken_until = cues[-1].end if cues else start + 1
            end = max(min(cut, end - _EDGE_SECONDS) - 0.5, spoken_until)
        yield Batch(end / duration, cues)
        start = end


def _transcriber(work: Work) -> "Transcriber":
    """Only a video in which someone speaks makes Whisper download and load."""
    from keyclips.models import speech

    return speech.open_transcriber(work.track.variant, work.settings, work.say)
