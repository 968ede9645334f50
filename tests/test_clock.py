import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyclips.clock import format_time, parse_range, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"),
    [(90, 90), ("90.5", 90.5), ("1:30", 90), ("01:02:03.5", 3723.5), (" 75:00 ", 4500), ("5s", 5)],
)
def test_times_are_read_as_people_write_them(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "soon", "-1", -1, "1:75", "1:2:3:4", "nan", float("inf"), "1,5"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="is not a time"):
        parse_time(text)


@given(st.integers(0, 360_000_000))
def test_a_written_time_reads_back(milliseconds):
    seconds = milliseconds / 1000
    assert parse_time(format_time(seconds, 3)) == pytest.approx(seconds, abs=1e-6)


def test_rounding_carries_into_the_minute():
    assert format_time(59.999) == "1:00"


def test_a_range_must_run_forwards():
    assert parse_range("1:30-2:00") == (90, 120)
    with pytest.raises(ValueError, match="swap"):
        parse_range("20-10")
