"""What Winnow takes for people's answers, and what it reports of them."""

import time
from collections import Counter
from dataclasses import replace

import requests

from tests.live.harness import QUICK
from tests.samples import CLASSIFIED, CONFIG, GOLD, TAGGED
from winnow.backend.http.handlers import Backend
from winnow.backend.jobs.refresh import refresh
from winnow.backend.studio import mirror
from winnow.demo.projects import TOPICS
from winnow.formats.files.datasets import read_dataset
from winnow.formats.studio import authors
from winnow.formats.studio.config import write_config
from winnow.formats.studio.results import write_result
from winnow.teachers import names

EVERYTHING = {"selectedItems": {"all": True, "excluded": []}}
TOPIC_GOLD = {example.text: write_result(example.answer, example.text, TOPICS) for example in CLASSIFIED}


def act(project, action, **details):
    return project.client.post(f"/api/dm/actions?id={action}&project={project.id}", EVERYTHING | details)


def annotate(project, task, result=None):
    result = project.gold.get(project.texts[task], []) if result is None else result
    return project.client.post(f"/api/tasks/{task}/annotations/", {"result": result})


def test_copies_of_predictions_neither_train_nor_overrule_nor_measure(new_project, fitted, tmp_path, monkeypatch):
    project = new_project(60, annotated=20).start(queue_size=20, **QUICK)
    suggested, other = [row["task"] for row in project.queue() if row["result"]][:2]
    annotate(project, suggested, [])
    act(project, "predictions_to_annotations", model_version="winnow-1")
    for _ in range(3):  # the copies' link to it goes with the version
        status = project.retrain().status
        assert (status["labelled"], status["skipped"], status["history"][-1]["evaluated"]) == (21, 0, 0)
        project.client.delete(project.path + "model-versions/", {"model_version": "winnow-1"})
        for cache in project.folder.path.glob("tasks.*.sqlite"):
            cache.unlink()
    assert {example.id: example.answer for example in fitted[-1]}[suggested] == ()
    assert [len(tasks) for note, tasks in status["not_learned"].items() if "copied" in note] == [20]

    (copy,) = project.client.get(f"/api/tasks/{other}/annotations/")
    assert copy["parent_prediction"] is None
    project.client.patch(f"/api/annotations/{copy['id']}/", {"result": GOLD[project.texts[other]]})
    assert project.retrain().status["labelled"] == 22
    assert other in [example.id for example in fitted[-1]]

    monkeypatch.setattr(authors, "_IMPORTING", authors._IMPORTING / 60)
    signed = {"Authorization": f"Token {project.client.token}"}
    exported = requests.get(f"{project.client.url}{project.path}export?exportType=JSON", headers=signed)
    (tmp_path / "export.json").write_bytes(exported.content)
    assert len(read_dataset(tmp_path / "export.json").tasks.labelled) == 22


def test_a_renamed_label_and_merged_duplicates_are_seen(new_project, monkeypatch):
    monkeypatch.setattr(mirror, "_OVERLAP", mirror._OVERLAP / 1000)
    project = new_project(0, config=write_config(TOPICS), gold=TOPIC_GOLD)
    sports = [example.text for example in CLASSIFIED if example.answer == ("Sports",)]
    project.add([sports[0], *sports[:3]], annotated=4)
    time.sleep(1.1)  # Label Studio's clock shows whole seconds
    project.start()

    def rename(old, new):
        project.client.post("/api/labels/bulk", {"project": project.id, "old_label": [old], "new_label": [new]})

    def counts(project):
        return {label: count for label, count in project.status["label_counts"].items() if count}

    rename("Sports", "Travel")
    assert counts(project.retrain()) == {"Travel": 4}
    rename("Travel", "Science")
    project.client.patch(project.path, {"label_config": write_config(replace(TOPICS, labels=(*TOPICS.labels, "Art")))})
    assert counts(project.refresh()) == {"Science": 4}
    act(project, "remove_duplicates")
    assert (counts(project.refresh()), project.status["tasks"]) == ({"Science": 4}, 3)


def test_a_second_annotator_is_not_shown_what_the_model_learned_from_the_first(new_project):
    project = new_project(50, annotated=20)
    project.client.patch(project.path, {"maximum_annotations": 2})
    shared = [row["task"] for row in project.start(**QUICK).queue() if row["result"]][:3]
    for task in shared:
        annotate(project, task)
    rows = {row["task"]: row["result"] for row in project.retrain().queue()}
    assert ([rows[task] for task in shared], any(rows.values())) == ([[], [], []], True)
    body = {"project": project.id, "label_config": CONFIG, "tasks": [project.client.get(f"/api/tasks/{shared[0]}/")]}
    assert Backend(project.environment, print).predict(body) == [[]]


