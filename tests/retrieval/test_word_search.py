import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyclips.results import Cue
from keyclips.retrieval.words import search
from keyclips.store import tracks, videos, words
from keyclips.store.database import Store

LINES = [
    "Le CAFÉ ouvre à huit heures",
    "The pump's serial number is XK-4471",
    "A spare is kept as XK-4472",
    "我们明天在北京大学开会",
    "東京タワーは赤いです",
    "Привет, ёлка",
    "We moved the launch to Thursday",
    "To be or not to be",
    "A man is playing outside",
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("words"))
    with store.write() as db:
        videos.remember(db, "v1", {"duration": 1}, 1, videos.Location("a", "", False, None))
        tracks.add(db, "v1", "subtitles", "", None, 1)
        words.add(db, 1, [Cue(20 * n, 20 * n + 2, line) for n, line in enumerate(LINES)])
    return store


@pytest.mark.parametrize(
    ("query", "line"),
    [
        ("cafe", 0),
        ("What is the serial number of the pump?", 1),
        ("xk4471", 1),
        ("XK-4472", 2),
        ("北京", 3),
        ("明天在哪里开会？", 3),  # noqa: RUF001
        ("タワー", 4),
        ("ЕЛКА", 5),
        ("When are we launching?", 6),
        ("to be or not to be", 7),
    ],
)
def test_search_finds_the_line(query, line, store):
    with store.read() as db:
        best = search(db, {1: tracks.get(db, 1)}, query)[0]
    assert best.cue.text == LINES[line] and best.coverage >= 0.45


def test_half_a_query_is_not_a_whole_match(store):
    with store.read() as db:
        assert search(db, {1: tracks.get(db, 1)}, "a man playing the piano")[0].coverage < 0.75
        assert search(db, {1: tracks.get(db, 1)}, "XK-9999") == []


@given(st.text(alphabet=st.sampled_from("\"'*^():-+{} ;%_\\aNEAROD1北é"), max_size=30))
def test_any_text_is_only_text(store, query):
    with store.read() as db:
        assert all(
            0 < hit.coverage <= 1 for hit in search(db, {1: tracks.get(db, 1)}, query, [query])
        )
