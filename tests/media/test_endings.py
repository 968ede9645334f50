"""A cut-off download says so in every container, and a whole file never does."""

import pytest

from keyclips.media.probe import probe
from tests.support.variants import ffmpeg

RECIPES = {
    "stream.ts": "-an -c copy",
    "camcorder.m2ts": "-an -c copy",
    "old.avi": "-an -c copy",
    "flash.flv": "-an -c copy",
    "program.mpg": "-c:v mpeg2video -c:a mp2",
    "disc.vob": "-c:v mpeg2video -c:a pcm_s16be -ar 48000 -f dvd",
    "video-cd.mpg": "-target pal-vcd",
    "windows.wmv": "-c:v wmv2 -c:a wmav2",
    "theora.ogv": "-c:v libtheora -c:a libvorbis",
    "loop.gif": "-r 5 -s 160x90",
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_cut_off_download_says_so(name, variants, tmp_path):
    path = tmp_path / name
    ffmpeg("-i", variants / "plain.mp4", RECIPES[name], path)
    assert probe(path).warning is None
    # Half of a Video CD is a whole number of packs, and a cut between packets cannot be seen.
    into_a_packet = 1000 if name == "video-cd.mpg" else 0
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + into_a_packet | 1])
    info = probe(path)
    assert 8 < info.duration < 12 and "partial" in info.warning


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        ("program.mpg", b"\x00\x00\x01\xb9" + bytes(500)),
        ("program.mpg", b"TAG" + bytes(125)),
        ("theora.ogv", b"TAG" + bytes(125)),
        ("windows.wmv", bytes(500)),
        ("loop.gif", b"\r\n"),
    ],
    ids=["end code", "tagged MPEG", "tagged Ogg", "padding", "line break"],
)
def test_bytes_after_the_end_are_not_a_cut(name, extra, variants, tmp_path):
    path = tmp_path / name
    ffmpeg("-i", variants / "plain.mp4", RECIPES[name], "-t 2", path)
    path.write_bytes(path.read_bytes() + extra)
    assert probe(path).warning is None


def test_the_agent_is_told(variants, tmp_path, server):
    path = tmp_path / "windows.wmv"
    ffmpeg("-i", variants / "plain.mp4", RECIPES[path.name], path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (video,) = server.call("index_video", path=path)["videos"]
    assert "The file is partial" in video["warning"]
