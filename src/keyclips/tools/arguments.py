"""The arguments that tools share. Each bound and default is declared once, here or in its tool."""

import json
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    WithJsonSchema,
)
from pydantic_core import core_schema

from keyclips.clock import parse_range, parse_time
from keyclips.tracks import source_kinds, word_kinds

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


def _date(value: object) -> date:
    with suppress(ValueError):
        if isinstance(value, str):
            text = value.strip()
            return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    if not isinstance(value, date):
        raise ValueError("give a date (2019-03-22), or a date and time (2019-03-22T10:59:30)")
    return value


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


def _numbers(value: object) -> object:
    return json.loads(f"[{value.strip('[]() ')}]") if isinstance(value, str) else value


def _valid_box(box: Sequence[float]) -> Sequence[float]:
    if box and not (len(box) == 4 and 0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise ValueError("give left, top, right and bottom as fractions, such as [0.5, 0, 1, 0.5]")
    return box


def box(given: Sequence[float]) -> tuple[float, float, float, float] | None:
    return (given[0], given[1], given[2], given[3]) if given else None


@dataclass(frozen=True)
class _OneOf:
    """Like `Literal`, for names that come from a registry, which may still gain some."""

    names: Callable[[], Collection[str]]

    def __get_pydantic_core_schema__(self, *_: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self._check)

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        return {"enum": list(self.names()), "type": "string"}

    def _check(self, value: object) -> object:
        if value not in list(self.names()):
            raise ValueError(f"use one of {', '.join(self.names())}")
        return value


Listed = BeforeValidator(_as_list)
_AS_TEXT = WithJsonSchema({"type": "string"})

Place = Annotated[str | os.PathLike[str], PlainValidator(_path_text), _AS_TEXT]
Video = Annotated[Place, Field(description="Id, path, or indexed file name")]
Time = Annotated[float | str | None, PlainValidator(_time), _AS_TEXT]
Start = Annotated[Time, Field(description="Seconds, 1:30, or as recorded: 2019-03-22T10:59:30")]
End = Annotated[Time, Field(description="Exclusive")]
Date = Annotated[date | str | None, PlainValidator(_date), _AS_TEXT]
After = Annotated[Date, Field(description="Recorded from this ISO date or date and time")]
Before = Annotated[Date, Field(description="Exclusive")]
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
Sources = Annotated[Sequence[Annotated[str, _OneOf(source_kinds)]], Listed]
WordSources = Annotated[Sequence[Annotated[str, _OneOf(word_kinds)]], Listed]
Fractions = Annotated[Sequence[float], AfterValidator(_valid_box), BeforeValidator(_numbers)]
Crop = Annotated[Fractions, Field(description="left, top, right, bottom as fractions")]
Region = Annotated[Fractions, Field(description="Look only here: left, top, right, bottom, 0 to 1")]
Wait = Annotated[float | None, Field(ge=0, description="Over MCP, 20 at most and by default")]
