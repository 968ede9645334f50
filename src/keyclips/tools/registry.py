"""Make a typed function a tool: checked arguments, a flat schema and plain errors."""

import difflib
import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import ErrorDetails

from keyclips.errors import InputError
from keyclips.results import Result
from keyclips.runtime.caller import calling_as, current_caller

if TYPE_CHECKING:
    from keyclips.library import Library

type Method[**P, R] = Callable[Concatenate[Library, P], R]


@dataclass(frozen=True)
class Command:
    """The tool on the command line."""

    name: str
    summary: str
    positional: tuple[str, ...] = ()  # beside the required arguments
    watches: bool = False  # it takes --watch
    saves_images: bool = False  # it takes --out
    writes_page: bool = False  # it takes --html
    writes_subtitles: bool = False  # it takes --format
    writes_file: bool = False  # it takes --out, and hands it to the tool as `out`


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Result]
    title: str
    command: Command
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
        _library, *declared = inspect.signature(self.function).parameters.values()
        return {p.name: p for p in declared if p.name not in self.python_only}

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

    def run(self, library: "Library", given: Mapping[str, Any], **unchecked: Any) -> Result:
        if library.closed:
            raise InputError("This Library is closed. Make a new one.")
        from keyclips.tools import times

        library.log.step("%s(%s)", self.name, given)
        try:
            # One caller for the whole call, so that it has one deadline.
            with library.idle.busy(), calling_as(current_caller()) as caller:
                checked = self._checked(times.in_seconds(library, caller, given))
                result = self.function(library, **checked, **unchecked)
                times.add_clock_times(library, caller, result, checked.get("video"))
                return result
        except Exception as error:
            if (shown := library.log.failure(self.name, error)) is error:
                raise
            raise shown from error

    def _checked(self, given: Mapping[str, Any]) -> dict[str, Any]:
        # Agents often send null for an argument that they mean to leave out.
        given = {k: v for k, v in given.items() if v is not None or k not in self.parameters}
        try:
            return dict(self.arguments.model_validate(given))
        except ValidationError as error:
            raise InputError(" ".join(self._problem(e) for e in error.errors()[:4])) from None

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


def tool[**P, R: Result](
    title: str,
    command: Command,
    *,
    read_only: bool = True,
    destructive: bool = False,
    python_only: tuple[str, ...] = (),
) -> Callable[[Method[P, R]], Method[P, R]]:
    """The function becomes a method of Library. Its docstring is what agents read."""

    def register(function: Method[P, R]) -> Method[P, R]:
        entry = Tool(function, title, command, read_only, destructive, python_only)
        TOOLS[entry.name] = entry

        @functools.wraps(function)
        def checked(library: "Library", /, *args: P.args, **kwargs: P.kwargs) -> R:
            given = dict(inspect.signature(function).bind_partial(library, *args).arguments)
            del given["library"]
            if twice := given.keys() & kwargs.keys():
                raise InputError(f"{min(twice)!r} is given twice: drop one.")
            given |= kwargs
            unchecked = {name: given.pop(name) for name in python_only if name in given}
            return entry.run(library, given, **unchecked)  # type: ignore[return-value]

        return checked

    return register
