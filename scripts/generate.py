"""Write the files that follow from the code: the reference pages and the three manifests.

Run it after changing a tool, a setting or `version.py`. A test fails while they are out of date.
"""

import json
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_type_hints

from pydantic import BaseModel

from keyclips.settings import Settings
from keyclips.tools import TOOLS
from keyclips.version import __version__

ROOT = Path(__file__).resolve().parent.parent
SUMMARY = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["description"]
ABOUT = {"name": "keyclips", "version": __version__, "description": SUMMARY}
AUTHOR = {"name": "The keyclips authors"}
MARK = "<!-- Written by scripts/generate.py; edit the code instead. -->"

_TOOLS_INTRO = """\
Each tool is an MCP tool, a command, and a method of `keyclips.Library`, with the same arguments and result.

- `video` is an id, a path (`~`, relative and `file://` work), or a file name that is unique in the
  index. A time is seconds or a clock time: `90`, `"90.5"`, `"1:30"`, `"01:02:03.5"`.
- Results give seconds from the start of the file, as a player shows them. Ranges are half-open.
- Over MCP, the first block is one JSON object, and JPEG images follow. Optional fields are left
  out while empty. `notes` says what was left out, unfinished or failed.
- Over MCP a call waits 20 s at most, then returns its state; the same call again waits further.
  Commands and Python functions wait until the work is done.
- An error names the cause and the next step. [Safety and limits](safety.md) lists the bounds."""


def _kind(schema: dict[str, Any]) -> str:
    if schema["type"] == "array":
        return f"list of {_kind(schema['items'])}"
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    bounds = f", {schema['minimum']} to {schema['maximum']}" if "maximum" in schema else ""
    return f"{schema['type']}{bounds}"


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)


def _fields(model: type[BaseModel]) -> str:
    parts = []
    for name, field in model.model_fields.items():
        if not field.exclude and name != "notes":
            inner = [f" ({_fields(nested)})" for nested in _models_in(field.annotation)]
            parts.append(f"`{name}`{''.join(inner)}")
    return ", ".join(parts)


def tools_page() -> Iterator[str]:
    yield from ("# Tools", "", MARK, "", _TOOLS_INTRO)
    for tool in TOOLS.values():
        schema = tool.schema()
        yield from ("", f"## {tool.name}", "", f"Command: `keyclips {tool.command.name}`", "")
        yield from (tool.description, "", "| argument | type | default | meaning |")
        yield "| --- | --- | --- | --- |"
        for name, field in schema["properties"].items():
            default = f"`{json.dumps(field['default'])}`" if "default" in field else ""
            default = "required" if name in schema.get("required", ()) else default
            yield f"| `{name}` | {_kind(field)} | {default} | {field.get('description', '')} |"
        hints = get_type_hints(tool.function, localns={"Parameters": object, "Library": object})
        yield from ("", f"Result: {_fields(hints['return'])}.")


def settings_page() -> Iterator[str]:
    yield from ("# Settings", "", MARK, "")
    yield "Settings are environment variables. For an MCP client, put them in the `env` of the server's entry."
    yield "In Python, `Library` also takes each as a keyword, in lower case and without `KEYCLIPS_`."
    yield from ("", "| variable | default | meaning |", "| --- | --- | --- |")
    for name, field in Settings.model_fields.items():
        plain = isinstance(field.default, str | int | float)
        default = f"`{str(field.default).lower()}`" if plain else ""
        yield f"| `KEYCLIPS_{name.upper()}` | {default} | {field.description} |"
    yield from ("", "Downloaded models go to the Hugging Face cache, which `HF_HOME` moves.")


def bundle_manifest() -> dict[str, Any]:
    run = ["run", "--directory", "${__dirname}", "launch.py", "serve"]
    return {
        "manifest_version": "0.4",
        **ABOUT,
        "author": AUTHOR,
        "license": "MIT",
        "server": {
            "type": "uv",
            "entry_point": "launch.py",
            "mcp_config": {"command": "uv", "args": [*run, "--allow", "${user_config.folders}"]},
        },
        "user_config": {
            "folders": {
                "type": "directory",
                "title": "Video folders",
                "description": "The folders whose videos Claude may look at",
                "multiple": True,
                "required": True,
                "default": ["${DOWNLOADS}", "${DESKTOP}"],
            }
        },
        "tools": [{"name": tool.name, "description": tool.title} for tool in TOOLS.values()],
        # No `runtimes`: uv brings its own Python, but hosts would demand one on the system.
        "compatibility": {"platforms": ["darwin", "win32", "linux"]},
    }


def plugin_manifest() -> dict[str, Any]:
    launcher = "${CLAUDE_PLUGIN_ROOT}/scripts/launcher"
    arguments = ["run", "--project", launcher, f"{launcher}/launch.py", "serve"]
    servers = {"keyclips": {"command": "uv", "args": arguments}}
    return {**ABOUT, "author": AUTHOR, "license": "MIT", "mcpServers": servers}


def registry_entry() -> dict[str, Any]:
    variables = [
        {"name": f"KEYCLIPS_{name.upper()}", "description": Settings.model_fields[name].description}
        for name in ("allowed_dirs", "home", "answer_url")
    ]
    python = (ROOT / ".python-version").read_text("utf-8").strip()
    package = {
        "registryType": "pypi",
        "identifier": "keyclips",
        "version": __version__,
        "runtimeHint": "uvx",
        "runtimeArguments": [
            {"type": "named", "name": "--python", "value": python},
            {"type": "named", "name": "--torch-backend", "value": "auto"},
        ],
        "transport": {"type": "stdio"},
        "packageArguments": [{"type": "positional", "value": "serve"}],
        "environmentVariables": variables,
    }
    schema = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json"
    return {
        "$schema": schema,
        **ABOUT,
        "name": "io.github.keyclips/keyclips",
        "packages": [package],
    }


def generated() -> dict[str, str]:
    plugins = [{"name": "keyclips", "source": "./", "description": SUMMARY}]
    manifests = {
        "manifest.json": bundle_manifest(),
        "server.json": registry_entry(),
        ".claude-plugin/plugin.json": plugin_manifest(),
        ".claude-plugin/marketplace.json": {
            "name": "keyclips",
            "owner": AUTHOR,
            "plugins": plugins,
        },
    }
    pages = {"docs/tools.md": tools_page(), "docs/settings.md": settings_page()}
    return {name: json.dumps(data, indent=2) + "\n" for name, data in manifests.items()} | {
        name: "\n".join(lines) + "\n" for name, lines in pages.items()
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, encoding="utf-8", newline="\n")
