import random

import pytest

from keyclips.present.screen import changes
from keyclips.results import Cue

CODE = ["class Basket {", "  void add(item) {", "    items.add(item);", "  }", "}"]
MENU = ["Explorer", "android", "build", "linux", "windows", "pubspec.yaml"]


def lines(texts, x=0.3, y=0.2, start=0, end=10, pitch=0.04):
    """As a monospaced font would place them."""
    cues = []
    for row, text in enumerate(texts):
        left, top = x + 0.01 * (len(text) - len(text.lstrip())), y + pitch * row
        box = (left - 0.0025, top, x + 0.01 * len(text) + 0.0025, top + 0.03)
        cues.append(Cue(start, end, text.strip(), box=box))
    return cues


def read(cues, start=0, **options):
    cues = sorted((cue for cue in cues if cue.end > start), key=lambda cue: cue.start)
    return [segment.text for segment in changes.segments(cues, start, **options)]


@pytest.mark.parametrize("seed", range(5))
def test_panes_come_one_after_another_with_indentation_and_no_line_numbers(seed):
    numbers = lines([str(n) for n in range(11, 16)], x=0.25)
    cues = lines(CODE) + lines(MENU, x=0.02, pitch=0.047) + numbers
    random.Random(seed).shuffle(cues)
    assert read(cues) == ["\n".join(MENU + CODE)]


def test_a_table_is_read_across():
    cues = lines(["Bolts", "Washers", "Nuts", "Pins"]) + lines(["120", "45", "300", "8"], x=0.6)
    assert read(cues) == ["Bolts  120\nWashers  45\nNuts  300\nPins  8"]


def test_centred_text_is_not_indented():
    texts = ["A long title of a talk", "by someone", "in May"]
    cues = [lines([t], 0.5 - 0.005 * len(t), 0.2 + 0.05 * n)[0] for n, t in enumerate(texts)]
    assert read(cues) == ["\n".join(texts)]


def test_a_menu_and_a_clock_are_given_once():
    clock = [lines([f"10:{53 + n} AM"], 0.9, 0.95, 60 * n, 60 * n + 60)[0] for n in range(4)]
    cues = lines(MENU, x=0.02, end=240) + clock + lines(CODE, start=100, end=240)
    assert read(cues) == ["\n".join(MENU), "10:53 AM", "\n".join(CODE)]
    assert "Explorer" not in "".join(read(cues, 150)) and "\n".join(CODE) in read(cues, 150)[0]
    assert "linux" in read(cues, 150, keep=["linux"])[0]


def test_times_on_a_timetable_are_no_clock():
    cues = lines(["Leaves at 10:30"], end=5) + lines(["Leaves at 11:45"], start=5)
    assert read(cues) == ["Leaves at 10:30", "Leaves at 11:45"]


def test_lines_that_move_are_not_repeated_but_a_slide_that_returns_is():
    moved = lines(MENU, x=0.02, end=20) + lines(CODE) + lines(CODE, y=0.4, start=10, end=20)
    assert "".join(read(moved)).count("Basket") == 1
    slides = [
        lines([t], start=5 * n, end=5 * n + 5)[0] for n, t in enumerate(["One", "Two", "One"])
    ]
    assert read(slides) == ["One", "Two", "One"]


def test_clips_get_no_stray_characters():
    cues = lines(CODE) + lines(["0品", "Xd", "②0△0①3"], x=0.8, y=0.8)
    assert read(cues, brief=True) == ["\n".join(CODE[:3])]


def test_an_index_without_places_keeps_its_order():
    assert read([Cue(0, 5, text) for text in MENU]) == ["\n".join(MENU)]
