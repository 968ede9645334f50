"""What `keyclips doctor` reports and fetches."""

import platform
from collections.abc import Iterator

from pydantic import BaseModel

from keyclips import extras
from keyclips.cli.printing import table
from keyclips.cli.progress import progress_bars
from keyclips.library import Library
from keyclips.models import catalogue, hub, nvidia, speech
from keyclips.models.answerers import choice
from keyclips.runtime.caller import Caller
from keyclips.settings import Settings
from keyclips.store import videos
from keyclips.version import __version__


class ModelReport(BaseModel):
    role: str
    name: str
    download_gb: float | None
    on_disk: bool


class Report(BaseModel):
    version: str
    system: str
    device: str
    models: list[ModelReport]
    answer_url: str | None
    extras: dict[str, bool]
    allowed_dirs: list[str]
    home: str
    log: str
    videos: int
    index_bytes: int
    notes: list[str]


def _models(settings: Settings) -> dict[str, str]:
    names = {"encoder": catalogue.encoder_name(settings)}
    if embedder := catalogue.embedder_name(settings):
        names["words"] = embedder
    if not settings.answer_url:
        names["answers"] = choice.candidates(settings)[0]
    if settings.speech_model != "off" and extras.installed()["speech"]:
        device = speech.usable_device(catalogue.resolve_device(settings.device))
        names["speech"] = catalogue.speech_name(settings.speech_model, device)
    return names


def diagnose(library: Library) -> Report:
    settings, store = library.settings, library.store
    store.check()
    with store.read() as db:
        count = len(videos.everything(db))
    return Report(
        version=__version__,
        system=f"Python {platform.python_version()}, {platform.system()} {platform.machine()}",
        device=catalogue.resolve_device(settings.device),
        models=[
            ModelReport(
                role=role,
                name=name,
                download_gb=catalogue.DOWNLOAD_GB.get(name),
                on_disk=hub.on_disk(name) is not None,
            )
            for role, name in _models(settings).items()
        ],
        answer_url=settings.answer_url,
        extras=extras.installed(),
        allowed_dirs=[str(folder) for folder in settings.readable_folders()],
        home=str(settings.home),
        log=str(library.log.path),
        videos=count,
        index_bytes=store.size(),
        notes=nvidia.advice(settings, thorough=True),
    )


def lines(report: Report) -> Iterator[str]:
    rows = [("device", f"{report.device} ({catalogue.cores()} cores)")]
    for model in report.models:
        size = f"{model.download_gb} GB, " if model.download_gb else ""
        where = "on disk" if model.on_disk else "not downloaded yet"
        rows.append((model.role, f"{model.name} ({size}{where})"))
    if report.answer_url:
        rows.append(("answers", f"the server at {report.answer_url}"))
    for extra, installed in report.extras.items():
        advice = f"missing; in {extras.how_to_install(extra)}"
        rows.append((f"extra: {extra}", "installed" if installed else advice))
    rows += [("allowed folder", folder) for folder in report.allowed_dirs]
    size = f"{report.index_bytes / 1e6:.1f} MB"
    rows.append(("index", f"{report.home} ({report.videos} videos, {size})"))
    rows.append(("log", report.log))
    yield from table((f"keyclips {report.version}", report.system), rows)
    yield from report.notes
    if not all(model.on_disk for model in report.models):
        yield "Models download on first use. To fetch them now: keyclips doctor --fetch"


def fetch_models(library: Library) -> None:
    settings = library.settings
    with progress_bars() as progress:
        for role, name in _models(settings).items():
            hub.fetch(name, progress, settings.long_stall_seconds)
            progress(f"preparing {name}")
            if role == "encoder":
                library.retriever.encoder(Caller()).images()
            elif role == "words":
                library.retriever.words.embedder(Caller())
            elif role == "speech":
                speech.open_transcriber(name, settings, progress)
    if settings.screen_text and extras.is_installed("screen"):
        from keyclips.models import screen

        screen.bundled(settings.folder("models"))
