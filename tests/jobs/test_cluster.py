"""Indexing on a real Ray cluster, whose nodes are processes of this machine."""

import json
import os
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass

import psutil
import pytest

import keyclips
from keyclips import extras
from keyclips.results import Cue
from keyclips.tracks import register
from keyclips.tracks.kind import Batch, Kind, Stage
from tests.support import videos
from tests.support.cluster import Network, can_isolate, kill
from tests.support.contents import differences
from tests.support.programs import KEYCLIPS, eventually, need
from tests.support.sounds import recording, said
from tests.support.stored import sql

pytestmark = pytest.mark.skipif(
    not (extras.is_installed("ray") and can_isolate()), reason="needs Ray and network namespaces"
)


@pytest.fixture(scope="module")
def network():
    with Network() as network:
        network.add_node()
        yield network


def index(network, folder, *options, **variables):
    command = [*KEYCLIPS, "index", folder, "--json", "--ray", network.address, *options]
    return network.start(command, **variables)


def is_working(node):
    for process in psutil.Process(node.pid).children(recursive=True):
        with suppress(psutil.Error):
            if "keyclips-indexer" in process.cmdline():
                return True
    return False


def test_the_index_is_a_local_runs_after_the_driver_and_then_a_node_are_killed(
    network, home, tmp_path
):
    shots = [(name, 47) for name in ("rocket", "coffee", "chelsea", "astronaut") * 2]
    video = videos.stills(tmp_path / "long.mp4", *shots, fps=1)
    videos.srt(tmp_path / "long.srt", (130, 133, "Here comes the cat."))
    (tmp_path / "bad.mp4").write_bytes(b"not a video")
    local = shutil.copytree(home, home.with_name("local"), copy_function=os.link)
    node = network.add_node()

    driver = index(network, tmp_path, "--until", "ready")
    eventually(lambda: sql(home, "SELECT number FROM chunks"))
    kill(driver)
    assert sql(home, "SELECT level FROM tracks WHERE kind = 'picture'") == [(0,)]
    eventually(lambda: not is_working(node))

    driver = index(network, tmp_path)
    eventually(lambda: is_working(node))
    kill(node)
    listed = json.loads(driver.communicate()[0])["videos"]
    assert [entry["state"] for entry in listed] == ["complete", "failed"]
    assert "bad.mp4 is not a video" in listed[1]["error"]

    with keyclips.Library(local) as library:
        library.index_video(video, until="complete")
        assert differences(home, local) == []
        picks = library.select_key_clips(video, "a cat").clips
    assert picks and keyclips.select_key_clips(video, "a cat").clips == picks


@pytest.mark.parametrize(
    ("start_up", "message"),
    [
        ("import keyclips; keyclips.__version__ = '0.1.0'", "has keyclips 0.1.0. Install"),
        ("import sys; sys.modules['rapidocr'] = None", "Install keyclips[screen] there"),
        (None, "talk.wav. Mount its folder at the same path"),
    ],
    ids=["version", "extra", "folder"],
)
def test_a_node_that_is_unfit_is_named_with_the_remedy(start_up, message, network, tmp_path):
    folder = recording(tmp_path / "drive" / "talk.wav").parent
    (tmp_path / "sitecustomize.py").write_text(start_up or "")
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', folder]
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    node = network.add_node(before=[] if start_up else hide, PYTHONPATH=path)
    driver = index(network, folder, KEYCLIPS_HOME=str(tmp_path / "home"))
    error = driver.communicate()[1]
    kill(node)
    assert driver.returncode and "The Ray node" in error and message in error


def test_an_address_where_nothing_listens_is_refused_at_once(network, tmp_path):
    command = [*KEYCLIPS, "index", recording(tmp_path / "talk.wav"), "--ray", "127.0.0.1:9"]
    error = network.start(command, KEYCLIPS_HOME=str(tmp_path / "home")).communicate()[1]
    assert "Ray cannot be used at 127.0.0.1:9" in error


@dataclass
class Minutes(Kind):
    """Says who did each minute. Some files crash it."""

    name = "minutes"
    stages = (Stage(order=45, weight=1),)
    holds_words = True
    step_seconds = 60

    def run(self, work):
        if work.path.stem == "poison":
            os._exit(3)
        for step in work.steps(60, work.info.duration):
            end = min(60 * step + 60, work.info.duration)
            yield Batch(end / work.info.duration, [Cue(end - 1, end, f"{step} {work.span[0]}")])


def index_minutes(folder):
    register(Minutes())
    with keyclips.Library(ray="local", speech_model="off") as library:
        poison, talk = (v.tracks["minutes"] for v in library.index_video(folder).videos)
        print(
            json.dumps(
                [poison.error, talk.state, said(library.get_transcript(folder + "/talk.wav"))]
            )
        )


def test_local_keeps_to_loopback_and_a_file_that_crashes_fails_alone(network, tmp_path):
    need("strace")
    recording(tmp_path / "drive" / "poison.wav", seed=1)
    folder = recording(tmp_path / "drive" / "talk.wav", seconds=240).parent
    code = f"from {__name__} import index_minutes; index_minutes({str(folder)!r})"
    tracing = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,bind",
        "-o",
        tmp_path / "calls",
    ]
    own = ("USAGE_STATS_ENABLED", "ENABLE_WINDOWS_OR_OSX_CLUSTER", "AUTH_MODE", "AUTH_TOKEN")
    path = os.pathsep.join(filter(None, [".", os.environ.get("PYTHONPATH")]))
    printed, errors = network.start(
        [*tracing, sys.executable, "-c", code],
        KEYCLIPS_HOME=str(tmp_path / "home"),
        PYTHONPATH=path,
        **{f"RAY_{name}": None for name in own},  # the product must set these itself
    ).communicate()
    assert printed and not errors, errors
    error, state, words = json.loads(printed)
    assert "On the Ray node" in error and "crashed (code 3)" in error
    assert (state, words) == ("complete", ["0 0", "1 0", "2 120", "3 120"])
    calls = (tmp_path / "calls").read_text()
    addresses = re.findall(r'connect\(.*(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls)
    assert addresses and set(addresses) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "htons(53)" not in calls
    bound = re.findall(r'bind\(.*(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls)
    assert bound and set(bound) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
