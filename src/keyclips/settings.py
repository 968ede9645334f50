"""Settings, given to a `Library` or read from `KEYCLIPS_*` environment variables."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from keyclips.errors import InputError

Level = Literal["searchable", "ready", "complete"]


def _split_folders(value: object) -> object:
    if isinstance(value, str):
        return [part for part in value.split(os.pathsep) if part.strip()]
    return value


def _absolute_if_local(name: str) -> str:
    """A model folder must mean the same to every process that shares the index."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if name != "auto" and folder.is_dir() else name


Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
ModelName = Annotated[str, AfterValidator(_absolute_if_local)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KEYCLIPS_", env_ignore_empty=True, frozen=True)

    home: Folder = Field(
        default_factory=lambda: platformdirs.user_data_path("keyclips", appauthor=False),
        description="The folder of the database and caches. Default: your user data folder.",
    )
    allowed_dirs: Annotated[tuple[Folder, ...], NoDecode, BeforeValidator(_split_folders)] = Field(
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
    encoder: ModelName = Field(
        default="auto", description="A CLIP, SigLIP or SigLIP2 checkpoint: hub name or folder."
    )
    answer_model: ModelName = Field(
        default="auto",
        description="A Qwen2.5-VL or SmolVLM2 checkpoint (hub name or folder), or the model's "
        "name on the answer server.",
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
        default=900, gt=0, description="How long an unused image or answer model stays in memory."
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
    def long_stall_seconds(self) -> float:
        """For downloads and answers, whose progress comes in large steps."""
        return 4 * self.stall_seconds

    def readable_folders(self) -> tuple[Path, ...]:
        """The folders that MCP callers may read, with links resolved."""
        if self.allowed_dirs:
            return self.allowed_dirs
        folders = [
            platformdirs.user_videos_path(),
            platformdirs.user_downloads_path(),
            platformdirs.user_desktop_path(),
            platformdirs.user_documents_path(),
        ]
        # Desktops switch one of these folders off by pointing it at the home folder.
        folders = [folder for folder in folders if folder != Path.home()] + [Path.cwd()]
        resolved = (folder.resolve() for folder in folders)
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
