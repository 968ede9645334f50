"""The manual's examples run, and the generated files are current."""

import re
import shlex
import shutil
import tomllib
import zipfile
from pathlib import Path

import pytest

from scripts import build_bundle, generate
from tests.support.programs import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    text = (ROOT / "docs" / "usage.md").read_text(encoding="utf-8")
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found


@pytest.fixture
def beside_the_sample(indexed, tmp_path, monkeypatch):
    shutil.copy(indexed, tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_commands_run(smolvlm, beside_the_sample):
    lines = "".join(examples("sh")).splitlines()
    printed = "".join(cli(*shlex.split(line)[1:]).stdout for line in lines)
    assert "B. Orange" in printed and '"match":"none"' in printed
    assert Path("timeline.html").exists() and len(list(Path("pictures").iterdir())) == 5


@pytest.mark.parametrize("code", examples("python"), ids=["select", "parameters"])
def test_the_python_examples_run(code, beside_the_sample):
    assert "assert " in code
    exec(code, {})


def test_generated_files_are_current():
    for name, text in generate.generated().items():
        assert (ROOT / name).read_text(encoding="utf-8") == text, "run scripts/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_bundle_holds_what_its_manifest_runs(tmp_path):
    with zipfile.ZipFile(build_bundle.build(tmp_path / "keyclips.mcpb")) as bundle:
        names = set(bundle.namelist())
        project = tomllib.loads(bundle.read("pyproject.toml").decode())
    package = project["tool"]["uv"]["sources"]["keyclips"]["path"]
    entry = generate.bundle_manifest()["server"]["entry_point"]
    assert {"manifest.json", entry, "torch_build.py", f"{package}/pyproject.toml"} <= names
    assert f"{package}/src/keyclips/present/page/page.js" in names
