"""A video's words as results give them."""

from collections.abc import Collection, Iterable
from itertools import groupby
from typing import cast

from keyclips.results import Cue, Match, Segment, WordSource
from keyclips.store import words
from keyclips.store.database import Database
from keyclips.store.tracks import Track
from keyclips.tools.core.status import WORD_KINDS, Tracks

LEAST_COVERAGE = 0.3
_WEAK_COVERAGE, _STRONG_COVERAGE = 0.45, 0.75
_MATCHES: tuple[Match, ...] = ("none", "weak", "strong")


def picture_match(confidence: float) -> Match:
    return _MATCHES[int(confidence >= 0) + int(confidence >= 1)]


def word_match(coverage: float) -> Match:
    return _MATCHES[int(coverage >= _WEAK_COVERAGE) + int(coverage >= _STRONG_COVERAGE)]


def best_match(matches: Iterable[Match]) -> Match:
    return max(matches, key=_MATCHES.index, default="none")


def word_confidence(coverage: float) -> float:
    """On the pictures' scale, where a scene that is plainly there has about 2."""
    return (coverage - 0.4) * 5


def word_tracks(own: Tracks, sources: Collection[str] = ()) -> dict[int, Track]:
    """By id. Speech that was transcribed before subtitles turned up is left out unless named."""
    written = own.get("subtitles")
    subtitled = written and written.level and not written.is_empty
    kinds = sources or [kind for kind in WORD_KINDS if kind != "speech" or not subtitled]
    return {own[kind].id: own[kind] for kind in WORD_KINDS if kind in kinds and kind in own}


def segments_between(
    db: Database, tracks: dict[int, Track], start: float, end: float, language: str | None = None
) -> list[Segment]:
    """Lines that come and go together on the screen make one segment."""

    def is_wanted(cue: Cue) -> bool:
        return (cue.language or "").startswith(language) if language else cue.main

    def block(row: tuple[int, Cue]) -> tuple[float, int, float, str, str]:
        return row[1].start, row[0], row[1].end, row[1].language or "", row[1].speaker or ""

    rows = sorted((r for r in words.between(db, tracks, start, end) if is_wanted(r[1])), key=block)
    return [
        Segment(
            start_seconds=first,
            end_seconds=last,
            source=cast("WordSource", tracks[track_id].kind),
            text="\n".join(cue.text for _, cue in group),
            language=spoken_in or None,
            speaker=speaker or None,
        )
        for (first, track_id, last, spoken_in, speaker), group in groupby(rows, key=block)
    ]


def shortened(text: str, most_bytes: int) -> str:
    """Bytes, because they track tokens in every script."""
    data = text.encode()
    return text if len(data) <= most_bytes else data[:most_bytes].decode(errors="ignore") + "…"


def within_bytes(segments: Iterable[Segment], most: int, first: Collection[str]) -> list[Segment]:
    """As many as fit, in time order. Lines in `first` are kept before any others."""

    def urgency(segment: Segment) -> tuple[bool, bool]:
        return not any(
            line in first for line in segment.text.split("\n")
        ), segment.source == "screen"

    kept = []
    for segment in sorted(segments, key=urgency):
        text = segment.text
        if len(text.encode()) > most:
            text = "\n".join(sorted(text.split("\n"), key=lambda line: line not in first))
        if most > 20:
            kept.append(
                segment.model_copy(update={"text": shortened(text, most), "language": None})
            )
        most -= len(text.encode()) + 70  # its times and source
    return sorted(kept, key=lambda segment: segment.start_seconds)
