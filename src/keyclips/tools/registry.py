"""Make a typed function a tool: checked arguments, a flat schema and plain errors."""

import difflib
import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import ErrorDetails

from keyclips.errors import InputError, explain
from keyclips.results import Result
from keyclips.tools.caller import calling_as, current_caller

P = ParamSpec("P")
R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Result]
    title: str
    command: str
    read_only: bool
    destructive: bool
    python_only: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @functools.cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        declared = inspect.signature(self.function).parameters
        return {name: p for name, p in declared.items() if name not in self.python_only}

    @functools.cached_property
    def arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (p.annotation, ... if p.default is p.empty else p.default)
            for name, p in self.parameters.items()
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
        return create_model(self.name, __config__=config, **fields)

    def schema(self) -> dict[str, Any]:
        """Scalars and lists of scalars only: `anyOf`, `$ref` and tuples each break some client."""
        schema = self.arguments.model_json_schema()
        del schema["title"]
        for field in schema["properties"].values():
            field.update(field.pop("anyOf", [{}])[0])
            for key in ("title", "maxLength", "minLength", "maxItems"):
                field.pop(key, None)
                field.get("items", {}).pop(key, None)
            if field.get("default", 0) in (None, []):
                del field["default"]
        return schema

    def run(self, given: Mapping[str, Any], **unchecked: Any) -> Result:
        # Agents often send null for an argument that they mean to leave out.
        given = {k: v for k, v in given.items() if v is not None or k not in self.parameters}
        try:
            checked = self.arguments.model_validate(given)
        except ValidationError as error:
            raise InputError(" ".join(self._problem(e) for e in error.errors()[:4])) from None
        try:
            with calling_as(current_caller()):
                return self.function(**dict(checked), **unchecked)
        except (OSError, MemoryError) as error:
            raise explain(error) from error

    def _problem(self, error: ErrorDetails) -> str:
        name = str(error["loc"][0])
        if error["type"] == "extra_forbidden":
            near = difflib.get_close_matches(name, self.parameters, 1, cutoff=0.5)
            hint = f"Did you mean {near[0]!r}? " if near else ""
            return f"Unknown argument {name[:40]!r}. {hint}Use: {', '.join(self.parameters)}."
        if error["type"] == "missing":
            return f"The argument {name!r} is required: add it."
        cause = error["msg"].removeprefix("Value error, ")
        return f"Invalid {name} ({repr(error['input'])[:60]}): {cause}. Correct it and call again."


TOOLS: dict[str, Tool] = {}


def tool(
    title: str,
    command: str,
    *,
    read_only: bool = True,
    destructive: bool = False,
    python_only: tuple[str, ...] = (),
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """The docstring is the description that agents read."""

    def register(function: Callable[P, R]) -> Callable[P, R]:
        entry = Tool(function, title, command, read_only, destructive, python_only)
        TOOLS[entry.name] = entry

        @functools.wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            given = dict(inspect.signature(function).bind_partial(*args).arguments)
            if twice := given.keys() & kwargs.keys():
                raise InputError(f"{min(twice)!r} is given twice: drop one.")
            given |= kwargs
            unchecked = {name: given.pop(name) for name in python_only if name in given}
            return entry.run(given, **unchecked)  # type: ignore[return-value]

        return checked

    return register
