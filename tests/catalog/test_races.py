"""Calls that meet work which is under way, finished unseen, or being forgotten."""

import threading
from concurrent.futures import ThreadPoolExecutor

from keyclips import Library
from keyclips.catalog import downloads
from keyclips.errors import ForgottenError, InputError
from keyclips.runtime.caller import Caller, calling_as
from tests.support import videos
from tests.support.programs import eventually
from tests.support.sounds import recording


def index_unseen(library, path):
    with calling_as(Caller(max_wait_seconds=0)):
        assert library.index_video(path).videos[0].video_id is None
    eventually(lambda: [v.state for v in library.list_videos().videos] == ["complete"])


def test_a_folder_that_finished_unseen_is_listed_again(library, tmp_path):
    recording(tmp_path / "one.wav")
    index_unseen(library, tmp_path)
    recording(tmp_path / "two.wav", seed=1)
    assert library.index_video(tmp_path).total == 2


def test_a_file_that_finished_unseen_and_was_forgotten_is_indexed_again(library, tmp_path):
    talk = recording(tmp_path / "talk.wav")
    index_unseen(library, talk)
    library.forget_video(talk)
    assert library.index_video(talk).videos[0].state == "complete"


def race_forgetting(library, video, calls, rounds):
    """Any error but the two that explain themselves fails the test."""
    over = threading.Event()

    def repeat(call):
        count = 0
        while not over.is_set():
            try:
                call()
            except (ForgottenError, InputError) as error:
                assert "index" in str(error)
            count += 1
        return count

    with ThreadPoolExecutor(len(calls)) as pool:
        racers = [pool.submit(repeat, call) for call in calls]
        try:
            for _ in range(rounds):
                library.index_video(video, until="searchable")
                library.forget_video(video)
        finally:
            over.set()
    assert all(racer.result() for racer in racers)


def test_calls_that_race_forgetting_say_so(library, tmp_path):
    talk = recording(tmp_path / "talk.wav", says="hello")
    calls = [
        lambda: library.get_transcript(talk),
        lambda: library.index_video(tmp_path),
        lambda: library.search_videos("hello"),
    ]
    race_forgetting(library, talk, calls, rounds=12)


def test_a_download_waits_for_no_other_url(library):
    with (
        downloads.exclusively(library.settings, Caller(), "http://127.0.0.1/slow"),
        downloads.exclusively(library.settings, Caller(), "http://127.0.0.1/fetched"),
    ):
        assert len(list(library.settings.folder("locks").glob("download-*"))) == 2


def test_picture_queries_that_race_forgetting_say_so(home, tmp_path):
    video = videos.stills(tmp_path / "v.mp4", ("chelsea", 1))
    with Library() as library:
        library.index_video(videos.stills(tmp_path / "other.mp4", ("coffee", 1)))
        calls = [
            lambda: library.select_key_clips(video, "a cat"),
            lambda: library.search_videos("a cat"),
            lambda: library.get_overview(video),
        ]
        race_forgetting(library, video, calls, rounds=4)
