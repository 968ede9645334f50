import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from keyclips.errors import MediaError
from keyclips.media import frame_cache
from keyclips.media.frame_cache import CachedReader, FrameCache
from keyclips.media.frames import FrameReader
from keyclips.media.probe import probe
from tests.support import videos


def read(cache, path, times, folder, keep=()):
    """The frames as plain values, and whether the file was opened."""
    opened = []

    def decode():
        opened.append(path)
        return FrameReader(path, probe(path))

    with CachedReader(cache, path, folder, decode, keep) as reader:
        frames = [f and (f.seconds, f.rgb().tobytes()) for f in reader.frames_at(times)]
    return frames, bool(opened)


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """Three minutes in which a few rows change each second."""
    pictures = np.zeros((180, 48, 64, 3), np.uint8)
    for second in range(180):
        pictures[second:, second % 48] = (second, 255 - second, 90)
    return videos.write(
        tmp_path_factory.mktemp("long") / "long.mp4", map(Image.fromarray, pictures), fps=1
    )


def test_every_awkward_file_gives_the_same_pixels_and_times_again(variants, tmp_path):
    from_the_cache = 0
    for path in sorted(variants.iterdir()):
        try:
            if probe(path).picture_end < 4:
                continue
        except MediaError:
            continue
        cache = FrameCache()
        decoded, _ = read(cache, path, [0, 1, 2, 3], tmp_path, keep=[0])
        again, was_opened = read(cache, path, [0, 2, 2, 3], tmp_path)
        assert again == [decoded[second] for second in (0, 2, 2, 3)], path.name
        from_the_cache += not was_opened
    assert from_the_cache > 30 and not any(tmp_path.iterdir())


def test_times_that_were_not_kept_are_decoded_in_their_turn(long, tmp_path):
    cache, times = FrameCache(), [3, 59, 60, 60.5, 100, 119, 120, 179]
    decoded, _ = read(cache, long, times, tmp_path)
    read(cache, long, range(180), tmp_path, keep=[0, 1])
    assert read(cache, long, times, tmp_path) == (decoded, True)
    assert read(cache, long, [59, 100], tmp_path) == ([decoded[1], decoded[4]], False)


def test_a_full_cache_keeps_the_start_of_the_video_and_drops_other_videos(
    long, tmp_path, monkeypatch
):
    monkeypatch.setattr(frame_cache, "_MOST_MINUTES", 2)
    cache, other = FrameCache(), shutil.copy(long, tmp_path / "other.mp4")
    for path in (other, long):
        read(cache, path, range(180), tmp_path, keep=range(3))
    assert [bool(cache.find(long, time)) for time in (30, 90, 150)] == [True, False, True]
    assert not any(cache.find(other, time) for time in range(180))


def test_a_disk_that_is_nearly_full_is_left_alone(long, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_000_000))
    cache = FrameCache()
    first, _ = read(cache, long, range(5), tmp_path, keep=[0])
    assert read(cache, long, range(5), tmp_path) == (first, True)
