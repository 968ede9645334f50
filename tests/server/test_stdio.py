import json
import os
import shutil
import subprocess
import sys

import psutil
import pytest

from keyclips.settings import Settings
from tests.support import programs, videos
from tests.support.clients import connect
from tests.support.programs import KEYCLIPS, cli, descendants
from tests.support.variants import ffmpeg

CONTRACT = {
    "index_video": "path wait_seconds",
    "select_key_clips": "video query options budget start end exclude strategy preview sources region",
    "get_clip_frames": "video start end max_frames max_side crop layout labels",
    "answer_question": "video question options budget start end strategy wait_seconds sources region",
    "search_videos": "query image video sources limit folder after before region crop",
    "find_activity": "video start end region limit",
    "get_transcript": "video start end sources",
    "get_overview": "video start end",
    "list_videos": "offset limit",
    "export_clip": "video start end",
    "forget_video": "video",
}


def test_the_main_job_with_real_models(smolvlm, server, sample):
    (video,) = server.index(sample, "searchable")
    assert (video["duration_seconds"], video["width"], video["height"]) == (40, 640, 360)
    chosen = server.finish("select_key_clips", video=video["video_id"], query="a cat")
    best = min(chosen["clips"], key=lambda clip: clip["rank"])
    assert 24 <= best["peak_seconds"] < 32 and len(chosen.images) == 1
    frames = server.call("get_clip_frames", video="sample.mp4", start=best["peak_seconds"])
    assert frames["frames"][0]["seconds"] == best["peak_seconds"]
    asked = {
        "question": "What colour is the astronaut's suit?",
        "options": ["Blue", "Orange", "Green"],
    }
    answer = server.finish("answer_question", video=sample, **asked)
    assert (answer["choice"], answer["answer"]) == (1, "Orange") and "SmolVLM2" in answer["model"]
    assert answer["clips"][0]["peak_seconds"] >= 32 and len(answer.images) == 1


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_tool_list_is_the_contract_small_flat_and_light(mode, home):
    with connect(mode=mode) as server:
        listed = server.ask("list_tools")
        (process,) = descendants("keyclips serve")
        libraries = " ".join(m.path for m in process.memory_maps()) if psutil.LINUX else ""
    assert [tool.name for tool in listed.tools] == list(CONTRACT)
    for tool in listed.tools:
        assert set(CONTRACT[tool.name].split()) <= set(tool.input_schema["properties"])
        assert (
            tool.title
            and tool.output_schema is None
            and tool.annotations.read_only_hint is not None
        )
    text = json.dumps(listed.model_dump(mode="json", by_alias=True, exclude_none=True)["tools"])
    assert len(text) < 12_000
    assert not any(word in text for word in ("anyOf", "$ref", "prefixItems", "null"))
    assert "torch" not in libraries


def test_bad_input_names_the_cause_and_the_server_carries_on(indexed, server, tmp_path):
    (tmp_path / "notes.mp4").write_text("just notes")
    cat = {"video": indexed, "query": "a cat"}
    for tool, arguments, cause in [
        ("index_video", {"path": tmp_path / "gone.mp4"}, "does not exist. Check the path"),
        ("index_video", {"path": tmp_path / "notes.mp4"}, "not a video"),
        ("index_video", {"path": "ftp://127.0.0.1/v.mp4"}, "http and https"),
        ("select_key_clips", cat | {"video": "v0123456789abc"}, "Call list_videos"),
        ("select_key_clips", cat | {"video": tmp_path}, "is a folder"),
        ("select_key_clips", cat | {"start": "1:00"}, "the video lasts 0:40"),
        ("select_key_clips", cat | {"start": 9, "end": 3}, "must be before end"),
        ("select_key_clips", cat | {"start": "soon"}, "clock time"),
        ("select_key_clips", cat | {"exclude": ["0-99"]}, "leaves nothing"),
        ("select_key_clips", cat | {"query": "  "}, "it is empty"),
        ("select_key_clips", cat | {"query": "x" * 5000}, "at most 4000"),
        ("select_key_clips", cat | {"budget": 10**6}, "less than or equal to 128"),
        ("select_key_clips", cat | {"bugdet": 4}, "Did you mean 'budget'"),
        ("select_key_clips", {"video": indexed}, "'query' is required"),
        ("get_clip_frames", {"video": indexed, "start": 40}, "past the end"),
        ("get_clip_frames", {"video": indexed, "crop": [10, 10, 200, 200]}, "fractions"),
        ("search_videos", {}, "either query"),
        ("search_videos", {"image": indexed}, "not an image"),
        ("find_video", {}, "Use one of: index_video"),
    ]:
        assert cause in server.error(tool, **arguments)
    assert (
        server.call("select_key_clips", **cat, start=None, options='["a cat", 2]')["match"]
        != "none"
    )


