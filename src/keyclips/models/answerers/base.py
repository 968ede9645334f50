"""What every answerer takes and gives."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from keyclips.arrays import Pixels
from keyclips.clock import format_time
from keyclips.errors import ModelError

THINKING_TOKENS = 4096  # extra room for a model that reasons before it answers


@dataclass(frozen=True)
class Footage:
    """Frames of one size that belong together, with their true times."""

    seconds: Sequence[float]
    frames: Sequence[Pixels]
    is_close_up: bool = False

    @property
    def caption(self) -> str:
        """The model is told times in words: its own position codes only order the frames."""
        times = ", ".join(format_time(second, 1) for second in self.seconds)
        name = "Close-up" if self.is_close_up else "Frame"
        return f"{name}{'s' * (len(self.seconds) > 1)} at {times}:"


@dataclass(frozen=True)
class InputLimits:
    """Who answers, and how much it should be shown."""

    model: str
    frames_per_budget: float | None = None  # a count of frames for each unit of K; None: all
    side: int | None = None  # frames are wanted at this longest side; None: at each clip's size
    # What its memory or context holds, of all the frames together.
    most_frames: float = math.inf
    most_pixels: float = math.inf
    most_word_bytes: int = 8000


class Ending(Enum):
    """How a reply came to its end."""

    WHOLE = auto()
    EMPTY = auto()
    CUT_OFF = auto()
    LOOPING = auto()


@dataclass(frozen=True)
class Reply:
    text: str
    ending: Ending
    certainty: float | None = None  # the probability of its first token, where the model gives it


class TooLargeError(ModelError):
    """The frames and words exceed the model's memory or context."""

    share = 0.5  # of them that should fit


class Answerer(Protocol):
    limits: InputLimits

    def generate(self, footage: Sequence[Footage], prompt: str, max_tokens: int) -> Reply: ...


def defused(text: str, special_tokens: Iterable[str]) -> str:
    """Words from a user or a video must not turn into the model's control tokens."""
    for token in special_tokens:
        if token[:1] in ("<", "["):
            text = text.replace(token, f"{token[0]} {token[1:]}")
    return text
