"""Exports, read back with PyAV and OpenTimelineIO. None needs a model."""

import json

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyclips.clock import format_range, parse_range
from keyclips.errors import InputError
from keyclips.media.export import Preview, preview_mp4
from keyclips.media.images import from_jpeg
from keyclips.media.probe import probe
from keyclips.selection.timeline import lengthened
from tests.support import programs
from tests.support.clients import connect
from tests.support.timecode import read_timecode
from tests.support.variants import ffmpeg

H264 = "-c:v libx264 -preset ultrafast -pix_fmt yuv420p"


@pytest.fixture(scope="module")
def beeping(timecoded, tmp_path_factory):
    """Silent until 6 s."""
    programs.need("ffmpeg")
    video, beep = (
        tmp_path_factory.mktemp("beeping") / "v.mp4",
        "aevalsrc=sin(5000*t)*gte(t\\,6):d=20",
    )
    ffmpeg("-i", timecoded, f"-f lavfi -i {beep} -c:v copy -c:a aac", video)
    return video


def readings(path):
    with av.open(str(path)) as clip:
        return [(frame.time, read_timecode(frame.to_image())) for frame in clip.decode(video=0)]


def sound(path):
    with av.open(str(path)) as clip:
        return np.concatenate([frame.to_ndarray()[0] for frame in clip.decode(audio=0)])


def duration(path):
    with av.open(str(path)) as clip:
        return clip.duration / av.time_base


def test_an_export_is_frame_accurate_has_its_sound_and_never_overwrites(library, beeping):
    first, second = (library.export_clip(beeping, 5.4, 7).path for _ in range(2))
    assert first != second and len(list(library.settings.folder("exports").iterdir())) == 2
    frames = readings(first)
    assert duration(first) == pytest.approx(1.6, abs=0.03)
    assert [r.seconds for _, r in frames] == pytest.approx([n / 25 for n in range(135, 175)])
    assert frames[0][0] == 0 and frames[0][1].patch == pytest.approx((30, 200, 60), abs=8)
    assert np.argmax(np.abs(sound(first)) > 0.3) / 48000 == pytest.approx(0.6, abs=0.04)


@pytest.mark.parametrize("name", ["rotate_90.mp4", "vfr_gaps.mp4", "odd_size.mp4", "hdr_hlg.mov"])
def test_an_export_of_an_awkward_file_shows_the_same(name, library, variants):
    clip = library.export_clip(variants / name, 2, 6).path
    for time in (0, 0.5, 3.9):
        ours, theirs = (
            read_timecode(from_jpeg(library.get_clip_frames(path, at, labels=False).images[0]))
            for path, at in ((clip, time), (variants / name, time + 2))
        )
        assert ours[:2] == theirs[:2] and ours.patch == pytest.approx(theirs.patch, abs=8)


def test_a_reel_keeps_the_order_given_and_its_sound_in_step(library, beeping):
    reel = library.export_clip(beeping, ranges=["3-3.4", [1, 1.4], "0:05.8-0:06.2"], name="best")
    assert reel.path.endswith("best.mp4") and reel.ranges == [(3, 3.4), (1, 1.4), (5.8, 6.2)]
    frames = readings(reel.path)
    expected = [start + n / 25 for start in (3, 1, 5.8) for n in range(10)]
    assert [reading.seconds for _, reading in frames] == pytest.approx(expected)
    assert [time for time, _ in frames] == pytest.approx([n / 25 for n in range(30)], abs=0.001)
    assert np.argmax(np.abs(sound(reel.path)) > 0.3) / 48000 == pytest.approx(1, abs=0.03)

    instant = library.export_clip(beeping, 7.32, 7.321).path
    assert readings(instant)[0][1].seconds == pytest.approx(7.32) and duration(instant) >= 0.04


@given(st.integers(0, 10**7), st.integers(0, 3000))
def test_a_printed_range_holds_all_of_the_range_and_can_be_exported(start_ms, length_ms):
    start, end = start_ms / 1000, (start_ms + length_ms) / 1000
    first, last = parse_range(format_range(start, end))
    assert start - 0.1 < first <= start + 1e-9 and end - 1e-9 <= last <= end + 0.1 + 1e-9


@given(st.lists(st.integers(0, 4000), min_size=2, max_size=12, unique=True))
def test_short_clips_grow_without_meeting_or_entering_an_excluded_range(milliseconds):
    ranges, edges = [(0, 2), (3, 9)], sorted(n / 1000 + (n >= 2000) for n in milliseconds)
    spans = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=False) if b <= 2 or a >= 3]
    grown = lengthened(spans, ranges, 0.5)
    walls = {0, 2, 3, 9}
    for at, ((start, end), (first, last)) in enumerate(zip(spans, grown, strict=True)):
        assert first <= start and end <= last and (last <= 2 or first >= 3)
        assert last - first <= max(end - start, 0.5) + 1e-6
        others = grown[:at] + spans[at + 1 :]
        assert all(b <= first or last <= a for a, b in others)
        hemmed_in = {first, last} <= walls | {edge for other in others for edge in other}
        assert hemmed_in or last - first >= 0.5 - 1e-6


def test_a_microphone_on_a_second_track_is_heard(library, timecoded, tmp_path):
    programs.need("ffmpeg")
    tracks = "-f lavfi -i anoisesrc=c=brown:a=0.1:d=3:seed=1 -f lavfi -i sine=1000:d=3"
    ffmpeg(
        "-i",
        timecoded,
        f"{tracks} -map 0 -map 1 -map 2 -t 3 -c:v copy -c:a aac",
        tmp_path / "obs.mkv",
    )
    second = sound(library.export_clip(tmp_path / "obs.mkv", 1, 2.5).path)[:48000]
    hertz = np.abs(np.fft.rfft(second)) / 24000
    assert hertz[1000] > 0.05 and hertz[20:200].mean() > 10 * hertz[5000:6000].mean()


