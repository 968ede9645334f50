import os
import shutil

import pytest
from hypothesis import settings

import keyclips
from examples import sample_video
from keyclips.functions import close_default_libraries
from keyclips.models import catalogue, hub, queries
from keyclips.models.embedder import Embedder
from keyclips.models.encoder import Encoder
from keyclips.settings import Settings
from tests.support import programs, videos
from tests.support.clients import connect
from tests.support.variants import make_variants

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """`-m "not models"` is the quick tier."""
    for item in items:
        if {"encoder", "embedder", "smolvlm"} & set(item.fixturenames):
            item.add_marker("models")


@pytest.fixture(scope="session", autouse=True)
def _no_user_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("KEYCLIPS_")]:
            patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def _no_word_model_in_the_quick_tier(request, monkeypatch):
    if not request.node.get_closest_marker("models"):
        monkeypatch.setenv("KEYCLIPS_WORD_MODEL", "off")


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The real SigLIP2, converted once for all the tests."""
    converted = Settings(home=tmp_path_factory.mktemp("converted"), device="cpu")
    encoder = Encoder(hub.fetch(catalogue.SIGLIP2), converted)
    encoder.images()
    queries.prepare(encoder)
    Embedder(hub.fetch(catalogue.GRANITE), encoder.cache)  # so that each home has its graph too
    return encoder


@pytest.fixture(scope="session")
def embedder(tmp_path_factory):
    return Embedder(hub.fetch(catalogue.GRANITE), tmp_path_factory.mktemp("embedder"))


@pytest.fixture(scope="session")
def smolvlm():
    return hub.fetch(catalogue.SMOLVLM)


@pytest.fixture(scope="session")
def media(tmp_path_factory):
    return tmp_path_factory.mktemp("media")


@pytest.fixture(scope="session")
def sample(media):
    """Rocket, coffee, galaxies, cat and astronaut, 8 s each."""
    return sample_video.write_sample(media / "sample.mp4")


@pytest.fixture(scope="session")
def timecoded(media):
    return videos.timecoded(media / "timecoded.mp4")


@pytest.fixture(scope="session")
def variants(media):
    programs.need("ffmpeg", "ffprobe")
    make_variants(media / "variants")
    return media / "variants"


def enter_home(patch, home, encoder, folders):
    shutil.copytree(encoder.cache, home / "models", copy_function=os.link, dirs_exist_ok=True)
    patch.setenv("KEYCLIPS_HOME", str(home))
    patch.setenv("KEYCLIPS_DEVICE", "cpu")
    patch.setenv("KEYCLIPS_SCREEN_TEXT", "false")
    patch.setenv("KEYCLIPS_SPEECH_MODEL", "off")
    patch.setenv("KEYCLIPS_ALLOWED_DIRS", os.pathsep.join(map(str, folders)))


@pytest.fixture
def home(encoder, media, tmp_path, tmp_path_factory, monkeypatch):
    """An empty index, with speech and screen text off. MCP callers may read `tmp_path`."""
    home = tmp_path_factory.mktemp("home")
    enter_home(monkeypatch, home, encoder, [media, tmp_path])
    yield home
    close_default_libraries()


@pytest.fixture(scope="session")
def _sample_index(encoder, sample, tmp_path_factory):
    home = tmp_path_factory.mktemp("sample-home")
    with pytest.MonkeyPatch.context() as patch:
        enter_home(patch, home, encoder, [sample.parent])
        keyclips.index_video(sample, until="complete")
        close_default_libraries()
    return home


@pytest.fixture
def indexed(home, _sample_index, sample):
    """The sample's path, in a home where it is already complete."""
    for file in _sample_index.glob("index.db*"):
        shutil.copy(file, home)
    return sample


@pytest.fixture
def library(tmp_path_factory):
    """An empty library without models. It can index the subtitles of files that have only sound."""
    with keyclips.Library(tmp_path_factory.mktemp("home"), speech_model="off") as library:
        yield library


@pytest.fixture
def server(home):
    """A real MCP client, connected on stdio to the real command."""
    with connect() as client:
        yield client
