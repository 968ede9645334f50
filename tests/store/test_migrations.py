"""Indexes of the released formats, written here as those releases wrote them."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict

import pytest

from keyclips import Library
from keyclips.media.identity import read_content, stamp
from keyclips.media.info import PROBE_VERSION, MediaInfo
from keyclips.store import schema
from tests.support.sounds import recording, said
from tests.support.stored import sql


def write_released(home, version, talk):
    """A transcript by Whisper, a subtitle, and the row of a picture track with one chunk."""
    info = asdict(MediaInfo(duration=9, has_sound=True))
    keys = "duration width height picture_start picture_end frame_rate has_sound warning scrambled"
    info = {key: info[key] for key in keys.split()[: None if version == 2 else -1]}
    video_id = read_content(talk, talk.stat().st_size, lambda done: None).digest
    with closing(sqlite3.connect(home / "index.db", isolation_level=None)) as db:
        schema.migrate(db, version)
        db.execute("INSERT INTO videos VALUES (?, ?, ?)", [video_id, json.dumps(info), str(talk)])
        db.execute(
            "INSERT INTO locations VALUES (?, ?, ?, 1, NULL)", [str(talk), video_id, stamp(talk)]
        )
        for row in [
            ("picture", "m", "r", 3),
            ("subtitles", "", "talk.srt 1", 1),
            ("speech", "auto", None, 1),
        ]:
            db.execute(
                "INSERT INTO tracks (video_id, kind, model, recipe, level, revision) VALUES (?, ?, ?, ?, ?, 1)",
                [video_id, *row],
            )
        db.execute(
            "INSERT INTO chunks (track_id, number, level, dimensions, samples, codes, vectors) VALUES (1, 0, 3, 2, x'01', x'02', x'03')"
        )
        db.execute("INSERT INTO previews VALUES (1, 0, x'04')")
        for key, text in ((2, "written words"), (3, "spoken words")):
            db.execute("INSERT INTO segments VALUES (?, ?, 1, 3, ?, NULL, 1)", [key, key, text])
            db.execute("INSERT INTO segments_fts (rowid, terms) VALUES (?, ?)", [key, text])


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_index_opens_whole_even_without_its_source(version, tmp_path):
    talk = recording(tmp_path / "talk.wav")
    write_released(tmp_path, version, talk)
    talk.unlink()
    with Library(tmp_path) as library:
        assert said(library.get_transcript(talk, sources=["subtitles"])) == ["written words"]
        assert said(library.get_transcript(talk, sources=["speech"])) == ["spoken words"]
        assert library.search_videos("spoken", sources=["speech"]).match == "strong"
        library.store.check()
    assert sql(tmp_path, "SELECT vectors, jpeg FROM chunks, previews") == [(b"\3", b"\4")]
    # Frame times were wrong in format 1, so its pictures count as an earlier version.
    assert sql(tmp_path, "SELECT version FROM tracks WHERE id = 1") == [(version - 1,)]


def test_what_the_first_release_measured_is_measured_again(tmp_path):
    talk = recording(tmp_path / "talk.wav", says="written words")
    write_released(tmp_path, 1, talk)
    with Library(tmp_path, speech_model="off") as library:
        assert said(library.get_transcript(talk, sources=["subtitles"])) == ["written words"]
        assert library.list_videos().videos[0].duration_seconds == 10
    assert sql(tmp_path, "SELECT probe_version FROM videos") == [(PROBE_VERSION,)]
