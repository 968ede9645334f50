"""Register the server in an MCP client's configuration file, and change nothing else in it."""

import json
import os
import shutil
import sys
import sysconfig
from collections.abc import MutableMapping
from importlib.metadata import distribution, distributions, version
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from keyclips import extras
from keyclips.errors import InputError

_SECTIONS = {"vscode": "servers", "codex": "mcp_servers"}
_CODEX_START_SECONDS = 120  # its own limit is too short for a first start, which compiles the code


def config_path(client: str, platform: str = sys.platform) -> Path:
    """The file that makes a server available in all of the user's projects."""
    home, env = Path.home(), os.environ
    if platform == "darwin":
        apps = home / "Library" / "Application Support"
    elif platform == "win32":
        apps = Path(env.get("APPDATA") or home / "AppData" / "Roaming")
    else:
        apps = Path(env.get("XDG_CONFIG_HOME") or home / ".config")
    usual = {
        "claude-code": Path(env.get("CLAUDE_CONFIG_DIR") or home) / ".claude.json",
        "claude-desktop": apps / "Claude" / "claude_desktop_config.json",
        "cursor": home / ".cursor" / "mcp.json",
        "vscode": apps / "Code" / "User" / "mcp.json",
        "codex": Path(env.get("CODEX_HOME") or home / ".codex") / "config.toml",
    }[client]
    return _as_packaged(usual) if (client, platform) == ("claude-desktop", "win32") else usual


def _as_packaged(usual: Path) -> Path:
    """The MSIX build of Claude Desktop has a private AppData. Windows opens a file there if it
    exists, and else the usual one, whose settings a new private file would hide."""
    local = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local")
    packages = sorted((local / "Packages").glob("Claude_*"))
    private = [package / "LocalCache" / "Roaming" / "Claude" / usual.name for package in packages]
    return next((path for path in (*private, usual) if path.exists()), (*private, usual)[0])


def server_command() -> list[str]:
    """Absolute, since desktop clients do not have the shell's PATH."""
    origin = json.loads(distribution("keyclips").read_text("direct_url.json") or "{}")
    uvx = shutil.which("uvx")
    if uvx and origin and Path(sys.prefix).parent.name.startswith("archive-v"):
        # This environment lies in uv's cache, which may be cleaned; uvx can make it again.
        url = "git+" * ("vcs_info" in origin) + origin["url"]
        present = ",".join(extra for extra, there in extras.installed().items() if there)
        spec = f"keyclips[{present}] @ {url}" if present else url
        # Without a PATH to find this Python on, uvx would download another, and torch again.
        options = ["--python", sys.base_prefix]
        if build := version("torch").partition("+")[2]:  # such as 2.9.0+cpu
            options += ["--torch-backend", build]
        if any(distributions(name="nvidia-cublas-cu12")):
            options += ["--with", "nvidia-cublas-cu12"]
        return [str(Path(uvx).absolute()), *options, "--from", spec, "keyclips", "serve"]
    if script := shutil.which("keyclips", path=sysconfig.get_path("scripts")):
        return [script, "serve"]
    return [sys.executable, "-P", "-m", "keyclips", "serve"]


def _table(parent: MutableMapping[str, Any], key: str) -> MutableMapping[str, Any]:
    if parent.get(key) is None:
        parent[key] = {}
    child = parent[key]
    if not isinstance(child, MutableMapping):
        raise ValueError(f"{key!r} is not a table of settings")
    return child


def with_server(client: str, text: str, folders: str | None) -> str:
    """The file's new text. Settings that the user added to an earlier entry are kept."""
    document = tomlkit.parse(text) if client == "codex" else json.loads(text.strip() or "{}")
    if not isinstance(document, MutableMapping):
        raise ValueError("it does not hold an object")
    entry = _table(_table(document, _SECTIONS.get(client, "mcpServers")), "keyclips")
    entry.pop("url", None)
    if client in ("claude-code", "vscode") or "type" in entry:
        entry["type"] = "stdio"
    entry["command"], *arguments = server_command()
    entry["args"] = arguments
    # Clients do not pass on the shell's environment, and the two must share one index.
    for name, value in (("HOME", os.environ.get("KEYCLIPS_HOME")), ("ALLOWED_DIRS", folders)):
        if value:
            absolute = str(Path(value).expanduser().resolve()) if name == "HOME" else value
            _table(entry, "env")[f"KEYCLIPS_{name}"] = absolute
    if client == "codex":
        if "startup_timeout_ms" not in entry:
            entry.setdefault("startup_timeout_sec", _CODEX_START_SECONDS)
        return tomlkit.dumps(document)
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def register(client: str, target: Path, folders: str | None) -> Path | None:
    """Returns the backup, if there was a file to change."""
    target = target.resolve()  # a link into a dotfiles folder stays a link
    old = target.read_bytes() if target.exists() else None
    try:
        new = with_server(client, (old or b"").decode("utf-8-sig"), folders)
    except ValueError as error:
        raise InputError(
            f"{target} cannot be parsed ({error}) and was left as it is. Repair it (JSON may not "
            f"have comments), or paste in the output of: keyclips install {client} --print"
        ) from None
    data = new.encode(errors="backslashreplace")  # a lone surrogate becomes its JSON escape again
    if data == old:
        return None
    target.parent.mkdir(parents=True, exist_ok=True)
    draft, backup = target.with_name(f"{target.name}.keyclips-new"), None
    draft.touch(mode=0o600)
    draft.write_bytes(data)
    if old is not None:
        backups = (target.with_name(f"{target.name}{f'.{n}' * (n > 1)}.bak") for n in count(1))
        backup = next(path for path in backups if not path.exists())
        shutil.copy2(target, backup)
        shutil.copymode(target, draft)
    draft.replace(target)
    return backup
