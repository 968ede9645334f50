"""The speech track: Whisper's transcript of whatever is said and is not in the subtitles."""

from collections.abc import Generator, Sequence

from keyclips.media.info import MediaInfo
from keyclips.models import catalogue
from keyclips.results import Cue
from keyclips.settings import Settings
from keyclips.states import Outcome
from keyclips.store.tracks import Track
from keyclips.tracks.kind import Batch, Context, Kind, Spec, Stage, Work
from keyclips.tracks.subtitles import Subtitles
from keyclips.video import Video


class Speech(Kind):
    """The variant is the model's setting. The recipe is the id of the subtitle track that may
    stand for some of the speech, or empty if all of it is wanted. The outcome is `SKIPPED` as soon
    as any speech is left to the subtitles."""

    name = "speech"
    stages = (Stage(order=40, weight=1),)
    version = 2
    holds_words = True
    step_seconds = 600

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

    def may_stand_in(self, track: Track, video: Video) -> bool:
        return track.outcome is not Outcome.SKIPPED

    def resume_point(self, seconds: float, cues: Sequence[Cue]) -> float:
        """A sentence that the old end may have cut is heard again."""
        return min([seconds, *(cue.start for cue in cues if cue.end > seconds)])

    def run(self, work: Work) -> Generator[Batch]:
        from keyclips.tracks.speech.transcribing import transcribe

        return transcribe(work, self.step_seconds)
