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


def how_to_install(extra: str) -> str:
    advice = f'the keyclips folder, run: pip install ".[{extra}]"'
    if extra == "editors":  # OpenTimelineIO is built from source, and must find the right Python
        return f"{advice}, with a C++ compiler and CMAKE_ARGS=-DPYBIND11_FINDPYTHON=ON set"
    return advice


def require(extra: str, feature: str) -> None:
    if not is_installed(extra):
        raise ModelError(
            f"{feature} needs the '{extra}' extra. In {how_to_install(extra)} "
            f"(or add [{extra}] to the package in your uvx command), then ask again."
        )
