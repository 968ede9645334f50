"""A command for each tool, made from its signature, so that no argument is declared twice."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from keyclips.results import Evidence, Frames, Result, Videos
from keyclips.tools.caller import Caller, calling_as
from keyclips.tools.registry import Tool

_SUMMARIES = {
    "index": "Index a file, a folder or a URL, with progress. Stopping and rerunning resumes.",
    "select": "Pick the clips that matter to a query. Indexes first where needed.",
    "frames": "Save frames from the source as JPEGs. Needs no index.",
    "ask": "Answer a question from the key clips. Indexes first where needed.",
    "search": "Find moments in every indexed video, by words or by example.",
    "transcript": "Print subtitles, speech and screen text with times.",
    "overview": "Cut a video into chapters.",
    "list": "List the indexed videos.",
    "export": "Save a range as an MP4 with sound.",
    "forget": "Delete a video's index. The file itself is kept.",
}
_HELP = {
    "wait_seconds": "Return after this long. Default: when done",
    "until": "Stop at this state. Default: KEYCLIPS_INDEX_UNTIL, and all words",
}
_WITH_IMAGES = ("select", "frames", "ask", "search", "overview")
_POSITIONAL = {"search": ("query",), "frames": ("start", "end")}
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
    positional = default is _Kind.empty or name in _POSITIONAL.get(tool.command, ())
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
    if tool.command in _WITH_IMAGES:
        parameters.append(_option("out", Path | None, None, "A folder to save the images in"))
    if tool.command in ("select", "ask"):
        parameters.append(_option("html", Path | None, None, "Write the timeline page here"))
    signature = inspect.Signature(sorted(parameters, key=lambda parameter: parameter.kind))

    def command(*args: Any, **kwargs: Any) -> None:
        given = dict(signature.bind(*args, **kwargs).arguments)
        as_json, out, html = (given.pop(name, None) for name in ("json", "out", "html"))
        if given.get("crop"):
            given["crop"] = ",".join(given["crop"])
        _present(tool, _run(tool, given, html), as_json=bool(as_json), out=out)

    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = _SUMMARIES[tool.command]
    return command


def _run(tool: Tool, given: dict[str, Any], html: Path | None) -> Result:
    from keyclips.cli.progress import progress_bars
    from keyclips.errors import InputError

    if html and html.exists() and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html would overwrite {html}, which is not a page. Name an .html file.")
    with progress_bars() as progress, calling_as(Caller(stays=False, progress=progress)):
        result = tool.run(given)
    if html and isinstance(result, Evidence) and result.backdrop:
        from keyclips.timeline.writing import write_page

        write_page(result, html.expanduser())
        print(f"Wrote {html}", file=sys.stderr)
    return result


def _present(tool: Tool, result: Result, *, as_json: bool, out: Path | None) -> None:
    from keyclips.cli import printing

    if as_json:
        print(result.model_dump_json())
    else:
        printing.show(result)
    if out or isinstance(result, Frames):
        for path in printing.save_images(result, out):
            print(f"Wrote {path}", file=sys.stderr if as_json else sys.stdout)
    if tool.command == "index" and isinstance(result, Videos):
        errors = [video.error for video in result.videos if video.error]
        if errors:
            sys.exit(f"Error: {printing.plain(errors[0])}" if len(errors) == 1 else 1)
