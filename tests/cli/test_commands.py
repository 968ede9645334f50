import json
import shutil
import subprocess
import sys

import pytest

import keyclips
from tests.support import videos
from tests.support.programs import cli, cli_json
from tests.support.sounds import recording


def test_json_is_the_model_that_python_gets(indexed):
    printed = cli_json(
        "select", indexed, "a pet", "--options", "cat", "dog", "--budget", 4, "--exclude", "0-8"
    )
    returned = keyclips.select_key_clips(indexed, "a pet", ["cat", "dog"], 4, exclude=["0-8"])
    assert printed == json.loads(returned.model_dump_json())


def test_every_command_prints_something_readable(indexed, tmp_path):
    video = shutil.copy(indexed, tmp_path / "[red]talk.mp4")
    videos.srt(tmp_path / "[red]talk.srt", (25, 27, "Meet \x1b[2JMabel [/bold]"))
    for arguments, expected in [
        (("index", video), "complete  0:40"),
        (("list",), "[red]talk.mp4"),
        (("transcript", video), "[2JMabel [/bold]"),
        (("search", "a cat", "--out", tmp_path), "0:24-0:31.8"),
        (("overview", video), "0:08-0:16"),
        (("ask", video, "What colour is the bus?"), "evidence is missing"),
        (("frames", video, "0:05", "--crop", "0,0,0.5,0.5", "--out", tmp_path), "Frames at 0:05"),
        (("export", video, 1, 2), "talk 1s-2s.mp4"),
        (("doctor",), "siglip2-base-patch16-224 (1.5 GB, on disk)"),
        (("forget", video), "Forgot"),
    ]:
        printed = cli(*arguments).stdout
        assert expected in printed and "\x1b" not in printed
    assert {path.name for path in tmp_path.glob("*.jpg")} == {"sheet.jpg", "frame-00005.000.jpg"}


def test_select_indexes_first(home, tmp_path):
    result = cli_json("select", videos.stills(tmp_path / "v.mp4", ("chelsea", 2)), "a cat")
    assert result["match"] == "strong" and result["state"] in ("ready", "complete")


def test_errors_are_one_line_on_stderr(home, tmp_path, monkeypatch):
    missing = cli("index", tmp_path / "gone.mp4", "--json", check=False)
    assert (missing.returncode, missing.stdout) == (1, "") and missing.stderr.count("\n") == 1
    monkeypatch.setenv("KEYCLIPS_INDEX_UNTIL", "tomorrow")
    assert "KEYCLIPS_INDEX_UNTIL: Input should be" in cli("list", check=False).stderr


@pytest.mark.parametrize("arguments", [["--help"], ["list"]])
def test_help_and_list_import_nothing_heavy(arguments, indexed):
    command = [sys.executable, "-X", "importtime", "-m", "keyclips", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {"torch", "transformers", "sklearn", "scipy", "onnxruntime", "av", "mcp"}


def test_select_leads_with_the_verdict_the_best_clip_and_the_occurrences(indexed):
    verdict, occurrences, _, _, best, *_ = cli(
        "select", indexed, "a cup of coffee"
    ).stdout.splitlines()
    assert verdict.startswith("Match: strong. The best is 0:") and best.startswith("1 ")
    assert occurrences.startswith("1 occurrence: 0:08-0:1")


def test_errors_name_commands_and_a_near_name_and_list_shows_what_is_left(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_HOME", str(tmp_path / "home"))
    talk = recording(tmp_path / "index_video.wav", says="hello")
    cli("transcript", talk, "--sources", "subtitles")
    assert "speech 0%" in cli("list").stdout
    error = cli("transcript", "index_vidoe", check=False).stderr
    assert "Did you mean 'index_video.wav'? Run `keyclips list` to" in error
    assert "or `keyclips index` with" in error
