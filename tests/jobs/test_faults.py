"""Real processes, really killed."""

import os
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

import keyclips
from examples.sample_video import SCENES
from keyclips.functions import close_default_libraries
from tests.support import videos
from tests.support.clients import connect
from tests.support.programs import (
    KEYCLIPS,
    cli,
    cli_json,
    descendants,
    eventually,
    is_alive,
    posix_only,
)
from tests.support.stored import sql

pytestmark = posix_only

QUESTION = "Describe the astronaut's suit in great detail."


@pytest.fixture(scope="module")
def long_video(media):
    """Five chunks, each of which takes a moment in the first pass and in the second."""
    shots = [(SCENES[n % 5], 14) for n in range(20)]
    return videos.stills(media / "long.mp4", *shots, fps=4)


def steps(home):
    return sum(row[0] for row in sql(home, "SELECT revision FROM tracks WHERE kind = 'picture'"))


def picks(video):
    return keyclips.select_key_clips(video, "a cat", preview=False).clips


def test_kills_at_any_point_lose_nothing_and_change_nothing(home, long_video):
    keyclips.index_video(long_video, until="complete")
    undisturbed, all_steps = picks(long_video), steps(home)
    keyclips.forget_video(long_video)
    close_default_libraries()

    def kill_after(count, word):
        eventually(lambda: steps(home) >= count)
        family = descendants()
        eventually(lambda: descendants(word))[0].kill()
        assert sql(home, "PRAGMA integrity_check") == [("ok",)]
        return family

    with subprocess.Popen([*KEYCLIPS, "index", long_video], stderr=subprocess.DEVNULL):
        kill_after(1, "keyclips-worker")
        family = kill_after(2, "keyclips index")
    eventually(lambda: not any(map(is_alive, family)))
    assert steps(home) < all_steps
    with connect() as server:
        server.call("index_video", path=long_video, wait_seconds=0)
        family = kill_after(steps(home) + 1, "keyclips serve")
    eventually(lambda: not any(map(is_alive, family)))
    assert steps(home) < all_steps

    assert cli_json("index", long_video)["videos"][0]["state"] == "complete"
    assert steps(home) == all_steps  # no chunk was stored twice
    assert picks(long_video) == undisturbed


