"""Awkward files whose pictures state their own time, through the real tools."""

import json

import av
import numpy as np
import pytest
from PIL import Image

import keyclips
from keyclips.functions import default_library
from keyclips.media.frames import FrameReader
from keyclips.media.images import from_jpeg
from keyclips.media.probe import probe
from keyclips.store import pictures
from tests.support.stored import timeline_of, tracks_of
from tests.support.timecode import read_timecode
from tests.support.variants import H264, encode, ffmpeg, frame_times, x264


@pytest.fixture
def cases(variants):
    expected = json.loads((variants / "expected.json").read_bytes())
    assert len(expected) == 48
    return expected


def test_every_case_shows_what_a_player_shows(cases, variants, server, subtests):
    for name, case in cases.items():
        with subtests.test(name):
            if case["outcome"] == "refuse":
                assert name in server.error("get_clip_frames", video=variants / name)
            for probed in case.get("probes", []):
                asked = {"video": variants / name, "start": probed["t"], "labels": False}
                if probed["timecode"] is None:
                    assert "past the end" in server.error("get_clip_frames", **asked)
                    continue
                reply = server.call("get_clip_frames", **asked)
                reading = read_timecode(reply.images[0])
                close = pytest.approx(reading.seconds, abs=case["tolerance"])
                assert probed["timecode"] == close
                assert reply["frames"][0]["seconds"] + case["timecode_offset"] == close
                assert reading.upright
                assert list(reply.images[0].size) == probed.get(
                    "display_size", case["display_size"]
                )
                assert reading.patch[0] / reading.patch[1] < case["max_red_to_green"]
                if case["patch_tolerance"]:
                    assert reading.patch == pytest.approx(
                        case["patch"], abs=case["patch_tolerance"]
                    )


def test_every_case_is_indexed_at_its_true_times(cases, variants, home, monkeypatch, subtests):
    monkeypatch.setenv("KEYCLIPS_INDEX_UNTIL", "searchable")
    monkeypatch.chdir(variants)
    for name, case in cases.items():
        if case["outcome"] == "refuse":
            continue
        with subtests.test(name):
            (video,) = keyclips.index_video(name, until="searchable").videos
            assert video.state == "searchable"
            assert video.duration_seconds == pytest.approx(case["duration"], abs=0.05)
            assert [video.width, video.height] == case["display_size"]
            assert ("partial" in (video.warning or "")) == (case["outcome"] == "partial")
            track, line = tracks_of(name)["picture"], timeline_of(name)
            line = line.keep(line.embedded)
            for time, seconds in zip(line.times, line.seconds, strict=True):
                with default_library().store.read() as db:
                    reading = read_timecode(from_jpeg(pictures.preview(db, track.id, time)[1]))
                stated = reading.seconds - case["timecode_offset"]
                assert stated == pytest.approx(seconds, abs=case["tolerance"])
                assert reading.upright


def _assert_true_to_time(path, times, tolerance=0.002, frame_seconds=1 / 30):
    with FrameReader(path, probe(path)) as reader:
        for time, frame in zip(times, reader.frames_at(times), strict=True):
            stated = read_timecode(Image.fromarray(frame.rgb())).seconds
            assert stated == pytest.approx(frame.seconds, abs=tolerance)
            assert -0.001 <= time - frame.seconds < frame_seconds + tolerance


_PYRAMID = "-c:v libx264 -preset superfast -x264-params bframes=7:b-adapt=0:keyint=90:open-gop=1"
_HEVC = "-c:v libx265 -preset ultrafast -x265-params keyint=60:log-level=error"
_MORE = {
    "pyramid.mp4": (_PYRAMID, 0.002),
    "pyramid.ts": (_PYRAMID, 0.002),
    "intra_refresh.mp4": ("-c:v libx264 -preset superfast -g 60 -intra-refresh 1", 0.002),
    "fields.m2ts": (f"{H264} -flags +ildct+ilme", 0.002),
    "hevc.mkv": (_HEVC, 0.002),
    "h264.avi": (H264, 0.002),
    "pyramid.avi": (_PYRAMID, 0.002),
    "camera.h264": (H264, 0.002),
    "camera.hevc": (_HEVC, 0.002),
    "dvd.m2v": ("-c:v mpeg2video -q:v 3 -bf 2", 0.002),
    "flash.flv": (H264, 0.002),
    "windows.wmv": ("-c:v wmv2 -q:v 3", 0.002),
    "theora.ogv": ("-c:v libtheora -q:v 8", 0.002),
    "dvd.vob": ("-c:v mpeg2video -q:v 3 -bf 2", 0.002),
    "recorder.mpg": (H264, 0.002),
    "h264.mxf": (H264, 0.002),
    "broadcast.mxf": ("-c:v mpeg2video -q:v 3 -bf 2", 0.002),
}


@pytest.mark.parametrize("name", _MORE)
def test_other_containers_and_codecs_of_the_same_kinds(name, variants, tmp_path):
    options, tolerance = _MORE[name]
    encode(tmp_path / name, options, size=(320, 192))
    assert probe(tmp_path / name).duration == pytest.approx(20, abs=0.11)
    scattered = sorted(np.random.default_rng(0).uniform(0, 19.8, 9))
    every_frame = [np.arange(count) / 30 + 0.001 for count in (25, 26, 27)]
    for times in (np.arange(0, 19.8, 0.25), scattered, [0.5, 19.5], [13.37], [0.74], *every_frame):
        _assert_true_to_time(tmp_path / name, times, tolerance)
    for before_a_keyframe in np.arange(172, 181) / 30 + 0.001:
        _assert_true_to_time(tmp_path / name, [before_a_keyframe], tolerance)


