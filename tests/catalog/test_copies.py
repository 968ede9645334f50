"""One video in two folders, and sources that are away."""

import pytest

from keyclips import KeyclipsError, Library
from keyclips.runtime.caller import Caller, calling_as
from tests.support.clients import connect
from tests.support.sounds import recording, said
from tests.support.stored import sql


@pytest.fixture
def copies(tmp_path, monkeypatch):
    """Indexed by a caller who may read both folders. The environment allows only the first."""
    public = recording(tmp_path / "public" / "talk.wav", says="welcome everybody")
    private = recording(tmp_path / "private" / "board.wav", says="the password is zanzibar")
    settings = {"home": tmp_path / "home", "speech_model": "off", "allowed_dirs": public.parent}
    for name, value in settings.items():
        monkeypatch.setenv(f"KEYCLIPS_{name.upper()}", str(value))
    with Library(allowed_dirs=[tmp_path]) as both, calling_as(Caller(trusted=False)):
        both.index_video(public)
        both.index_video(private)
        assert "zanzibar" in " ".join(said(both.get_transcript(public)))
    return public, private


def test_a_caller_gets_only_the_subtitles_in_its_folders_and_forgets_only_its_copy(copies):
    public, private = copies
    with connect() as server:
        replies = [
            server.call("search_videos", query="password zanzibar"),
            server.call("get_transcript", video=public),
            server.call("get_overview", video=public),
            server.call("index_video", path=public),
            server.call("list_videos"),
        ]
        assert [segment["text"] for segment in replies[1]["segments"]] == ["welcome everybody"]
        public.parent.rename(public.parent.with_name("unplugged"))
        replies.append(server.call("get_transcript", video="talk.wav"))
        assert replies[-1]["segments"] == replies[1]["segments"]
        replies.append(server.call("forget_video", video="talk.wav"))
        assert server.call("list_videos")["videos"] == []
    assert not any(secret in str(replies) for secret in ("zanzibar", "private", "board"))

    with Library() as user:
        assert [video.path for video in user.list_videos().videos] == [str(private)]
        assert said(user.get_transcript(private)) == ["the password is zanzibar"]
        assert sql(user.settings.home, "SELECT * FROM segments WHERE text LIKE 'welcome%'") == []


def test_what_is_stored_is_searched_while_the_drive_is_away(library, tmp_path):
    talk = recording(tmp_path / "drive" / "talk.wav", says="the budget review")
    video_id = library.index_video(talk).videos[0].video_id
    talk.parent.rename(tmp_path / "unplugged")
    for name in (talk, "talk.wav", video_id):
        transcript = library.get_transcript(name)
        assert said(transcript) == ["the budget review"] and "is away" in transcript.notes[0]
    found = library.search_videos("budget review")
    assert found.match == "strong" and "missing: 1 (talk.wav)" in found.notes[0]
    with pytest.raises(KeyclipsError, match="is missing"):
        library.export_clip(video_id, 0, 1)
    (tmp_path / "unplugged").rename(talk.parent)
    assert "away" not in " ".join(library.get_transcript(talk).notes)


def test_deleted_subtitles_do_not_return_when_the_drive_is_away(library, tmp_path):
    talk = recording(tmp_path / "drive" / "talk.wav")
    library.index_video(talk)
    recording(talk, says="a mistake")
    assert said(library.get_transcript(talk)) == ["a mistake"]
    talk.with_suffix(".srt").unlink()
    assert said(library.get_transcript(talk)) == []
    talk.parent.rename(tmp_path / "unplugged")
    assert said(library.get_transcript(talk)) == []


def test_subtitles_that_can_no_longer_be_read_are_not_lost(library, tmp_path):
    talk = recording(tmp_path / "talk.wav", says="hello")
    library.index_video(talk)
    talk.with_suffix(".srt").write_text("not subtitles")
    transcript = library.get_transcript(talk)
    assert said(transcript) == ["hello"] and "talk.srt" in " ".join(transcript.notes)


def test_an_overwritten_file_is_not_said_to_have_tracks_switched_off(tmp_path):
    talk = recording(tmp_path / "talk.wav")
    with Library(tmp_path / "home") as library:
        library.get_transcript(talk, sources=["subtitles"])
        recording(talk, seed=1)
        assert "switched off" not in " ".join(library.search_videos("hello").notes)
