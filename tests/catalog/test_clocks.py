"""The recording's own clock, from tags and names; and the file's own chapters."""

import time
from datetime import datetime

import pytest

from keyclips import KeyclipsError, dates
from tests.support import programs, videos
from tests.support.sounds import recording, said
from tests.support.variants import ffmpeg


@pytest.fixture(autouse=True)
def _two_hours_east_of_utc():
    if not hasattr(time, "tzset"):
        pytest.skip("the time zone cannot be set")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("VID_20190322_105930", ["2019-03-22T10:59:30"]),
        ("ch01_20190322105930", ["2019-03-22T10:59:30"]),
        ("2019-03-22 10-59-30", ["2019-03-22T10:59:30"]),
        ("DJI_20190322105930_0001_D", ["2019-03-22T10:59:30"]),
        ("2019_0322_105930_001", ["2019-03-22T10:59:30"]),
        ("Screen Recording 2019-03-22 at 1.59.30\u202fPM", ["2019-03-22T13:59:30"]),
        ("Screencast from 22-03-2019 10:59:30", ["2019-03-22T10:59:30"]),
        ("PXL_20190322_085930123", ["2019-03-22T10:59:30+02:00"]),
        ("GMT20190322-085930_Recording_640x360", ["2019-03-22T10:59:30+02:00"]),
        ("gate 03.04.2019 10.59.30", ["2019-03-04T10:59:30", "2019-04-03T10:59:30"]),
        ("VID-20190322-WA0007", ["2019-03-22T00:00:00"]),
        ("IMG_2019", []),
        ("order 120190322999", []),
        ("20191399_105930", []),
        ("plan for 2099-01-01", []),
    ],
)
def test_dates_in_names(name, meant):
    assert [moment.isoformat() for moment in dates.read_in_name(name)[0]] == meant


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("22-03-201910:59:30", ["2019-03-22T10:59:30"]),
        ("CAM 1 2019/03/04 10:59:30", ["2019-03-04T10:59:30"]),
        ("03/22/2019 01:59:30 PM", ["2019-03-22T13:59:30"]),
        ("12:00:05 AM Mar 4, 2019", ["2019-03-04T00:00:05"]),
        ("2019年03月04日 星期一 10:59:30", ["2019-03-04T10:59:30"]),
        ("03-04-2019 Mon 10:59:30", ["2019-03-04T10:59:30"]),
        ("03-04-2019 10:59:30", ["2019-03-04T10:59:30", "2019-04-03T10:59:30"]),
        ("01-01-1970 00:00:12", []),
        ("00:10:59:12", []),
    ],
)
def test_dates_on_the_picture(text, meant):
    found = {dates.read_on_screen(text, order) for order in dates.ORDERS} - {None}
    assert sorted(moment.isoformat() for moment in found) == meant


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("a", {"creation_time": "2019-03-22T08:59:30Z"}, ("2019-03-22T10:59:30+02:00", "tags")),
        (
            "a",
            {"com.apple.quicktime.creationdate": "2019-03-22T10:59:30-0700"},
            ("2019-03-22T10:59:30-07:00", "tags"),
        ),
        (
            "a",
            {"creation_time": "2019-03-22T08:59:30Z", "com.android.version": "14"},
            ("2019-03-22T10:59:20+02:00", "tags"),
        ),
        (
            "20190322_105930",
            {"creation_time": "2019-03-22T10:59:31Z"},
            ("2019-03-22T10:59:30", "name"),
        ),
        ("party 2019-03-22", {}, ("2019-03-22", "name")),
        ("a", {"creation_time": "1970-01-01T00:00:01Z"}, (None, "none")),
    ],
)
def test_a_status_says_when_and_how_it_is_known(name, tags, expected, library, tmp_path):
    programs.need("ffmpeg")
    options = " ".join(f"-metadata {key}={value}" for key, value in tags.items())
    path = tmp_path / f"{name}.m4a"
    ffmpeg("-f lavfi -i sine=d=10 -movflags use_metadata_tags", options, path)
    (video,) = library.index_video(path).videos
    assert (video.recorded_at, video.recorded_at_source) == expected


