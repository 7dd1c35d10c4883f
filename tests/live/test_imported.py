"""Predictions that somebody else has put into a project."""

import json
import time
from dataclasses import replace

import pytest

from tests.backend.test_agreement import Words
from tests.live.harness import QUICK
from tests.live.test_status_page import address, look  # noqa: F401 (fixtures)
from tests.samples import CLASSIFIED
from winnow.backend.jobs.refresh import refresh
from winnow.backend.project import labels
from winnow.backend.project.knowledge import ProjectKnowledge
from winnow.backend.queue import board, connection, publisher
from winnow.backend.studio import predictions
from winnow.core.knowledge import Knowledge
from winnow.demo.projects import TOPICS
from winnow.formats.files.datasets import read_dataset
from winnow.formats.studio.config import write_config
from winnow.formats.studio.imported import IDS_ONLY
from winnow.formats.studio.results import write_result
from winnow.learning.learner import Learner
from winnow.learning.team import Team

TEXTS = [example.text for example in CLASSIFIED]
FIRST, SECOND = [(label,) for label in TOPICS.labels[:2]]


def result(answer):
    return write_result(answer, "", TOPICS)


@pytest.fixture
def known(monkeypatch):
    """The imported answers that each round was given. No model is trained."""
    rounds = []
    monkeypatch.setattr(Team, "fit", lambda _, lessons, pool: rounds.append(lessons[0].knowledge.imported))
    return rounds


@pytest.fixture
def predicted(new_project, known):
    """A project whose tasks were imported with predictions."""

    def create(size, version="llm"):
        project = new_project(0, config=write_config(TOPICS), gold={e.text: result(e.answer) for e in CLASSIFIED})
        row = {"result": result(FIRST), "model_version": version}
        tasks = [{"data": {"text": text}, "predictions": [row]} for text in TEXTS[:size]]
        ids = project.client.post(project.path + "import?return_task_ids=true", tasks)["task_ids"]
        project.texts = dict(zip(ids, TEXTS, strict=False))
        return project

    return create


@pytest.fixture
def stored(monkeypatch):
    """The rows that are read from Label Studio. Each is read once, if it is over a second old."""
    read, store = [], predictions.PredictionMirror._store
    monkeypatch.setattr(predictions, "_OVERLAP", predictions._OVERLAP / 1000)
    monkeypatch.setattr(Learner, "knows_more", lambda *_: False)  # patching a first queue would stamp its tasks
    monkeypatch.setattr(
        predictions.PredictionMirror, "_store", staticmethod(lambda d, rows: (read.extend(rows), store(d, rows)))
    )
    return read


def test_each_way_of_changing_them_brings_one_round(predicted, known, stored):
    project = predicted(12)
    client, (first, second, third, *_) = project.client, project.texts
    time.sleep(1.1)  # Label Studio's clock shows whole seconds
    project.start(**QUICK).refresh()
    expected = dict.fromkeys(TEXTS[:12], FIRST)
    assert (known, len(stored)) == ([expected], 12)

    def next_round():
        known.clear()
        project.refresh().refresh()
        return known

    client.predictions.update(project.rows("llm")[0]["id"], {"result": result(SECOND)})
    expected[project.texts[first]] = SECOND
    assert next_round() == [expected]
    client.delete(f"/api/tasks/{third}/")
    del expected[project.texts[third]]
    assert next_round() == [expected]
    assert len({row["task"] for row in stored[12:]}) < 6
    client.import_predictions(project.id, [{"task": second, "result": result(SECOND)}])  # stamps no task
    assert next_round() == [expected | {project.texts[second]: SECOND}]
    assert project.status["imported"]["versions"] == {"llm": 10, "undefined": 1}
    (project.folder.path / "predictions.v1.sqlite").unlink()
    assert next_round() == []
    client.delete_version(project.id, "undefined", None)
    assert next_round() == [expected]
    client.delete_version(project.id, "llm", None)
    assert (next_round(), project.status["imported"]) == ([{}], None)


@pytest.mark.parametrize("version", ["", None])
def test_a_version_needs_no_name(predicted, known, version):
    project = predicted(1)
    (task,) = project.add(TEXTS[1:2])
    project.client.import_predictions(project.id, [{"task": task, "result": result(SECOND), "model_version": version}])
    assert project.start().refresh().status["imported"]["versions"] == {"llm": 1, "": 1}
    assert known == [{TEXTS[0]: FIRST, TEXTS[1]: SECOND}]


def test_many_are_read_after_the_first_queue_and_then_left_alone(predicted, known, stored, monkeypatch):
    for name, value in (("_PAGE", 10), ("_FIRST_SECONDS", 0), ("_MORE_SECONDS", 0)):
        monkeypatch.setattr(predictions, name, value)
    project = predicted(65)
    time.sleep(1.1)
    assert "imported predictions are still being read" in project.start().status["notices"][0]
    assert project.queue()
    assert not all(refresh(project.environment, project.id) for _ in range(6))
    assert ([len(answers) for answers in known], len(stored)) == ([10, 65], 65)
    read = predictions.read_imported
    monkeypatch.setattr(predictions, "read_imported", lambda tasks, *rest: None if tasks else read(tasks, *rest))
    status = project.retrain().status  # without working any out again
    assert known[-1] == known[-2]
    assert (status["imported"]["tasks"], status["notices"]) == (65, [])


