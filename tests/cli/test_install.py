import json
import tomllib
from pathlib import Path

import pytest

from keyclips.cli import clients, main
from keyclips.tools import TOOLS
from tests.support.clients import connect

SECTIONS = {
    "claude-code": "mcpServers",
    "claude-desktop": "mcpServers",
    "cursor": "mcpServers",
    "vscode": "servers",
}


@pytest.fixture(autouse=True)
def _temporary_user(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("APPDATA", "LOCALAPPDATA", "XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)


def install(*arguments):
    try:
        main(["install", *map(str, arguments)])
    except SystemExit as stop:
        return stop.code
    return 0


@pytest.mark.parametrize("client", SECTIONS)
def test_everything_else_is_kept_and_a_backup_is_left(client, tmp_path):
    section, file = SECTIONS[client], clients.config_path(client)
    servers = {
        "other": {"command": "x"},
        "keyclips": {"command": "old", "env": {"KEYCLIPS_DEVICE": "cpu"}},
    }
    original = b"\xef\xbb\xbf" + json.dumps({"thème": "sombre", section: servers}).encode()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(original)
    assert not install(client, "--allow", tmp_path) and not install(client)
    written = json.loads(file.read_bytes())
    entry = written[section].pop("keyclips")
    assert written == {"thème": "sombre", section: {"other": {"command": "x"}}}
    assert entry["env"] == {"KEYCLIPS_DEVICE": "cpu", "KEYCLIPS_ALLOWED_DIRS": str(tmp_path)}
    assert [backup.read_bytes() for backup in file.parent.glob("*.bak")] == [original]


def test_codex_keeps_its_comments_and_the_command_really_serves(tmp_path):
    file = tmp_path / "config.toml"
    original = '# mine\nmodel = "x"  # fast\n\n[mcp_servers.other]\ncommand = "y"\n'
    file.write_text(original)
    assert not install("codex", "--config", file, "--allow", tmp_path)
    assert file.read_text().startswith(original)
    entry = tomllib.loads(file.read_text())["mcp_servers"]["keyclips"]
    assert Path(entry["command"]).is_absolute() and entry["env"]["KEYCLIPS_ALLOWED_DIRS"]
    assert entry["startup_timeout_sec"] >= 60
    with connect(command=[entry["command"], *entry["args"]]) as server:
        assert len(server.ask("list_tools").tools) == len(TOOLS)


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("cursor", '{"a": 1,'),
        ("vscode", "// mine\n{}"),
        ("cursor", "[]"),
        ("cursor", '{"mcpServers": 3}'),
        ("codex", "a = "),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_alone(client, text, tmp_path):
    (tmp_path / "file").write_text(text)
    assert "--print" in install(client, "--config", tmp_path / "file")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", text)]


def test_print_changes_nothing(tmp_path, capsys):
    assert not install("vscode", "--print")
    assert json.loads(capsys.readouterr().out)["servers"]["keyclips"]["args"][-1] == "serve"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("platform", "folder"),
    [("darwin", "Library/Application Support"), ("win32", "AppData/Roaming"), ("linux", ".config")],
)
def test_each_system_has_its_own_place(platform, folder, tmp_path):
    expected = tmp_path / folder / "Claude" / "claude_desktop_config.json"
    assert clients.config_path("claude-desktop", platform) == expected


def test_the_packaged_claude_desktop_gets_the_file_that_it_reads(tmp_path):
    usual = clients.config_path("claude-desktop", "win32")
    package = tmp_path / "AppData/Local/Packages/Claude_pzs8sxrjxfjjc"
    private = package / "LocalCache/Roaming/Claude" / usual.name
    package.mkdir(parents=True)
    assert clients.config_path("claude-desktop", "win32") == private
    for file in (usual, private):
        file.parent.mkdir(parents=True)
        file.write_text("{}")
        assert clients.config_path("claude-desktop", "win32") == file


def test_a_folder_that_is_missing_or_unnamed_is_not_registered(tmp_path):
    assert "not a folder" in install("cursor", "--allow", tmp_path / "typo")
    assert install("cursor", "--allow", "") and install("cursor", "--allow")
    assert list(tmp_path.iterdir()) == []
