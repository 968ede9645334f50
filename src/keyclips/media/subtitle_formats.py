"""The text of a subtitle file as events.

pysubs2 does the parsing. It knows each format in its textbook form only, so the forms that
players also accept are rewritten to that form first.
"""

import json
import re
from collections.abc import Iterable
from itertools import pairwise

import pysubs2
from pysubs2 import SSAEvent, SSAFile

Events = dict[str | None, list[SSAEvent]]  # by the language that the file states

_CLOCK = r"(?:(\d+):)?(\d{1,2}):(\d{1,2})(?:[.,:](\d{1,3})\d*)?"
_TIMING = re.compile(rf"^[ \t]*{_CLOCK}[ \t]*-+>[ \t]*{_CLOCK}.*$", re.MULTILINE)
# pysubs2 takes any line with two times for a cue's timing, as three karaoke words have.
_WORD_TIME = re.compile(r"<\d[\d:.]+>")
# Comments, styles and cue names, which pysubs2 takes for more text of the cue before them.
_VTT_ASIDES = re.compile(r"(?<=\n\n)(?:(?:NOTE|STYLE|REGION)\b(?:.+\n|\n)(?:.+\n)*|.+\n(?=.*-->))")
_WEBEX_NAME = re.compile(r'^\d+ "(.+)" \(\d+\)\n(.*-->.*\n)', re.MULTILINE)
_SAMI_CLASS = r"<p\s[^<>]*?class\s*=\s*[\"']?([\w-]+)[^<>]*>"
_TTML = "http://www.w3.org/ns/ttml"
_TTML_DRAFTS = re.compile(r"http://www\.w3\.org/2006/\d\d/ttaf1")
_LONGEST_SAMI_MS = 10_000


def parse(text: str, frame_rate: float | None) -> Events:
    """`frame_rate` is the video's, for MicroDVD files that count frames and do not state it."""
    text = "\n".join(text.lstrip("\ufeff").strip().splitlines()) + "\n"
    if re.match(r'\{\s*"|\[\s*\{', text):
        return _json(text)
    if text.startswith("<") and re.search(r"<sync\s", text, re.IGNORECASE):
        return _sami(text)
    if text.startswith("<") and _TTML in (text := _TTML_DRAFTS.sub(_TTML, text)):
        return _ttml(text)
    if "[Events]" not in text and _TIMING.search(text):
        return _srt_or_vtt(text)
    states_rate = re.match(r"\{1\}\{1\}[\d.]+\n", text)
    text = text.replace("[br]", "\n")  # SubViewer's line break
    return {None: SSAFile.from_string(text, fps=None if states_rate else frame_rate).events}


def _stated(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text, re.IGNORECASE)
    return found[1].lower() if found else None


def _json(text: str) -> Events:
    content = json.loads(text)
    if "events" in content and "styles" in content:
        return {None: SSAFile.from_string(text, "json").events}
    events = pysubs2.load_from_whisper(content).events
    whole = content if isinstance(content, dict) else {"segments": content}
    for event, segment in zip(events, whole["segments"], strict=True):
        event.name = str(segment.get("speaker") or "")
    return {whole.get("language"): events}


def _srt_or_vtt(text: str) -> Events:
    def timing(found: re.Match[str]) -> str:
        parts = found.groups("0")
        return "{}:{}:{},{} --> {}:{}:{},{}".format(*parts)

    language = _stated(r"\AWEBVTT.*\n(?:.+\n)*?Language: *([\w-]+)", text)
    if text.startswith("WEBVTT"):
        text = _VTT_ASIDES.sub("", _WEBEX_NAME.sub(r"\2<v \1>", text))
    text = _TIMING.sub(timing, _WORD_TIME.sub("", text))
    return {language: SSAFile.from_string(text, "srt", keep_unknown_html_tags=True).events}


def _sami(text: str) -> Events:
    """One file can hold several languages, each as a class of paragraph."""
    flags = re.IGNORECASE | re.DOTALL
    text = re.sub(r"(start\s*=\s*[\"']?\d+)ms", r"\1", text, flags=flags)
    classes = dict.fromkeys(name.lower() for name in re.findall(_SAMI_CLASS, text, flags))
    events: Events = {}
    for name in classes or [""]:
        others = rf"(?!<p\s[^<>]*?\b{name}\b){_SAMI_CLASS}.*?(?=<p\s|</?sync|</body|\Z)"
        own = re.sub(others, "", text, flags=flags)
        # A SYNC that held only another language must not end this language's cue.
        own = re.sub(r"<sync[^<>]*>\s*(?=<sync)", "", own, flags=flags) if classes else own
        language = _stated(rf"\.{name}\s*\{{[^}}]*?lang\s*:\s*([\w-]+)", text)
        key = name if language in events else language
        events[key] = _until_the_next(SSAFile.from_string(own, "sami"))
    return events


def _until_the_next(events: Iterable[SSAEvent]) -> list[SSAEvent]:
    """SAMI shows a text until the next SYNC; pysubs2 guesses from its length instead."""
    ordered = sorted(events, key=lambda event: event.start)
    for event, following in pairwise(ordered):
        event.end = min(following.start, event.start + _LONGEST_SAMI_MS)
    return ordered


def _ttml(text: str) -> Events:
    """Times in ticks or frames, as streaming services and broadcasters write them."""

    def rate(name: str, default: float) -> float:
        return float(_stated(rf"{name}=[\"'](\d+)", text) or default)

    ticks, frames = rate("tickRate", 1), rate("frameRate", 30)
    if ratio := _stated(r"frameRateMultiplier=[\"'](\d+ \d+)", text):
        frames *= int(ratio.split()[0]) / int(ratio.split()[1])

    def in_seconds(found: re.Match[str]) -> str:
        name, time = "duration" if found[1] == "dur" else found[1], found[2]
        if time[-1] in "tf":
            time = f"{float(time[:-1]) / (ticks if time[-1] == 't' else frames):.3f}s"
        elif time.count(":") == 3:
            hours, minutes, seconds, frame = map(float, time.split(":"))
            time = f"{hours * 3600 + minutes * 60 + seconds + frame / frames:.3f}s"
        return f' {name}="{time}"'

    text = re.sub(r"\s(begin|end|dur)=[\"']([\d:.]+[a-z]*)[\"']", in_seconds, text)
    language = _stated(r"xml:lang=[\"']([\w-]+)", text)
    return {language: SSAFile.from_string(text, "ttml").events}