def test_eight_processes_on_a_new_home_embed_a_video_once(home, long_video):
    command = [*KEYCLIPS, "index", long_video, "--until", "searchable"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    processes = [subprocess.Popen(command, **pipes) for _ in range(8)]
    embedders = set()

    def all_done():
        for worker in descendants("keyclips-worker"):
            with suppress(psutil.Error):
                if any("onnxruntime" in region.path for region in worker.memory_maps()):
                    embedders.add(worker.pid)
        return all(process.poll() is not None for process in processes)

    eventually(all_done, 200)
    for process in processes:
        output = process.communicate()[0]
        assert process.returncode == 0 and "searchable" in output and "locked" not in output
    assert len(embedders) == 1 and steps(home) == 5


def test_a_short_video_does_not_wait_for_a_long_one(server, long_video, tmp_path):
    short = videos.stills(tmp_path / "short.mp4", ("coffee", 1))
    server.call("index_video", path=long_video, wait_seconds=0)
    assert server.index(short)[0]["state"] == "complete"
    assert server.call("list_videos")["videos"][0]["state"] != "complete"


def test_a_hung_worker_fails_its_job_and_the_rest_go_on(home, long_video, tmp_path, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_STALL_SECONDS", "4")
    with connect() as server:
        server.call("index_video", path=long_video, wait_seconds=0)
        eventually(lambda: steps(home))
        descendants("keyclips-worker")[0].suspend()
        other = videos.stills(tmp_path / "other.mp4", ("coffee", 1))
        assert server.index(other)[0]["state"] == "complete"
        (video,) = server.call("index_video", path=long_video)["videos"]
        assert video["state"] == "failed" and "hung" in video["error"]
        assert server.index(long_video, "searchable")[0]["state"] != "failed"


def test_a_worker_that_keeps_crashing_fails_its_job_and_asking_again_retries(server, long_video):
    def crash():
        for worker in descendants("keyclips-worker"):
            with suppress(psutil.Error):
                worker.send_signal(signal.SIGSEGV)
        return call.done()

    call = server.start("index_video", path=long_video)
    eventually(crash)
    assert "crashed" in call.result().content[0].text
    assert server.index(long_video, "searchable")[0]["state"] == "searchable"


@pytest.mark.parametrize("fault", ["hung", "crashed"])
def test_a_decoder_fault_fails_one_call(fault, home, timecoded, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_STALL_SECONDS", "2")
    with connect() as server:
        server.call("get_clip_frames", video=timecoded)
        call = server.start("export_clip", video=timecoded, start=0, end=20)
        eventually(lambda: list(home.glob("exports/*/*.part")))
        for decoder in descendants("keyclips-decoder"):
            decoder.send_signal(signal.SIGSTOP if fault == "hung" else signal.SIGSEGV)
        assert call.result().is_error and fault in call.result().content[0].text
        assert list(home.glob("exports/*")) == []
        idle = descendants("keyclips-decoder")
        for decoder in idle:
            decoder.kill()
        eventually(lambda: not any(map(is_alive, idle)))
        assert server.call("get_clip_frames", video=timecoded, start=3)["frames"][0]["seconds"] == 3


def test_a_full_disk_is_named_and_nothing_is_lost(home, long_video):
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    refused = cli("index", long_video, check=False, preexec_fn=little_room)
    assert refused.returncode == 1 and "disk may be full" in refused.stdout + refused.stderr
    assert sql(home, "PRAGMA integrity_check") == [("ok",)]
    assert cli_json("index", long_video, "--until", "searchable")["videos"][0]["state"] != "failed"


def test_the_answer_model_can_be_slow_cancelled_or_out_of_memory(smolvlm, indexed, server):
    suit = {"video": indexed, "question": "What colour is the suit of the astronaut?", "budget": 4}
    thorough = {"budget": 128, "strategy": "uniform"}
    server.finish("answer_question", **suit)
    (model,) = descendants("keyclips-answer")

    def is_busy():
        with suppress(psutil.NoSuchProcess):
            return model.cpu_percent(0.5) > 20

    slow = server.start("answer_question", video=indexed, question=QUESTION, **thorough)
    eventually(is_busy)
    assert server.call("select_key_clips", video=indexed, query="a cat")["match"] == "strong"
    assert not slow.done()
    slow.cancel()
    eventually(lambda: not is_busy(), 15)  # it would run for a minute

    server.finish("answer_question", **suit, start=1)  # the same call would not reach the model
    (model,) = descendants("keyclips-answer")
    doomed = server.start("answer_question", **suit | thorough)
    eventually(is_busy)
    model.kill()
    assert "lack of memory" in doomed.result().content[0].text
    assert "orange" in server.finish("answer_question", **suit, start=2)["answer"].lower()


def test_a_cancelled_call_stops_the_indexing_that_it_began(server, home, long_video):
    call = server.start("index_video", path=long_video, until="complete")
    eventually(lambda: steps(home))
    call.cancel()
    eventually(lambda: not sql(home, "SELECT * FROM leases"))
    (worker,) = descendants("keyclips-worker")
    eventually(lambda: worker.cpu_percent(0.5) < 5)
    assert server.call("list_videos")["videos"][0]["state"] != "complete"


def test_closing_the_client_leaves_no_process(home, long_video):
    with connect() as server:
        server.call("index_video", path=long_video, wait_seconds=0)
        eventually(lambda: steps(home))
        family = descendants()
        assert len(family) >= 3
    eventually(lambda: not any(map(is_alive, family)), 10)


def test_forgetting_stops_the_job_and_leaves_no_trace(home, long_video, tmp_path):
    video = tmp_path / "confidential.mp4"
    os.link(long_video, video)
    videos.srt(tmp_path / "confidential.srt", (1, 2, "the password is zanzibar"))
    video_id = keyclips.index_video(video, until="searchable").videos[0].video_id
    forgotten = keyclips.forget_video(video_id)
    assert forgotten.removed == ["picture", "subtitles"] and forgotten.freed_bytes > 100_000
    (worker,) = descendants("keyclips-worker")
    eventually(lambda: worker.cpu_percent(0.5) < 5)
    assert keyclips.list_videos().videos == [] and video.exists()
    remains = b"".join(file.read_bytes() for file in home.glob("index.db*"))
    assert len(remains) < 200_000
    for trace in (b"confidential", b"zanzibar", b"JFIF", video_id.encode()):
        assert trace not in remains
