"""Write dist/keyclips.mcpb, the bundle that Claude Desktop installs with a double click."""

import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAUNCHER = ROOT / "scripts" / "launcher"


def build(target: Path) -> Path:
    """The host installs the project at the bundle's root, which is the launcher's."""
    files = [ROOT / name for name in ("pyproject.toml", "README.md", "LICENSE")]
    files += [p for p in (ROOT / "src").rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    project = (LAUNCHER / "pyproject.toml").read_text("utf-8").replace('"../.."', '"package"')
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr("pyproject.toml", project)
        for path in (ROOT / "manifest.json", *sorted(LAUNCHER.glob("*.py"))):
            bundle.write(path, path.name)
        for path in sorted(files):
            bundle.write(path, "package" / path.relative_to(ROOT))
    return target


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist" / "keyclips.mcpb"))
