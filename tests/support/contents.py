"""All that an index holds, in a form in which two of them can be compared."""

from tests.support.stored import sql

_TABLES = ("chunks", "previews", "segments")


def contents(home):
    """For each video, kind and table, its rows without their ids."""
    found = {}
    for track, *key, level, outcome, note in sql(
        home, "SELECT id, video_id, kind, level, outcome, note FROM tracks"
    ):
        found[*key, "tracks"] = [(level, outcome, note)]
        for table in _TABLES:
            names = [row[1] for row in sql(home, f"PRAGMA table_info({table})")]
            columns = ", ".join(name for name in names if name not in ("id", "track_id"))
            if rows := sql(home, f"SELECT {columns} FROM {table} WHERE track_id = {track}"):
                found[*key, table] = sorted(rows, key=repr)
    return found


def differences(home, other):
    ours, theirs = contents(home), contents(other)
    assert ours and theirs
    return sorted(key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key))
