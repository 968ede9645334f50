"""Check the server with the MCP project's own programs. Needs Node 26 and npm.

Usage: .venv/bin/python -m scripts.check_clients
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from examples.sample_video import write_sample
from keyclips.tools import TOOLS
from scripts.build_bundle import ROOT
from tests.support.programs import free_port, listening

PACKAGES = [f"@modelcontextprotocol/{name}" for name in ("inspector", "sdk", "conformance")]
SCENARIOS = (
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
)


def check(work: Path) -> None:
    def run(program: str, *arguments: str | Path) -> str:
        found = shutil.which(program, path=work / "node_modules" / ".bin") or shutil.which(program)
        command = [found or program, *arguments]
        return subprocess.run(
            command, cwd=work, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    run("npm", "install", "--silent", "--prefix", work, *PACKAGES, "@anthropic-ai/mcpb")
    run("mcpb", "validate", ROOT / "manifest.json")
    print("mcpb validate: ok")

    os.environ["KEYCLIPS_HOME"] = str(work / "home")
    video, port = write_sample(work / "sample.mp4"), free_port()
    serve = [str(Path(sys.executable).with_name("keyclips")), "serve"]
    url, script = (
        f"http://127.0.0.1:{port}/mcp",
        shutil.copy(ROOT / "scripts/typescript_client.mjs", work),
    )
    run("node", script, video, *serve)
    with listening([*serve, "--http", "--port", str(port)], port, cwd=work):
        run("node", script, video, url)
        print("TypeScript SDK on stdio and HTTP: ok")
        for scenario in SCENARIOS:
            run("conformance", "server", "--url", url, "--scenario", scenario)
            print(f"conformance {scenario}: ok")

    inspect = ["--cli", *serve, "-e", f"KEYCLIPS_HOME={work / 'home'}", "--method"]
    assert len(json.loads(run("mcp-inspector", *inspect, "tools/list"))["tools"]) == len(TOOLS)
    for tool, *arguments in (
        ("index_video", f"path={video}"),
        ("select_key_clips", f"video={video}", "query=a cat", "budget=4", "start=0:10"),
        ("get_clip_frames", f"video={video}", "start=25", "end=27", "crop=[0,0,0.5,0.5]"),
        ("answer_question", f"video={video}", "question=What colour is the astronaut's suit?"),
    ):
        called = run(
            "mcp-inspector", *inspect, "tools/call", "--tool-name", tool, "--tool-arg", *arguments
        )
        result = json.loads(called)
        assert not result.get("isError"), result
        print(f"Inspector {tool}: {result['content'][0]['text'][-150:]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        check(Path(folder).resolve())
