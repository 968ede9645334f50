"""The titles of the chapters that are embedded in the file, so that they can be searched."""

from collections.abc import Generator

from keyclips.media.info import MediaInfo
from keyclips.results import Cue
from keyclips.tracks.kind import Batch, Kind, Stage, Work

_TITLE_SECONDS = 3  # a title marks where its chapter begins, as a title card would


class Chapters(Kind):
    name = "chapters"
    stages = (Stage(order=21, weight=0.001),)
    holds_words = True

    def applies_to(self, info: MediaInfo) -> bool:
        return any(title for _, _, title in info.chapters)

    def run(self, work: Work) -> Generator[Batch]:
        titled = (chapter for chapter in work.info.chapters if chapter[2])
        yield Batch(1, [Cue(at, min(end, at + _TITLE_SECONDS), title) for at, end, title in titled])
