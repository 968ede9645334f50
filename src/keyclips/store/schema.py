"""The schema, as numbered migrations. A released migration is never edited: add the next one."""

from sqlite_utils import Database, Migrations

migrations = Migrations("keyclips")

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


@migrations(name="001_first")
def _first(db: Database) -> None:
    for statement in _FIRST:
        db.execute(statement)


@migrations(name="002_close_ups")
def _close_ups(db: Database) -> None:
    db.execute("ALTER TABLE chunks ADD COLUMN close_ups BLOB")


@migrations(name="003_speakers")
def _speakers(db: Database) -> None:
    db.execute("ALTER TABLE segments ADD COLUMN speaker TEXT")


NAMES = ["001_first", "002_close_ups", "003_speakers"]
