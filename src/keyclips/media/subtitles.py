"""Subtitles, from files and from a video's own streams, as clean cues."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import av
import chardet
import pysubs2
from av.stream import Disposition
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from keyclips.errors import MediaError
from keyclips.media import languages, speakers, subtitle_formats
from keyclips.media.source import Packet, Pulse, Source
from keyclips.results import Cue

MAX_BYTES = 50_000_000
_TOUCHING_SECONDS = 0.1
_RUBY_TEXT = re.compile(r"<rt>.*?</rt>")  # how to pronounce the characters before it
_TAGS = re.compile(
    r"<[\d:.]+>|</?(?:c|v|lang|ruby|rt|font|span|p|em|strong|[bius])(?:[ .][^<>]*)?>"
    r"|\{[A-Za-z]:[^{}]*\}",
    re.IGNORECASE,
)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_INVISIBLE = re.compile("\x1b\\[[\\d;]*m|[\x00-\x08\u200b\u200e\u200f\u202a-\u202e\ufeff]")


@dataclass(frozen=True)
class Stream:
    """The subtitles of one stream of a video, or of one file in one language."""

    cues: list[Cue]
    forced: bool  # it has only signs and the few lines in a foreign language
    default: bool


def _lines(text: str) -> list[str]:
    text = _TAGS.sub("", _RUBY_TEXT.sub("", _BREAK.sub("\n", text)))
    text = _INVISIBLE.sub("", html.unescape(text))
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
        if event.is_comment or event.is_drawing:
            continue
        start, end = max(event.start, 0) / 1000, max(event.end, event.start + 1, 1) / 1000
        for speaker, part in speakers.split_voices(event.plaintext, event.name):
            if not (lines := _lines(part)):
                continue
            touching = cues and start - cues[-1].end <= _TOUCHING_SECONDS
            rolls = touching and speaker == cues[-1].speaker
            text, goes_on = _after_repeat(lines, before if rolls else [])
            text, before = text.replace("\n", " "), lines
            if goes_on:
                cues[-1] = cues[-1]._replace(end=max(cues[-1].end, end), text=cues[-1].text + text)
            else:
                cues.append(Cue(start, end, text, language, speaker=speaker))
    return speakers.from_labels(cues)


def _decoded(data: bytes) -> str:
    found = chardet.detect(data, max_bytes=MAX_BYTES, prefer_superset=True)
    if not data:
        raise ValueError("it is empty")
    return data.decode(found["encoding"] or "utf-8", errors="replace")


def read_file(path: Path, language: str | None, frame_rate: float | None = None) -> list[Cue]:
    """`language` comes from the file's name. A SAMI file may hold several, one after another."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is not a file of at most {MAX_BYTES // 10**6} MB")
        parsed = subtitle_formats.parse(_decoded(path.read_bytes()), frame_rate)
        named = language if len(parsed) == 1 else None
        cues = [cue for stated, events in parsed.items() for cue in _cues(events, named or stated)]
    except pysubs2.FormatAutodetectionError:
        cause = "it is in no subtitle format that is known"
    except Exception as error:  # the parsers raise whatever their input leads to
        cause = str(error).rstrip(".")[:200]
    else:
        if cues:
            return cues
        cause = "it holds no cues"
    raise MediaError(
        f"{path.name} cannot be read: {cause}. "
        "Save it as SRT, VTT or ASS, and it will be picked up."
    )


def _packet_texts(stream: SubtitleStream, packet: Packet) -> list[tuple[str, str]]:
    """Each text with its speaker's name, which may be empty."""
    if stream.codec_context.name == "webvtt":  # FFmpeg's decoder drops the voice tags
        return [("", bytes(packet).decode(errors="replace"))]
    try:
        parts = [part for part in stream.decode(packet) if isinstance(part, AssSubtitle)]
    except av.FFmpegError:
        return []
    rows = (part.ass.decode(errors="replace").split(",", 8) for part in parts)
    return [(row[3], row[8]) for row in rows if len(row) == 9]


def read_embedded(path: Path, pulse: Pulse) -> list[Stream]:
    """Every text stream."""
    with Source(path, pulse=pulse) as source:
        streams = [
            stream
            for stream in source.container.streams.subtitles
            if stream.codec_context is not None and stream.codec_context.codec.text_sub
        ]
        events: dict[int, list[pysubs2.SSAEvent]] = {stream.index: [] for stream in streams}
        for packet in source.demux(*streams) if streams else ():
            stream = source.container.streams[packet.stream_index]
            assert isinstance(stream, SubtitleStream)
            start = round((float((packet.pts or 0) * packet.time_base) - source.origin) * 1000)
            end = start + round((packet.duration or 0) * packet.time_base * 1000)
            for name, text in _packet_texts(stream, packet) if end > 0 else ():
                events[stream.index].append(pysubs2.SSAEvent(start, end, text, name=name))
        return [
            Stream(
                _cues(events[stream.index], languages.code(stream.language) and stream.language),
                forced=bool(stream.disposition & Disposition.forced),
                default=bool(stream.disposition & Disposition.default),
            )
            for stream in streams
        ]


def spoken_language(path: Path) -> str | None:
    """As the default audio track is tagged."""
    with Source(path) as source:
        return source.audio.language if source.audio else None
