"""Recordings that are still being written, and folders that are followed."""

import json
import shutil
import subprocess

import pytest

import keyclips
from tests.support import programs, videos
from tests.support.programs import KEYCLIPS, eventually, posix_only
from tests.support.sounds import recording, said
from tests.support.stored import sql
from tests.support.variants import ffmpeg


def test_a_recording_keeps_its_id_when_its_header_is_filled_in(library, tmp_path):
    talk = recording(tmp_path / "talk.wav", seconds=10)
    videos.srt(talk.with_suffix(".srt"), (1, 2, "early"), (15, 16, "late"))
    first = library.get_transcript(talk)
    short = talk.read_bytes()
    recording(talk, seconds=20)
    assert library.list_videos().videos[0].source is None
    second = library.get_transcript(first.video_id)
    assert (said(first), said(second)) == (["early"], ["early", "late"])
    (status,) = library.list_videos().videos
    assert (status.video_id, status.duration_seconds) == (first.video_id, 20)

    (tmp_path / "short.wav").write_bytes(short)  # its old content is another video now
    (copy,) = library.index_video(tmp_path / "short.wav").videos
    assert copy.video_id != first.video_id and copy.duration_seconds == 10
    moved = talk.rename(tmp_path / "moved.wav")
    assert library.index_video(moved).videos[0].video_id == first.video_id


@pytest.mark.parametrize("change", ["patched", "copied"])
def test_growth_with_any_other_change_makes_a_new_video(change, library, tmp_path):
    talk = recording(tmp_path / "talk.wav", seconds=20)
    old = library.index_video(talk).videos[0].video_id
    if change == "copied":
        library.index_video(shutil.copy(talk, tmp_path / "copy.wav"))
    recording(talk, seconds=30)
    if change == "patched":  # far from the end, where the quick look does not reach
        with talk.open("r+b") as file:
            file.seek(1000)
            file.write(b"patch")
        with pytest.raises(keyclips.KeyclipsError, match="has changed"):
            library.get_transcript(old)
    assert library.get_transcript(talk).video_id != old
    assert {v.video_id: v.duration_seconds for v in library.list_videos().videos}[old] == 20


@pytest.mark.parametrize("suffix", [".ts", ".mkv"])
def test_a_growing_video_is_searchable_and_costs_only_its_new_minutes(suffix, home, tmp_path):
    programs.need("ffmpeg")
    shots = [("rocket", 70), ("coffee", 70), ("chelsea", 30)]
    whole, live = tmp_path / f"whole{suffix}", tmp_path / f"live{suffix}"
    source = videos.stills(tmp_path / "v.mp4", *shots, fps=2)
    ffmpeg("-i", source, "-c:v libx264 -preset ultrafast -g 4", whole)
    data = whole.read_bytes()
    live.write_bytes(data[: len(data) // 2])
    (early,) = keyclips.index_video(live, until="complete").videos
    assert 65 < early.duration_seconds < 135
    kept = sql(home, "SELECT rowid, vectors FROM chunks WHERE number = 0")
    with live.open("ab") as file:
        file.write(data[len(data) // 2 :])
    best = keyclips.search_videos("a tabby cat").moments[0]
    assert (best.video_id, best.match) == (early.video_id, "strong") and best.peak_seconds >= 140
    (late,) = keyclips.index_video(live, until="complete").videos
    assert (late.state, late.warning, round(late.duration_seconds)) == ("complete", None, 170)
    assert sql(home, "SELECT rowid, vectors FROM chunks WHERE number = 0") == kept
    assert keyclips.list_videos().total == 1


@posix_only
def test_a_folder_skips_bins_and_previews_and_says_what_it_passed_over(library, tmp_path):
    share = tmp_path / "share"
    names = ["talk.wav", "card/ride.insv", "@eaDir/talk.wav/p.wav", "#recycle/x.wav", "GL01.LRV"]
    for seed, name in enumerate(names):
        recording(share / name, seed=seed)
    recording(share / "gate.xyz1", seconds=200)
    (share / "notes.pdf").write_bytes(bytes(2_000_000))
    (share / "linked").symlink_to(recording(tmp_path / "elsewhere" / "a.wav").parent)
    result = library.index_video(share)
    assert sorted(video.path for video in result.videos) == sorted(
        str(share / n) for n in names[:2]
    )
    notes = " ".join(result.notes)
    assert all(name in notes for name in ("@eaDir", "#recycle", "GL01.LRV", "linked", "gate.xyz1"))
    assert "notes.pdf" not in notes


def test_watch_takes_up_files_as_they_come(library, tmp_path, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_HOME", str(library.settings.home))
    monkeypatch.setenv("KEYCLIPS_SPEECH_MODEL", "off")
    recording(tmp_path / "one.wav")
    command = [*KEYCLIPS, "index", str(tmp_path), "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert json.loads(process.stdout.readline())["total"] == 1
            recording(tmp_path / "later" / "two.wav", says="hello", seed=1)
            eventually(lambda: [v.state for v in library.list_videos().videos] == ["complete"] * 2)
        finally:
            process.kill()
    assert library.search_videos("hello").moments[0].name == "two.wav"
