"""A large file is searchable before all of it has been read. Here every file counts as large."""

import os
import shutil

import pytest

import keyclips
from keyclips.catalog import registry
from keyclips.media import frames
from keyclips.media.identity import read_content
from keyclips.media.probe import probe
from tests.support import videos
from tests.support.sounds import recording, said
from tests.support.stored import sql, tracks_of


@pytest.fixture(autouse=True)
def hashed(monkeypatch):
    """The names of the files that this process has read in full."""
    names = []
    monkeypatch.setattr(registry, "HASHED_AT_ONCE_BYTES", 0)
    monkeypatch.setattr(
        registry,
        "read_content",
        lambda path, *rest: names.append(path.name) or read_content(path, *rest),
    )
    return names


@pytest.fixture
def talk(tmp_path):
    path = recording(tmp_path / "talk.wav", seconds=20)
    videos.srt(path.with_suffix(".srt"), (1, 2, "early"))
    return path


def patch_the_middle(path):
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(before.st_size // 2)
        file.write(b"patch")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_it_is_searched_unhashed_and_hashed_before_the_long_passes(home, sample, hashed, tmp_path):
    video = shutil.copy(sample, tmp_path / "large.mp4")
    with keyclips.Library(index_until="ready") as library:
        found = library.select_key_clips(video, "a cup of coffee")
    assert found.match == "strong" and hashed == []
    assert sql(home, "SELECT id = digest FROM videos") == [(1,)]
    keyclips.index_video(video, until="complete")
    digest = read_content(video, video.stat().st_size, lambda done: None).digest
    assert sql(home, "SELECT id, digest FROM videos") == [(found.video_id, digest)]
    track = tracks_of(video)["picture"].id
    moved = video.rename(tmp_path / "moved.mp4")
    assert tracks_of(moved)["picture"].id == track
    patch_the_middle(moved)
    assert keyclips.select_key_clips(moved, "a cup of coffee").video_id != found.video_id


def test_a_copy_is_known_by_every_byte_and_a_near_copy_is_not(library, talk, hashed):
    first = library.get_transcript(talk).video_id
    assert hashed == []
    copy, near = (shutil.copy(talk, talk.with_name(name)) for name in ("copy.wav", "near.wav"))
    patch_the_middle(near)
    assert library.get_transcript(copy).video_id == first
    assert library.get_transcript(near).video_id != first


@pytest.mark.parametrize("change", ["patched", "moved", "grown"])
def test_before_the_hash_a_change_keeps_the_id_and_only_a_rename_the_index(change, library, talk):
    first, track = library.get_transcript(talk), tracks_of(talk, library)["subtitles"].id
    if change == "patched":
        patch_the_middle(talk)
    elif change == "grown":
        recording(talk, seconds=30)
    else:
        shutil.copy(talk.with_suffix(".srt"), talk.with_name("moved.srt"))
        talk = talk.rename(talk.with_name("moved.wav"))
    second = library.get_transcript(talk)
    assert (second.video_id, said(second)) == (first.video_id, ["early"])
    kept = sql(library.settings.home, f"SELECT id FROM tracks WHERE id = {track}")
    assert bool(kept) == (change == "moved")
    assert [video.path for video in library.list_videos().videos] == [str(talk)]


def test_a_dense_file_is_not_read_through_for_its_keyframes(timecoded, monkeypatch):
    info = probe(timecoded)
    monkeypatch.setattr(frames, "_QUICKLY_READ_BYTES", 0)
    assert frames.keyframe_times(timecoded, info)
    monkeypatch.setattr(frames, "_DENSE_BIT_RATE", 1)
    assert frames.keyframe_times(timecoded, info) == []


def test_a_near_copy_does_not_inherit_the_index_of_an_unhashed_file_that_is_away(library, talk):
    first = library.get_transcript(talk).video_id
    near = shutil.copy(talk, talk.with_name("near.wav"))
    patch_the_middle(near)
    talk.unlink()
    assert library.get_transcript(near).video_id != first
