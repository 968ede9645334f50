"""Settings, given to a `Library` or read from `KEYCLIPS_*` environment variables."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from keyclips.errors import InputError

Level = Literal["searchable", "ready", "complete"]


# Bundle hosts pass these on unexpanded from a manifest's defaults (modelcontextprotocol/mcpb#251).
_USER_FOLDERS = {
    "${DOWNLOADS}": platformdirs.user_downloads_path,
    "${DESKTOP}": platformdirs.user_desktop_path,
    "${DOCUMENTS}": platformdirs.user_documents_path,
}


def _user_folders(*finders: Callable[[], Path]) -> list[Path]:
    """Desktops switch one of these folders off by pointing it at the home folder."""
    return [folder for find in finders if (folder := find()) != Path.home()]


def _named_folders(value: object) -> object:
    parts = value.split(os.pathsep) if isinstance(value, str) else value
    if not isinstance(parts, list | tuple):
        return value
    folders = []
    for part in parts:
        if find := _USER_FOLDERS.get(str(part)):
            folders += _user_folders(find)
        elif str(part).strip():  # an empty name would mean the working folder
            folders.append(part)
    return folders


def default_home(platform: str = sys.platform) -> Path:
    """Windows gives a packaged app, such as Claude Desktop, and its children a private copy of
    what they create in AppData. A server and a terminal would each get an index of their own."""
    usual = platformdirs.user_data_path("keyclips", appauthor=False)
    shared = Path.home() / ".keyclips"
    if platform == "win32" and (shared.exists() or not (usual / "index.db").exists()):
        return shared
    return usual


def _absolute_if_local(name: str) -> str:
    """A model folder must mean the same to every process that shares the index."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if name != "auto" and folder.is_dir() else name


Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
ModelName = Annotated[str, AfterValidator(_absolute_if_local)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KEYCLIPS_", env_ignore_empty=True, frozen=True)

    home: Folder = Field(
        default_factory=lambda: default_home(),
        description="The folder of the database and caches. Default: `keyclips` in your user data "
        "folder; on Windows, `.keyclips` in your profile, unless AppData already holds an index.",
    )
    allowed_dirs: Annotated[tuple[Folder, ...], NoDecode, BeforeValidator(_named_folders)] = Field(
        default=(),
        description="Folders that MCP callers may read, separated as in `PATH`. Default: your "
        "videos, downloads, desktop and documents folders, and the working folder unless it is a "
        "filesystem root. Videos indexed from the CLI or Python are allowed too.",
    )
    export_dir: Folder | None = Field(
        default=None, description="Where `export_clip` writes. Default: `exports` in the home."
    )
    index_until: Level = Field(
        default="complete", description="The state at which background indexing of pictures stops."
    )
    device: str = Field(
        default="auto",
        pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$",
        description="`auto`, `cpu`, `cuda`, `cuda:N` or `mps`.",
    )
    hardware_decoding: bool = Field(
        default=True,
        description="Whether indexing may decode video of 720p and more on a graphics card or a "
        "media engine. Never if the device is `cpu`.",
    )
    ray: str | None = Field(
        default=None,
        description="Index on this [Ray cluster](cluster.md): `HOST:PORT`, `auto`, or `local` to "
        "start one. `keyclips index --ray` sets it for one command.",
    )
    encoder: ModelName = Field(
        default="auto", description="A CLIP, SigLIP or SigLIP2 checkpoint: hub name or folder."
    )
    answer_model: ModelName = Field(
        default="auto",
        description="A transformers image-text-to-text checkpoint (hub name or folder), or the "
        "model's name on the answer server.",
    )
    answer_url: str | None = Field(
        default=None,
        description="The base URL of an OpenAI-compatible server, such as "
        "`http://localhost:11434/v1`. Frames and words are sent to it.",
    )
    answer_key: SecretStr | None = Field(default=None, description="That server's API key.")
    speech_model: ModelName = Field(
        default="auto", description="A Whisper checkpoint (hub name or folder), or `off`."
    )
    word_model: ModelName = Field(
        default="auto",
        description="A folder with a copy of the model that finds words by their meaning, or "
        "`off` to match them only as written.",
    )
    screen_text: bool = Field(default=True, description="Whether to read text on the screen.")
    token: SecretStr | None = Field(
        default=None, description="The bearer token that `serve --http` demands."
    )
    allow_private_urls: bool = Field(
        default=False,
        description="Let `index_video` download from private, loopback and link-local addresses.",
    )
    max_download_mb: float = Field(default=4096, gt=0, description="The largest download.")
    idle_seconds: float = Field(
        default=900,
        gt=0,
        description="How long an unused model stays in memory. Unless this is set, the worker, "
        "the decoders and the default models of queries stay for 30 s.",
    )
    stall_seconds: float = Field(
        default=30,
        gt=0,
        description="How long a decoder or a model may go without progress before it is stopped. "
        "Calls that return frames wait 15 s at most; downloads and answers, four times as long.",
    )
    verbose: bool = Field(
        default=False, description="Write each step to the log, and show the log on stderr."
    )

    @property
    def short_idle_seconds(self) -> float:
        """For what loads again within a second."""
        return self.idle_seconds if "idle_seconds" in self.model_fields_set else 30

    @property
    def long_stall_seconds(self) -> float:
        """For downloads and answers, whose progress comes in large steps."""
        return 4 * self.stall_seconds

    def readable_folders(self) -> tuple[Path, ...]:
        """The folders that MCP callers may read, with links resolved. They need not exist."""
        if "allowed_dirs" in self.model_fields_set:  # even if empty: the defaults would be wider
            return self.allowed_dirs
        folders = _user_folders(platformdirs.user_videos_path, *_USER_FOLDERS.values())
        resolved = (folder.resolve() for folder in (*folders, Path.cwd()))
        return tuple(dict.fromkeys(folder for folder in resolved if folder != folder.parent))

    def folder(self, name: str) -> Path:
        """A folder in the home, made if needed and private to the user."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / name).mkdir(mode=0o700, exist_ok=True)
        return self.home / name


def load_settings(**given: Any) -> Settings:
    """The environment supplies what is not `given`. An error names the setting that is wrong."""
    if unknown := given.keys() - Settings.model_fields.keys():
        raise InputError(
            f"There is no setting {min(unknown)!r}. Use: {', '.join(Settings.model_fields)}."
        )
    try:
        return Settings(**given)
    except ValidationError as error:
        problems = (
            f"{name if name in given else f'KEYCLIPS_{name.upper()}'}: {message}"
            for name, message in ((str(e["loc"][0]), e["msg"]) for e in error.errors())
        )
        raise InputError("; ".join(problems) + ". Correct or unset it.") from None
