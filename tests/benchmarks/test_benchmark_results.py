"""A result says which code measured it, and other code's checkpoints are never resumed."""

import json
import re
import subprocess

import pytest

from benchmarks import common
from benchmarks.provenance import Code


def git(root, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    return subprocess.check_output(["git", *identity, *arguments], cwd=root, text=True).strip()


def write(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)


def commit(root):
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message", "Change")
    return git(root, "rev-parse", "HEAD")


@pytest.fixture
def clone(tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet")
    for name in ("winnow/models/tagger.py", "benchmarks/tagging.py", "benchmarks/report.py"):
        write(tmp_path, name, "size = 1")
    commit(tmp_path)
    monkeypatch.setattr(common, "WORK", tmp_path / ".benchmarks")
    monkeypatch.setattr(common, "RESULTS", tmp_path / "benchmarks" / "results")
    return tmp_path


@pytest.fixture
def start_run(clone, monkeypatch):
    return lambda: monkeypatch.setattr(common, "CODE", Code.read(clone))


def stored(value):
    common.save("trial", value)
    assert common.saved("trial") == value
    return json.loads((common.RESULTS / "trial.json").read_text())


@pytest.mark.parametrize(
    ("changed", "resumed"),
    [("winnow/models/tagger.py", False), ("benchmarks/tagging.py", False), ("benchmarks/report.py", True)],
)
def test_a_checkpoint_serves_only_the_code_that_made_it(clone, start_run, changed, resumed):
    start_run()
    assert common.kept("job", lambda: "first") == "first"
    start_run()
    assert common.kept("job", lambda: "second") == "first"
    write(clone, changed, "size = 2")
    start_run()
    assert common.kept("job", lambda: "third") == ("first" if resumed else "third")


def test_a_result_records_its_commit_and_any_uncommitted_code(clone, start_run):
    head = git(clone, "rev-parse", "HEAD")
    for value in (1, 2):  # the first result's file does not make the tree dirty for the second
        start_run()
        assert stored(value) == {"commit": head, "tree": "clean", "result": value}
    write(clone, "winnow/new.py", "size = 1")
    start_run()
    assert stored(3) == {"commit": head, "tree": "dirty", "result": 3}


def test_a_long_run_keeps_the_commit_that_it_started_from(clone, start_run):
    head = git(clone, "rev-parse", "HEAD")
    start_run()
    write(clone, "winnow/models/tagger.py", "size = 2")
    commit(clone)
    assert stored(common.kept("job", lambda: 1)) == {"commit": head, "tree": "changed during the run", "result": 1}
    start_run()
    assert common.kept("job", lambda: 2) == 2


def test_every_stored_result_has_a_commit():
    paths = list(common.RESULTS.glob("*.json"))
    assert paths
    for path in paths:
        assert re.fullmatch("[0-9a-f]{40}", json.loads(path.read_text())["commit"]), path.name
