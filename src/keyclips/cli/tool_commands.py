"""A command for each tool, made from its signature, so that no argument is declared twice."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from keyclips.cli import transcripts
from keyclips.cli.startup import Verbose, open_library
from keyclips.errors import InputError
from keyclips.results import Evidence, Frames, Result, Transcript, Videos
from keyclips.runtime.caller import Caller, calling_as
from keyclips.tools.registry import Tool
from keyclips.tracks import SPOKEN

if TYPE_CHECKING:
    from keyclips.library import Library

_HELP = {
    "wait_seconds": "Return after this long. Default: when done",
    "until": "Stop at this state. Default: KEYCLIPS_INDEX_UNTIL, and all words",
}
_TYPES: dict[str, Any] = {"string": str, "integer": int, "number": float, "boolean": bool}
_Kind = inspect.Parameter


def _parameter(tool: Tool, name: str, schema: dict[str, Any]) -> inspect.Parameter:
    default = tool.parameters[name].default
    listed = schema["type"] == "array"
    item = schema["items"] if listed else schema
    kind: Any = Literal[tuple(item["enum"])] if "enum" in item else _TYPES[item["type"]]
    options: dict[str, Any] = {"help": _HELP.get(name, schema.get("description"))}
    if listed:
        kind, default = list[kind] if "enum" in item else list[str], None
        options |= {"consume_multiple": True, "negative": ()}
        if name.endswith("s"):
            options["alias"] = f"--{name[:-1]}"
    elif default is False:
        options["negative"] = ()
    elif kind is str and default not in (None, _Kind.empty):
        default = str(default)
    positional = default is _Kind.empty or name in tool.command.positional
    return _Kind(
        name,
        _Kind.POSITIONAL_OR_KEYWORD if positional else _Kind.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind | None if default is None else kind, Parameter(**options)],
    )


def _option(name: str, kind: Any, default: Any, text: str) -> inspect.Parameter:
    annotation = Annotated[kind, Parameter(help=text, negative=())]
    return _Kind(name, _Kind.KEYWORD_ONLY, default=default, annotation=annotation)


def command_for(tool: Tool) -> Callable[..., None]:
    properties = tool.schema()["properties"]
    parameters = [_parameter(tool, name, schema) for name, schema in properties.items()]
    parameters.append(_option("json", bool, False, "Print the result as JSON"))
    parameters.append(_Kind("verbose", _Kind.KEYWORD_ONLY, default=False, annotation=Verbose))
    if tool.command.watches:
        parameters.append(_option("watch", bool, False, "Keep following a folder"))
        where = "Index on this Ray cluster: HOST:PORT, auto, or local to start one"
        parameters.append(_option("ray", str | None, None, where))
    if tool.command.saves_images:
        parameters.append(_option("out", Path | None, None, "A folder to save the images in"))
    if tool.command.writes_file:
        where = "A new file, or a folder. Default: the export folder"
        parameters.append(_option("out", str | None, None, where))
    if tool.command.writes_page:
        parameters.append(_option("html", Path | None, None, "Write the timeline page here"))
    if tool.command.writes_subtitles:
        text = "Print a subtitle file or plain text, of subtitles and speech unless --sources"
        parameters.append(_option("format", transcripts.Format | None, None, text))
    signature = inspect.Signature(sorted(parameters, key=lambda parameter: parameter.kind))

    def command(*args: Any, **kwargs: Any) -> None:
        given = dict(signature.bind(*args, **kwargs).arguments)
        as_json, out, html = (given.pop(name, None) for name in ("json", "out", "html"))
        settings = {"ray": address} if (address := given.pop("ray", None)) else {}
        if given.pop("watch", False):
            _watch(given, settings, as_json=bool(as_json))
            return
        if form := tool.command.writes_subtitles and given.pop("format", None):
            if as_json:
                raise InputError("--format and --json are two kinds of output. Give one of them.")
            named = given.get("sources")
            given["sources"] = named or SPOKEN
        for name, value in given.items():  # numbers may be set apart by spaces or by commas
            if value and properties.get(name, {}).get("items", {}).get("type") == "number":
                given[name] = ",".join(value)
        if "preview" in properties and not (out or html):  # nobody would see it
            given["preview"] = False
        unchecked = {"out": out} if tool.command.writes_file else {}
        with open_library(given.pop("verbose", False), **settings) as library:
            result = _run(library, tool, given, html, **unchecked)
        if form and isinstance(result, Transcript):
            transcripts.write(result, form, as_named=bool(named))
        else:
            _present(tool, result, as_json=bool(as_json), out=None if unchecked else out)

    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = tool.command.summary
    return command


def _watch(given: dict[str, Any], settings: dict[str, Any], *, as_json: bool) -> None:
    from keyclips.cli.watch import follow

    settings |= {"index_until": given["until"]} if given.get("until") else {}
    with open_library(given.get("verbose", False), **settings) as library:
        follow(library, given["path"], as_json=as_json)


def _run(
    library: Library, tool: Tool, given: dict[str, Any], html: Path | None, **unchecked: Any
) -> Result:
    from keyclips.cli.progress import progress_bars
    from keyclips.present.page import page_path

    if html:
        page_path(html)  # refused before any time is spent
    with progress_bars() as progress, calling_as(Caller(background=False, on_progress=progress)):
        result = tool.run(library, given, **unchecked)
    if html and isinstance(result, Evidence) and result.backdrop:
        from keyclips.pages.saving import save_page

        save_page(library, result, html)
        print(f"Wrote {html}", file=sys.stderr)
    return result


def _present(tool: Tool, result: Result, *, as_json: bool, out: Path | None) -> None:
    from keyclips.cli import printing

    if as_json:
        print(result.model_dump_json())
    elif isinstance(result, Transcript):
        transcripts.show(result)
    else:
        printing.show(result)
    if out or isinstance(result, Frames):
        for path in printing.save_images(result, out):
            print(f"Wrote {path}", file=sys.stderr if as_json else sys.stdout)
    if tool.command.name == "index" and isinstance(result, Videos):
        errors = [video.error for video in result.videos if video.error]
        if errors:
            sys.exit(
                f"Error: {printing.plain(printing.with_commands(errors[0]))}"
                if len(errors) == 1
                else 1
            )