def test_acceptance_is_of_the_suggestion_that_was_shown(new_project, monkeypatch):
    monkeypatch.setattr(names, "spelled_out", lambda name: None)  # or the first suggestions would be too good to change
    project = new_project(0, config=write_config(TOPICS), gold=TOPIC_GOLD)
    project.add(list(TOPIC_GOLD)[::8], annotated=8)
    before = {row["task"]: row for row in project.start(evaluation_size=0, annotators=50, **QUICK).queue()}
    for task in list(before)[:25]:
        annotate(project, task)
    counted = project.refresh().status["acceptance"]
    differing = [r for r in project.queue() if r["result"] != before[r["task"]]["result"]]
    changed, kept = [(before[row["task"]], row) for row in differing[:2]]
    # The first is shown the new suggestion, and changes it into the old. The second has had the old one open.
    for (old, _), origin in ((changed, "prediction-changed"), (kept, "prediction")):
        body = {"result": [old["result"][0] | {"origin": origin}], "parent_prediction": old["id"]}
        project.client.post(f"/api/tasks/{old['task']}/annotations/", body)
    now = project.refresh().status["acceptance"]
    assert [now[key] - counted[key] for key in ("suggested", "accepted")] == [2, 1]


def test_label_counts_equal_label_studios(new_project):
    project = new_project(40).start(retrain_every=100)
    for task in [*project.folder.manifest().evaluation, project.next()["id"]]:
        annotate(project, task)
    project.refresh()
    # Not its summary, which counts only the last span of a project's first annotation.
    results = [r for task in project.client.get(project.path + "export") for r in task["annotations"][0]["result"]]
    assert project.status["label_counts"] == Counter(result["value"]["labels"][0] for result in results)


def test_a_later_import_gets_its_share_of_the_evaluation_tasks(new_project):
    project = new_project(100, gold={}).start(evaluation_size=10, queue_size=10)
    first = project.folder.manifest().evaluation
    for task in first:
        annotate(project, task)
    assert project.retrain().status["history"][-1]["evaluated"] == 10
    later = project.add([example.text for example in TAGGED[100:400]])
    status, drawn = project.refresh().status, project.folder.manifest().evaluation
    kept = [task for task in drawn if task not in later]
    assert (len(drawn), len(kept) in (2, 3), kept) == (10, True, first[: len(kept)])
    assert (status["round"], status["trained_on"]) == (3, 10 - len(kept))
    assert status["history"][-1]["evaluated"] <= 1


def test_a_small_project_is_too_small_to_measure_and_then_finished(new_project, winnow):
    other = '<Choices name="mood" toName="text"><Choice value="good"/></Choices></View>'
    project = new_project(24, config=CONFIG.replace("</View>", other))
    project.start(control="label", suggestions="never", filter="none")

    def printed():
        return winnow("status", project.refresh().id, WINNOW_STATE_DIR=str(project.folder.state)).stdout

    project.label(20)
    for fact in ("Quality: Not measured", "Advice: Too small to", "Suggestions: Off", "nor suggests: mood."):
        assert fact in printed()
    project.label(4)
    assert ("Advice: Finished." in printed(), project.status["trained_on"]) == (True, 22)


def test_texts_that_could_not_be_read_at_first_get_their_evaluation_tasks(new_project):
    project = new_project(0, config=CONFIG.replace("$text", "$body"))
    project.client.import_tasks(project.id, [{"data": {"text": label.text, "body": " "}} for label in TAGGED[:100]])
    annotated = project.client.post(f"/api/tasks/{project.next()['id']}/annotations/", {"result": []})["task"]
    status = project.start().status
    assert (status["evaluation_tasks"], status["finished"]) == (0, False)
    assert [(len(tasks), annotated in tasks) for tasks in status["not_learned"].values()] == [(100, True)]
    project.client.patch(project.path, {"label_config": CONFIG})
    assert project.refresh().status["evaluation_tasks"] == 9


def test_an_import_that_a_refill_meets_first_still_gets_its_round(new_project):
    project = new_project(100).start()
    project.add([label.text for label in TAGGED[100:400]])
    refresh(project.environment, project.id, queue_only=True)
    assert project.status["evaluation_tasks"] == 40
    assert project.refresh().status["round"] == 2


def test_a_project_that_waits_for_second_annotators_is_not_finished(new_project):
    project = new_project(5, annotated=5, maximum_annotations=2).start(suggestions="never", filter="none")
    assert (project.status["labelled"], project.status["finished"]) == (5, False)
