"""A video's parts add up to what one pass over it gives."""

import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyclips.errors import SourceError
from keyclips.jobs import parts
from keyclips.media.identity import read_content
from keyclips.media.probe import probe
from keyclips.settings import Settings
from keyclips.store.tracks import Track
from keyclips.tracks import KINDS
from keyclips.tracks.kind import Work
from keyclips.tracks.speech import Speech
from tests.support import videos
from tests.support.sounds import recording


def speech_work(path, home):
    track, settings = Track(1, "v", "speech", "auto", "", 1), Settings(home=home, device="cpu")
    return Work(track, path, probe(path), settings, parts.Snapshot(), lambda activity: None)


@given(st.sampled_from(sorted(KINDS)), st.floats(0.01, 1e5), st.integers(1, 64))
def test_spans_hold_every_step_once(name, duration, cores):
    spans, step = parts.spans(KINDS[name], duration, cores), KINDS[name].step_seconds or 60
    assert spans[0][0] == 0 and spans[-1][0] < duration and spans[-1][1] == math.inf
    assert all(one[1] == other[0] for one, other in pairwise(spans))
    steps = [n for span in spans for n in Work(*[None] * 6, span).steps(step, duration)]
    assert steps == list(range(math.ceil(duration / step)))


@pytest.mark.models
def test_a_sentence_across_two_parts_is_heard_once_and_as_in_one_pass(tmp_path):
    said = "Good morning everyone. The train to London leaves at seven in the morning."
    work = speech_work(videos.spoken(tmp_path / "note.m4a", said, 116, seconds=185), tmp_path)
    kind = Speech()
    kind.step_seconds = 120
    first, second = (part.run() for part in parts.split(kind, work, 1, None, 1, {}))
    assert first + second == list(kind.run(work))
    heard = [" ".join(cue.text for batch in own for cue in batch.cues) for own in (first, second)]
    assert " ".join(heard).lower().count("good morning") == 1 and "London" in heard[1]


def test_another_file_at_the_same_path_is_refused(tmp_path):
    path = recording(tmp_path / "talk.wav")
    extent = read_content(path, path.stat().st_size, lambda done: None).extent
    (part,) = parts.split(Speech(), speech_work(path, tmp_path), 1, extent, 1, {})
    recording(path, seed=1)
    with pytest.raises(SourceError, match="Mount its folder"):
        part.run()
