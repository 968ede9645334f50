"""What a library holds, for tests that look behind the tools."""

import sqlite3
from contextlib import closing, suppress

from keyclips.functions import default_library
from keyclips.runtime.caller import Caller


def tracks_of(video, library=None):
    library = library or default_library()
    return library.jobs.tracks([library.catalog.find(Caller(), str(video))])[0]


def timeline_of(video):
    return default_library().retriever.timeline(tracks_of(video)["picture"])


def sql(home, query):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(home / "index.db")) as db:
        return db.execute(query).fetchall()
    return []
