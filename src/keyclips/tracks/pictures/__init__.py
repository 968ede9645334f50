"""The picture track: vectors and a preview for each second, in three passes."""

from collections.abc import Generator

from keyclips.media.info import MediaInfo
from keyclips.models import catalogue, hub
from keyclips.settings import Settings
from keyclips.tracks.kind import Batch, Kind, Spec, Stage, Work


class Pictures(Kind):
    name = "picture"
    version = 2  # regions and cut-outs
    step_seconds = 60
    stages = (
        Stage(order=10, weight=0.02, share=0.15),  # to `searchable`
        Stage(order=30, weight=1, share=0.25),  # to `ready`
        Stage(order=60, weight=8, share=0.6),  # to `complete`
    )

    def applies_to(self, info: MediaInfo) -> bool:
        return info.has_picture

    def spec(self, settings: Settings) -> Spec:
        name = catalogue.encoder_name(settings)
        folder = hub.on_disk(name)
        return Spec(name, hub.recipe_of(folder) if folder else None)

    def run(self, work: Work) -> Generator[Batch]:
        from keyclips.tracks.pictures.embedding import embed

        return embed(work)
