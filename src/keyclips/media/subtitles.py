"""Subtitles, from files and from a video's own streams, as clean cues."""

import html
import json
import re
from collections.abc import Iterable
from pathlib import Path

import av
import pysubs2
from av.stream import Disposition
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from keyclips.errors import MediaError
from keyclips.media.source import Pulse, Source
from keyclips.results import Cue

MAX_BYTES = 50_000_000
_TOUCHING_SECONDS = 0.1
_LEFTOVER_TAGS = re.compile(r"<[\d:.]+>|</?(?:c|v|lang|ruby|rt|font|[biu])(?:[ .][^<>]*)?>")
# Comments, styles and cue names, which pysubs2 takes for more text of the cue before them.
_VTT_ASIDES = re.compile(r"(?<=\n\n)(?:(?:NOTE|STYLE|REGION)\b(?:.+\n|\n)(?:.+\n)*|.+\n(?=.*-->))")
_INVISIBLE = re.compile("[\x00-\x08\u200b\u200e\u200f\u202a-\u202e\ufeff]")


def _lines(event: pysubs2.SSAEvent) -> list[str]:
    if event.is_comment or event.is_drawing:
        return []
    text = _INVISIBLE.sub("", html.unescape(_LEFTOVER_TAGS.sub("", event.plaintext)))
    return [line for line in (" ".join(raw.split()) for raw in text.splitlines()) if line]


def _after_repeat(lines: list[str], before: list[str]) -> tuple[str, bool]:
    """The text without the lines that it repeats, and whether it goes on in the last of them."""
    text = "\n".join(lines)
    for first in range(len(before)):
        repeated = "\n".join(before[first:])
        if f"{text}\n".startswith(f"{repeated}\n"):
            return text[len(repeated) + 1 :], text == repeated
        if text.startswith(f"{repeated} ") and repeated[-1].isalnum():
            return text[len(repeated) :], True
    return text, False


def _cues(events: Iterable[pysubs2.SSAEvent], language: str | None) -> list[Cue]:
    """Automatic captions roll: each cue repeats the last one's lines, or grows word by word."""
    cues: list[Cue] = []
    before: list[str] = []
    for event in sorted(events, key=lambda event: event.start):
        if not (lines := _lines(event)):
            continue
        start, end = event.start / 1000, max(event.end, event.start + 1) / 1000
        touching = cues and start - cues[-1].end <= _TOUCHING_SECONDS
        text, goes_on = _after_repeat(lines, before if touching else [])
        text, before = text.replace("\n", " "), lines
        if goes_on:
            cues[-1] = cues[-1]._replace(end=max(cues[-1].end, end), text=cues[-1].text + text)
        else:
            cues.append(Cue(start, end, text, language))
    return cues


def read_file(path: Path, language: str | None) -> list[Cue]:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is not a file of at most {MAX_BYTES // 10**6} MB")
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))  # UTF-8, -16 or -32, with or without a BOM
        text = "\n".join(text.splitlines()) + "\n"
        if text.lstrip().startswith("WEBVTT"):
            text = _VTT_ASIDES.sub("", text)
        cues = _cues(pysubs2.SSAFile.from_string(text), language)
    except UnicodeDecodeError as error:
        cause = f"it is not UTF-8 text (byte {error.start}). Save it as UTF-8"
    except Exception as error:
        cause = f"{str(error).rstrip('.')}. Save it as SRT, VTT or ASS"
    else:
        if cues:
            return cues
        cause = "it holds no cues. Save it as SRT, VTT or ASS"
    raise MediaError(f"{path.name} cannot be read: {cause}, and it will be picked up.")


def read_embedded(path: Path, pulse: Pulse) -> list[Cue]:
    """Every text stream. The default one is the main one; the others can be searched."""
    with Source(path, pulse=pulse) as source:
        streams = [
            stream
            for stream in source.container.streams.subtitles
            if stream.codec_context is not None and stream.codec_context.codec.text_sub
        ]
        # A forced stream has only the few lines in a foreign language.
        streams.sort(
            key=lambda s: (
                bool(s.disposition & Disposition.forced),
                not s.disposition & Disposition.default,
            )
        )
        events: dict[int, list[pysubs2.SSAEvent]] = {stream.index: [] for stream in streams}
        for packet in source.demux(*streams) if streams else ():
            stream = source.container.streams[packet.stream_index]
            assert isinstance(stream, SubtitleStream)
            try:
                parts = [part for part in stream.decode(packet) if isinstance(part, AssSubtitle)]
            except av.FFmpegError:
                continue
            start = round((float((packet.pts or 0) * packet.time_base) - source.origin) * 1000)
            end = start + round((packet.duration or 0) * packet.time_base * 1000)
            for part in parts if end > 0 else ():
                text = part.ass.decode(errors="replace").split(",", 8)[-1]
                events[stream.index].append(pysubs2.SSAEvent(max(start, 0), end, text))
        return [
            cue._replace(main=stream is streams[0])
            for stream in streams
            for cue in _cues(events[stream.index], _named(stream.language))
        ]


def _named(language: str | None) -> str | None:
    return None if language == "und" else language