def test_times_go_in_and_come_out_by_the_recordings_clock(library, tmp_path):
    call = recording(tmp_path / "call 2019-03-22 23-59-50.wav", seconds=30)
    videos.srt(call.with_suffix(".srt"), (1, 3, "before midnight"), (20, 22, "after midnight"))
    for start in ("2019-03-23T00:00:05", "2019-03-22T22:00:05Z", datetime(2019, 3, 23, 0, 0, 5)):
        (segment,) = library.get_transcript(call, start).segments
        assert (segment.start_seconds, segment.start_at) == (20, "2019-03-23T00:00:10")
    early = library.get_transcript(call, "2019-03-22T23:00", "2019-03-23T00:00")
    assert said(early) == ["before midnight"]
    (moment,) = library.search_videos("midnight", after="2019-03-23").moments
    assert (moment.text, moment.end_at) == ("after midnight", "2019-03-23T00:00:12")
    with pytest.raises(KeyclipsError, match="covers 2019-03-22T23:59:50 to 2019-03-23T00:00:20"):
        library.get_transcript(call, "2019-03-22T10:59:30")
    with pytest.raises(KeyclipsError, match="it has no clock"):
        library.get_transcript(recording(tmp_path / "undated.wav", seed=1), "2019-03-22T10:59:30")


def test_the_library_is_narrowed_by_folder_and_date(library, tmp_path):
    names = ["a/2019-03-19 09-00-00", "a/2019-03-20", "ab/03-04-2019 09-00-00", "ab/undated"]
    for seed, name in enumerate(names):
        recording(tmp_path / f"{name}.wav", says="hello", seed=seed)
    ambiguous = library.index_video(tmp_path, until="complete").videos[2]
    assert ambiguous.recorded_at is None and "day and month" in ambiguous.warning

    def listed(**filters):
        result = library.list_videos(**filters)
        found = {moment.name for moment in library.search_videos("hello", **filters).moments}
        kept = [
            n
            for n, name in enumerate(names)
            if any(name in v.path.replace("\\", "/") for v in result.videos)
        ]
        assert len(found) == result.total == len(kept)
        return kept, " ".join(result.notes)

    assert listed(folder=tmp_path / "a") == ([0, 1], "")
    assert listed(after="2019-03-19", before="2019-03-20")[0] == [0]
    assert listed(after="2019-03-20", before="2019-03-20")[0] == [1]
    assert listed(after="2019-03-19T09:00:10", before="2019-03-20T00:00:01")[0] == [1]
    kept, notes = listed(after="2019-04-01")
    assert kept == [2] and "ambiguous" in notes and "not known: 1 (undated.wav)" in notes
    with pytest.raises(KeyclipsError, match="give a date"):
        library.list_videos(after="last Tuesday")


def test_embedded_chapters_are_the_overview_and_can_be_searched(library, tmp_path):
    programs.need("ffmpeg")
    titles = ["Choosing a chisel", "Sharpening", "Cutting the joint"]
    blocks = (
        f"[CHAPTER]\nTIMEBASE=1/1\nSTART={6 * n}\nEND={6 * n + 6}\ntitle={t}\n"
        for n, t in enumerate(titles)
    )
    (tmp_path / "chapters.txt").write_text(";FFMETADATA1\n" + "".join(blocks))
    lesson = tmp_path / "lesson.m4a"
    ffmpeg("-f lavfi -i sine=d=18 -i", tmp_path / "chapters.txt", "-map_chapters 1", lesson)
    chapters = library.get_overview(lesson).chapters
    assert [(round(c.start_seconds), c.title) for c in chapters] == [
        *zip([0, 6, 12], titles, strict=True)
    ]
    assert [c.title for c in library.get_overview(lesson, 8, 14).chapters] == titles[1:]
    best = library.search_videos("sharpening").moments[0]
    assert (best.source, round(best.start_seconds), best.match) == ("chapters", 6, "strong")
