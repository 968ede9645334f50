"""A video's words as results give them."""

from collections.abc import Collection, Iterable
from itertools import groupby

from keyclips.results import Cue, Segment
from keyclips.store import words
from keyclips.store.database import Database
from keyclips.store.tracks import Track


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
            source=tracks[track_id].kind,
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
