"""What every answerer takes and gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from keyclips.arrays import Pixels
from keyclips.clock import format_time


@dataclass(frozen=True)
class Footage:
    """Frames of one size that belong together, with their true times."""

    seconds: Sequence[float]
    frames: Sequence[Pixels]

    @property
    def caption(self) -> str:
        """The model is told times in words: its own position codes only order the frames."""
        times = ", ".join(format_time(second, 1) for second in self.seconds)
        return f"Frame{'s' * (len(self.seconds) > 1)} at {times}:"


@dataclass(frozen=True)
class InputLimits:
    """Who answers, and how much it should be shown."""

    model: str
    frames_per_budget: float | None = None  # a count of frames for each unit of K; None: all
    side: int | None = None  # frames are wanted at this longest side; None: at each clip's size


class Answerer(Protocol):
    limits: InputLimits

    def generate(self, footage: Sequence[Footage], prompt: str, max_tokens: int) -> str: ...


def defused(text: str, special_tokens: Iterable[str]) -> str:
    """Words from a user or a video must not turn into the model's control tokens."""
    for token in special_tokens:
        if token[:1] == "<":
            text = text.replace(token, f"< {token[1:]}")
    return text
