"""Videos, known by their content, and the places where that content was seen."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

from keyclips.store import LISTED
from keyclips.store.database import Database

OVERWRITTEN = ""  # as a stamp: the file is known to hold other content now


@dataclass(frozen=True)
class Location:
    path: str
    stamp: str  # size and times of the file when its content was hashed
    trusted: bool  # the user indexed it, so MCP callers may read it
    url: str | None


@dataclass(frozen=True)
class StoredVideo:
    id: str
    info: dict[str, Any]
    last_path: str
    locations: list[Location]  # newest first; empty once every file has been overwritten
    probe_version: int  # of the code that measured `info`
    digest: str  # of the content, or of a sample until that is hashed. The first one is the id
    extent: dict[str, Any] | None


def remember(
    db: Database, video_id: str, info: dict[str, Any], probe_version: int, location: Location
) -> None:
    db.execute(
        "INSERT INTO videos (id, info, last_path, probe_version, digest) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET info = excluded.info, "
        "last_path = excluded.last_path, probe_version = excluded.probe_version",
        [video_id, json.dumps(info), location.path, probe_version, video_id],
    )
    # A path keeps its trust when its content changes: the user chose that file.
    old = db.execute("SELECT trusted, url FROM locations WHERE path = ?", [location.path])
    trusted, url = old.fetchone() or (False, None)
    db.execute(
        "INSERT OR REPLACE INTO locations VALUES (?, ?, ?, ?, ?)",
        [location.path, video_id, location.stamp, location.trusted or trusted, location.url or url],
    )


def _select(db: Database, where: str, values: list[Any]) -> list[StoredVideo]:
    found: dict[str, StoredVideo] = {}
    for (
        video_id,
        info,
        last_path,
        probe_version,
        digest,
        extent,
        path,
        stamp,
        trusted,
        url,
    ) in db.execute(
        "SELECT v.id, info, last_path, probe_version, digest, extent, path, stamp, trusted, url "
        "FROM videos v "
        f"LEFT JOIN locations l ON l.video_id = v.id WHERE {where} "
        "ORDER BY v.rowid, l.rowid DESC",
        values,
    ):
        if video_id not in found:
            found[video_id] = StoredVideo(
                video_id,
                json.loads(info),
                last_path,
                [],
                probe_version,
                digest,
                json.loads(extent or "null"),
            )
        if path is not None:
            found[video_id].locations.append(Location(path, stamp, bool(trusted), url))
    return list(found.values())


def everything(db: Database) -> list[StoredVideo]:
    return _select(db, "1", [])


def by_id(db: Database, video_id: str) -> StoredVideo | None:
    return next(iter(_select(db, "v.id = ?", [video_id])), None)


def by_ids(db: Database, video_ids: Iterable[str]) -> dict[str, StoredVideo]:
    found = _select(db, f"v.id IN {LISTED}", [json.dumps(list(video_ids))])
    return {video.id: video for video in found}


def at(db: Database, path_or_url: str) -> StoredVideo | None:
    where = "v.id IN (SELECT video_id FROM locations WHERE path = ? OR url = ?)"
    return next(iter(_select(db, where, [path_or_url, path_or_url])), None)


def of_size(db: Database, size: int) -> list[StoredVideo]:
    """An earlier release kept a file's size only in its stamp."""
    stamped = "SELECT video_id FROM locations WHERE stamp LIKE ?"
    where = f"json_extract(extent, '$.size') = ? OR v.id IN ({stamped})"
    return _select(db, where, [size, f"{size}:%"])


def id_for(db: Database, digest: str) -> str:
    """The id of the video with this content, or a new one. That is the digest itself, unless a
    recording that began with this content has taken it and grown since."""
    if row := db.execute("SELECT id FROM videos WHERE digest = ?", [digest]).fetchone():
        return str(row[0])
    names = (digest + f"-{n}" * (n > 1) for n in count(1))
    return next(name for name in names if not by_id(db, name))


def set_content(db: Database, video_id: str, digest: str, extent: dict[str, Any]) -> None:
    db.execute(
        "UPDATE videos SET digest = ?, extent = ? WHERE id = ?",
        [digest, json.dumps(extent), video_id],
    )


def update_info(db: Database, video_id: str, info: dict[str, Any], probe_version: int) -> None:
    db.execute(
        "UPDATE videos SET info = ?, probe_version = ? WHERE id = ?",
        [json.dumps(info), probe_version, video_id],
    )


def restamp(db: Database, video_id: str, path: str, stamp: str) -> None:
    db.execute(
        "UPDATE locations SET stamp = ? WHERE path = ? AND video_id = ?", [stamp, path, video_id]
    )


def keep_only(db: Database, video_id: str, paths: list[str]) -> None:
    """Drop every mention of the video's other locations."""
    db.execute(
        f"DELETE FROM locations WHERE video_id = ? AND path NOT IN {LISTED}",
        [video_id, json.dumps(paths)],
    )
    db.execute("UPDATE videos SET last_path = ? WHERE id = ?", [paths[0], video_id])


def clear(db: Database, video_id: str, keeping: str) -> None:
    """Delete all that was made from the video, and all its locations but one."""
    for table in ("tracks", "answers"):
        db.execute(f"DELETE FROM {table} WHERE video_id = ?", [video_id])
    keep_only(db, video_id, [keeping])


def remove(db: Database, video_id: str) -> None:
    db.execute("DELETE FROM videos WHERE id = ?", [video_id])
