"""The timeline: one self-contained page, written to a file or shown by an MCP Apps host."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from keyclips.errors import InputError

_SCRIPTS = ("text.js", "saved.js", "host.js", "chart.js", "viewer.js", "page.js")


def template() -> str:
    """The page without data. In a host it fetches its own."""

    def read(name: str) -> str:
        return (files(__name__) / name).read_text(encoding="utf-8")

    script = "\n".join(['"use strict";', *map(read, _SCRIPTS)])
    return read("page.html").replace("/*css*/", read("page.css")).replace("/*js*/", script)


def render(data: dict[str, Any]) -> str:
    # With "<" escaped, no text in the data can close the script element that holds it.
    text = json.dumps(data).replace("<", "\\u003c")
    return template().replace('json">null<', f'json">{text}<', 1)


def page_path(typed: Path) -> Path:
    """The file that would really be written. Only a page may be overwritten."""
    target = typed.expanduser().resolve()
    if target.exists() and target.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"--html would overwrite {target}, which is not a page. Name an .html file."
        )
    return target
