"""Where an export goes and in which format. No file is ever overwritten."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from keyclips.errors import InputError

SUFFIXES = {"mp4": ".mp4", "otio": ".otio", "fcp_xml": ".xml", "edl": ".edl"}

_FORMATS = {suffix: name for name, suffix in SUFFIXES.items()}
_MOST_NAME_BYTES = 200
# What makes a name a path, a hidden file or a device, on any system that the file may be sent to.
_NOT_A_NAME = re.compile(
    r'[/\\:*?"<>|\x00-\x1f\x7f]|^\.|\.$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)', re.IGNORECASE
)


def checked_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name.encode()) <= _MOST_NAME_BYTES or _NOT_A_NAME.search(name):
        raise ValueError(
            f"give a plain file name of up to {_MOST_NAME_BYTES} bytes, without a folder, "
            'any of / \\ : * ? " < > |, or a dot at either end'
        )
    return name


def _split(name: str, wanted: str | None) -> tuple[str, str]:
    """The stem and the format, which a known suffix gives too."""
    if (implied := _FORMATS.get(Path(name).suffix.lower())) is None:
        return name, wanted or "mp4"
    if wanted and wanted != implied:
        raise InputError(f"{name} is no name for {wanted}. End it in {SUFFIXES[wanted]}.")
    return Path(name).stem, implied


def _taken(path: Path) -> InputError:
    return InputError(f"{path} exists, and nothing is overwritten. Give another path.")


@dataclass(frozen=True)
class Destination:
    folder: Path
    stem: str
    format: str
    exact: Path | None = None  # the very file that was asked for; any other name may be numbered

    @classmethod
    def inside(cls, folder: Path, name: str, wanted: str | None) -> Destination:
        return cls(folder, *_split(name, wanted))

    @classmethod
    def at(cls, path: Path, wanted: str | None) -> Destination:
        if os.path.lexists(path):
            raise _taken(path)
        if path.suffix.lower() not in _FORMATS:
            raise InputError(
                f"{path} must end in {', '.join(_FORMATS)}, or in a slash to name a new folder."
            )
        return cls(path.parent, *_split(path.name, wanted), exact=path)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A file on the same disk, which is gone afterwards unless it was published."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            temporary = TemporaryDirectory(prefix=".keyclips-", dir=self.folder)
        except OSError as error:
            raise InputError(
                f"{self.folder} is not a folder that can be written to ({error.strerror}). "
                "Export to another."
            ) from None
        with temporary as scratch:
            yield Path(scratch, "export.part")

    def publish(self, draft: Path) -> Path:
        """The name is claimed in one step, so two exports cannot both get it."""
        for number in count(1):
            stem = self.stem if number == 1 else f"{self.stem} ({number})"
            path = self.exact or self.folder / f"{stem}{SUFFIXES[self.format]}"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                if self.exact:
                    raise _taken(path) from None
            else:
                break
        return draft.replace(path)
