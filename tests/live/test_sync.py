"""A large pool is read in parts, then only its changes are, and none of those is missed."""

import time
from dataclasses import replace

from winnow.backend.studio import client, mirror
from winnow.backend.studio.mirror import Mirror
from winnow.learning.learner import Learner


def test_a_large_pool_is_queued_before_it_is_read_and_then_only_changes_are_read(new_project, proxy, monkeypatch):
    for module, name, value in [(client, "_PAGE", 20), *((mirror, n, 20) for n in ("_FIRST_TASKS", "_COMPARED_IDS"))]:
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(mirror, "_OVERLAP", mirror._OVERLAP / 1000)
    project = new_project(160, gold={})
    project.client.post(f"/api/tasks/{max(project.texts)}/annotations/", {"result": []})
    time.sleep(1.1)  # Label Studio's clock shows whole seconds
    read, store = [], Mirror._store
    monkeypatch.setattr(Mirror, "_store", staticmethod(lambda d, tasks: (read.extend(tasks), store(d, tasks))))
    queues, fit = [], Learner.fit
    monkeypatch.setattr(Learner, "fit", lambda *arguments: queues.append(project.queue()) or fit(*arguments))
    project.start(queue_size=10)
    assert queues[0]  # the first did not wait for a round
    assert max(row["task"] for row in project.queue()) < min(project.texts) + 20
    assert (project.status["labelled"], project.folder.manifest().evaluation) == (1, [])
    status = project.refresh().status
    assert (status["tasks"], status["round"], len(project.folder.manifest().evaluation) > 10) == (160, 2, True)

    time.sleep(1.1)
    project.refresh()  # the round's rows have stamped their tasks
    way = proxy(project.client.url)
    project.environment = replace(project.environment, url=way.url)
    project.client.delete(f"/api/tasks/{min(project.texts) + 77}/")
    read.clear()
    assert project.refresh().status["tasks"] == 159
    assert len(read) < 5
    assert sum(request.args.get("page_size") == "20" for request in way.asked) <= 4 + 3  # and the annotated ones


def test_a_queued_task_is_deleted_while_the_pool_is_still_being_read(new_project, monkeypatch):
    for module, name in [(client, "_PAGE"), (mirror, "_FIRST_TASKS"), (mirror, "_MORE_TASKS")]:
        monkeypatch.setattr(module, name, 20)
    monkeypatch.setattr(mirror, "_OVERLAP", mirror._OVERLAP / 1000)
    project = new_project(120)
    time.sleep(1.1)
    doomed = project.start(queue_size=10).queue()[0]["task"]
    project.client.delete(f"/api/tasks/{doomed}/")
    assert "still being read" in project.retrain().status["notices"][0]
    assert doomed not in [row["task"] for row in project.queue()]


def test_an_annotation_that_was_committed_long_after_its_stamp_is_found(new_project, monkeypatch):
    monkeypatch.setattr(mirror, "_OVERLAP", -100 * mirror._OVERLAP)  # every change is too late for its sync
    project = new_project(10, gold={}).start()
    project.label(2)
    assert project.refresh().status["labelled"] == 2
