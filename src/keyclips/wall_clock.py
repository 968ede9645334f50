"""The date and time of day at which each second of a video was recorded."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from keyclips.states import ClockSource

Knot = tuple[float, float]  # seconds into the video, and seconds on the wall clock since EPOCH
Run = Sequence[Knot]  # two or more, with no jump between them

EPOCH = datetime(1970, 1, 1)


def wall_seconds(moment: datetime) -> float:
    """What the clock's face shows, whatever its time zone."""
    return (moment.replace(tzinfo=None) - EPOCH).total_seconds()


def _interpolate(knots: Sequence[Knot], x: float) -> float:
    at = min(max(bisect_right(knots, x, key=lambda knot: knot[0]), 1), len(knots) - 1)
    (x0, y0), (x1, y1) = knots[at - 1], knots[at]
    return y0 + (y1 - y0) * (x - x0) / (x1 - x0) if x1 > x0 else y0


@dataclass(frozen=True)
class WallClock:
    source: ClockSource
    runs: Sequence[Run]  # in the video's order; the clock may jump from one to the next
    zone: tzinfo | None = None  # None: unknown, and taken as this machine's
    has_time: bool = True  # False if only the day is known

    @classmethod
    def starting(
        cls, source: ClockSource, start: datetime, duration: float, *, has_time: bool = True
    ) -> WallClock:
        first, length = wall_seconds(start), duration if has_time else 86400
        return cls(source, [[(0, first), (duration, first + length)]], start.tzinfo, has_time)

    def text(self, wall: float) -> str:
        moment = (EPOCH + timedelta(seconds=wall + 1e-3)).replace(tzinfo=self.zone)
        return moment.isoformat(timespec="seconds") if self.has_time else moment.date().isoformat()

    @property
    def start(self) -> str:
        return self.text(self.runs[0][0][1])

    def days(self) -> list[datetime]:
        """The midnight that begins each day on which the recording ran."""
        spans = (range(int(run[0][1] // 86400), int(run[-1][1] // 86400) + 1) for run in self.runs)
        return [EPOCH + timedelta(days=day) for span in spans for day in span]

    def describe(self) -> str:
        spans = [f"{self.text(run[0][1])} to {self.text(run[-1][1])}" for run in self.runs]
        return ", ".join(spans if len(spans) <= 4 else [*spans[:3], f"and {len(spans) - 3} more"])

    def at(self, seconds: float, *, is_end: bool = False) -> str | None:
        """None where the clock was not seen. At a jump, an end belongs to the earlier run."""
        for run in self.runs if is_end else reversed(self.runs):
            if self.has_time and run[0][0] <= seconds <= run[-1][0]:
                return self.text(_interpolate(run, seconds))
        return None

    def face(self, moment: datetime) -> float:
        """A moment with an offset, as this clock would show it."""
        return wall_seconds(moment.astimezone(self.zone) if moment.tzinfo else moment)

    def seconds_at(self, moment: datetime) -> list[float]:
        """Every time at which the clock shows `moment`: none in a gap, two if it was set back."""
        wall = self.face(moment)
        return [_seconds(run, wall) for run in self.runs if run[0][1] <= wall < run[-1][1]]

    def between(self, after: datetime | None, before: datetime | None) -> list[tuple[float, float]]:
        """The ranges of the video that were recorded in a half-open period."""
        low = self.face(after) if after else -float("inf")
        high = self.face(before) if before else float("inf")
        runs = [run for run in self.runs if max(low, run[0][1]) < min(high, run[-1][1])]
        if not self.has_time:
            return [(run[0][0], run[-1][0]) for run in runs]
        return [
            (_seconds(run, max(low, run[0][1])), _seconds(run, min(high, run[-1][1])))
            for run in runs
        ]


def _seconds(run: Run, wall: float) -> float:
    return round(_interpolate([(y, x) for x, y in run], wall), 3)
