"""Paths and allowed folders as macOS, Windows and bundle hosts present them."""

import errno
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import platformdirs
import pytest

from keyclips import KeyclipsError
from keyclips.catalog import paths
from keyclips.media.identity import stamp
from keyclips.settings import Settings, default_home
from tests.support.clients import connect
from tests.support.programs import KEYCLIPS, posix_only
from tests.support.sounds import recording


def test_a_name_is_found_as_it_looks(library, tmp_path):
    file = recording(tmp_path / "Re\u0301union" / "Café at 9.41.00\u202fAM.wav")
    (video,) = library.index_video(tmp_path / "Réunion" / "Café at 9.41.00 AM.wav").videos
    assert Path(video.path).samefile(file)
    assert library.forget_video("Café at 9.41.00 AM.wav").video_id == video.video_id


def test_the_exact_name_wins_and_two_lookalikes_are_not_guessed_between(tmp_path):
    for space in "\u202f\u00a0":
        (tmp_path / f"9{space}AM.mp4").touch()
    assert not paths.to_path(str(tmp_path / "9 AM.mp4")).exists()
    assert paths.to_path(str(tmp_path / "9\u202fAM.mp4")).name == "9\u202fAM.mp4"


def test_letter_case_follows_the_disk(tmp_path):
    allowed, other = tmp_path / "Videos", tmp_path / "videos"
    allowed.mkdir()
    ignores_case = other.exists()
    other.mkdir(exist_ok=True)
    assert paths.lies_in(other / "a.mp4", allowed) == ignores_case
    assert not paths.lies_in(tmp_path / "Videos2" / "a.mp4", allowed)
    assert not paths.lies_in(tmp_path, allowed)
    if not ignores_case:  # a link makes two spellings name one folder, as such a disk does
        (tmp_path / "VIDEOS").symlink_to(allowed)
        assert paths.lies_in(tmp_path / "VIDEOS" / "a.mp4", allowed)


@pytest.fixture
def closed_desktop(tmp_path, monkeypatch):
    """As macOS refuses it: `stat` works, and listing or opening gives EPERM."""
    desktop = recording(tmp_path / "Desktop" / "a.wav").parent

    def guarded(function):
        def call(path, *arguments, **options):
            if str(path).startswith(str(desktop)):
                raise PermissionError(errno.EPERM, "Operation not permitted", str(path))
            return function(path, *arguments, **options)

        return call

    monkeypatch.setattr(paths, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(os, "scandir", guarded(os.scandir))
    monkeypatch.setattr(Path, "open", guarded(Path.open))
    return desktop


def test_a_privacy_refusal_says_what_to_grant(library, closed_desktop):
    for path in (closed_desktop, closed_desktop / "a.wav", closed_desktop.parent):
        with pytest.raises(KeyclipsError, match="Privacy & Security > Files & Folders"):
            library.index_video(path)
    recording(closed_desktop.parent / "b.wav")
    readable, refused = library.index_video(closed_desktop.parent).videos
    assert readable.state != "failed" and "Privacy & Security" in refused.error


def test_a_rewrite_that_restores_size_and_time_changes_the_stamp(tmp_path):
    (file := tmp_path / "a.mp4").write_bytes(b"one")
    before, status = stamp(file), file.stat()
    assert stamp(file) == before
    time.sleep(0.05)  # a tick of the disk's clock
    file.write_bytes(b"two")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert stamp(file) != before


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's folders through XDG")
def test_the_server_starts_with_placeholders_and_an_unplugged_drive(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DOWNLOAD_DIR", str(tmp_path / "Téléchargements"))
    monkeypatch.setenv("XDG_DESKTOP_DIR", str(tmp_path))  # switched off
    monkeypatch.setenv("KEYCLIPS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("KEYCLIPS_SPEECH_MODEL", "off")
    allow = ["--allow", "${DOWNLOADS}", "${DESKTOP}", "", str(tmp_path / "drive")]
    with connect(command=[*KEYCLIPS, "serve", *allow], cwd=tmp_path) as server:
        for folder in ("Téléchargements", "drive"):
            assert server.call("index_video", path=recording(tmp_path / folder / "a.wav"))["videos"]
        for folder in ("Documents", "."):
            path = recording(tmp_path / folder / "b.wav")
            assert "outside the folders" in server.error("index_video", path=path)


@pytest.mark.parametrize("given", [[], [""], " "])
def test_an_empty_choice_of_folders_allows_none(given):
    assert Settings(allowed_dirs=given).readable_folders() == ()


@posix_only
def test_a_colon_in_a_folders_name_does_not_allow_another(tmp_path):
    assert Settings(allowed_dirs=[f"{tmp_path}/a:/"]).readable_folders() == (tmp_path / "a:",)


def test_on_windows_a_new_index_lies_outside_appdata_and_an_old_one_stays(tmp_path, monkeypatch):
    appdata = tmp_path / "AppData" / "Local" / "keyclips"
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *_, **__: appdata)
    assert default_home("win32") == tmp_path / ".keyclips" and default_home("darwin") == appdata
    appdata.mkdir(parents=True)
    (appdata / "index.db").touch()
    assert default_home("win32") == appdata
