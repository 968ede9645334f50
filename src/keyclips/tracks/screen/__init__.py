"""The track of text on the screen."""

from collections.abc import Generator

from keyclips import extras
from keyclips.media.info import MediaInfo
from keyclips.settings import Settings
from keyclips.tracks.kind import Batch, Kind, Spec, Stage, Work


class ScreenText(Kind):
    name = "screen"
    stages = (Stage(order=50, weight=2),)
    version = 2
    holds_words = True
    step_seconds = 60

    def applies_to(self, info: MediaInfo) -> bool:
        return info.has_picture

    def spec(self, settings: Settings) -> Spec | None:
        return Spec() if settings.screen_text else None

    def run(self, work: Work) -> Generator[Batch]:
        extras.require("screen", "Reading screen text")
        from keyclips.tracks.screen.reading import read

        return read(work, self.step_seconds)
