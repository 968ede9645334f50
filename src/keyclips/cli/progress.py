"""Progress on stderr: bars on a terminal, and a line now and then anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

from keyclips.cli.printing import plain, with_commands
from keyclips.clock import format_time
from keyclips.runtime.caller import Progress as News
from keyclips.states import State
from keyclips.tracks import PICTURE

_LINE_SECONDS = 10


def _rows(news: News) -> list[tuple[str, float | None, str]]:
    """A label, a fraction if one is known, and a remark."""
    if isinstance(news, str):
        return [("", None, news)]
    rows: list[tuple[str, float | None, str]] = []
    if len(news) > 1:
        done = sum(video.state is not State.QUEUED for video in news)
        rows.append(("videos", done / len(news), f"{done} of {len(news)} can be searched"))
    for video in [v for v in news if v.seconds_left is not None][:1] or news[:1]:
        left = f", {format_time(video.seconds_left, 0)} left" if video.seconds_left else ""
        for kind, track in video.tracks.items():
            state = f"{video.state}{left}" if kind == PICTURE else track.state
            label = f"{Path(video.path).name[-28:]} {kind}"
            rows.append((label, track.progress, track.detail or state))
    return rows


@contextmanager
def progress_bars() -> Iterator[Callable[[News], None]]:
    console = Console(stderr=True)
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[remark]}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    tasks: list[TaskID] = []
    next_line = time.monotonic() + 2

    def update(news: News) -> None:
        nonlocal next_line
        rows = [
            (plain(label), part, plain(with_commands(remark)))
            for label, part, remark in _rows(news)
        ]
        if not console.is_terminal and time.monotonic() > next_line:
            next_line = time.monotonic() + _LINE_SECONDS
            told = (r if p is None else f"{label} {p:.0%} ({r})" for label, p, r in rows)
            print("; ".join(told), file=sys.stderr)
        while len(tasks) > len(rows):
            bars.remove_task(tasks.pop())
        while len(tasks) < len(rows):
            tasks.append(bars.add_task("", total=1, remark=""))
        for task, (label, part, remark) in zip(tasks, rows, strict=True):
            share = "" if part is None else f"{part:4.0%} "
            bars.update(task, description=label, completed=part or 0, remark=share + remark)

    with bars:
        yield update
