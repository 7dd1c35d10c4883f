"""The refresh job against a real Label Studio, called directly so that nothing is left to timing."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from tests.live.harness import QUICK
from tests.samples import GOLD, TAGGED
from winnow import kinds
from winnow.backend.jobs.refresh import refresh
from winnow.backend.queue import connection
from winnow.backend.state.lineup import Plan
from winnow.backend.studio.client import LabelStudio, LabelStudioError
from winnow.core.types import WinnowError
from winnow.learning.learner import Learner
from winnow.settings import Settings


def test_from_cold_start_to_a_pre_annotated_first_pick(new_project, fitted):
    project = new_project(200).start()
    assert project.status["state"] == "cold start"
    first_order = [row["task"] for row in project.queue()]
    assert first_order != sorted(first_order)
    assert [task["id"] for task in project.label(19)] == first_order[:19]
    assert project.refresh().status["round"] == 1
    project.label(1)
    status, task = project.refresh().status, project.next()
    assert (status["state"], status["round"], status["trained_on"]) == ("learning", 2, 18)
    assert {example.id for example in fitted[-1]} == set(first_order[:20]) - {first_order[9], first_order[19]}
    assert status["history"][-1]["evaluated"] == 2
    assert task["id"] == project.queue()[0]["task"] == status["queue"][0]["task"]
    assert task["predictions"][0]["model_version"] == "winnow-2"
    assert sum(bool(row["result"]) for row in project.queue()[:9]) >= 5
    evaluation = [row for row in project.queue() if row["task"] in project.folder.manifest().evaluation]
    assert evaluation == project.queue()[9::10]
    assert not any(row["result"] for row in evaluation)


def test_retraining_keeps_rows_bounded_scores_sortable_and_other_predictions_intact(new_project):
    project = new_project(120, annotated=30)
    theirs = project.add_foreign_rows()
    project.start(queue_size=30, **QUICK)
    orders = []
    for _ in range(4):
        order = [row["task"] for row in project.queue()]
        query = json.dumps({"ordering": ["tasks:predictions_score"]})
        table = project.client.get("/api/tasks/", project=project.id, query=query, page_size=200, fields="all")["tasks"]
        assert [t["id"] for t in table if t["predictions_score"] is not None and not t["is_labeled"]] == order
        orders.append(order)
        project.label(3)
        project.retrain()
    assert orders[1][:20] != orders[0][3:23]
    assert {row["model_version"] for row in project.rows()} <= {"winnow-1", "winnow-mine"}
    assert len(project.rows()) < 100
    assert [row["updated_at"] for row in project.rows("winnow-mine")] == [row["updated_at"] for row in theirs]


def test_it_learns_from_the_annotations_as_they_are_now(new_project, fitted):
    project = new_project(130, annotated=100).start(**QUICK)
    assert len(fitted[-1]) == 100
    edited, deleted = (project.client.get(f"/api/tasks/{task}/annotations/")[0] for task in list(project.texts)[:2])
    assert edited["result"]
    project.client.patch(f"/api/annotations/{edited['id']}/", {"result": []})
    project.client.delete(f"/api/annotations/{deleted['id']}/")
    skipped = project.next()
    project.submit(skipped, was_cancelled=True)
    project.refresh()
    answers = {example.id: example.answer for example in fitted[-1]}
    assert (len(answers), answers[edited["task"]]) == (99, ())
    assert not {deleted["task"], skipped["id"]} & set(answers)
    assert skipped["id"] == project.queue()[-1]["task"]


def test_the_queue_is_refilled_without_a_round(new_project):
    project = new_project(60).start(queue_size=10, retrain_every=1000)
    for _ in range(8):
        assert all(task["predictions"] for task in project.label(3))
        project.refresh()
    assert project.status["round"] == 1


def test_tasks_that_come_go_or_repeat(new_project):
    project = new_project(0).start()
    first = project.add([example.text for example in TAGGED[:5]] * 2 + [" "])
    queued = [row["task"] for row in project.refresh().queue()]
    assert (sorted(queued[:5]), queued[5:]) == (first[:5], first[5:10])
    assert list(project.status["not_learned"].values()) == [[first[-1]]]
    version = project.status["version"]
    assert project.refresh().status["version"] == version
    project.client.delete(f"/api/tasks/{first[0]}/")
    assert sorted(row["task"] for row in project.refresh().queue()) == first[1:10]


def test_a_failed_round_is_reported_and_the_queue_lives_on(new_project, monkeypatch):
    project = new_project(80, annotated=20).start(queue_size=10, **QUICK)
    before, seen = project.queue(), []

    def fail(*_):
        seen.append(project.status["activity"])
        raise MemoryError("out of memory")

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "fit", fail)
        for _ in range(5):
            project.folder.request_training()
        refresh(project.environment, project.id)
        assert seen == ["Starting a round"]
        assert (project.status["state"], project.status["activity"]) == ("failed", None)
        assert "out of memory" in project.status["error"]
        assert [row["id"] for row in project.queue()] == [row["id"] for row in before]
        project.label(7)
        refresh(project.environment, project.id)
        assert len(project.status["queue"]) >= 10
        assert project.status["state"] == "failed"
    assert project.retrain().status["state"] == "learning"


def test_an_open_task_submits_after_the_state_folder_was_lost(new_project):
    project = new_project(40).start()
    task = project.next()
    shutil.rmtree(project.folder.path)
    project.start().retrain().retrain()
    assert project.submit(task)["parent_prediction"] == task["predictions"][0]["id"]


def test_a_task_with_a_draft_keeps_its_prediction(new_project):
    project = new_project(40).start()
    row = project.queue()[30]
    project.client.post(f"/api/tasks/{row['task']}/drafts", {"result": [], "lead_time": 1})
    for seed in range(5):  # each is a new version
        project.start(seed=seed + 1)
    assert not project.rows("winnow-1") and row["id"] in [held["id"] for held in project.rows("winnow-held")]
    project.client.post(f"/api/tasks/{row['task']}/annotations/", {"result": [], "parent_prediction": row["id"]})
    assert row["id"] not in [held["id"] for held in project.retrain().rows("winnow-held")]


def test_status_names_missing_labels_and_spans_that_disagree_with_their_text(new_project, winnow):
    project = new_project(0, gold={text: [r for r in GOLD[text] if r["value"]["labels"] == ["LOC"]] for text in GOLD})
    tasks = project.add([example.text for example in TAGGED[:30]], annotated=10)
    value = {"start": 0, "end": 3, "text": "elsewhere", "labels": ["PER"]}
    region = {"from_name": "label", "to_name": "text", "type": "labels", "value": value}
    project.client.post(f"/api/tasks/{tasks[20]}/annotations/", {"result": [region]})
    project.start(**QUICK)
    printed = winnow("status", project.id, WINNOW_STATE_DIR=str(project.folder.state)).stdout
    assert "No example yet of: ORG\n" in printed
    assert f"offsets disagree with its text (annotation left out): {tasks[20]}" in printed


def test_the_order_comes_back_after_somebody_resets_the_project(new_project):
    project = new_project(30).start()
    project.client.patch(project.path, {"sampling": "Sequential sampling", "model_version": ""})
    assert project.refresh().next()["id"] == project.queue()[0]["task"]
    project.client.delete(project.path + "model-versions/", {"model_version": "winnow-1"})
    assert len(project.refresh().queue()) == 30


def test_a_deleted_project_is_let_go(new_project):
    project = new_project(5).start()
    project.client.delete(project.path)
    refresh(project.environment, project.id)
    assert project.status["state"] == "disconnected"


def test_disconnecting_restores_the_project_and_spares_an_open_task(new_project):
    project = new_project(30, sampling="Uniform sampling")
    theirs = project.add_foreign_rows()
    project.client.patch(project.path, {"model_version": "winnow-mine"})
    task = project.start().next()
    assert connection.disconnect(project.environment, project.id) == 1
    settings = project.client.get(project.path)
    assert (settings["sampling"], settings["model_version"]) == ("Uniform sampling", "winnow-mine")
    project.submit(task)
    assert connection.disconnect(project.environment, project.id) == 0
    assert [row["id"] for row in project.rows()] == [row["id"] for row in theirs]


def test_legacy_personal_and_wrong_tokens(label_studio, new_project):
    project = new_project(1)
    personal = LabelStudio(label_studio.url, label_studio.post("/api/token/", {})["token"])
    assert personal.project(project.id)["id"] == label_studio.project(project.id)["id"]
    for expire in ({"_access_expires": 0}, {"_access": personal._access[:-4]}):  # by our clock; by the server's
        stale = vars(personal) | expire
        vars(personal).update(stale)
        assert personal.project(project.id)["id"] == project.id
        assert personal._access != stale["_access"]
    for wrong in ("f" * 40, personal.token[:-4]):
        with pytest.raises(LabelStudioError, match="rejected the token in LABEL_STUDIO_API_KEY") as error:
            LabelStudio(label_studio.url, wrong).project(project.id)
        assert wrong not in str(error.value)
    with pytest.raises(WinnowError, match="has no project 99999"):
        personal.project(99999)


def test_a_task_opened_after_postponing_another_still_submits(new_project):
    project = new_project(60).start()
    project.client.post(f"/api/tasks/{project.next()['id']}/drafts", {"result": [], "was_postponed": True})
    task = project.next()
    assert task["id"] == project.queue()[1]["task"]
    project.retrain().retrain().retrain()
    project.submit(task)


def test_a_task_that_was_locked_before_connecting_still_submits(new_project):
    project = new_project(9)
    locked = project.next()
    task = project.start().next()
    assert task["id"] == locked["id"] != project.queue()[0]["task"]
    project.retrain().retrain().retrain()
    project.submit(task)


def test_the_queue_comes_back_after_delete_predictions(new_project):
    project = new_project(30).start()
    everything = {"selectedItems": {"all": True, "excluded": []}}
    project.client.post(f"/api/dm/actions?id=delete_tasks_predictions&project={project.id}", everything)
    assert not project.queue()
    assert len(project.refresh().queue()) == 30


def test_a_round_that_scores_few_tasks_does_not_republish_for_ever(new_project, monkeypatch):
    monkeypatch.setattr(kinds.SPANS, "usual", replace(kinds.SPANS.usual, scored_tokens=150))
    project = new_project(80, annotated=20).start(**QUICK)
    assert len(project.queue()) < 20
    # A model with few labels gets one more round when the pool is encoded.
    plan = project.refresh().folder.read(Plan).name
    assert project.refresh().refresh().folder.read(Plan).name == plan
    project.label(12)
    assert project.refresh().folder.read(Plan).name != plan


def test_a_project_whose_backend_was_never_saved_is_left_alone(new_project):
    project = new_project(10)
    project.folder.register(Settings())
    os.utime(project.folder.path / "settings.json", (0, 0))
    assert project.status["state"] == "not running"
    assert (project.refresh().status["state"], project.rows()) == ("disconnected", [])