def test_the_setting_chooses_and_a_project_without_any_costs_one_request(predicted, known, proxy):
    project = predicted(5)
    way = proxy(project.client.url)
    project.environment = replace(project.environment, url=way.url)
    assert "The versions are: 'llm'." in project.start(prelabels="vendor").status["notices"][0]
    others = [request for request in way.asked if "winnow-" not in request.args.get("query", "")]
    assert [r.path for r in others if "extended" in r.args or "predictions" in r.args.get("include", "")] == [
        project.path + "model-versions/"
    ]
    project.client.import_predictions(
        project.id, [{"task": min(project.texts), "result": result(SECOND), "model_version": "vendor"}]
    )
    assert project.refresh().status["notices"] == []
    project.start(prelabels="llm").start(prelabels="None")
    assert known == [{}, {TEXTS[0]: SECOND}, dict.fromkeys(TEXTS[:5], FIRST), {}]


def test_they_outlast_rounds_and_disconnecting_and_are_shown_again(predicted):
    def theirs():
        return [row | {"created_ago": None} for row in project.rows("llm")]

    project = predicted(15)
    before = theirs()
    assert project.client.project(project.id)["model_version"] == "llm"  # importing has set it
    project.start().label(2)
    task = project.retrain().next()
    project.retrain().retrain().submit(task)
    for _ in range(2):
        connection.disconnect(project.environment, project.id)
    assert (theirs(), len(project.rows())) == (before, 15)
    assert project.client.project(project.id)["model_version"] == "llm"
    assert project.next()["predictions"][0]["result"] == result(FIRST)


def test_among_very_many_the_queue_is_written_row_by_row(predicted, proxy, monkeypatch):
    monkeypatch.setattr(publisher, "MOST_FOR_BULK", 10)
    monkeypatch.setattr(board, "HEAD", 2)
    monkeypatch.setattr(Learner, "knows_more", lambda *_: False)  # so that there is one queue
    project = predicted(12)
    way = proxy(project.client.url)
    project.environment = replace(project.environment, url=way.url)
    status = project.start(annotators=1).status
    writes = [request.path for request in way.asked if request.method != "GET"]
    assert writes == [*["/api/predictions/"] * 3, project.path, *["/api/predictions/"] * 9]
    assert [row["task"] for row in project.queue()] == [entry["task"] for entry in status["queue"]]
    assert not project.client.add_prediction({"task": 10**9, "result": []})  # as one that has been deleted


def test_only_a_snapshot_exports_them(predicted, tmp_path):
    def exported(path):
        (tmp_path / "export.json").write_text(json.dumps(project.client.get(path, download_all_tasks="true")))
        return read_dataset(tmp_path / "export.json", prelabels=None).imported

    project = predicted(3)
    assert exported(project.path + "export").passed_over == {IDS_ONLY: 3}
    options = {"serialization_options": {"predictions": {"only_id": False}}}
    snapshot = project.client.post(project.path + "exports/", options)["id"]
    assert exported(f"{project.path}exports/{snapshot}/download").answers == dict.fromkeys(TEXTS[:3], FIRST)


def test_status_checks_them_and_the_terms_and_a_changed_list_brings_a_round(predicted, known, look, monkeypatch):  # noqa: F811
    project = predicted(100, version="<i>llm</i>").start(**QUICK)
    assert "not known yet" in look("imported-unchecked")
    blind = project.folder.manifest().evaluation
    other = [task for task in project.texts if task not in blind][:6]
    for place, task in enumerate([*blind[:4], *other]):
        project.client.post(f"/api/tasks/{task}/annotations/", {"result": result(SECOND if place else FIRST)})
    start = labels.ProjectLabels.__init__

    def with_terms(self, *arguments, **options):
        start(self, *arguments, **options)
        words = {word for text in TEXTS for word in text.split()}
        given = Knowledge(terms=Words(**dict.fromkeys(words, FIRST[0])))
        self.first.given = ProjectKnowledge(given, "terms", ["terms.csv, line 3: no label."])

    monkeypatch.setattr(labels.ProjectLabels, "__init__", with_terms)
    status = project.refresh().refresh().status
    assert status["imported"]["blind"] == {"tasks": 4, "right": 1, "spans": None, "score": None}
    assert (len(known), status["notices"]) == (2, ["terms.csv, line 3: no label."])
    assert 0 < len(status["rejected_terms"]) <= 10
    shown = look("imported")
    for fact in ("right on 1 of 4 evaluation tasks", "<i>llm</i>", "Terms that people keep rejecting", "line 3"):
        assert fact in shown
