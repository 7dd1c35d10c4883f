"""What a user installs. Its dependencies are those of this environment."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.samples import TAGGED

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.slow


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wheel(source, folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, source)
    (built,) = folder.glob("*.whl")
    templates = {str(path.relative_to(ROOT)) for path in ROOT.glob("winnow/backend/status/templates/*")}
    read_as_files = {*templates, "winnow/demo/texts.tsv", "winnow/export/onnx/predict.py"}
    assert read_as_files <= set(zipfile.ZipFile(built).namelist())
    return built


def git_url(source, folder):
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--message", "Everything"]):
        run(*git, *step)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_rank_runs_from_an_install_outside_the_checkout(tmp_path, package):
    source, target = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "winnow", source / "winnow", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation"]
    run(*install, "--target", target, package(source, tmp_path / "dist"))
    (tmp_path / "texts.txt").write_text("\n".join(example.text for example in TAGGED[:20]))
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target), "WINNOW_STATE_DIR": str(tmp_path)}}
    assert run(sys.executable, "-c", "import winnow; print(winnow.__file__)", **options).startswith(str(target))
    printed = run(target / "bin" / "winnow", "rank", "texts.txt", **options)
    assert sorted(json.loads(line)["id"] for line in printed.splitlines()) == list(range(1, 21))


def test_help_answers_without_importing_torch():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "winnow", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert ("doctor" in result.stdout, "click" in imported, "torch" in imported) == (True, True, False)
