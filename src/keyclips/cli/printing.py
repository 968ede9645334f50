"""Results as text for people."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from keyclips import results
from keyclips.clock import format_range, format_time
from keyclips.states import Basis, Match, TrackState
from keyclips.tools import TOOLS

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Words from a video or a file name must not steer the terminal."""
    return _CONTROLS.sub("\ufffd", text).encode(errors="replace").decode()


def with_commands(message: str) -> str:
    """Messages name MCP tools. Here they name commands, except inside a file's name."""
    names = "|".join(TOOLS)

    def command(match: re.Match[str]) -> str:
        verb = {"Call ": "Run ", "call ": "run "}.get(match[1], "")
        options = re.sub(r'(?:, )?(\w+)="([^"]*)"', r" --\1 \2", match[3] or "")
        return f"{verb}`keyclips {TOOLS[match[2]].command.name}{options}`"

    return re.sub(
        rf"([Cc]all )?(?<![\w/\\'\"-])({names})(?![\w/\\'\"-]|\.\w)(?:\(([^()]*)\))?",
        command,
        message,
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Empty columns are left out. The last is never padded or cut, so it can be copied whole."""
    cells = [[" | ".join(str(cell).splitlines()) for cell in row] for row in (header, *rows)]
    columns = [n for n in range(len(header)) if any(row[n] for row in cells[1:])]
    widths = {n: max(len(row[n]) for row in cells) for n in columns}
    for row in cells if columns else ():
        yield "  ".join(row[n].ljust(widths[n]) for n in columns).rstrip()


def _range(item: results.Clip | results.Moment | results.Chapter | results.Event) -> str:
    return format_range(item.start_seconds, item.end_seconds)


def _recorded(moment: str | None) -> str:
    return (moment or "").replace("T", " ")


def _place(item: results.Clip | results.Moment) -> str:
    return _range(item) + (f" (recorded {_recorded(item.start_at)})" if item.start_at else "")


def _box(box: Sequence[float] | None) -> str:
    """As --crop and --region take it."""
    return ",".join(f"{side:g}" for side in box or ())


def _unfinished(video: results.VideoStatus) -> str:
    waiting = (TrackState.QUEUED, TrackState.WORKING)
    return ", ".join(f"{k} {t.progress:.0%}" for k, t in video.tracks.items() if t.state in waiting)


def _videos(result: results.Videos) -> Iterator[str]:
    if not result.videos and not result.notes:
        yield "No videos. Add one with: keyclips index PATH"
    yield from table(
        ("id", "state", "length", "recorded", "unfinished", "path"),
        (
            (
                *(v.video_id or "-", v.state, format_time(v.duration_seconds or 0, 0)),
                f"{_recorded(v.recorded_at)} ({v.recorded_at_source})" if v.recorded_at else "",
                *(_unfinished(v), v.path),
            )
            for v in result.videos
        ),
    )
    for video in result.videos:
        failures = [f"{kind}: {t.error}" for kind, t in video.tracks.items() if t.error]
        lone = None if failures else video.error
        source = video.source and f"the source is {video.source}"
        for remark in filter(None, (source, video.warning, *failures, lone)):
            yield f"{Path(video.path).name}: {with_commands(remark)}"
    if result.next_offset:
        yield f"{result.total} in all; for more, add --offset {result.next_offset}"


def _verdict(match: Match, best: str | None) -> str:
    if match is Match.NONE or not best:
        return "Match: none." + (f" The nearest is {best}." if best else "")
    return f"Match: {match}. The best is {best}."


def _evidence(result: results.KeyClips | results.Answer) -> Iterator[str]:
    clips = sorted(result.clips, key=lambda clip: clip.rank)
    if isinstance(result, results.Answer) and result.answer:
        letter = "" if result.choice is None else f"{chr(65 + result.choice)}. "
        if result.basis is Basis.DECLINED:
            yield f"{with_commands(result.answer)}\n"
        else:
            by = result.model if result.basis is Basis.MODEL else "the index"
            yield f"{letter}{result.answer}\n\nAnswered by {by}."
    if result.match:
        yield _verdict(result.match, _place(clips[0]) if clips else None)
    if ranges := result.matching_ranges:
        listed = ", ".join(format_range(*span) for span in ranges)
        yield f"{len(ranges)} occurrence{'s' * (len(ranges) > 1)}: {listed}"
    yield ""
    yield from table(
        ("rank", "match", "time", "peak", "recorded", "score", "box", "words"),
        (
            (
                *(c.rank, c.match, _range(c), format_time(c.peak_seconds), _recorded(c.peak_at)),
                *(f"{c.score:.3f}", _box(c.box), " ".join(s.text for s in c.words)[:70]),
            )
            for c in clips
        ),
    )


def _moments(result: results.Moments) -> Iterator[str]:
    best = next((f"{m.name} at {_place(m)}" for m in result.moments), None)
    yield _verdict(result.match, best) + "\n"
    yield from table(
        ("video", "time", "recorded", "source", "match", "box", "text"),
        (
            (m.name, _range(m), _recorded(m.start_at), m.source, m.match, _box(m.box), m.text or "")
            for m in result.moments
        ),
    )


def _lines(result: results.Result) -> Iterator[str]:
    match result:
        case results.Videos():
            yield from _videos(result)
        case results.KeyClips() | results.Answer():
            yield from _evidence(result)
        case results.Frames():
            yield f"Frames at {', '.join(format_time(f.seconds, 3) for f in result.frames)}"
        case results.Moments():
            yield from _moments(result)
        case results.Activity():
            yield f"{len(result.events) or 'No'} event{'s' * (len(result.events) != 1)}."
            events = (
                (e.rank, _range(e), format_time(e.peak_seconds), _recorded(e.peak_at), _box(e.box))
                for e in result.events
            )
            yield from table(("rank", "time", "peak", "recorded", "box"), events)
        case results.Overview():
            chapters = (
                (number, _range(c), _recorded(c.start_at), c.title or "", c.text or "")
                for number, c in enumerate(result.chapters, 1)
            )
            yield from table(("chapter", "time", "recorded", "title", "opening words"), chapters)
        case results.Export():
            yield f"{result.path}"
        case results.Forgotten():
            yield f"Forgot {result.path} and freed {result.freed_bytes / 1e6:.1f} MB."


def notes_of(result: results.Result) -> list[str]:
    return [f"Note: {with_commands(n)}" for n in result.notes if n != results.WORDS_NOTICE]


def show(result: results.Result) -> None:
    print(plain("\n".join([*_lines(result), *notes_of(result)])))


def save_images(result: results.Result, folder: Path | None) -> Iterator[Path]:
    """Into a new temporary folder unless one is given. No file is overwritten."""
    folder = folder.expanduser() if folder else Path(tempfile.mkdtemp(prefix="keyclips-"))
    folder.mkdir(parents=True, exist_ok=True)
    names = ["sheet"] * len(result.images)
    if isinstance(result, results.Frames) and len(result.frames) == len(result.images):
        names = [f"frame-{frame.seconds:09.3f}" for frame in result.frames]
    for name, image in zip(names, result.images, strict=True):
        paths = (folder / f"{name}{f'-{n}' * (n > 1)}.jpg" for n in count(1))
        path = next(path for path in paths if not path.exists())
        path.write_bytes(image)
        yield path
