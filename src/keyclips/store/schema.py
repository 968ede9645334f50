"""The schema, as numbered migrations. A released migration is never edited: add the next one."""

import sqlite3
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

_FIRST = (
    "CREATE TABLE videos (id TEXT PRIMARY KEY, info TEXT NOT NULL, last_path TEXT NOT NULL)",
    """CREATE TABLE locations (
        path TEXT PRIMARY KEY,
        video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE,
        stamp TEXT NOT NULL,
        trusted INTEGER NOT NULL,
        url TEXT
    )""",
    "CREATE INDEX locations_by_video ON locations (video_id)",
    # AUTOINCREMENT: an id is never reused, so a worker cannot write into a track's successor.
    """CREATE TABLE tracks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE,
        kind TEXT NOT NULL,
        model TEXT NOT NULL,
        recipe TEXT,
        level INTEGER NOT NULL DEFAULT 0,
        progress REAL NOT NULL DEFAULT 0,
        revision INTEGER NOT NULL DEFAULT 0,
        seconds_left REAL,
        activity TEXT,
        note TEXT,
        error TEXT,
        crashes INTEGER NOT NULL DEFAULT 0,
        UNIQUE (video_id, kind, model)
    )""",
    """CREATE TABLE leases (
        track_id INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
        owner TEXT NOT NULL,
        level INTEGER NOT NULL,
        batch TEXT NOT NULL,
        expires REAL NOT NULL,
        PRIMARY KEY (track_id, owner)
    )""",
    """CREATE TABLE chunks (
        track_id INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
        number INTEGER NOT NULL,
        level INTEGER NOT NULL,
        dimensions INTEGER NOT NULL,
        samples BLOB NOT NULL,
        codes BLOB NOT NULL,
        vectors BLOB NOT NULL,
        PRIMARY KEY (track_id, number)
    )""",
    """CREATE TABLE previews (
        track_id INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
        seconds REAL NOT NULL,
        jpeg BLOB NOT NULL,
        PRIMARY KEY (track_id, seconds)
    )""",
    """CREATE TABLE segments (
        id INTEGER PRIMARY KEY,
        track_id INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
        start_seconds REAL NOT NULL,
        end_seconds REAL NOT NULL,
        text TEXT NOT NULL,
        language TEXT,
        main INTEGER NOT NULL
    )""",
    "CREATE INDEX segments_by_time ON segments (track_id, start_seconds)",
    "CREATE VIRTUAL TABLE segments_fts USING fts5(terms, tokenize='porter unicode61')",
    """CREATE TRIGGER segments_removed AFTER DELETE ON segments BEGIN
        DELETE FROM segments_fts WHERE rowid = old.id;
    END""",
)


_SECOND = ("ALTER TABLE chunks ADD COLUMN close_ups BLOB",)


_THIRD = (
    "ALTER TABLE chunks ADD COLUMN blobs BLOB",
    "ALTER TABLE chunks ADD COLUMN cut_outs BLOB",
    "ALTER TABLE chunks ADD COLUMN regions BLOB",
    # Each word track now keeps its search index in a blob, which its first search makes.
    "DROP TRIGGER segments_removed",
    "DROP TABLE segments_fts",
    "ALTER TABLE segments ADD COLUMN speaker TEXT",
    "ALTER TABLE segments ADD COLUMN box TEXT",
    # 0.1.0 got the frame times of some files wrong. Its measurements have no `scrambled`.
    "ALTER TABLE videos ADD COLUMN probe_version INTEGER NOT NULL DEFAULT 0",
    "UPDATE videos SET probe_version = json_type(info, '$.scrambled') IS NOT NULL",
    "ALTER TABLE videos ADD COLUMN digest TEXT",
    "UPDATE videos SET digest = id",
    "CREATE INDEX videos_by_digest ON videos (digest)",
    "ALTER TABLE videos ADD COLUMN extent TEXT",
    """CREATE TABLE new_tracks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE,
        kind TEXT NOT NULL,
        variant TEXT NOT NULL,
        recipe TEXT,
        version INTEGER NOT NULL,
        level INTEGER NOT NULL DEFAULT 0,
        progress REAL NOT NULL DEFAULT 0,
        revision INTEGER NOT NULL DEFAULT 0,
        seconds_left REAL,
        activity TEXT,
        note TEXT,
        crashes INTEGER NOT NULL DEFAULT 0,
        outcome TEXT NOT NULL DEFAULT 'whole'
    )""",
    # Which copy's subtitle files a track holds was not recorded, so it belongs to all of them.
    """INSERT INTO new_tracks SELECT
        t.id, video_id, kind,
        CASE WHEN kind != 'subtitles' THEN model WHEN recipe = '' THEN '[]'
            ELSE (SELECT json_group_array(path) FROM locations WHERE video_id = v.id) END,
        recipe,
        CASE WHEN kind IN ('picture', 'screen') THEN probe_version ELSE 1 END,
        level, progress, revision, NULL, NULL, note, 0,
        CASE WHEN note IS NULL THEN 'whole' WHEN note = 'none found' THEN 'empty'
            WHEN note = 'not needed: the video has subtitles' THEN 'skipped' ELSE 'partial' END
    FROM tracks t JOIN videos v ON v.id = video_id""",
    "DROP TABLE tracks",
    "ALTER TABLE new_tracks RENAME TO tracks",
    "CREATE INDEX tracks_by_video ON tracks (video_id)",
    "DELETE FROM leases",
    "ALTER TABLE leases ADD COLUMN environment TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE leases ADD COLUMN awaited_level INTEGER NOT NULL DEFAULT 0",
    """CREATE TABLE failures (
        track_id INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
        environment TEXT NOT NULL,
        error TEXT NOT NULL,
        PRIMARY KEY (track_id, environment)
    )""",
    """CREATE TABLE blobs (
        track_id INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
        number INTEGER NOT NULL,
        data BLOB NOT NULL,
        PRIMARY KEY (track_id, number)
    )""",
)


_FOURTH = (
    """CREATE TABLE answers (
        video_id TEXT NOT NULL REFERENCES videos ON DELETE CASCADE,
        key TEXT NOT NULL,
        data BLOB NOT NULL,
        PRIMARY KEY (video_id, key)
    )""",
)


_MIGRATIONS = {
    "001_first": _FIRST,
    "002_close_ups": _SECOND,
    "003_track_versions": _THIRD,
    "004_answers": _FOURTH,
}
NAMES = list(_MIGRATIONS)


def applied(db: sqlite3.Connection) -> list[str]:
    """Read from sqlite-utils' own table, because importing it can take a fifth of a second."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = '_sqlite_migrations'").fetchone():
        return []
    return sorted(name for (name,) in db.execute("SELECT name FROM _sqlite_migrations"))


def migrate(db: sqlite3.Connection, count: int = len(NAMES)) -> None:
    """Apply what is missing of the first `count` migrations, in the caller's transaction."""
    from sqlite_utils import Database, Migrations

    migrations = Migrations("keyclips")
    for name in NAMES[:count]:
        migrations(name=name)(_executing(_MIGRATIONS[name]))
    migrations.apply(Database(db, execute_plugins=False))
    db.execute(f"PRAGMA user_version = {count}")


def _executing(statements: Sequence[str]) -> Callable[[Database], None]:
    def execute(db: Database) -> None:
        for statement in statements:
            db.execute(statement)

    return execute