@pytest.mark.parametrize("options", [H264, _PYRAMID, "-c:v mpeg4 -q:v 3 -bf 2"])
def test_frames_stamped_in_decoding_order_are_shown_in_order(options, variants, tmp_path):
    encode(tmp_path / "camera.avi", options)
    ffmpeg("-i", tmp_path / "camera.avi", "-c copy", tmp_path / "copied.mp4")
    for times in (np.arange(170, 200) / 30 + 0.001, [0.04], [5.9], [13.37]):
        _assert_true_to_time(tmp_path / "copied.mp4", times)


def test_xvid_is_never_decoded_from_the_placeholder_after_a_keyframe(variants, tmp_path):
    path = tmp_path / "packed.avi"
    encode(path, "-c:v libxvid -q:v 3 -bf 2", size=(320, 192))
    with av.open(path) as file:
        empty = [p.dts / 30 for p in file.demux() if p.is_keyframe and 0 < p.size < 10]
    assert empty
    for time in empty:
        for later in (0.001, 0.1):
            _assert_true_to_time(path, [time + later], tolerance=0.11)


def test_joined_recordings_whose_clock_restarts_play_straight_through(variants, tmp_path):
    parts = []
    for start, clock in ((0, 900), (20, 5), (40, 4000)):
        times = frame_times(start=start, end=start + 20)
        encode(tmp_path / "part.ts", f"{x264()} -output_ts_offset {clock}", times=times)
        parts.append((tmp_path / "part.ts").read_bytes())
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    assert probe(tmp_path / "joined.ts").duration == pytest.approx(60, abs=0.05)
    for times in (np.arange(0, 60, 0.7), [3.0, 25.0, 58.0], [41.0]):
        _assert_true_to_time(tmp_path / "joined.ts", times)


def test_a_recording_that_begins_between_keyframes_plays_from_the_next(variants, tmp_path):
    options = f"{H264} -qp 8 -output_ts_offset 5000"
    encode(tmp_path / "whole.mpg", options, times=frame_times(end=6), filters="noise=alls=9:allf=t")
    for pack in (1, 3, 20):
        (tmp_path / "part.mpg").write_bytes((tmp_path / "whole.mpg").read_bytes()[pack * 2048 :])
        info = probe(tmp_path / "part.mpg")
        assert 5.8 < info.duration < 6.2 and info.warning is None
        with FrameReader(tmp_path / "part.mpg", info) as reader:
            frames = reader.frames_at([0, info.duration - 1.5])
            stated = [read_timecode(Image.fromarray(frame.rgb())).seconds for frame in frames]
        assert stated == pytest.approx([2, 4.5], abs=0.07)


def test_tags_that_are_not_utf8_do_no_harm(variants, tmp_path):
    ffmpeg("-i", variants / "plain.mp4", "-c copy -metadata title=CAFE", tmp_path / "a.mp4")
    data = (tmp_path / "a.mp4").read_bytes()
    (tmp_path / "a.mp4").write_bytes(data.replace(b"CAFE", b"Caf\xe9"))
    assert probe(tmp_path / "a.mp4").duration == 20


def test_interlaced_motion_shows_no_combing(variants, tmp_path, home):
    moving = "color=black:s=320x240:r=50:d=1[a];color=white:s=40x240:r=50[b];[a][b]overlay=t*280:shortest=1"
    woven = "tinterlace=interleave_top,setfield=tff"
    ffmpeg(
        f"-f lavfi -i {moving},{woven} -c:v mpeg2video -q:v 2 -flags +ilme+ildct",
        tmp_path / "i.mpg",
    )
    (jpeg,) = keyclips.get_clip_frames(tmp_path / "i.mpg", 0.4, labels=False).images
    gray = np.asarray(from_jpeg(jpeg).convert("L"), int)
    assert gray.shape == (240, 320) and gray.max() > 200
    assert np.abs(np.diff(gray, axis=0)).max() < 40  # woven fields differ by over 200


def test_damage_in_the_middle_is_skipped_and_reported(timecoded, tmp_path, home):
    data = bytearray(timecoded.read_bytes())
    payload = data.rindex(b"moov")
    data[payload * 4 // 10 : payload * 6 // 10] = bytes(payload * 6 // 10 - payload * 4 // 10)
    (tmp_path / "holed.mp4").write_bytes(data)
    (video,) = keyclips.index_video(tmp_path / "holed.mp4", until="ready").videos
    assert video.state in ("ready", "complete") and "partial" in video.warning
    after = keyclips.get_clip_frames(tmp_path / "holed.mp4", 18, labels=False)
    assert read_timecode(from_jpeg(after.images[0])).seconds == 18
    with pytest.raises(keyclips.KeyclipsError, match="damaged at 0:10"):
        keyclips.get_clip_frames(tmp_path / "holed.mp4", 10.2)


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile other.mp4\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:20\n#EXTINF:20,\nother.mp4\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
def test_a_playlist_cannot_open_another_file(script, name, timecoded, tmp_path):
    (tmp_path / "other.mp4").write_bytes(timecoded.read_bytes())
    (tmp_path / name).write_text(script)
    with pytest.raises(keyclips.KeyclipsError, match="not a video"):
        probe(tmp_path / name)


def test_limits_on_pixels_and_length_are_refused_by_name(variants, tmp_path):
    ffmpeg("-f lavfi -i color=s=9000x9000:d=0.04 -c:v mjpeg", tmp_path / "wide.avi")
    with pytest.raises(keyclips.KeyclipsError, match="67,108,864 pixels"):
        probe(tmp_path / "wide.avi")
    slow = "-f lavfi -i color=s=32x32:r=1/3600:d=500000 -c:v mjpeg"
    ffmpeg(slow, tmp_path / "long.mkv")
    with pytest.raises(keyclips.KeyclipsError, match="the limit is 100"):
        probe(tmp_path / "long.mkv")
