"""The timeline: one self-contained page, written to a file or shown by an MCP Apps host."""

import base64
import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from keyclips.results import Answer, Evidence

META_KEY = "keyclips/timeline"
_CURVE_POINTS = 900


def template() -> str:
    """The page without data. In a host it gets its data from the tool's result."""
    parts = {
        name: (files(__name__) / name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "page.js")
    }
    return (
        parts["page.html"].replace("/*css*/", parts["page.css"]).replace("/*js*/", parts["page.js"])
    )


def _curve(times: Any, scores: Any) -> list[list[float]]:
    """The highest point of each stretch, so that no peak is lost."""
    step = -(-len(times) // _CURVE_POINTS)
    peaks = (at + int(scores[at : at + step].argmax()) for at in range(0, len(times), step))
    return [[round(float(times[at]), 2), round(float(scores[at]), 4)] for at in peaks]


def page_data(
    result: Evidence, frames: Mapping[float, bytes] | None = None, most_bytes: float = float("inf")
) -> dict[str, Any]:
    """`frames` are JPEGs by time; the previews stand in for them."""
    data = result.model_dump(mode="json")
    data["answered"] = isinstance(result, Answer)
    if not (backdrop := result.backdrop):
        return data
    data |= {
        "name": Path(backdrop.path).name,
        "query": backdrop.query,
        "span": backdrop.span,
        "curve": _curve(backdrop.times, backdrop.scores),
    }
    most_bytes -= len(json.dumps(data["curve"]))
    pictures = frames or backdrop.previews
    for clip in sorted(data["clips"], key=lambda clip: clip["rank"]):
        clip["frames"] = []
        for time in clip["frame_seconds"]:
            encoded = base64.b64encode(pictures.get(time, b"")).decode()
            if encoded and (most_bytes := most_bytes - len(encoded) - 50) > 0:
                clip["frames"].append({"seconds": time, "jpeg": encoded})
    return data


def render(result: Evidence, frames: Mapping[float, bytes] | None = None) -> str:
    # With "<" escaped, no text in the data can close the script element that holds it.
    data = json.dumps(page_data(result, frames)).replace("<", "\\u003c")
    return template().replace('json">null<', f'json">{data}<', 1)
