import math
import random
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageDraw, ImageFont

from examples.sample_video import photograph, write
from keyclips.states import ClockSource
from keyclips.tracks.clock import fitting
from keyclips.wall_clock import WallClock, wall_seconds
from tests.support.clients import connect

START = datetime(2019, 3, 22, 10, 58, 30)


@given(
    st.integers(0, 10**6), st.sampled_from([-3600, -45, 7, 600, 86400]), st.sampled_from([1, 1, 30])
)
def test_misreadings_drop_out_and_a_jump_is_kept(seed, jump, rate):
    chance = random.Random(seed)
    first, jump = wall_seconds(START) + chance.random(), jump * rate

    def truth(seconds):
        return first + rate * seconds + jump * (seconds >= 300)

    readings = [(t, math.floor(truth(t))) for t in (n * 10 + chance.random() for n in range(60))]
    for at in chance.sample(range(60), 8):
        readings[at] = (
            readings[at][0],
            readings[at][1] + chance.choice([-1, 1]) * chance.choice([60, 600, 7200]) * rate,
        )
    runs, found_rate = fitting.agreeing_runs(readings)
    clock = WallClock(ClockSource.PICTURE, fitting.fitted(runs, found_rate, 600))
    assert len(clock.runs) == 2
    for seconds in (*range(50, 250, 7), *range(350, 550, 7)):
        shown = wall_seconds(datetime.fromisoformat(clock.at(seconds)))
        assert shown == pytest.approx(truth(seconds), abs=2 if rate == 1 else 3)


def test_a_date_that_stands_still_is_no_clock():
    assert fitting.agreeing_runs([(n / 4, wall_seconds(START)) for n in range(100)])[0] == []


def test_a_clock_on_the_picture_beats_the_name_and_keeps_its_jump(home, tmp_path, monkeypatch):
    monkeypatch.delenv("KEYCLIPS_SCREEN_TEXT")
    view = photograph("rocket", (480, 270))

    def frames():
        for number in range(80):
            shown = START + timedelta(seconds=number // 2 + 600 * (number >= 50))
            text = "22-03-2019 18:58:39" if number // 2 == 9 else f"{shown:%d-%m-%Y %H:%M:%S}"
            picture = view.copy()
            ImageDraw.Draw(picture).text((10, 6), text, "white", ImageFont.load_default(18))
            yield picture

    video = write(tmp_path / "export 2020-01-01 12-00-00.mp4", frames(), 2)
    with connect() as server:
        (frame,) = server.call("get_clip_frames", video=video, start="2019-03-22T11:09:00")[
            "frames"
        ]
        assert (frame["seconds"], frame["at"]) == (30, "2019-03-22T11:09:00")
        assert server.call("get_clip_frames", video=video, start=9)["frames"][0]["at"].endswith(
            "10:58:39"
        )
        refusal = server.error("get_clip_frames", video=video, start="2019-03-22T11:00:00")
        assert "to 2019-03-22T10:58:55, 2019-03-22T11:08:55 to" in refusal
        chosen = server.finish(
            "select_key_clips",
            video=video,
            query="a rocket",
            exclude=["2019-03-22T10:00:00-2019-03-22T11:09:00"],
        )
        assert all(clip["start_at"] >= "2019-03-22T11:09:00" for clip in chosen["clips"])
        (status,) = server.call("list_videos", before="2019-03-23")["videos"]
    assert (status["recorded_at"], status["recorded_at_source"]) == (START.isoformat(), "picture")