def test_a_preview_of_the_busiest_picture_stays_within_its_bytes(tmp_path):
    programs.need("ffmpeg")
    video, noise = (
        tmp_path / "noise.mp4",
        "-f lavfi -i color=gray:s=320x180:d=4,noise=alls=100:allf=t",
    )
    ffmpeg(f"{noise} -f lavfi -i anoisesrc=d=4 {H264}", video)
    info = probe(video, lambda: None)
    assert (
        40_000
        < len(preview_mp4(video, info, (0, 4), Preview(320, 30, 100_000), lambda: None))
        < 100_000
    )


def test_a_picture_that_changes_shape_is_padded(library, tmp_path):
    programs.need("ffmpeg")
    square = "drawbox=x=(iw-100)/2:y=(ih-100)/2:w=100:h=100:c=red:t=fill"
    for n, size in enumerate(["320x180", "180x320"]):
        source = f"-f lavfi -i color=white:s={size}:r=10:d=3 -vf {square}"
        ffmpeg(f"{source} {H264} -output_ts_offset {3 * n}", tmp_path / f"{n}.ts")
    call = tmp_path / "call.ts"
    call.write_bytes(b"".join((tmp_path / f"{n}.ts").read_bytes() for n in range(2)))
    with av.open(library.export_clip(call, 1, 5).path) as clip:
        last = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)][-1]
    red = (last[..., 0] > 180) & (last[..., 1] < 90)
    assert last.shape == (180, 320, 3) and last[:, :100].max() < 20
    assert red.any(axis=0).sum() == pytest.approx(56, abs=2) == red.any(axis=1).sum()


@pytest.mark.parametrize(("rate", "timeline_rate"), [("30000/1001", 30000 / 1001), ("5", 30)])
def test_an_editor_reads_the_ranges_back(rate, timeline_rate, library, tmp_path):
    programs.need("ffmpeg")
    otio = programs.need_module("opentimelineio")
    video = tmp_path / "a & b é.mov"
    stamp = "-timecode 01:00:00:00" * (rate != "5")
    ffmpeg(
        f"-f lavfi -i color=s=32x32:r={rate}:d=70 -f lavfi -i anullsrc=r=8000 -t 70 {H264} {stamp}",
        video,
    )
    origin = 108000 / timeline_rate if stamp else 0
    for name, options in [("cut.otio", {}), ("cut.xml", {}), ("cut.edl", {"rate": timeline_rate})]:
        path = library.export_clip(video, ranges=["1:01-1:05", "2-3.5"], name=name).path
        timeline = otio.adapters.read_from_file(path, **options)
        clips = list(timeline.video_tracks()[0].find_clips())
        cuts = [(c.source_range.start_time, c.source_range.end_time_exclusive()) for c in clips]
        times = [time.to_seconds() - origin for cut in cuts for time in cut]
        assert times == pytest.approx([61, 65, 2, 3.5], abs=1 / 29)
        assert {clip.media_reference.target_url for clip in clips} == {video.as_uri()}
        assert len(timeline.audio_tracks()[0].find_clips()) == 2


def test_the_command_takes_a_path_and_overwrites_nothing(library, timecoded, tmp_path, monkeypatch):
    programs.need_module("opentimelineio")
    monkeypatch.setenv("KEYCLIPS_HOME", str(library.settings.home))
    target = tmp_path / "new" / "cut.edl"
    printed = programs.cli(
        "export", timecoded, "--ranges", "1-2", "4-5", "--format", "edl", "--out", target, "--json"
    )
    assert json.loads(printed.stdout)["path"] == str(target)
    before = target.read_text()
    for arguments, cause in [
        ({"out": target}, "exists"),
        ({"out": timecoded}, "exists"),
        ({"out": target / "cut.mp4"}, "not a folder"),
        ({"out": tmp_path / "cut.mov"}, "must end in"),
        ({"out": tmp_path / "cut.mp4", "format": "edl"}, "End it in .edl"),
        ({"ranges": ["1-2"]}, "not both"),
    ]:
        with pytest.raises(InputError, match=cause):
            library.export_clip(timecoded, 1, 2, **arguments)
    beside = library.export_clip(timecoded, 1, 2, name="cut", format="edl", out=target.parent)
    assert beside.path.endswith("cut (2).edl") and target.read_text() == before


def test_an_mcp_caller_writes_only_into_the_export_folder(timecoded, tmp_path, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_HOME", str(tmp_path))
    monkeypatch.setenv("KEYCLIPS_ALLOWED_DIRS", str(timecoded.parent))
    asked = {"video": timecoded, "ranges": ["1-1.2", "3-3.2"]}
    with connect() as server:
        for name in (
            "../up",
            str(tmp_path / "x"),
            "a\\b",
            "c:x",
            ".hidden",
            "..",
            "NUL",
            " ",
            "x" * 300,
        ):
            assert "plain file name" in server.error("export_clip", **asked, name=name)
        assert "Unknown argument 'out'" in server.error("export_clip", **asked, out=tmp_path)
        written = server.finish("export_clip", **asked, name="take 1.5")["path"]
    assert written == str(tmp_path / "exports" / "take 1.5.mp4")
