"""A new kind of track, in one file. It also stands in for real ones that fail, hang or improve."""

import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from keyclips import Library
from keyclips.results import Cue
from keyclips.runtime import child
from keyclips.tracks import KINDS, register
from keyclips.tracks.kind import Batch, Kind, Stage
from tests.support.programs import eventually, posix_only
from tests.support.sounds import recording, said
from tests.support.stored import sql


@dataclass
class Ticks(Kind):
    """Says a word at every fifth second, or on CUDA the device's name."""

    name = "ticks"
    stages = (Stage(order=45, weight=1),)
    holds_words = True

    word: str = "tick"
    version: int = 1
    gate: Path | None = None  # it stops halfway until this file exists
    fault: str | None = None

    def run(self, work):
        duration = round(work.info.duration)
        for second in range(round(work.track.progress * duration), duration, 5):
            while second and self.gate and not self.gate.exists():
                child.pulse()
                threading.Event().wait(0.02)
            self._misbehave(work)
            word = "cuda" if work.settings.device == "cuda" else self.word
            yield Batch((second + 5) / duration, [Cue(second, second + 1, f"{word} {second}")])

    def _misbehave(self, work):
        if self.fault == "needs cuda" and work.settings.device != "cuda":
            raise ZeroDivisionError("no such device")
        if self.fault == "endless loop":
            child._COMPUTING_STALLS = 1  # so that the test need not wait twenty times as long
        with child.computing():
            if self.fault == "deadlock":
                threading.Event().wait()
            for _ in itertools.count() if self.fault == "endless loop" else ():
                pass


@pytest.fixture(autouse=True)
def _importable_in_the_worker(monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=os.pathsep)
    register(Ticks())
    yield
    del KINDS["ticks"]


@pytest.fixture
def talk(tmp_path):
    return recording(tmp_path / "drive" / "talk.wav")


def ticks(library):
    return library.list_videos().videos[0].tracks["ticks"]


def index_with_an_earlier_release(library, talk):
    with Library(library.settings.home, speech_model="off") as earlier:
        earlier.index_video(talk)


def start_and_stop_halfway(library, talk, tmp_path):
    register(Ticks(gate=tmp_path / "gate"))
    library.index_video(talk, wait_seconds=0)
    eventually(lambda: ticks(library).progress == 0.5)
    return tmp_path / "gate"


def test_it_is_indexed_listed_read_searched_and_forgotten(library, talk):
    assert library.index_video(talk).videos[0].tracks["ticks"].state == "complete"
    assert said(library.get_transcript(talk, sources=["ticks"])) == ["tick 0", "tick 5"]
    best = library.search_videos("tick 5", sources=["ticks"]).moments[0]
    assert best.source == "ticks" and "tick 5" in best.text
    assert "ticks" in library.forget_video(talk).removed


def test_an_old_version_answers_until_the_new_one_is_built(library, talk, tmp_path):
    index_with_an_earlier_release(library, talk)
    register(Ticks("tock", version=2, gate=tmp_path / "gate"))
    assert library.search_videos("tick").match == "strong"  # any query starts the rebuilding
    eventually(lambda: ticks(library).progress == 0.5)
    old = library.get_transcript(talk)
    assert said(old) == ["tick 0", "tick 5"] and "earlier release" in " ".join(old.notes)
    (tmp_path / "gate").touch()
    eventually(lambda: ticks(library).state == "complete")
    assert said(library.get_transcript(talk)) == ["tock 0", "tock 5"]
    assert sql(library.settings.home, "SELECT count(*) FROM segments") == [(2,)]


def test_a_new_version_that_fails_costs_nothing_stored(library, talk):
    index_with_an_earlier_release(library, talk)
    register(Ticks("tock", version=2, fault="needs cuda"))
    library.index_video(talk)
    assert ticks(library).state == "failed"
    assert said(library.get_transcript(talk)) == ["tick 0", "tick 5"]


def test_a_failure_points_to_its_traceback_and_binds_no_other_device(library, talk):
    register(Ticks(fault="needs cuda"))
    error = library.index_video(talk).videos[0].tracks["ticks"].error
    assert "no such device" in error and str(library.log.path) in error
    assert "in _misbehave" in library.log.path.read_text()
    with Library(library.settings.home, speech_model="off", device="cuda") as able:
        assert ticks(able).error is None
        assert able.index_video(talk).videos[0].tracks["ticks"].state == "complete"
    assert ticks(library).state == "complete"


def test_a_running_worker_leaves_another_librarys_job_to_that_library(library, talk, tmp_path):
    gate = start_and_stop_halfway(library, talk, tmp_path)
    other = recording(tmp_path / "other.wav", seed=1)
    with Library(library.settings.home, speech_model="off", device="cuda") as second:
        second.index_video(other, wait_seconds=0)
        gate.touch()
        assert said(second.get_transcript(other)) == ["cuda 0", "cuda 5"]
    assert said(library.get_transcript(talk)) == ["tick 0", "tick 5"]


@pytest.mark.parametrize("fault", ["deadlock", "endless loop"])
def test_a_hang_inside_a_model_fails_its_track_and_frees_the_worker(fault, talk, tmp_path):
    register(Ticks(fault=fault))
    with Library(tmp_path / "home", speech_model="off", stall_seconds=2) as library:
        assert "hung" in library.index_video(talk).videos[0].tracks["ticks"].error
        register(Ticks())
        assert library.index_video(talk).videos[0].tracks["ticks"].state == "complete"


@posix_only
def test_chmod_during_indexing_changes_nothing(library, talk, tmp_path):
    gate = start_and_stop_halfway(library, talk, tmp_path)
    talk.chmod(0o400)
    gate.touch()
    eventually(lambda: ticks(library).state == "complete")
    assert library.list_videos().videos[0].source is None
    assert said(library.get_transcript(talk)) == ["tick 0", "tick 5"]


def test_a_drive_that_returns_at_another_path_resumes(library, talk, tmp_path):
    gate = start_and_stop_halfway(library, talk, tmp_path)
    talk.parent.rename(tmp_path / "drive 1")
    gate.touch()
    eventually(lambda: ticks(library).state == "queued")
    (away,) = library.list_videos().videos
    assert (away.source, away.error, away.tracks["ticks"].error) == ("missing", None, None)
    assert said(library.get_transcript(tmp_path / "drive 1" / "talk.wav")) == ["tick 0", "tick 5"]


def test_a_file_overwritten_during_indexing_adds_nothing_and_ends_the_wait(library, talk, tmp_path):
    gate = start_and_stop_halfway(library, talk, tmp_path)
    video_id = library.list_videos().videos[0].video_id
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(library.index_video, video_id, until="complete")
        threading.Event().wait(0.2)
        recording(talk, seed=1)
        gate.touch()
        assert waiting.result().videos[0].source == "changed"
    assert sql(library.settings.home, "SELECT text FROM segments") == [("tick 0",)]
