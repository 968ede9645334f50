"""The commands that are not tools. Each imports what it needs when it runs."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from keyclips.cli.startup import Verbose, importing, open_library
from keyclips.errors import InputError
from keyclips.tools.arguments import DEFAULT_BUDGET, StrategyName

Client = Literal["claude-code", "claude-desktop", "cursor", "vscode", "codex"]
_Many = Parameter(consume_multiple=True, negative=())
_Flag = Parameter(negative=())
Allow = Annotated[list[str] | None, _Many, Parameter(help="Folders that MCP callers may read")]


def _joined(names: list[str]) -> str:
    """As the value of KEYCLIPS_ALLOWED_DIRS."""
    if not names or not all(names):
        raise InputError("--allow needs a folder. Name one, or leave it out.")
    folders = [Path(name).expanduser().resolve() for name in names]
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Check the path given to --allow.")
        if os.pathsep in str(folder):
            raise InputError(f"{folder} has {os.pathsep!r} in its name. Rename it to allow it.")
    return os.pathsep.join(map(str, folders))


def serve(
    *,
    http: Annotated[bool, _Flag, Parameter(help="Speak streamable HTTP, not stdio")] = False,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow: Allow = None,
    allow_host: Annotated[
        list[str] | None, _Many, Parameter(help="Further names by which clients reach this machine")
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Run the MCP server."""
    from keyclips.runtime.children import stop_all
    from keyclips.runtime.idle import use_one_heap

    use_one_heap()
    settings = {} if allow is None else {"allowed_dirs": allow}
    with open_library(verbose, **settings) as library:
        for folder in library.settings.allowed_dirs:
            if not os.path.isdir(folder):  # noqa: PTH112
                print(f"{folder} is missing; it is allowed once it is there.", file=sys.stderr)
        if http:
            from keyclips.server.http import serve_http

            serve_http(library, host, port, allow_host or [])
        else:
            with importing():
                from keyclips.server.app import Server

            Server(library).run()
    stop_all()
    # Threads may be inside a model, and whatever a library printed must not reach stdout now.
    sys.stderr.flush()
    os._exit(0)


def install(
    client: Client,
    *,
    allow: Allow = None,
    config: Annotated[Path | None, Parameter(help="The file to edit, if not the usual one")] = None,
    print_only: Annotated[
        bool, _Flag, Parameter(name="--print", help="Show the entry and change nothing")
    ] = False,
) -> None:
    """Register the server with an MCP client."""
    from keyclips.cli import clients

    folders = None if allow is None else _joined(allow)
    target = config.expanduser() if config else clients.config_path(client)
    if print_only:
        print(f"For {target}:", file=sys.stderr)
        print(clients.with_server(client, "", folders), end="")
        return
    backup = clients.register(client, target, folders)
    print(f"Registered keyclips in {target}. Restart the client to use it.")
    if backup:
        print(f"The earlier file is kept as {backup}.")


def doctor(
    *,
    fetch: Annotated[bool, Parameter(help="Download and prepare the models now")] = False,
    json: Annotated[bool, _Flag, Parameter(help="Print the report as JSON")] = False,
    verbose: Verbose = False,
) -> None:
    """Check the index, and show the device, models and folders. --fetch gets the models."""
    from keyclips.cli import diagnosis

    with open_library(verbose) as library:
        try:
            if fetch:
                diagnosis.fetch_models(library)
            report = diagnosis.diagnose(library)
        except Exception as error:
            raise library.log.failure("doctor", error) from error
    print(report.model_dump_json() if json else "\n".join(diagnosis.lines(report)))


def evaluate(
    dataset: Literal["videomme", "longvideobench", "mlvu", "all"],
    folder: Annotated[Path, Parameter(help="Holds the annotations and videos, as published")],
    *,
    strategy: Annotated[list[StrategyName] | None, _Many, Parameter(help="Default: auto")] = None,
    budget: Annotated[list[int] | None, _Many, Parameter(help="Default: 8")] = None,
    subtitles: Annotated[
        Literal["without", "with", "both"],
        Parameter(help="Give the model the data set's subtitles"),
    ] = "without",
    results: Annotated[
        Path | None, Parameter(help="The log of answers, from which a stopped run resumes")
    ] = None,
    limit: Annotated[int | None, Parameter(help="Only the first questions of each set")] = None,
    verbose: Verbose = False,
) -> None:
    """Score Video-MME, LongVideoBench or MLVU from a local folder."""
    from keyclips.cli.printing import plain, table
    from keyclips.cli.progress import progress_bars
    from keyclips.evaluation import datasets, runner, scores

    questions = datasets.load(dataset, folder.expanduser(), limit)
    settings = runner.grid(strategy or ["auto"], budget or [DEFAULT_BUDGET], subtitles)
    with open_library(verbose) as library, progress_bars() as progress:
        outcomes, skipped = runner.run(
            library, questions, settings, results and results.expanduser(), progress
        )
    print("\n".join(table(scores.HEADER, scores.rows(outcomes))))
    print(f"{len({o.question for o in outcomes})} of {len(questions)} questions were answered.")
    for reason in skipped[:10]:
        print(f"Skipped: {plain(reason)}", file=sys.stderr)
    if not outcomes:
        sys.exit(1)
