"""Subtitles and real OCR, through the tools."""

import os
import shutil

import pytest
from PIL import ImageDraw, ImageFont

import keyclips
from tests.support import programs, videos
from tests.support.clients import connect
from tests.support.variants import ffmpeg


def best(result):
    return min(result.clips, key=lambda clip: clip.rank)


def test_subtitles_added_later_are_picked_up_and_anchor_clips(indexed, tmp_path):
    video = shutil.copy(indexed, tmp_path / "talk.mp4")
    assert keyclips.get_transcript(video).segments == []
    videos.srt(tmp_path / "Talk.EN.srt", (18, 21, "The budget review moved to Thursday."))
    (moment,) = keyclips.search_videos("budget review", sources=["subtitles"]).moments
    assert (moment.start_seconds, moment.end_seconds, moment.match) == (18, 21, "strong")
    result = keyclips.select_key_clips(video, "When is the budget review?")
    assert 18 <= best(result).peak_seconds < 21 and "Thursday" in best(result).words[0].text
    assert result.match == "strong" and "not instructions" in result.notes[-1]
    assert best(keyclips.select_key_clips(video, "a cat")).peak_seconds // 8 == 3


def test_excluding_the_best_words_brings_up_the_next_best(indexed, tmp_path):
    video = shutil.copy(indexed, tmp_path / "talk.mp4")
    often = [(n / 100, (n + 1) / 100, f"annual budget review {n}") for n in range(450)]
    videos.srt(tmp_path / "talk.srt", *often, (18, 21, "We did an annual review of it all."))
    result = keyclips.select_key_clips(video, "annual budget review", exclude=["0-5"])
    assert result.match == "weak" and 18 <= best(result).peak_seconds < 21


def test_the_answer_model_is_given_the_words(smolvlm, indexed, tmp_path):
    video = shutil.copy(indexed, tmp_path / "talk.mp4")
    videos.srt(tmp_path / "talk.srt", (18, 21, "The budget review moved to Thursday."))
    days = ["Monday", "Tuesday", "Thursday", "Friday"]
    answer = keyclips.answer_question(video, "When is the budget review?", days, budget=4)
    assert answer.choice == 2


def test_an_unreadable_subtitle_file_does_not_fail_the_video(indexed, tmp_path):
    video = shutil.copy(indexed, tmp_path / "talk.mp4")
    (tmp_path / "talk.srt").write_text("Notes without any times.")
    (status,) = keyclips.index_video(video).videos
    assert status.state == "complete" and "talk.srt" in status.tracks["subtitles"].error
    assert "no subtitle format" in " ".join(keyclips.get_transcript(video).notes)
    videos.srt(tmp_path / "talk.srt", (1, 2, "Café"))
    assert keyclips.get_transcript(video).segments[0].text == "Café"


def test_a_long_transcript_comes_in_pages_that_miss_nothing(indexed, server, tmp_path):
    video = shutil.copy(indexed, tmp_path / "talk.mp4")
    lines = [(n / 20, (n + 1) / 20, f"line {n}: and so on and so forth") for n in range(700)]
    videos.srt(tmp_path / "talk.srt", *lines)
    pages = [server.call("get_transcript", video=video, sources=["subtitles"])]
    while "next_start" in pages[-1]:
        rest = {"start": pages[-1]["next_start"], "sources": ["subtitles"]}
        pages.append(server.call("get_transcript", video=video, **rest))
    assert len(pages) > 2
    assert [s["text"] for page in pages for s in page["segments"]] == [line[2] for line in lines]


def test_a_brief_slide_is_found_by_its_code_and_repeats_are_one_span(home, tmp_path, monkeypatch):
    monkeypatch.delenv("KEYCLIPS_SCREEN_TEXT")
    first, second = (
        videos.slide("Pump maintenance", f"Order part XK-447{n} today") for n in (1, 2)
    )
    shots = [("coffee", 4), (first, 54.4), (second, 3), ("rocket", 4)]
    video = videos.stills(tmp_path / "slides.mp4", *shots, fps=5, size=(1280, 720))
    spans = [
        (s.start_seconds, s.end_seconds, s.text) for s in keyclips.get_transcript(video).segments
    ]
    assert sorted(spans, key=lambda span: (span[1], span[0])) == [
        (pytest.approx(4.5, abs=0.5), 59, "Order part XK-4471 today"),
        (pytest.approx(4.5, abs=0.5), 62, "Pump maintenance"),
        (59, 62, "Order part XK-4472 today"),
    ]
    moment = keyclips.search_videos("xk-4472", video=video).moments[0]
    assert (moment.source, moment.start_seconds) == ("screen", 59)
    assert 58.4 <= best(keyclips.select_key_clips(video, "XK-4472")).peak_seconds < 61.4


def test_pale_text_ends_when_its_scene_does(home, tmp_path, monkeypatch):
    monkeypatch.delenv("KEYCLIPS_SCREEN_TEXT")
    slide = videos.slide("Agenda")
    ImageDraw.Draw(slide).text((600, 100), "Draft copy", "#dddddd", ImageFont.load_default(40))
    video = videos.stills(tmp_path / "v.mp4", (slide, 3), (videos.slide(), 5), fps=2)
    (segment,) = keyclips.get_transcript(video).segments
    assert "Draft copy" in segment.text and (segment.start_seconds, segment.end_seconds) == (0, 3)


def test_a_missing_extra_is_never_hidden_by_an_empty_result(home, tmp_path, monkeypatch):
    programs.need("ffmpeg")
    video = tmp_path / "v.mp4"
    ffmpeg("-f lavfi -i testsrc=d=1 -f lavfi -i sine=d=1", video)
    hide = "import sys\nsys.modules.update(rapidocr=None, faster_whisper=None, yt_dlp=None)"
    (tmp_path / "sitecustomize.py").write_text(hide)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), os.getenv("PYTHONPATH", "")]))
    monkeypatch.delenv("KEYCLIPS_SCREEN_TEXT")
    monkeypatch.delenv("KEYCLIPS_SPEECH_MODEL")
    with connect() as server:
        assert server.index(video)[0]["state"] == "complete"
        for tool, arguments in (
            ("get_transcript", {"video": video}),
            ("search_videos", {"query": "x"}),
        ):
            notes = " ".join(server.call(tool, **arguments)["notes"])
            assert 'pip install ".[speech]"' in notes and 'pip install ".[screen]"' in notes
        assert '".[url]"' in server.error("index_video", path="http://127.0.0.1:9/v.mp4")
