"""A transcript as text for people, or as a subtitle file."""

import html
import sys
from collections.abc import Iterator, Sequence
from typing import Literal

from keyclips.cli.printing import notes_of, plain
from keyclips.clock import format_time
from keyclips.results import Segment, Transcript

Format = Literal["srt", "vtt", "txt", "text"]


def _named(segment: Segment) -> str:
    return f"{segment.speaker}: {segment.text}" if segment.speaker else segment.text


def _table(segments: Sequence[Segment]) -> Iterator[str]:
    """Further lines of a segment stand under its first, so that code keeps its shape."""
    times = [f"{format_time(s.start_seconds, 1)}-{format_time(s.end_seconds, 1)}" for s in segments]
    rows = [(time, s.source, _named(s)) for time, s in zip(times, segments, strict=True)]
    rows.insert(0, ("time", "source", "text"))
    first, second = (max(len(row[column]) for row in rows) + 2 for column in (0, 1))
    for time, source, text in rows:
        yield (
            time.ljust(first)
            + source.ljust(second)
            + text.replace("\n", "\n" + " " * (first + second))
        )


def show(result: Transcript) -> None:
    looked_at = ", ".join(result.tracks) or "this file"
    lines = (
        _table(result.segments)
        if result.segments
        else [f"No words. None were found in {looked_at}."]
    )
    print(plain("\n".join([*lines, *notes_of(result)])))


def _stamp(seconds: float, point: str) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}".replace(".", point)


def _cues(segments: Sequence[Segment], form: Format) -> Iterator[str]:
    if form == "vtt":
        yield "WEBVTT\n"
    for number, segment in enumerate(segments, 1):
        point = "." if form == "vtt" else ","
        timing = f"{_stamp(segment.start_seconds, point)} --> {_stamp(segment.end_seconds, point)}"
        if form == "vtt":
            voice = f"<v {html.escape(segment.speaker, quote=False)}>" if segment.speaker else ""
            yield f"{timing}\n{voice}{html.escape(segment.text, quote=False)}\n"
        elif form == "srt":  # it has no way to escape, and an arrow in the text would start a cue
            yield f"{number}\n{timing}\n{_named(segment).replace('-->', '→')}\n"
        else:
            yield _named(segment)


def write(result: Transcript, form: Format, *, as_named: bool) -> None:
    """In UTF-8, with the notes on stderr. Unless the sources were named, nothing is said twice."""
    from keyclips.present import segments, transcript

    lines = result.segments
    if not as_named:
        said = list(segments.without_echoes(lines))
        lines = transcript.without_translated(said)
        result.notes += [transcript.TRANSLATED] * (len(lines) < len(said))
    sys.stdout.flush()
    sys.stdout.buffer.write("".join(f"{plain(cue)}\n" for cue in _cues(lines, form)).encode())
    for note in ["No words."] * (not lines) + notes_of(result):
        print(plain(note), file=sys.stderr)
