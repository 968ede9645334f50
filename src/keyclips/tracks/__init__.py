"""The kinds of track. Each is one module that turns media into batches, and is registered here."""

from keyclips.tracks.chapters import Chapters
from keyclips.tracks.clock import BurntInClock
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


def source_kinds() -> list[str]:
    """Those that a query searches."""
    return [PICTURE, *word_kinds()]


PICTURE = register(Pictures()).name
SUBTITLES = register(Subtitles()).name
SPEECH = register(Speech()).name
SCREEN = register(ScreenText()).name
CHAPTERS = register(Chapters()).name
CLOCK = register(BurntInClock()).name
SPOKEN = (SUBTITLES, SPEECH)  # other words are lines that each stand alone
