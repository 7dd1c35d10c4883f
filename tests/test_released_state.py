"""What releases stored still opens. tests/released/N was written by the first release with format N."""

import json
import shutil
from pathlib import Path

import pytest

from winnow.backend import page, prometheus
from winnow.backend.learners import load_learner
from winnow.backend.refresh import recipe_of
from winnow.backend.state import ProjectFolder
from winnow.backend.status import project_status
from winnow.core import silent
from winnow.formats.config import served_layout

RELEASED = Path(__file__).parent / "released"


def test_a_state_folder_of_format_1_opens_whole_and_needs_no_new_round(tmp_path, winnow):
    folder = ProjectFolder(Path(shutil.copytree(RELEASED / "1", tmp_path / "state")), 1)
    expected, status = json.loads((folder.state / "expected.json").read_text()), project_status(folder)
    assert {key: status[key] for key in expected["status"]} == expected["status"] | {"state": "not running"}
    assert folder.damaged_files() == []
    settings = folder.settings()
    assert folder.manifest().recipe == recipe_of(served_layout(expected["label_config"], settings), settings)
    found = load_learner(folder, silent).suggest(list(expected["predictions"]))
    assert [[list(p.answer), pytest.approx(p.confidence, abs=0.01)] for p in found] == [
        *expected["predictions"].values()
    ]
    assert "Test project" in page.render([status], "")
    assert b'winnow_labelled{project="1"} 14' in prometheus.render([status])
    assert "Round 2" in winnow("status", 1, WINNOW_STATE_DIR=str(folder.state)).stdout
