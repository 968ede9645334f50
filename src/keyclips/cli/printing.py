"""Results as text for people."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from keyclips import results
from keyclips.clock import format_range, format_time

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Words from a video or a file name must not steer the terminal."""
    return _CONTROLS.sub("\ufffd", text).encode(errors="replace").decode()


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """The last column is never padded or cut, so a path or a sentence can be copied whole."""
    cells = [[" | ".join(str(cell).splitlines()) for cell in row] for row in (header, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    for row in cells if len(cells) > 1 else ():
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _range(
    item: results.Clip | results.Moment | results.Segment | results.Chapter | results.Event,
) -> str:
    return format_range(item.start_seconds, item.end_seconds)


def _box(box: Sequence[float] | None) -> str:
    """As --crop and --region take it."""
    return ",".join(f"{side:g}" for side in box or ())


def _videos(result: results.Videos) -> Iterator[str]:
    if not result.videos:
        yield "No videos. Add one with: keyclips index PATH"
    yield from table(
        ("id", "state", "length", "path"),
        (
            (v.video_id or "-", v.state, format_time(v.duration_seconds or 0, 0), v.path)
            for v in result.videos
        ),
    )
    for video in result.videos:
        failures = [f"{kind}: {t.error}" for kind, t in video.tracks.items() if t.error]
        lone = None if failures else video.error
        source = video.source and f"the source is {video.source}"
        for remark in filter(None, (source, video.warning, *failures, lone)):
            yield f"{Path(video.path).name}: {remark}"
    if result.next_offset:
        yield f"{result.total} in all; for more, add --offset {result.next_offset}"


def _evidence(result: results.Evidence) -> Iterator[str]:
    if isinstance(result, results.Answer) and result.answer:
        letter = "" if result.choice is None else f"{chr(65 + result.choice)}. "
        yield f"{letter}{result.answer}\n"
        if result.model:
            yield f"Answered by {result.model} from:"
    yield from table(
        ("rank", "time", "peak", "frames", "size", "score", "match", "box", "words"),
        (
            (
                *(c.rank, _range(c), format_time(c.peak_seconds), len(c.frame_seconds)),
                *(f"{c.width}x{c.height}", f"{c.score:.3f}", c.match, _box(c.box)),
                " ".join(segment.text for segment in c.words)[:70],
            )
            for c in result.clips
        ),
    )
    if result.match:
        yield f"Match: {result.match}. Visual tokens: {result.visual_tokens}."


def _lines(result: results.Result) -> Iterator[str]:
    match result:
        case results.Videos():
            yield from _videos(result)
        case results.Evidence():
            yield from _evidence(result)
        case results.Frames():
            yield f"Frames at {', '.join(format_time(f.seconds, 3) for f in result.frames)}"
        case results.Moments():
            rows = ((m.name, _range(m), m.source, m.match, m.text or "") for m in result.moments)
            yield from table(("video", "time", "source", "match", "text"), rows)
            yield f"Match: {result.match}."
        case results.Activity():
            events = (
                (e.rank, _range(e), format_time(e.peak_seconds), _box(e.box)) for e in result.events
            )
            yield from table(("rank", "time", "peak", "box"), events)
        case results.Overview():
            chapters = ((n, _range(c), c.text or "") for n, c in enumerate(result.chapters, 1))
            yield from table(("chapter", "time", "opening words"), chapters)
        case results.Export():
            yield f"{result.path}"
        case results.Forgotten():
            yield f"Forgot {result.path} and freed {result.freed_bytes / 1e6:.1f} MB."


def show(result: results.Result) -> None:
    notes = (f"Note: {note}" for note in result.notes if note != results.WORDS_NOTICE)
    print(plain("\n".join([*_lines(result), *notes])))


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
