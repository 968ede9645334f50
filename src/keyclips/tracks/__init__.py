"""The kinds of track. Each is one module that turns media into batches, and is registered here."""

from keyclips.tracks.kind import Kind
from keyclips.tracks.pictures import Pictures
from keyclips.tracks.screen import ScreenText
from keyclips.tracks.speech import Speech
from keyclips.tracks.subtitles import Subtitles

KINDS: dict[str, Kind] = {}


def register(kind: Kind) -> Kind:
    """A kind comes after those that it depends on."""
    KINDS[kind.name] = kind
    return kind


def word_kinds() -> list[str]:
    return [name for name, kind in KINDS.items() if kind.holds_words]


PICTURE = register(Pictures()).name
SUBTITLES = register(Subtitles()).name
SPEECH = register(Speech()).name
SCREEN = register(ScreenText()).name
