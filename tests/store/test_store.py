import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyclips import KeyclipsError
from keyclips.arrays import unit
from keyclips.results import Cue
from keyclips.store import codes, pictures, schema, tracks, videos, words
from keyclips.store.database import Store


@given(st.integers(0, 10**6), st.sampled_from([7, 32, 768]), st.floats(0.001, 1))
def test_a_sketch_keeps_a_rare_vector_among_many_alike(seed, dimensions, spread):
    chance = np.random.default_rng(seed)
    query, usual = unit(chance.normal(size=(2, dimensions)))
    many = unit(usual + 0.1 * spread * unit(chance.normal(size=(500, dimensions))))
    chunks = [many[:1], many, np.insert(many, 333, query, axis=0)]
    blobs = [(n, codes.sketch(chunk, chunk.mean(axis=0))) for n, chunk in enumerate(chunks)]
    sketches = codes.unpack(blobs, dimensions)
    exact = [(chunk @ query).max() for chunk in chunks]
    assert sketches.best_scores(query[None]) == pytest.approx(exact, abs=0.6 / dimensions**0.5)
    means = [(chunk @ query).mean() for chunk in chunks]
    assert sketches.usual_scores(query[None]) == pytest.approx(means, abs=0.002)


@given(st.integers(0, 10**6), st.sampled_from([7, 32, 768]))
def test_regions_score_and_unpack_close_to_their_vectors(seed, dimensions):
    chance = np.random.default_rng(seed)
    vectors = unit(chance.normal(size=(3, 1, dimensions)) + chance.normal(size=(3, 5, dimensions)))
    grown = codes.Regions.of(vectors[:1]) + codes.Regions.of(vectors[1:])
    regions = codes.Regions.read(grown.records.tobytes(), 3, dimensions)
    unpacked, queries = regions.vectors(vectors[:, 0]), unit(chance.normal(size=(2, dimensions)))
    assert np.linalg.norm(unpacked - vectors, axis=2).max() < 0.25
    added = (unpacked[:, 1:] - vectors[:, :1]) @ queries.T
    assert regions.products(queries) == pytest.approx(added, abs=1e-4)


def test_the_index_is_in_wal_mode_and_every_migration_is_listed(tmp_path):
    with Store(tmp_path).read() as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert schema.applied(db) == schema.NAMES
        assert db.execute("PRAGMA auto_vacuum").fetchone() == (2,)


def test_an_index_of_format_1_opens_whole(tmp_path):
    samples = np.zeros(2, pictures.SAMPLE)
    samples["time"], samples["row"] = [0, 1], [1, 0]
    vectors = np.eye(2, dtype="<f2")
    with closing(sqlite3.connect(tmp_path / "index.db", isolation_level=None)) as old:
        schema.migrate(old, 1)
        old.execute("INSERT INTO videos VALUES ('v1', '{}', 'a.mp4')")
        old.execute("INSERT INTO tracks (video_id, kind, model) VALUES ('v1', 'picture', 'm')")
        blobs = [samples.tobytes(), codes.sketch(vectors, vectors.mean(axis=0)), vectors.tobytes()]
        old.execute("INSERT INTO chunks VALUES (1, 0, 3, 2, ?, ?, ?)", blobs)
    with Store(tmp_path).read() as db:
        assert db.execute("PRAGMA user_version").fetchone() == (len(schema.NAMES),)
        (chunk,) = pictures.load(db, 1)
        assert pictures.load_sketches(db, 1).numbers.tolist() == [0]
    assert np.array_equal(chunk.samples, samples) and np.array_equal(chunk.vectors, vectors)
    assert (chunk.level, len(chunk.blobs), chunk.regions) == (3, 0, None)


@pytest.mark.parametrize(
    "newer",
    [
        "PRAGMA user_version = 99",
        "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('keyclips', '099_later')",
    ],
)
def test_a_database_from_a_newer_release_is_refused_untouched(newer, tmp_path):
    store = Store(tmp_path)
    with store.write() as db:
        db.execute(newer)
    before = store.path.read_bytes()
    with pytest.raises(KeyclipsError, match="newer release"), Store(tmp_path).write():
        pass
    assert store.path.read_bytes() == before


def test_a_step_on_a_track_that_has_moved_on_stores_nothing(tmp_path):
    store = Store(tmp_path)
    with store.write() as db:
        videos.remember(db, "v1", {}, 1, videos.Location("a", "", False, None))
        tracks.add(db, "v1", "speech", "", None, 1)
        stale = tracks.get(db, 1)
        tracks.advance(db, stale, progress=0.5)
    with pytest.raises(tracks.SupersededError), store.write() as db:
        words.add(db, 1, [Cue(0, 1, "twice")])
        tracks.advance(db, stale, progress=0.5)
    with closing(sqlite3.connect(store.path)) as connection:
        assert connection.execute("SELECT count(*) FROM segments").fetchone() == (0,)
