"""One fixed camera with sensor noise, a running clock and changing light, and a few visitors."""

import io
import math

import numpy as np
import pytest
from PIL import Image, ImageDraw

import keyclips
from examples.sample_video import photograph, write
from tests.conftest import enter_home
from tests.support.stored import sql

pytestmark = pytest.mark.models

LEFT, RIGHT = [0, 0, 0.5, 1], [0.5, 0, 1, 1]
CAT = [520 / 640, 260 / 360, 630 / 640, 350 / 360]
VISITS = [
    ("chelsea", (520, 260), 11, 13),
    ("coffee", (40, 30), 28, 30),
    ("chelsea", (520, 260), 75, 77),
    ("astronaut", (60, 230), 125, 145),  # early in her minute, and she stays
]


def frames(fps):
    noise = np.random.default_rng(0).normal(0, 2, (5, 360, 640, 3)).astype(np.float32)
    view, small = photograph("rocket"), {name: photograph(name, (110, 90)) for name, *_ in VISITS}
    for number in range(145 * fps):
        picture, time = view.copy(), number / fps
        for name, corner, start, end in VISITS:
            if start <= time < end:
                picture.paste(small[name], corner)
        light = np.float32(np.interp(time, [35, 55, 95, 95.1], [1, 0.7, 0.7, 1.1]))
        lit = np.asarray(picture) * light + noise[number % 5]
        picture = Image.fromarray(lit.clip(0, 255).astype(np.uint8))
        ImageDraw.Draw(picture).text(
            (470, 8), f"12:{time // 60:02.0f}:{time % 60:04.1f}", font_size=20
        )
        yield picture


@pytest.fixture(scope="module")
def yard(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("yard")
    video = write(folder / "yard.mp4", frames(2), 2)
    with pytest.MonkeyPatch.context() as patch:
        enter_home(patch, folder / "home", encoder, [folder])
        with keyclips.Library(index_until="ready") as library:
            library.index_video(video, until="ready")
            yield library


def best(result):
    return min(result.clips, key=lambda clip: clip.rank)


def holds(box, inner):
    x, y = (inner[0] + inner[2]) / 2, (inner[1] + inner[3]) / 2
    return box[0] < x < box[2] and box[1] < y < box[3] and box[2] - box[0] < 0.5


@pytest.mark.parametrize(
    ("query", "ranges"),
    [
        ("a cat", [[11, 13], [75, 77]]),
        ("una taza de café", [[28, 30]]),
        ("an astronaut", [[125, 145]]),
    ],
)
def test_small_things_match_and_are_counted(query, ranges, yard):
    result = yard.select_key_clips("yard.mp4", query)
    assert result.match == "strong" and np.rint(result.matching_ranges).tolist() == ranges
    for clip in result.clips:
        is_evidence = any(start <= clip.peak_seconds < end for start, end in ranges)
        assert (clip.match == "strong") == is_evidence


def test_a_clips_box_is_on_the_thing_and_is_a_crop(yard):
    result = yard.select_key_clips("yard.mp4", "a cat")
    clip = best(result)
    assert holds(clip.box, CAT)
    (close,) = yard.get_clip_frames("yard.mp4", clip.peak_seconds, crop=clip.box).frames
    assert close.seconds == clip.peak_seconds
    sheet = np.asarray(Image.open(io.BytesIO(result.images[0])), int)
    assert (np.abs(sheet - (255, 204, 51)).max(axis=2) < 60).sum(axis=1).max() > 40  # its outline


def test_a_region_leaves_the_rest_of_the_frame_out(yard):
    assert yard.select_key_clips("yard.mp4", "a cat", region=RIGHT).match == "strong"
    assert yard.select_key_clips("yard.mp4", "a cat", region=LEFT).match == "none"
    assert yard.search_videos("a cup of coffee", region=RIGHT).match == "none"
    with pytest.raises(keyclips.KeyclipsError, match="whole frames only"):
        yard.select_key_clips("yard.mp4", "a cat", region=LEFT, strategy="f2c")


def test_a_crop_of_an_example_finds_the_same_thing_again(yard):
    moments = yard.search_videos(image="yard.mp4@11", crop=CAT).moments[:2]
    assert sorted((m.start_seconds, math.ceil(m.end_seconds)) for m in moments) == [
        (11, 13),
        (75, 77),
    ]
    assert all(holds(moment.box, CAT) and moment.match == "strong" for moment in moments)


def test_only_an_index_that_could_see_a_thing_denies_it(yard):
    assert yard.select_key_clips("yard.mp4", "a giraffe").match == "none"
    whole_frames = yard.select_key_clips("yard.mp4", "a giraffe", strategy="f2c")
    assert whole_frames.match == "weak" and "too little" in " ".join(whole_frames.notes)


def test_activity_is_the_visitors_and_not_the_light_the_noise_or_the_clock(yard):
    result = yard.find_activity("yard.mp4")
    assert [event.start_seconds for event in result.events] == [11, 28, 75, 125]
    assert holds(result.events[0].box, CAT) and len(result.images) == 1
    assert [e.start_seconds for e in yard.find_activity("yard.mp4", region=RIGHT).events] == [
        11,
        75,
    ]
    assert [e.rank for e in yard.find_activity("yard.mp4", limit=1).events] == [1]
    still = yard.find_activity("yard.mp4", 32, 70)
    assert (still.events, still.images) == ([], [])


def test_a_track_without_regions_still_answers_and_denies_nothing(yard, tmp_path):
    sql(yard.settings.home, f"VACUUM INTO '{tmp_path / 'index.db'}'")
    (tmp_path / "models").symlink_to(yard.settings.home / "models")
    with keyclips.Library(tmp_path, index_until="ready") as old:
        with old.store.write() as db:
            db.execute("UPDATE chunks SET regions = NULL")
        assert best(old.select_key_clips("yard.mp4", "a cat")).peak_seconds in (11, 12, 75, 76)
        result = old.select_key_clips("yard.mp4", "a giraffe", region=LEFT)
        assert result.match == "weak" and "`region` was ignored" in " ".join(result.notes)
