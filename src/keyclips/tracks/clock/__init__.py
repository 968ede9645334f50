"""The track of a clock that is burnt into the picture.

Its one blob is JSON: for each way in which the date can be read, the runs of a `WallClock`.
"""

import json
from collections.abc import Generator

from keyclips import extras
from keyclips.media.info import MediaInfo
from keyclips.settings import Settings
from keyclips.states import Outcome
from keyclips.tracks.kind import Batch, Kind, Spec, Stage, Work


class BurntInClock(Kind):
    name = "clock"
    stages = (Stage(order=25, weight=0.01),)

    def applies_to(self, info: MediaInfo) -> bool:
        return info.has_picture

    def spec(self, settings: Settings) -> Spec | None:
        return Spec() if settings.screen_text and extras.is_installed("screen") else None

    def run(self, work: Work) -> Generator[Batch]:
        from keyclips.tracks.clock.reading import read_clock

        if readings := read_clock(work.path, work.info, work.settings.folder("models")):
            yield Batch(1, blobs={0: json.dumps(readings).encode()})
        else:
            yield Batch(1, outcome=Outcome.EMPTY, note="none on the picture")
