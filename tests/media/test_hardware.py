"""Hardware decoding. Without a device, a software decoder that gives a device's layout stands in."""

import errno

import av
import numpy as np
import pytest

from keyclips.media import hardware
from keyclips.media.frames import FrameReader
from keyclips.media.probe import probe
from keyclips.models import nvidia
from keyclips.settings import Settings
from keyclips.store.tracks import Track
from keyclips.tracks.frames import open_decoder
from keyclips.tracks.kind import Work

TIMES = np.arange(0, 3, 0.1).tolist()
QUICK = {"preset": "ultrafast"}
HDR = {"color_trc": "smpte2084", "colorspace": "bt2020nc", "color_primaries": "bt2020"}
ENCODINGS = {
    "h264": ("libx264", "yuv420p", {"preset": "veryfast"}),
    "full range": ("libx264", "yuvj420p", QUICK),
    "hdr": ("libx265", "yuv420p10le", QUICK | HDR | {"x265-params": "log-level=none"}),
    "mpeg4": ("mpeg4", "yuv420p", {}),
}


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """Made with PyAV, since a machine with a GPU may have no ffmpeg."""
    folder = tmp_path_factory.mktemp("hd")
    for name, (codec, layout, options) in ENCODINGS.items():
        with (
            av.open("testsrc2=size=1280x720:rate=10:duration=3", format="lavfi") as source,
            av.open(folder / f"{name}.mp4", "w") as film,
        ):
            stream = film.add_stream(codec, 10, options | {"g": "10"}, width=1280, height=720)
            stream.codec_context.pix_fmt = layout
            for frame in source.decode():
                frame.pict_type = 0  # or every frame would be a keyframe, as in the source
                film.mux(stream.encode(frame))
            film.mux(stream.encode())
    return {name: folder / f"{name}.mp4" for name in ENCODINGS}


class Device:
    def __init__(self, name, fails_from=None, is_wrong=False):
        codec = av.CodecContext.create(name, "r")
        vars(self).update(codec=codec, fails_from=fails_from, is_wrong=is_wrong, packets=[])

    def __getattr__(self, name):
        return getattr(self.codec, name)

    def __setattr__(self, name, value):
        setattr(self.codec, name, value)

    def decode(self, packet):
        self.packets.append(packet)
        if self.fails_from is not None and len(self.packets) > self.fails_from:
            raise av.FFmpegError(errno.EIO, "the device has failed")
        return [self._fetched(frame) for frame in self.codec.decode(packet)]

    def _fetched(self, frame):
        layout, levels = "p010le" if "10" in frame.format.name else "nv12", frame.color_range
        frame = frame.reformat(format=layout, src_color_range=levels, dst_color_range=levels)
        if self.is_wrong:
            frame.planes[1].update(bytes(frame.planes[1].buffer_size))
        return frame


def plug_in(monkeypatch, **faults):
    monkeypatch.setattr(hardware, "open_codec", lambda name, device: Device(name, **faults))


def accelerated(path):
    return hardware.AcceleratedReader(path, probe(path, lambda: None), lambda: None, 1, "auto")


def frames_from_the_device(path):
    """How many there were. Every frame and time must be those of software."""
    with accelerated(path) as reader, FrameReader(path, probe(path, lambda: None)) as software:
        for ours, right in zip(reader.frames_at(TIMES), software.frames_at(TIMES), strict=True):
            assert ours.seconds == right.seconds
            assert np.array_equal(ours.rgb((224, 224)), right.rgb((224, 224)))
            assert np.array_equal(ours.gray(ours.size), right.gray(right.size))
        assert reader.met_damage == software.met_damage
    return reader.from_device


@pytest.mark.parametrize("name", ["h264", "full range", "hdr"])
def test_a_device_gives_the_frames_of_software(name, films, monkeypatch):
    plug_in(monkeypatch)
    assert frames_from_the_device(films[name]) == len(TIMES)


@pytest.mark.skipif(hardware.open_codec("h264", "auto") is not None, reason="there is a device")
def test_without_a_device_software_decodes(films):
    assert frames_from_the_device(films["h264"]) == 0


def test_a_codec_that_devices_may_round_otherwise_stays_in_software(films, monkeypatch):
    plug_in(monkeypatch)
    assert frames_from_the_device(films["mpeg4"]) == 0


@pytest.mark.parametrize(
    "fault", [{"fails_from": 0}, {"is_wrong": True}], ids=["profile", "pixels"]
)
def test_a_device_that_refuses_or_garbles_a_stream_is_not_used(fault, films, monkeypatch):
    plug_in(monkeypatch, **fault)
    assert frames_from_the_device(films["h264"]) == 0


def test_software_goes_on_where_a_device_fails(films, monkeypatch):
    plug_in(monkeypatch, fails_from=16)
    assert 5 < frames_from_the_device(films["h264"]) < 17


def test_two_readers_share_the_device_and_one_that_stops_gives_up_its_turn(films, monkeypatch):
    plug_in(monkeypatch)
    with accelerated(films["h264"]) as first, accelerated(films["h264"]) as second:
        begun = [reader.frames_at(TIMES) for reader in (first, second)]
        assert all(map(next, begun)) and frames_from_the_device(films["h264"]) == 0
    assert frames_from_the_device(films["h264"]) == len(TIMES)


@pytest.mark.parametrize(
    ("settings", "crashes", "is_used"),
    [
        ({}, 0, True),
        ({}, 1, False),
        ({"device": "cpu"}, 0, False),
        ({"hardware_decoding": False}, 0, False),
    ],
)
def test_settings_and_crashes_switch_it_off(settings, crashes, is_used, films):
    track, path = Track(1, "v", "picture", "", None, 1, crashes=crashes), films["h264"]
    work = Work(track, path, probe(path, lambda: None), Settings(**settings), None, print)
    with open_decoder(work, lambda: None, 1) as reader:
        assert isinstance(reader, hardware.AcceleratedReader) == is_used


@pytest.mark.gpu
@pytest.mark.skipif(not nvidia.card(), reason="no GPU")
@pytest.mark.parametrize("name", ["h264", "full range", "hdr"])
def test_a_real_card_gives_the_frames_of_software(name, films):
    assert frames_from_the_device(films[name]) == len(TIMES)
