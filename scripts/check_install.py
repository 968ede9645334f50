"""Install the committed code each way that users do, and run the main job outside the checkout.

Usage: .venv/bin/python -m scripts.check_install [pip-wheel pip-git uvx-wheel uvx-git bundle plugin]
Needs git and uv. The product itself runs without ffmpeg on its PATH.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from examples.sample_video import write_sample
from scripts import build_bundle
from tests.support.clients import connect

ROOT = build_bundle.ROOT
WAYS = ("pip-wheel", "pip-git", "uvx-wheel", "uvx-git", "bundle", "plugin")
BIN = "Scripts" if os.name == "nt" else "bin"


def started(command: list[str]) -> list[str]:
    """The first start installs torch."""
    subprocess.run([*command[: command.index("serve")], "--version"], check=True)
    return command


def install(way: str, work: Path) -> list[str]:
    """The command that serves."""
    uv = shutil.which("uv") or sys.exit("uv is not on the PATH")
    if way == "bundle":
        shutil.unpack_archive(build_bundle.build(work / "keyclips.mcpb"), work / way, "zip")
        config = json.loads((work / way / "manifest.json").read_bytes())["server"]["mcp_config"]
        # As a host does: install the project, and pass a default folder on unexpanded.
        subprocess.run([uv, "sync", "--quiet"], cwd=work / way, check=True)
        folders = ["${DOWNLOADS}", str(work)]
        values = {"${__dirname}": [str(work / way)], "${user_config.folders}": folders}
        return started([uv, *(v for part in config["args"] for v in values.get(part, [part]))])
    if way == "plugin":
        subprocess.run(["git", "clone", "--quiet", ROOT, work / way], check=True)
        manifest = json.loads((work / way / ".claude-plugin" / "plugin.json").read_bytes())
        arguments = manifest["mcpServers"]["keyclips"]["args"]
        root = str(work / way)
        return started([uv, *(part.replace("${CLAUDE_PLUGIN_ROOT}", root) for part in arguments)])
    source = f"git+{ROOT.as_uri()}"
    if way.endswith("wheel"):
        subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", work, ROOT], check=True)
        source = str(next(work.glob("*.whl")))
    if way.startswith("uvx"):
        command = [uv, "tool", "run", "--python", sys.executable, "--from", source, "keyclips"]
        # The entry that `install` would write must work as well.
        printed = subprocess.check_output([*command, "install", "cursor", "--print"], cwd=work)
        entry = json.loads(printed)["mcpServers"]["keyclips"]
        return [entry["command"], *entry["args"]]
    venv.create(work / way, with_pip=True)
    subprocess.run([work / way / BIN / "pip", "install", "--quiet", source], check=True)
    return [str(work / way / BIN / "keyclips"), "serve"]


def main_job(command: list[str], video: Path) -> None:
    with connect(command=command, cwd=video.parent) as server:
        server.index(video, "ready")
        clips = server.finish("select_key_clips", video=video, query="a cat")["clips"]
        peak = min(clips, key=lambda clip: clip["rank"])["peak_seconds"]
        assert 24 <= peak < 32
        assert server.call("get_clip_frames", video=video, start=peak).images
        assert Path(server.finish("export_clip", video=video, start=1, end=2)["path"]).exists()
        asked = {"question": "What colour is the astronaut's suit?", "options": ["Blue", "Orange"]}
        assert server.finish("answer_question", video=video, **asked)["choice"] == 1


if __name__ == "__main__":
    path = os.environ["PATH"]
    for way in sys.argv[1:] or WAYS:
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder).resolve()
            os.environ |= {"PATH": path, "KEYCLIPS_HOME": str(work / "home")}
            command = install(way, work)
            (work / "tools").mkdir()
            for name in ("git", "realpath", "dirname") if os.name == "posix" else ():  # for uv
                (work / "tools" / name).symlink_to(shutil.which(name) or name)
            os.environ["PATH"] = path if os.name == "nt" else str(work / "tools")
            main_job(command, write_sample(work / "sample.mp4"))
        print(f"{way}: ok", flush=True)
