"""A video's words as results give them."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from keyclips.media import languages
from keyclips.media.cues import SAME_WORDS, CueIndex
from keyclips.present.screen import changes
from keyclips.results import Cue, Segment
from keyclips.store import words
from keyclips.store.database import Database
from keyclips.store.tracks import Track

SUBTITLES, SPEECH, SCREEN = "subtitles", "speech", "screen"

Cues = dict[str, list[Cue]]  # by the kind of their track, in time order


def cues_between(db: Database, tracks: dict[int, Track], start: float, end: float) -> Cues:
    cues: Cues = {track.kind: [] for track in tracks.values()}
    for track_id, cue in words.between(db, tracks, start, end):
        cues[tracks[track_id].kind].append(cue)
    return cues


def in_language(cues: Sequence[Cue], language: str | None) -> list[Cue]:
    """The main cues, or those of a language: `en` is also `en-US`, `eng` and `English`."""
    if language:
        tag, code = language.lower(), None if "-" in language else languages.code(language)
        tags = {cue.language for cue in cues if cue.language}
        wanted = {t for t in tags if t.startswith(tag) or (code and languages.code(t) == code)}
        cues = [cue for cue in cues if cue.language in wanted]
    main = [cue for cue in cues if cue.main]
    return main if main or not language else list(cues)


def spoken(cues: Cues, language: str | None = None) -> list[Segment]:
    """A segment for each cue that is not screen text, in time order."""
    segments = [
        Segment(
            start_seconds=cue.start,
            end_seconds=cue.end,
            source=kind,
            text=cue.text,
            language=cue.language,
            speaker=cue.speaker,
        )
        for kind in cues
        for cue in (in_language(cues[kind], language) if kind != SCREEN else ())
    ]
    return sorted(segments, key=lambda segment: segment.start_seconds)


def as_cue(segment: Segment) -> Cue:
    return Cue(segment.start_seconds, segment.end_seconds, segment.text, segment.language)


def without_echoes(segments: Sequence[Segment]) -> Iterator[Segment]:
    """Without the speech that the subtitles among them have too."""
    written = CueIndex(as_cue(segment) for segment in segments if segment.source == SUBTITLES)
    return (s for s in segments if s.source != SPEECH or written.share_of(as_cue(s)) < SAME_WORDS)


def segments_between(
    db: Database, tracks: dict[int, Track], start: float, end: float, keep: Collection[str] = ()
) -> list[Segment]:
    """The words of a clip or a chapter. Screen text comes without menus and stray characters,
    but for the lines in `keep`."""
    cues = cues_between(db, tracks, start, end)
    shown = changes.segments(cues.get(SCREEN, []), start, brief=True, keep=keep)
    return sorted([*without_echoes(spoken(cues)), *shown], key=lambda s: s.start_seconds)


def shortened(text: str, most_bytes: int) -> str:
    """Bytes, because they track tokens in every script."""
    data = text.encode()
    return text if len(data) <= most_bytes else data[:most_bytes].decode(errors="ignore") + "…"


def within_bytes(segments: Iterable[Segment], most: int, first: Collection[str]) -> list[Segment]:
    """As many as fit, in time order. Lines in `first` are kept before any others."""

    def is_first(text: str) -> bool:
        return any(line in text for line in first)

    def urgency(segment: Segment) -> tuple[bool, bool]:
        return not is_first(segment.text), segment.source == SCREEN

    kept = []
    for segment in sorted(segments, key=urgency):
        text = segment.text
        if len(text.encode()) > most:
            text = "\n".join(sorted(text.split("\n"), key=lambda line: not is_first(line)))
        if most > 20:
            kept.append(
                segment.model_copy(update={"text": shortened(text, most), "language": None})
            )
        most -= len(text.encode()) + 70  # its times and source
    return sorted(kept, key=lambda segment: segment.start_seconds)
