"""The recordings in a folder, and what was passed over."""

import errno
import mimetypes
import os
from dataclasses import dataclass, field
from pathlib import Path

from keyclips.catalog.paths import refusal
from keyclips.errors import InputError
from keyclips.media.identity import stamp
from keyclips.media.info import EXTENSIONS

MAX_FOLDER_FILES = 10_000

# Bins, previews and snapshots of Windows, Synology, QNAP, cameras and editors. Hidden ones go too.
_SYSTEM_FOLDERS = frozenset(
    {
        *("$recycle.bin", "recycler", "system volume information", "lost+found", "__macosx"),
        *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@__thumb"),
        *("network trash folder", "thmbnl", "render files", "adobe premiere pro video previews"),
    }
)
_PREVIEW_EXTENSIONS = (".lrv", ".lrf")  # an action camera's small copy of a video beside it
_LARGE_BYTES = 1_000_000


@dataclass
class Listing:
    stamps: dict[Path, str | None] = field(default_factory=dict)
    system: list[Path] = field(default_factory=list)
    linked: list[Path] = field(default_factory=list)
    unknown: list[Path] = field(default_factory=list)
    unreadable: list[Path] = field(default_factory=list)

    def notes(self, folder: Path) -> list[str]:
        groups = (
            (self.system, "previews and bins"),
            (self.linked, "links to folders; index each by its own path"),
            (self.unknown, "files of an unknown kind; name one to try it"),
            (self.unreadable, "folders that may not be read"),
        )
        return [
            f"Passed over {len(paths)} ({what}): "
            + ", ".join(str(path.relative_to(folder)) for path in paths[:5])
            + (", ..." if len(paths) > 5 else ".")
            for paths, what in groups
            if paths
        ]


def _might_be_a_recording(path: Path) -> bool:
    kind = (mimetypes.guess_type(path.name)[0] or "video").partition("/")[0]
    return kind in ("video", "audio") and path.is_file() and path.stat().st_size > _LARGE_BYTES


def list_folder(folder: Path) -> Listing:
    """A folder that the privacy settings close is listed as a file, so that it is reported."""
    found, errors = Listing(), list[OSError]()
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        inner = [Path(parent, name) for name in sorted(folders) if not name.startswith(".")]
        found.system += [path for path in inner if path.name.lower() in _SYSTEM_FOLDERS]
        inner = [path for path in inner if path.name.lower() not in _SYSTEM_FOLDERS]
        found.linked += [path for path in inner if path.is_symlink()]
        folders[:] = [path.name for path in inner]
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in EXTENSIONS:
                found.stamps[path] = stamp(path)
            elif path.suffix.lower() in _PREVIEW_EXTENSIONS:
                found.system.append(path)
            elif _might_be_a_recording(path):
                found.unknown.append(path)
        if len(found.stamps) > MAX_FOLDER_FILES:
            raise InputError(
                f"{folder} holds over {MAX_FOLDER_FILES:,} videos. Index its folders one by one."
            )
    for error in (error for error in errors if isinstance(error, PermissionError)):
        if not found.stamps:
            raise refusal(Path(error.filename), error)
        if error.errno == errno.EPERM:
            found.stamps[Path(error.filename)] = None
        else:
            found.unreadable.append(Path(error.filename))
    return found
