"""The optional features, and whether their libraries are installed."""

from importlib.util import find_spec

from keyclips.errors import ModelError

_MODULES = {
    "speech": "faster_whisper",
    "screen": "rapidocr",
    "url": "yt_dlp",
    "eval": "pyarrow",
    "editors": "opentimelineio",
    "ray": "ray",
}


def is_installed(extra: str) -> bool:
    return find_spec(_MODULES[extra]) is not None


def installed() -> dict[str, bool]:
    return {extra: is_installed(extra) for extra in _MODULES}


def require(extra: str, feature: str) -> None:
    if not is_installed(extra):
        raise ModelError(
            f"{feature} needs the '{extra}' extra. In the keyclips folder, run: "
            f'pip install ".[{extra}]" (or add [{extra}] to the package in your uvx command), '
            "then ask again."
        )
