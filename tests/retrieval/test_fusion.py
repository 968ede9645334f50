from types import SimpleNamespace

import numpy as np
import pytest

from keyclips.models.queries import Scale
from keyclips.results import Cue
from keyclips.retrieval import fusion
from keyclips.retrieval.relevance import Curve, Relevance, Search
from keyclips.retrieval.words import Hit
from keyclips.selection import auto
from keyclips.store.tracks import Track
from tests.support.timelines import timeline

SEEN_AT, HEARD_AT = 10, 50
STILL = timeline(np.ones((100, 4)))
TRACKS = SimpleNamespace(video=SimpleNamespace(info=SimpleNamespace(duration=100)))


def hit(kind, start, end, confidence):
    return Hit(Track(1, "v", kind, "", None, 1), Cue(start, end, "words"), start, confidence)


def fused(query, usual, best, hits, lines_on_screen=0):
    seen = np.full(100, float(usual))
    seen[SEEN_AT] = best
    curve = Curve(STILL, seen, seen, Scale(0, 1))
    found = Relevance(TRACKS, curve, hits, has_speech=True, lines_on_screen=lines_on_screen)
    weighed = fusion.weigh(found, Search(query))
    return fusion.fuse(weighed.pictures, weighed.hits)


@pytest.mark.parametrize(
    ("query", "lines_on_screen", "usual", "best", "winner"),
    [
        ("saving a file", 30, 1.8, 2.4, HEARD_AT),
        ("How do I save a file?", 0, 1.8, 2.4, HEARD_AT),
        ("Where does he explain saving?", 0, 1.8, 2.4, HEARD_AT),
        ("Who approved the budget?", 0, 1.0, 1.3, HEARD_AT),
        ("zebra", 30, -1, 3, SEEN_AT),
        ("a code editor", 30, 1.8, 2.4, SEEN_AT),
        ("dog", 0, 1.8, 2.4, SEEN_AT),
    ],
)
def test_weak_speech_beats_look_alike_frames_but_not_a_thing_that_is_seen(
    query, lines_on_screen, usual, best, winner
):
    hits = [hit("speech", HEARD_AT, HEARD_AT + 3, 0.5)]
    confidence = fused(query, usual, best, hits, lines_on_screen).confidence
    assert confidence.argmax() == winner
    assert (confidence.max() >= 1) == (winner == SEEN_AT)


@pytest.mark.parametrize("query", ["databases", "Where does he explain databases?"])
def test_a_screencasts_frames_do_not_make_an_absent_topic_strong(query):
    assert fused(query, 1.8, 2.4, [], lines_on_screen=30).confidence.max() < 1


@pytest.mark.parametrize(("shown", "winner"), [((0, 100), HEARD_AT), ((20, 25), 20)])
def test_text_that_never_leaves_the_screen_falls_behind_speech(shown, winner):
    hits = [hit("screen", *shown, 2.2), hit("speech", HEARD_AT, HEARD_AT + 3, 1.5)]
    assert fused("budget", -1, -1, hits).confidence.argmax() == winner


def test_a_slide_that_looks_right_neither_beats_a_code_nor_confirms_a_value():
    code = fused("a part XK-4472", -1, 4, [hit("screen", 20, 25, 3)], lines_on_screen=2)
    assert code.confidence.argmax() == 20
    assert fused("35 milligrams", -1, 4, [], lines_on_screen=2).confidence.max() < 1
    assert fused("3 dogs", -1, 4, [], lines_on_screen=2).confidence.max() == 4


def test_words_take_all_the_evidence_clips_where_no_picture_matches():
    hits = [hit("speech", 10 * n, 10 * n + 3, 1.5 - n / 10) for n in range(1, 10)]
    result = fused("budget", -1, -1, hits)
    assert auto.choose(STILL, result.confidence, 8, result.word_anchors)[:7] == [*range(10, 80, 10)]
