"""Real OCR on drawn frames."""

import tempfile
from pathlib import Path

import av
import numpy as np
import pytest
import yaml
from PIL import Image, ImageDraw, ImageFont

from keyclips.media.info import MediaInfo
from keyclips.media.picture import Frame, Painter
from keyclips.models import screen, screen_scripts
from keyclips.models.screen_scripts import OtherScripts
from keyclips.present.screen import changes
from keyclips.tracks.screen.reader import LineReader
from keyclips.tracks.screen.watcher import Watcher

pytestmark = pytest.mark.models
_folder = tempfile.TemporaryDirectory()
CONVERTED = Path(_folder.name)
CREDITS = ["Camera First Unit", "Sound Second Unit", "Editing Cutting Room", "Music Town Band"]


@pytest.fixture(autouse=True)
def no_downloads(tmp_path, monkeypatch):
    """The hub's client is offline, and its cache is an empty folder."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))


def drawn(*texts, font=None):
    """Each text with its x and y."""
    picture = Image.new("RGB", (640, 360), "white")
    for text, x, y in texts:
        ImageDraw.Draw(picture).text((x, y), text, "black", font or ImageFont.load_default(28))
    return picture


def watch(pictures):
    watcher, painter = Watcher(LineReader(CONVERTED, OtherScripts(30))), Painter(MediaInfo(1), 1)
    for time, picture in enumerate(pictures):
        watcher.see(time, Frame(time, av.VideoFrame.from_image(picture), painter))
    return watcher, watcher.cues_until(len(pictures))


@pytest.mark.parametrize("speed", [23, 60, 110])
def test_rolling_credits_are_read_once_each_and_in_order(speed):
    seconds = 300 // speed + 2
    rolled = [
        [(t, 90, 360 - speed * s + 45 * n) for n, t in enumerate(CREDITS)] for s in range(seconds)
    ]
    _, cues = watch([drawn(*texts) for texts in rolled])
    assert len(cues) == 4
    assert "\n".join(s.text for s in changes.segments(cues, 0)).split("\n") == CREDITS


def test_a_ticker_is_one_line():
    news = "Markets fall as oil climbs to a record. Storm warning for the northern coast"
    _, cues = watch([drawn((news, 640 - 130 * second, 300)) for second in range(10)])
    assert [cue.text for cue in cues] == [news]


def test_a_line_is_recognised_once_but_a_changed_digit_is_noticed(monkeypatch):
    calls, read = [], screen.Recogniser.read
    monkeypatch.setattr(screen.Recogniser, "read", lambda *args: calls.append(1) or read(*args))
    shown = [("Part XK-4478", 40, 40), ("Part XK-4478", 300, 250), ("Part XK-4473", 300, 250)]
    _, cues = watch([drawn(text) for text in shown for _ in range(3)])
    assert [cue[:3] for cue in cues] == [(3 * n, 3 * n + 3, t[0]) for n, t in enumerate(shown)]
    assert len(calls) == 2


def test_a_line_that_is_typed_is_kept_as_it_ends_up():
    text = "return the finished widget"
    _, cues = watch([drawn((text[:count], 40, 40)) for count in range(5, 50, 5)])
    assert [cue.text for cue in cues] == [text]


@pytest.fixture
def russian():
    from matplotlib.font_manager import findfont

    font = ImageFont.truetype(findfont("DejaVu Sans"), 36)
    return [drawn(("Platform seven", 40, 40), ("Расписание поездов", 40, 140), font=font)] * 2


def test_a_script_without_its_model_is_reported(russian):
    watcher, cues = watch(russian)
    assert [cue.text for cue in cues] == ["Platform seven"] and watcher.unread == [0]


def test_another_scripts_model_is_loaded_with_its_own_characters(tmp_path, monkeypatch):
    """The bundled network stands in, with a list in which its Latin letters are Arabic ones."""
    model = screen.bundled_model("rec")
    letters = str.maketrans("abc", "\u0627\u0628\u062c")
    characters = [c.translate(letters) for c in screen.bundled(CONVERTED)[1].characters[1:-1]]
    (tmp_path / "inference.onnx").write_bytes(model.read_bytes())
    (tmp_path / "inference.yml").write_text(
        yaml.dump({"PostProcess": {"character_dict": characters}})
    )
    monkeypatch.setattr(screen_scripts, "MODELS", {"ARABIC": str(tmp_path)})
    line = np.asarray(drawn(("125 cab", 8, 4)))[:40, :120]
    assert OtherScripts(30).in_any(line, 0.8)[1].text == "bac 125".translate(letters)
