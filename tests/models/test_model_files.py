"""Downloads and converted copies of models."""

import errno
import socket
import subprocess
import sys

import pytest

from keyclips import KeyclipsError, Library
from keyclips.models import catalogue, hub
from keyclips.models.conversions import load_converted
from tests.support import videos
from tests.support.programs import cli_json
from tests.support.sounds import said
from tests.support.stored import sql


def test_a_download_that_never_answers_is_given_up(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        with pytest.raises(KeyclipsError, match="nothing came for 2 s"):
            hub.fetch("nobody/nothing", stall_seconds=2)


@pytest.mark.models
def test_a_download_leaks_no_semaphore(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    code = (
        f"from keyclips.models import hub; hub.fetch({catalogue.SIGLIP2!r}, files=['config.json'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert any(tmp_path.rglob("config.json")) and "leaked" not in done.stderr


def test_the_default_encoder_is_the_measured_revision(encoder):
    assert encoder.folder.name == catalogue.REVISIONS[catalogue.SIGLIP2] and encoder.measured


def test_a_full_disk_leaves_no_draft(tmp_path):
    def fill(draft):
        draft.mkdir()
        (draft / "model.bin").write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        load_converted(tmp_path / "model", fill, print)
    assert [path for path in tmp_path.iterdir() if path.suffix != ".lock"] == []


def test_a_truncated_converted_model_heals(indexed, home):
    (graph,) = home.glob("models/siglip2-text-*/weights")
    with graph.open("rb") as file:
        start, size = file.read(1000), graph.stat().st_size
    graph.unlink()  # it is a link to the copy that all tests share
    graph.write_bytes(start)
    assert cli_json("select", indexed, "a cup of coffee")["match"] == "strong"
    assert graph.stat().st_size == size


@pytest.mark.models
def test_no_speech_setting_costs_the_stored_transcript(tmp_path, monkeypatch):
    note = videos.spoken(tmp_path / "note.wav", "Good morning everyone.", 0, 4)

    def transcript(**settings):
        with Library(tmp_path / "home", device="cpu", **settings) as library:
            return library.get_transcript(note)

    heard = said(transcript())
    assert "morning" in heard[0]
    assert said(transcript(speech_model=catalogue.WHISPER_BASE)) == heard
    assert sql(tmp_path / "home", "SELECT count(*) FROM tracks WHERE kind = 'speech'") == [(1,)]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    mistyped = transcript(speech_model="openai/whisper-bsae")
    assert said(mistyped) == heard and "whisper-bsae" in " ".join(mistyped.notes)
    again = transcript()
    assert said(again) == heard and "bsae" not in again.model_dump_json()
