"""The optional features, and whether their libraries are installed."""

from importlib.util import find_spec

from keyclips.errors import ModelError

_MODULES = {
    "speech": "faster_whisper",
    "screen": "rapidocr",
    "url": "yt_dlp",
    "eval": "pyarrow",
    "editors": "opentimelineio",
}


def installed() -> dict[str, bool]:
    return {extra: find_spec(module) is not None for extra, module in _MODULES.items()}


def require(extra: str, feature: str) -> None:
    if find_spec(_MODULES[extra]) is None:
        raise ModelError(
            f"{feature} needs the '{extra}' extra. In the keyclips folder, run: "
            f'pip install ".[{extra}]" (or add [{extra}] to the package in your uvx command), '
            "then ask again."
        )
