import pytest

from keyclips.media import sidecars
from tests.support import programs, videos

ZOOM = "GMT20260101-090000_Recording"


def folder_with(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root / names[0]


def found(video):
    return {s.path.relative_to(video.parent).as_posix(): s.language for s in sidecars.find(video)}


def test_a_video_gets_its_own_subtitle_files_only(tmp_path):
    names = "Talk.mp4 talk.part2.mp4 TALK.SRT talk.en.vtt talk.mp4.ass talk.part2.srt talk2.srt talk.3.srt talk_2.srt ._Talk.srt"
    video = folder_with(tmp_path, *names.split())
    assert found(video) == {"TALK.SRT": None, "talk.en.vtt": "en", "talk.mp4.ass": None}


@pytest.mark.parametrize(
    ("video", "name", "language"),
    [
        ("film.mkv", "Subs/film.fr.srt", "fr"),
        ("film.mkv", "subtitles/film.srt", None),
        ("film.mkv", "Subs/film/2_English.srt", "en"),
        ("film.mkv", "film_eng.sub", "eng"),
        ("film.mkv", "film - Spanish (SDH).smi", "es"),
        ("film.mkv", "film.cc.pt-BR.ttml", "pt-br"),
        ("film.mkv", "film.yue.sbv", "yue"),
        ("Weekly sync.mp4", "Weekly sync-en-US.vtt", "en-us"),
        ("Weekly sync.mp4", "Weekly sync_transcript.vtt", None),
        (f"{ZOOM}_640x360.mp4", f"{ZOOM}.transcript.vtt", None),
        (f"{ZOOM}_gallery_1920x1080.mp4", f"{ZOOM}.cc.vtt", None),
    ],
)
def test_files_are_found_where_players_and_meeting_tools_put_them(video, name, language, tmp_path):
    assert found(folder_with(tmp_path, video, name, "other.mp4")) == {name: language}
    assert found(tmp_path / "other.mp4") == {}
    assert sidecars.unused(tmp_path / video) == sidecars.unused(tmp_path / "other.mp4") == []


def test_a_file_named_only_for_its_language_belongs_to_a_lone_video(tmp_path):
    video = folder_with(tmp_path, "film.mkv", "Subs/3_French.srt", "Subs/English.forced.srt")
    assert [(s.language, s.forced) for s in sidecars.find(video)] == [("fr", False), ("en", True)]
    folder_with(tmp_path, "sequel.mkv")
    assert sidecars.find(video) == []


def test_a_video_with_an_unusual_ending_has_its_subtitles(tmp_path):
    assert found(folder_with(tmp_path, "film.bin", "film.srt", "other.mp4")) == {"film.srt": None}


def test_zooms_sound_and_picture_share_a_transcript(tmp_path):
    folder_with(tmp_path, f"{ZOOM}.m4a", f"{ZOOM}_640x360.mp4", f"{ZOOM}.transcript.vtt")
    assert found(tmp_path / f"{ZOOM}.m4a") == found(tmp_path / f"{ZOOM}_640x360.mp4") != {}


@pytest.mark.parametrize(
    ("video", "name", "named"),
    [
        ("Sync-20260101_100000-Meeting Recording.mp4", "Sync.vtt", True),
        ("talk.mp4", "talk (1).srt", True),
        ("Big.Film.2019.BluRay.mkv", "Big Film 2019 WEBRip.srt", True),
        ("film.mkv", "film.sup", True),
        ("The.Show.S01E01.mkv", "The.Show.S01E02.srt", False),
        ("talk.mp4", "holiday.srt", False),
    ],
)
def test_an_unused_file_that_looks_like_the_videos_is_named(video, name, named, tmp_path):
    path = folder_with(tmp_path, video, name, "other.mp4")
    assert sidecars.find(path) == []
    assert [name in note for note in sidecars.unused(path)] == [True] * named


def test_the_signature_follows_a_subfolder(tmp_path):
    video = folder_with(tmp_path, "film.mkv", "Subs/notes.pdf")
    before = sidecars.signature(video)
    folder_with(tmp_path, "Subs/film.srt")
    assert sidecars.signature(video) != before


@programs.posix_only
def test_a_link_out_of_the_folder_is_not_followed(tmp_path):
    video = folder_with(tmp_path, "videos/talk.mp4", "private/talk.srt")
    (video.parent / "talk.srt").symlink_to(videos.srt(tmp_path / "secret.srt", (0, 1, "x")))
    (video.parent / "Subs").symlink_to(tmp_path / "private")
    assert sidecars.find(video) == []
    assert [note.split()[0] for note in sidecars.unused(video)] == ["talk.srt"]
