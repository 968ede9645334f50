"""The Library as an object: its settings, its methods, its log and its end."""

import errno
import inspect
import subprocess

import pytest

import keyclips
from keyclips import KeyclipsError, Library
from keyclips.runtime import log
from keyclips.runtime.caller import Caller
from keyclips.tools import TOOLS
from tests.support.programs import cli, descendants, is_alive
from tests.support.sounds import recording, said


def test_every_tool_is_a_method_and_a_function(library):
    for name in TOOLS:
        assert name in keyclips.__all__
        method, function = getattr(library, name), getattr(keyclips, name)
        assert inspect.signature(method) == inspect.signature(function) and function.__doc__


def test_two_libraries_live_side_by_side_and_closing_ends_only_one(library, tmp_path):
    first = recording(tmp_path / "first.wav", says="one")
    second = recording(tmp_path / "second.wav", says="two", seed=1)
    library.index_video(first)
    before = descendants("keyclips-")
    with Library(home=tmp_path / "home", speech_model="off") as other:
        assert said(other.get_transcript(second)) == ["two"]
        assert [video.path for video in other.list_videos().videos] == [str(second)]
        own = [process for process in descendants("keyclips-") if process not in before]
    assert own and not any(map(is_alive, own)) and all(map(is_alive, before))
    with pytest.raises(KeyclipsError, match="closed"):
        other.list_videos()
    assert said(library.get_transcript("first.wav")) == ["one"]


def test_keywords_win_over_the_environment_and_wrong_ones_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_INDEX_UNTIL", "ready")
    monkeypatch.setenv("KEYCLIPS_DEVICE", "mps")
    settings = Library(tmp_path, device="cpu").settings
    assert (settings.home, settings.device, settings.index_until) == (tmp_path, "cpu", "ready")
    with pytest.raises(KeyclipsError, match="no setting 'devise'"):
        Library(tmp_path, devise="cpu")
    with pytest.raises(KeyclipsError, match=r"^index_until: Input should be"):
        Library(tmp_path, index_until="tomorrow")


def test_a_child_that_cannot_start_fails_the_call_and_the_next_one_works(library, tmp_path):
    def refuse(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    talk = recording(tmp_path / "talk.wav", says="hello")
    library.catalog.find(Caller(), str(talk))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "Popen", refuse)
        with pytest.raises(KeyclipsError, match=r"Too many open files.*keyclips\.log"):
            library.get_transcript(talk)
    assert said(library.get_transcript(talk)) == ["hello"]


def test_the_log_has_a_childs_traceback_and_keeps_to_its_size(library, tmp_path, monkeypatch):
    monkeypatch.setattr(log, "MOST_BYTES", 20_000)
    (tmp_path / "notes.mp4").write_text("just notes")
    for _ in range(30):
        with pytest.raises(KeyclipsError, match=r"not a video.*Details are in"):
            library.index_video(tmp_path / "notes.mp4")
    assert "In the child process" in library.log.path.read_text()
    files = list(library.settings.home.glob("keyclips.log*"))
    assert len(files) == 2 and all(file.stat().st_size < 30_000 for file in files)


def test_verbose_shows_the_steps_and_otherwise_nothing_is_logged(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("KEYCLIPS_SPEECH_MODEL", "off")
    cli("list")
    assert not (tmp_path / "home" / "keyclips.log").exists()
    shown = cli("index", recording(tmp_path / "talk.wav"), "--verbose").stderr
    assert "index_video(" in shown and "the subtitles track of" in shown


def test_doctor_fails_on_a_damaged_index(library, tmp_path, monkeypatch):
    library.index_video(recording(tmp_path / "talk.wav", says="hello"))
    library.close()
    monkeypatch.setenv("KEYCLIPS_HOME", str(library.settings.home))
    assert "1 videos" in cli("doctor").stdout
    with library.store.read() as db:
        (page,) = db.execute(
            "SELECT rootpage FROM sqlite_master WHERE name = 'segments'"
        ).fetchone()
    with library.store.path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    refused = cli("doctor", check=False)
    assert refused.returncode == 1 and "Move that file away" in refused.stderr


@pytest.mark.parametrize("typed", ["~/notes.txt", "link.html"])
def test_html_overwrites_only_a_page(typed, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "KEYCLIPS_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "notes.txt").write_text("my notes")
    (tmp_path / "link.html").symlink_to("notes.txt")
    refused = cli("select", "v.mp4", "a cat", f"--html={typed}", check=False, cwd=tmp_path)
    assert "would overwrite" in refused.stderr
    assert (tmp_path / "notes.txt").read_text() == "my notes"
