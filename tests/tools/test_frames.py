import numpy as np
import pytest
from PIL import Image

import keyclips
from examples.sample_video import write
from keyclips.media.images import from_jpeg
from tests.support.timecode import read_timecode
from tests.support.videos import stated_time


def test_frames_come_at_any_rate_up_to_the_videos_own(home, timecoded):
    spread = keyclips.get_clip_frames(timecoded, 2, "0:10", max_frames=4, labels=False)
    assert [frame.seconds for frame in spread.frames] == [2, 4, 6, 8]
    assert "4 of about 200 frames" in spread.notes[0]
    every = keyclips.get_clip_frames(timecoded, 7, 7.2, max_frames=50, labels=False)
    stated = [stated_time(jpeg) for jpeg in every.images]
    assert stated == [frame.seconds for frame in every.frames] == [7, 7.04, 7.08, 7.12, 7.16]
    assert keyclips.list_videos().videos == []


def test_a_label_lies_outside_the_picture_and_nothing_is_enlarged(home, timecoded):
    (jpeg,) = keyclips.get_clip_frames(timecoded, 5, max_side=4000).images
    image = from_jpeg(jpeg)
    assert image.size == (640, 380)
    assert read_timecode(image.crop((0, 20, 640, 380))).seconds == 5
    assert np.asarray(image.crop((0, 0, 60, 18)).convert("L")).max() > 180


def test_a_crop_is_enlarged(home, timecoded):
    result = keyclips.get_clip_frames(
        timecoded, crop=(0.3, 0, 0.6, 0.2), max_side=600, labels=False
    )
    image = from_jpeg(result.images[0])
    assert image.size == (600, 225) and image.getpixel((300, 100)) == pytest.approx(
        (30, 200, 60), abs=8
    )


def test_a_sheet_holds_the_frames_in_reading_order(home, timecoded):
    result = keyclips.get_clip_frames(timecoded, 0, 12, max_frames=6, layout="sheet", labels=False)
    (sheet,), width, height = (
        map(from_jpeg, result.images),
        result.frames[0].width,
        result.frames[0].height,
    )
    corners = [(x, y) for y in range(0, sheet.height, height) for x in range(0, sheet.width, width)]
    tiles = [sheet.crop((x, y, x + width, y + height)) for x, y in corners]
    assert [read_timecode(tile).seconds for tile in tiles] == [0, 2, 4, 6, 8, 10]


def test_results_stay_within_the_clients_limits_and_say_what_was_left_out(server, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (1300, 2400, 3), np.uint8)
    video = write(tmp_path / "noise.mp4", [Image.fromarray(noise)] * 14, fps=1)
    many = server.call("get_clip_frames", video=video, end=14, max_frames=100, max_side=4000)
    assert len(many.images) == len(many["frames"]) == 12
    assert [image.width for image in many.images] == [frame["width"] for frame in many["frames"]]
    assert "12 images" in many["notes"][0] and "smaller" in " ".join(many["notes"])
    one = server.call("get_clip_frames", video=video, max_side=4000)
    assert max(one.images[0].size) <= 2000
