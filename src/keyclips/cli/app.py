"""Put the commands together."""

from collections.abc import Callable

from cyclopts import App

from keyclips.cli import commands
from keyclips.cli.tool_commands import command_for
from keyclips.tools import TOOLS
from keyclips.version import __version__


def build_app(wanted: str | None = None) -> App:
    """If `wanted` names a command, only that one is built, which starts sooner."""
    app = App(
        name="keyclips",
        help="Investigate hours of video: index it once, pick the key clips, look, and ask.",
        version=__version__,
        help_format="plaintext",
    )
    tools = {tool.command.name: tool for tool in TOOLS.values()}
    others: dict[str, Callable[..., None]] = {
        "serve": commands.serve,
        "install": commands.install,
        "doctor": commands.doctor,
        "eval": commands.evaluate,
    }
    names = [*tools, *others]
    for order, name in enumerate([wanted] if wanted and wanted in names else names):
        command = command_for(tools[name]) if name in tools else others[name]
        app.command(command, name=name, sort_key=order)
    return app
