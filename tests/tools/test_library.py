"""Identity, paths, folders and the search across them."""

import os
import shutil

import pytest

import keyclips
from examples.sample_video import photograph
from keyclips.functions import default_library
from keyclips.store import tracks
from tests.support import videos


def stored_tracks():
    with default_library().store.read() as db:
        ids = [video.video_id for video in keyclips.list_videos().videos]
        return tracks.of_videos(db, ids)


def test_known_content_costs_no_work_wherever_it_is(indexed, tmp_path):
    before = stored_tracks()
    copy = shutil.copy(indexed, tmp_path / "copy.mp4")
    for path in (indexed, copy):
        assert keyclips.index_video(path).videos[0].state == "complete"
    moved = copy.rename(tmp_path / "moved.MP4")
    assert keyclips.index_video(moved).videos[0].path == str(moved)
    assert stored_tracks() == before


@pytest.mark.parametrize("change", ["same size", "grown"])
def test_a_changed_file_is_never_answered_from_the_old_index(change, home, tmp_path):
    cat, coffee = (
        videos.stills(tmp_path / f"{n}.mp4", (n, 2)).read_bytes() for n in ("chelsea", "coffee")
    )
    size, video = max(len(cat), len(coffee)) + 100, tmp_path / "v.mp4"
    video.write_bytes(cat.ljust(size, b"\0"))
    old = keyclips.select_key_clips(video, "a cat")
    times = video.stat()
    with video.open("r+b") as file:
        file.write(coffee.ljust(size + 999 * (change == "grown"), b"\0"))
    os.utime(video, ns=(times.st_atime_ns, times.st_mtime_ns))

    assert keyclips.list_videos().videos[0].source == "changed"
    assert keyclips.search_videos("a cat").moments == []
    with pytest.raises(keyclips.KeyclipsError, match="has changed"):
        keyclips.select_key_clips(old.video_id, "a cat")
    new = keyclips.select_key_clips("v.mp4", "a cat")
    assert (old.match, new.match) == ("strong", "none") and new.video_id != old.video_id
    keyclips.forget_video(video)
    assert keyclips.list_videos().videos == []


def test_a_missing_source_says_so_and_a_touched_one_does_not(home, tmp_path):
    video = videos.stills(tmp_path / "v.mp4", ("chelsea", 1))
    video_id = keyclips.index_video(video).videos[0].video_id
    video.touch()
    assert keyclips.search_videos("a cat").match == "strong"
    assert keyclips.list_videos().videos[0].source is None
    video.unlink()
    assert keyclips.list_videos().videos[0].source == "missing"
    assert "missing" in keyclips.search_videos("a cat").notes[0]
    for name in (video_id, "v.mp4"):
        with pytest.raises(keyclips.KeyclipsError, match="is missing"):
            keyclips.get_clip_frames(name)
    assert keyclips.forget_video("v.mp4").video_id == video_id


def test_paths_work_as_people_type_them(home, timecoded, tmp_path, monkeypatch):
    video = shutil.copy(timecoded, tmp_path / "vidéo #1 视频.MP4")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    decomposed = video.name.replace("é", "e\u0301")
    for typed in (
        video.name,
        f"./{video.name}",
        f"~/{video.name}",
        video.as_uri(),
        f'"{video}"',
        decomposed,
    ):
        assert keyclips.get_clip_frames(typed, 3).frames[0].seconds == 3


def test_a_folder_is_indexed_past_a_bad_file_and_searched_in_one_call(home, tmp_path):
    (tmp_path / "a" / "deep").mkdir(parents=True)
    videos.stills(tmp_path / "a" / "deep" / "one.MOV", ("rocket", 5), ("chelsea", 4), ("rocket", 3))
    videos.stills(tmp_path / "a" / "same.mp4", ("coffee", 3))
    videos.stills(tmp_path / "same.mp4", ("astronaut", 3))
    (tmp_path / "bad.mp4").write_text("not a video")
    (tmp_path / "._same.mp4").write_text("a resource fork")
    result = keyclips.index_video(tmp_path, until="complete")
    assert sorted(video.state for video in result.videos) == ["complete"] * 3 + ["failed"]
    assert "bad.mp4" in result.videos[-1].error

    found = keyclips.search_videos("a cat")
    (moment,) = found.moments
    assert (moment.name, moment.start_seconds, round(moment.end_seconds)) == ("one.MOV", 5, 9)
    assert found.match == "strong" and len(found.images) == 1
    assert keyclips.search_videos("a giraffe").match == "none"

    photograph("coffee").save(tmp_path / "example.png")
    like = keyclips.search_videos(image=tmp_path / "example.png")
    assert like.match == "strong" and like.moments[0].video_id == result.videos[1].video_id
    again = keyclips.search_videos(image="one.MOV@0:02").moments
    assert sorted(moment.start_seconds for moment in again[:2]) == [0, 9]

    with pytest.raises(keyclips.KeyclipsError, match="Several videos are named same"):
        keyclips.get_overview("same.mp4")
    first = keyclips.list_videos(limit=2)
    assert (first.total, len(keyclips.list_videos(first.next_offset).videos)) == (3, 1)
