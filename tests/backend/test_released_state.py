"""What releases stored still opens.

tests/released/N was written by the release with format N, serving the demo's texts in a real Label Studio. `tagger`,
`phrases` and `translator` each hold a state folder, its export, what that release answered (expected.json), and
the projects as they then were (label-studio.json). Their pretrained models are tiny ones, built from a config.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from winnow import api
from winnow.backend.project.serving import project_form
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.migration import old_recipe
from winnow.backend.state.model_store import load_team
from winnow.backend.status import page, prometheus
from winnow.backend.status.report import project_status
from winnow.core.types import silent
from winnow.formats.studio.results import write_result

RELEASED = Path(__file__).parents[1] / "released" / "1"
NAMES = ("tagger", "phrases", "translator")


def released(name, tmp_path):
    """A copy of the project's folder, and what the release answered."""
    expected = json.loads((RELEASED / name / "expected.json").read_text())
    state = Path(shutil.copytree(RELEASED / name / "state", tmp_path / name))
    return ProjectFolder(state, expected["status"]["project"]), expected


def rounded(content):
    return json.loads(json.dumps(content), parse_float=lambda number: pytest.approx(float(number), abs=0.01))


def same_answers(found, expected, name):
    """The release gave a tagger's text the probability of its whole path, which mostly measured its length."""
    ignored = {"confidence": None} if name == "tagger" else {}
    assert json.loads(json.dumps([p | ignored for p in found])) == rounded([p | ignored for p in expected])


@pytest.mark.parametrize("name", NAMES)
def test_an_exported_folder_gives_the_same_answers(name):
    expected = json.loads((RELEASED / name / "expected.json").read_text())["predictions"]
    found = api.load(RELEASED / name / "export").predict(expected)
    same_answers([*map(asdict, found)], expected.values(), name)


@pytest.mark.parametrize("name", NAMES)
def test_a_state_folder_has_the_same_answers_history_and_evaluation_tasks(name, tmp_path, winnow):
    folder, expected = released(name, tmp_path)
    report = project_status(folder)
    status = report.model_dump()
    # The release told these small projects to wait for evaluation tasks that they could never have.
    assert status["advice"]["headline"] == "Too small to measure progress."
    corrected = {key: status[key] for key in ("state", "advice")}
    assert {key: status[key] for key in expected["status"]} == expected["status"] | corrected
    assert (folder.manifest().evaluation, folder.damaged_files()) == (expected["evaluation"], [])
    config = (RELEASED / name / "export" / "label_config.xml").read_text()
    (control,), texts = project_form(folder, config).controls, list(expected["predictions"])
    answers = load_team(folder, silent).lead.answers(texts)
    assert [write_result(answer, text, control) for answer, text in zip(answers, texts, strict=True)] == rounded(
        [prediction["result"] for prediction in expected["predictions"].values()]
    )
    assert f"Released {name}" in page.render([report], "")
    assert f"labelled {report.labelled} of {report.tasks} tasks" in page.render_project(report, "")
    assert winnow("export", folder.id, "again", WINNOW_STATE_DIR=str(folder.state)).exit_code == 0
    same_answers([*map(asdict, api.load("again").predict(texts))], expected["predictions"].values(), name)


def test_a_state_folder_from_before_the_status_page_opens_whole_and_needs_no_new_round(tmp_path, winnow):
    folder = ProjectFolder(Path(shutil.copytree(RELEASED / "classifier", tmp_path / "state")), 1)
    expected, report = json.loads((folder.state / "expected.json").read_text()), project_status(folder)
    status = report.model_dump()
    assert {key: status[key] for key in expected["status"]} == expected["status"] | {"state": "not running"}
    assert folder.damaged_files() == []
    settings = folder.settings()
    assert folder.manifest().served == old_recipe(project_form(folder, expected["label_config"]).first, settings)
    found = load_team(folder, silent).lead.suggest(list(expected["predictions"]))
    assert [[list(p.answer), pytest.approx(p.confidence, abs=0.01)] for p in found] == [
        *expected["predictions"].values()
    ]
    assert all("Test project" in shown for shown in (page.render([report], ""), page.render_project(report, "")))
    assert b'winnow_labelled{project="1"} 14' in prometheus.render([report])
    assert "Round 2" in winnow("status", 1, WINNOW_STATE_DIR=str(folder.state)).stdout
