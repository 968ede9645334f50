"""Connections and transactions, safe for many processes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from keyclips.errors import StoreError
from keyclips.store import schema

Database = sqlite3.Connection

_BUSY_SECONDS = 60
_START_AGAIN = "Move that file away and index your videos again."


class Store:
    def __init__(self, home: Path) -> None:
        self.path = home / "index.db"

    @contextmanager
    def read(self) -> Iterator[Database]:
        """One consistent view."""
        with self._connection() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[Database]:
        """All or nothing. It takes the write lock first: a deferred transaction that reads and
        then writes fails at once under contention."""
        with self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.commit()

    def size(self) -> int:
        total = 0
        for path in self.path.parent.glob("index.db*"):
            with suppress(FileNotFoundError):  # the log goes with the last connection
                total += path.stat().st_size
        return total

    def check(self) -> None:
        """Read every page, and raise if the index is damaged."""
        with self.write() as db:
            (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict == "ok" and db.execute("PRAGMA foreign_key_check").fetchone():
                verdict = "a row has lost its parent"
            if verdict != "ok":
                raise StoreError(
                    f"The index {self.path} is damaged: {' '.join(verdict.split())}. {_START_AGAIN}"
                )

    def scrub(self) -> None:
        """After a deletion: leave nothing in the free pages or the log."""
        with self._connection() as db:
            db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _connection(self) -> Iterator[Database]:
        try:
            if not self.path.exists():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.path.touch(mode=0o600)
            with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS)) as db:
                if not self._is_current(db):
                    self._migrate(db)
                db.executescript(
                    "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;"
                    "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 1000000"
                )
                yield db
        except sqlite3.Error as error:
            raise self._explained(error) from error
        except PermissionError as error:
            raise StoreError(f"{error}. Set KEYCLIPS_HOME to a folder of your own.") from error

    def _is_current(self, db: Database) -> bool:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        applied = schema.applied(db)
        if version > len(schema.NAMES) or set(applied) - set(schema.NAMES):
            raise StoreError(
                f"{self.path} was written by a newer release of keyclips and is left untouched. "
                "Upgrade keyclips, or set KEYCLIPS_HOME to another folder."
            )
        return applied == schema.NAMES

    def _migrate(self, db: Database) -> None:
        # Switching to WAL does not wait for other connections, so the file lock does.
        with FileLock(self.path.with_name("migrate.lock")):
            if self._is_current(db):
                return
            db.executescript("PRAGMA auto_vacuum = INCREMENTAL; BEGIN IMMEDIATE; COMMIT")
            while True:
                try:
                    db.execute("PRAGMA journal_mode = WAL").fetchone()
                    break
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                        raise
            db.execute("BEGIN IMMEDIATE")
            schema.migrate(db)
            db.commit()

    def _explained(self, error: sqlite3.Error) -> StoreError:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                advice = "The disk may be full. Free some space, then ask again; nothing is lost."
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                advice = _START_AGAIN
            case _:
                advice = "Check that KEYCLIPS_HOME is a local folder that you may write to."
        return StoreError(f"The index {self.path} failed: {error}. {advice}")
