"""The arguments that tools share. Each bound and default is declared once, here or in its tool."""

import json
import os
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema

from keyclips.clock import format_time, parse_range, parse_time
from keyclips.errors import InputError

DEFAULT_BUDGET = 8


def _path_text(value: object) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text.strip() or "\0" in text or len(text) > 4096:
        raise ValueError("give a path, a file name or an id")
    return text


def _time(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("give seconds (90.5) or a clock time (1:30)")
    return parse_time(value)


def _words(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty; say in words what to look for")
    return " ".join(text.replace("\0", " ").split())


def _as_list(value: object) -> object:
    """Some clients send a list as its JSON text, and a single item without the list."""
    if isinstance(value, str):
        return json.loads(value) if value.lstrip().startswith("[") else [value]
    return value


def _range_text(value: object) -> object:
    return "-".join(map(str, value)) if isinstance(value, list | tuple) else value


def _valid_range(text: str) -> str:
    parse_range(text)
    return text


Listed = BeforeValidator(_as_list)
_AS_TEXT = WithJsonSchema({"type": "string"})

Place = Annotated[str | os.PathLike[str], PlainValidator(_path_text), _AS_TEXT]
Video = Annotated[Place, Field(description="Id, path, or indexed file name")]
Time = Annotated[float | str | None, PlainValidator(_time), _AS_TEXT]
Start = Annotated[Time, Field(description="Seconds or clock time (1:30)")]
End = Annotated[Time, Field(description="Exclusive")]
Text = Annotated[str, Field(max_length=4000), AfterValidator(_words)]
Options = Annotated[
    Sequence[Annotated[str, Field(max_length=500), AfterValidator(_words)]],
    Field(max_length=26, description="Multiple-choice options"),
    Listed,
]
Budget = Annotated[int, Field(ge=1, le=128, description="K: the tokens of K full frames")]
Exclude = Annotated[
    Sequence[Annotated[str, AfterValidator(_valid_range), BeforeValidator(_range_text)]],
    Field(max_length=200, description='Ranges to skip, like "1:30-2:00"'),
    Listed,
]
StrategyName = Literal[
    "auto", "f2c", "f2c_fixed", "uniform", "top_k", "watershed", "bolt", "aks", "q_frame"
]
Strategy = Annotated[StrategyName, Field(description="The others are the F2C paper's methods")]
Wait = Annotated[float | None, Field(ge=0, description="Over MCP, 20 at most and by default")]


def span_of(start: Time, end: Time, duration: float) -> tuple[float, float]:
    """The half-open range that was asked for. An end past the video's end is the video's end."""
    first = parse_time(start or 0)
    last = duration if end is None else parse_time(end)
    if first >= duration:
        raise InputError(
            f"start ({format_time(first, 3)}) is past the end: the video lasts "
            f"{format_time(duration, 3)} ({duration:g} s). Give an earlier time."
        )
    if first >= last:
        raise InputError(
            f"start ({first:g} s) must be before end ({last:g} s). Swap them or widen the range."
        )
    return first, min(last, duration)