def test_a_model_that_cannot_be_downloaded_says_so(home, sample, tmp_path, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_ENCODER", "nobody/nothing")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with connect() as server:
        (video,) = server.index(sample)
        assert (
            video["state"] == "failed"
            and "nobody/nothing could not be downloaded" in video["error"]
        )
        assert "KEYCLIPS_ENCODER" in server.error("select_key_clips", video=sample, query="a cat")


@programs.posix_only
def test_callers_read_only_allowed_folders_and_what_the_user_indexed(
    server, tmp_path, tmp_path_factory
):
    outside = tmp_path_factory.mktemp(tmp_path.name)  # its name begins like the allowed folder's
    secret = videos.stills(outside / "secret.mp4", ("chelsea", 1))
    (tmp_path / "link.mp4").symlink_to(secret)
    for path in (
        secret,
        tmp_path / "link.mp4",
        tmp_path / ".." / outside.name / "secret.mp4",
        outside / "no.mp4",
    ):
        for tool, arguments in [
            ("index_video", {"path": path}),
            ("get_clip_frames", {"video": path}),
            ("export_clip", {"video": path, "start": 0, "end": 1}),
            ("search_videos", {"image": path}),
        ]:
            assert "KEYCLIPS_ALLOWED_DIRS" in server.error(tool, **arguments)
    assert "KEYCLIPS_ALLOWED_DIRS" in server.index(tmp_path)[0]["error"]
    cli("index", secret, "--until", "searchable")
    assert server.call("get_clip_frames", video=secret)["frames"]
    assert server.call("search_videos", query="a cat")["match"] == "strong"


def test_what_another_server_indexed_elsewhere_is_out_of_sight(
    server, tmp_path, media, monkeypatch
):
    (video,) = server.index(videos.stills(tmp_path / "private.mp4", ("chelsea", 1)))
    monkeypatch.setenv("KEYCLIPS_ALLOWED_DIRS", str(media))
    with connect() as other:
        assert other.call("list_videos")["videos"] == []
        assert other.call("search_videos", query="a cat")["moments"] == []
        for name in (video["video_id"], "private.mp4"):
            assert "No video has" in other.error("forget_video", video=name)


def test_the_working_folder_is_allowed_by_default_unless_it_is_a_root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert tmp_path in Settings().readable_folders()
    monkeypatch.chdir(tmp_path.anchor)
    assert not any(tmp_path.is_relative_to(folder) for folder in Settings().readable_folders())


def test_the_prompt_and_the_librarys_resources(indexed, server):
    prompt = server.ask("get_prompt", "investigate_video", {"video": "a.mp4", "question": "Who?"})
    assert "a.mp4" in prompt.messages[0].content.text
    (resource,) = [r for r in server.ask("list_resources").resources if r.name == "sample.mp4"]
    assert (
        json.loads(server.ask("read_resource", resource.uri).contents[0].text)["state"]
        == "complete"
    )


def test_nothing_but_the_protocol_reaches_stdout(indexed, tmp_path):
    noisy = "import atexit, threading\natexit.register(print, 'bye')\nthreading.Timer(3, print, ['hi']).start()"
    (tmp_path / "sitecustomize.py").write_text(noisy)
    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    calls = [("get_clip_frames", {}), ("select_key_clips", {"query": "a cat"})]
    messages = [
        {"id": 0, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
    ]
    messages += [
        {
            "id": n,
            "method": "tools/call",
            "params": {"name": name, "arguments": {"video": str(indexed), **more}},
        }
        for n, (name, more) in enumerate(calls, 1)
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [*KEYCLIPS, "serve"], env=os.environ | {"PYTHONPATH": str(tmp_path)}, **pipes
    ) as process:
        process.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **m}) + "\n" for m in messages))
        process.stdin.flush()
        replies = [json.loads(process.stdout.readline()) for _ in range(3)]
        assert process.communicate()[0] == ""
    assert sorted(reply["id"] for reply in replies) == [0, 1, 2]
    assert not any(reply["result"].get("isError") for reply in replies)


@pytest.mark.skipif(sys.platform != "linux", reason="uses strace")
def test_with_the_models_on_disk_no_network_socket_is_used(smolvlm, home, tmp_path, monkeypatch):
    from keyclips.models import catalogue, hub

    hub.fetch(catalogue.WHISPER_BASE)
    strace = programs.need("strace")
    for name in (
        "KEYCLIPS_SCREEN_TEXT",
        "KEYCLIPS_SPEECH_MODEL",
        "ORT_DISABLE_TELEMETRY",
        "HF_HUB_DISABLE_TELEMETRY",
        "CI",
    ):
        monkeypatch.delenv(name, raising=False)
    shutil.rmtree(home / "models")  # so that the conversions are watched too
    slides = videos.stills(tmp_path / "slides.mp4", (videos.slide("Platform 9"), 4), fps=2)
    sound = videos.spoken(tmp_path / "s.wav", "Good morning everyone.", 0, 4)
    ffmpeg("-i", slides, "-i", sound, "-c:v copy", tmp_path / "talk.mp4")
    log = tmp_path / "calls.log"
    watch = [
        strace,
        "-f",
        "--seccomp-bpf",
        "-o",
        str(log),
        "-e",
        "trace=connect,sendto,sendmmsg,execve",
    ]
    with connect(command=[*watch, *KEYCLIPS, "serve"]) as server:
        (video,) = server.index(tmp_path / "talk.mp4")
        assert {track["state"] for track in video["tracks"].values()} == {"complete"}
        sources = {s["source"] for s in server.call("get_transcript", video="talk.mp4")["segments"]}
        assert sources == {"speech", "screen"}
        asked = {"question": "Which platform?", "options": ["4", "9"], "budget": 1}
        assert server.finish("answer_question", video="talk.mp4", **asked)["model"]
    calls = log.read_text()
    assert "keyclips-worker" in calls and "AF_INET" not in calls
