"""Small files in the three published formats, answered by the real CPU model."""

import json
import shutil

import pyarrow
import pytest
from pyarrow import parquet

from keyclips import KeyclipsError
from keyclips.evaluation import datasets, scores
from keyclips.evaluation.runner import Outcome, Setting
from keyclips.models.answerers import prompts
from tests.support import videos
from tests.support.programs import cli

SUIT = "What colour is the astronaut's suit?"
NAME = "What is the name of the cat?"


@pytest.fixture
def folder(sample, tmp_path):
    def put(name, content=None):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            return shutil.copy(sample, tmp_path / name)
        return (tmp_path / name).write_text(json.dumps(content))

    put("mme/data/abc.mp4")
    row = {"video_id": "001", "duration": "short", "videoID": "abc", "question_id": "001-1"}
    row |= {"question": SUIT, "options": ["A. Blue.", "B. Orange."], "answer": "B"}
    gone = row | {"videoID": "gone", "question_id": "002-1", "duration": "long"}
    parquet.write_table(
        pyarrow.Table.from_pylist([row, gone]), tmp_path / "mme/test-00000-of-00001.parquet"
    )
    (tmp_path / "mme/subtitle").mkdir()
    videos.srt(tmp_path / "mme/subtitle/abc.srt", (32, 40, '<font color="white">Hello</font>'))

    put("lvb/videos/x.mp4")
    said = [{"start": "00:02:04.000", "end": "00:02:12.000", "line": "This cat is called Mabel."}]
    put("lvb/subtitles/x_en.json", [*said, {"timestamp": [139.0, None], "text": "Bye"}])
    row = {
        "id": "x_0",
        "video_path": "x.mp4",
        "question": NAME,
        "candidates": ["Tom", "Felix", "Mabel"],
    }
    row |= {
        "correct_choice": 2,
        "duration": 34.5,
        "subtitle_path": "x_en.json",
        "starting_timestamp_for_subtitles": 100,
    }
    put("lvb/lvb_val.json", [row])

    put("mlvu/video/1_plotQA/m.mp4")
    row = {"video": "m.mp4", "question": SUIT, "candidates": ["Orange", "Blue"], "answer": "Orange"}
    put("mlvu/json/1_plotQA.json", [row | {"question_type": "plotQA"}])
    put("mlvu/json/9_summary.json", [{"video": "m.mp4", "question": "Sum up", "answer": "..."}])
    return tmp_path


def test_the_formats_are_read(folder):
    mme, _, lvb, mlvu = datasets.load("all", folder)
    assert (mme.options, mme.answer, mme.cues()[0].text) == (("Blue.", "Orange."), 1, "Hello")
    assert [cue.start for cue in lvb.cues()] == [24, 39] and lvb.video.name == "x.mp4"
    assert (mlvu.answer, mlvu.group, mlvu.video.parent.name) == (0, "plotQA", "1_plotQA")
    assert lvb.duration == 34.5
    assert mme.prompt(subtitles=False).startswith("Select the best answer to the following")
    assert mme.prompt(subtitles=True).endswith("B. Orange.\nThe best answer is:")
    assert lvb.prompt(subtitles=False).endswith("C. Mabel\n" + prompts.LETTER_ONLY)
    assert "\n(A) Orange\n" in mlvu.prompt(subtitles=False)
    with pytest.raises(KeyclipsError, match="No mlvu annotations"):
        datasets.load("mlvu", folder / "lvb")


def test_a_run_prints_table_2_and_resumes_after_a_stop(smolvlm, indexed, folder):
    log = folder / "answers.log"
    command = ("eval", "all", folder, "--subtitles", "both", "--budget", 4, "--results", log)
    first = cli(*command)
    header, row, total = (line.split() for line in first.stdout.splitlines())
    assert header[3:] == ["Short", "Medium", "Long", "Overall", "LVB", "MLVU"]
    assert " ".join(row).startswith("auto 4 100.0 / 100.0 - / - - / - 100.0 / 100.0")
    assert row[-2:] == ["100.0", "100.0"]  # only the subtitles name the cat
    assert total[:3] == ["3", "of", "4"] and "gone does not exist" in first.stderr

    whole = log.read_text()
    log.write_text(whole[:-20])  # as a kill would leave it
    assert cli(*command).stdout == first.stdout
    assert log.read_text() == whole[:-20] + "\n" + whole.splitlines()[-1]


def test_mlvu_is_the_mean_of_its_tasks():
    results = [("count", True), ("count", True), ("count", True), ("order", False)]
    setting = Setting("f2c", 8, subtitles=False)
    outcomes = [
        Outcome(("mlvu", str(n)), task, setting, ok) for n, (task, ok) in enumerate(results)
    ]
    assert next(scores.rows(outcomes))[-1] == "50.0"
