"""Search by words and meaning through the tools, with the real embedder."""

import shutil
import sqlite3
import subprocess
import sys
import wave
from contextlib import closing

import pytest

import keyclips
from keyclips.jobs import word_indexes
from keyclips.results import Cue
from keyclips.store import tracks, words
from keyclips.store import videos as stored_videos
from keyclips.store.database import Store
from tests.support import videos
from tests.support.clients import connect
from tests.support.stored import sql

pytestmark = pytest.mark.models

ENGLISH = [
    "Our warehouse in Portland closes for repairs next winter.",
    "The doctor recommends 3.5 milligrams before every meal.",
    "Tickets for the concert cost forty dollars at the door.",
    "The wifi password for guests is sunflower.",
    "The old service is written in C#.",
    "Backups run every night and are kept for a year.",
]
SPANISH = [
    "Envíe su pasaporte a la embajada antes del viernes.",
    "La biblioteca abrirá una nueva sala de lectura para niños.",
    "El tratado se firmó en Viena tras largas negociaciones.",
    "मुझे दाल पसंद है।",
]


def recording(path, lines):
    """Silence, with a subtitle every 4 s."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(64_000 * len(lines)) + path.name.encode("utf-16"))
    videos.srt(path.with_suffix(".srt"), *((4 * n, 4 * n + 3, t) for n, t in enumerate(lines)))
    return path


@pytest.fixture(scope="module")
def talks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("talks")
    recording(folder / "english.wav", ENGLISH)
    recording(folder / "spanish.wav", SPANISH)
    for n in range(4):
        recording(folder / f"other-{n}.wav", [f"The number {n} bus was late again this morning."])
    with keyclips.Library(tmp_path_factory.mktemp("home"), speech_model="off") as library:
        library.index_video(folder, until="complete")
        yield library


@pytest.mark.parametrize(
    ("query", "sentence"),
    [
        ("Which depot is shutting down?", ENGLISH[0]),
        ("What is the price of admission?", ENGLISH[2]),
        ("How do visitors get online?", ENGLISH[3]),
        ("Where should I send my travel documents?", SPANISH[0]),
        ("a place where kids can enjoy books", SPANISH[1]),
    ],
)
def test_other_words_or_another_language_find_the_sentence_across_the_library(
    query, sentence, talks
):
    (moment,) = talks.search_videos(query, limit=1).moments
    assert moment.text == sentence and moment.match != "none"
    assert moment.start_seconds < moment.peak_seconds < moment.end_seconds


@pytest.mark.parametrize("query", ["35 milligrams", "written in C++", "दिल", '"concert tickets"'])
def test_a_like_meaning_does_not_make_another_value_strong(query, talks):
    assert talks.search_videos(query).match != "strong"


@pytest.mark.parametrize("query", ["a recipe for pancakes", "Who won the football match?", "XK-9"])
def test_an_absent_topic_is_none(query, talks):
    assert talks.search_videos(query).match == "none"


def test_words_without_an_index_gain_one_when_searched_and_forgetting_removes_it(library, tmp_path):
    talk = recording(tmp_path / "talk.wav", ENGLISH)
    library.index_video(talk, until="complete")
    library.close()
    home = library.settings.home
    with closing(sqlite3.connect(home / "index.db")) as db, db:
        db.execute("DELETE FROM blobs")  # as an earlier release leaves it
    with keyclips.Library(home, speech_model="off") as later:
        assert later.search_videos("How do visitors get online?").moments[0].text == ENGLISH[3]
        assert sql(home, "SELECT length(data) > 6 * 384 FROM blobs") == [(1,)]
        later.forget_video(talk)
    assert sql(home, "SELECT * FROM blobs") == []


def test_without_the_embedder_words_still_match_and_a_note_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name, value in {
        "home": tmp_path / "home",
        "allowed_dirs": tmp_path,
        "speech_model": "off",
    }.items():
        monkeypatch.setenv(f"KEYCLIPS_{name.upper()}", str(value))
    with connect() as server:
        assert server.index(recording(tmp_path / "talk.wav", ENGLISH))[0]["state"] == "complete"
        found = server.call("search_videos", query="the guests' password")
    assert (found["match"], found["moments"][0]["text"]) == ("strong", ENGLISH[3])
    assert any("could not be downloaded" in note for note in found["notes"])


def test_a_video_without_words_does_not_load_the_embedder(indexed):
    script = (
        "import keyclips, sys; keyclips.select_key_clips(sys.argv[1], 'a cat', preview=False); "
        "sys.exit('keyclips.models.embedder' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, indexed]).returncode == 0


def test_words_are_counted_and_speech_is_preferred_only_when_it_is_asked_for(indexed, tmp_path):
    video = shutil.copy(indexed, tmp_path / "talk.mp4")  # its cat is seen from 24 to 32 s
    lines = [
        (1, 3, "Send the invoice."),
        (9, 12, "Our kitten sleeps all day."),
        (17, 19, "Two invoices came."),
    ]
    videos.srt(tmp_path / "talk.srt", *lines)

    def peak(query, **arguments):
        clips = keyclips.select_key_clips(video, query, preview=False, **arguments).clips
        return min(clips, key=lambda clip: clip.rank).peak_seconds

    assert keyclips.select_key_clips(video, "invoice").matching_ranges == [(1, 3), (17, 19)]
    assert 24 <= peak("a cat") < 32
    assert 1 <= peak("Summarize the discussion about sending the bill") < 3
    assert 9 <= peak("a cat", sources=["subtitles"]) < 12
    assert 9 <= peak("Where does she talk about a cat?") < 12
    assert keyclips.select_key_clips(video, "Where does she explain a rocket?").match != "strong"


def test_a_growing_track_has_only_its_new_sentences_embedded(embedder, tmp_path, monkeypatch):
    store, embedded, encode = Store(tmp_path), [], embedder.encode
    monkeypatch.setattr(embedder, "encode", lambda texts: embedded.extend(texts) or encode(texts))
    with store.write() as db:
        stored_videos.remember(db, "v", {}, 1, stored_videos.Location("a", "", False, None))
        track = tracks.add(db, "v", "speech", "", None, 1)
    for number, line in enumerate(ENGLISH[:3]):
        with store.write() as db:
            words.add(db, track.id, [Cue(9 * number, 9 * number + 3, line)])
            track = tracks.advance(db, track)
        word_indexes.embed(store, track, word_indexes.load(store, track), embedder, lambda: None)
    assert embedded == ENGLISH[:3]
    cosines, _ = word_indexes.load(store, track).cosines(encode(ENGLISH[:1])[0])
    assert cosines[0] > 0.999 > cosines[1:].max()
