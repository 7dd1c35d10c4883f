"""Winnow's real processes between a real Label Studio, Redis and a browser."""

import re
import threading
from functools import partial

import pytest
import requests
from playwright.sync_api import expect
from rq import Worker

from tests.live.harness import ACCOUNT, sign_in, submit_in, wait_for
from winnow.backend.http import server
from winnow.backend.jobs import scheduler
from winnow.demo.launcher import free_port
from winnow.learning.learner import Learner


def test_an_annotator_in_the_browser_follows_the_rounds_of_an_rq_worker(new_project, service, redis_url, page):
    service.variables |= {"REDIS_URL": redis_url, "BASIC_AUTH_USER": "lead", "BASIC_AUTH_PASS": "only-for-tests"}
    service.serve()
    service.start("worker")
    project = new_project(200, annotated=60)
    service.connect(project, "retrain_every=2", "suggestions=always", "annotators=3")
    project.wait_for_round(1)
    first_order = project.queue()
    project.open_in(page)
    assert first_order[0]["result"]
    for row in first_order[:2]:
        expect(page.locator(".lsf-htx-richtext")).to_have_text(project.texts[row["task"]], timeout=90_000)
        if row is first_order[0]:  # its Submit may change the next one's
            expect(page.locator(".htx-highlight")).to_have_text([region["value"]["text"] for region in row["result"]])
        assert submit_in(page)["parent_prediction"] == row["id"]

    project.wait_for_round(2)
    assert project.status["trained_on"] == 62
    assert [row["task"] for row in project.queue()[:20]] != [row["task"] for row in first_order[2:22]]
    backend = project.client.get("/api/ml/", project=project.id)[0]
    for number in (3, 4):  # the third task stays on the screen meanwhile
        project.client.post(f"/api/ml/{backend['id']}/train", {})
        project.wait_for_round(number)
    new_order = project.queue()
    assert submit_in(page)["parent_prediction"] == first_order[2]["id"]
    following = next(row for row in new_order if row["task"] != first_order[2]["task"])
    expect(page.locator(".lsf-htx-richtext")).to_have_text(project.texts[following["task"]], timeout=90_000)

    assert sum(w.successful_job_count for w in Worker.all(connection=scheduler.RedisJobs(redis_url).redis)) >= 4
    hook = project.client.get("/api/webhooks/", project=project.id)[0]
    event = partial(requests.post, hook["url"], json={"project": {"id": project.id}})
    assert (event(headers=hook["headers"]).status_code, event().status_code) == (200, 401)
    assert ACCOUNT.token not in service.log


def test_the_settings_page_is_enough_and_says_why_a_config_is_refused(new_project, service, page):
    service.serve()
    images = '<View><Image name="i" value="$i"/><Choices name="c" toName="i"><Choice value="a"/></Choices></View>'
    refused, project = new_project(0, config=images), new_project(30)
    sign_in(page, project.client.url, ACCOUNT)
    for one in (refused, project):
        page.goto(f"{one.client.url}/projects/{one.id}/settings/ml")
        page.get_by_text("Connect Model").first.click()
        page.fill("input[name=title]", "My model")
        page.fill("input[name=url]", service.url)
        page.get_by_text("Validate and Save").click()
        if one is refused:
            expect(page.get_by_text(re.compile("labels Image, which is not supported")).first).to_be_visible(
                timeout=90_000
            )
    wait_for(lambda: project.folder.registered)
    project.wait_for_round(1)
    assert project.next()["id"] == project.queue()[0]["task"]

    wait_for(lambda: project.folder.manifest().backend)
    assert "stay" in service.run("disconnect", project.id).stdout  # for the task that was just opened
    service.run("disconnect", project.id)
    settings = project.client.get(project.path)
    assert (settings["sampling"], settings["model_version"] or "") == ("Sequential sampling", "")
    assert [project.client.get(f"/api/{kind}/", project=project.id) for kind in ("ml", "webhooks", "predictions")] == [
        []
    ] * 3


def test_a_restart_keeps_the_model_and_the_queue_of_each_project(new_project, service):
    process = service.serve()
    first, second = new_project(60, annotated=30), new_project(30)
    for project in (first, second):
        service.connect(project, "suggestions=always", "retrain_every=3")
        project.wait_for_round(1)
    model, rows = first.folder.model_path.read_bytes(), [[r["id"] for r in p.queue()] for p in (first, second)]
    process.kill()
    process.wait()
    first.label(1)
    service.serve()
    wait_for(lambda: first.status["labelled"] == 31)  # its webhook was lost
    assert first.folder.model_path.read_bytes() == model
    assert [{row["id"] for row in project.queue()} for project in (first, second)] == [{*rows[0][1:]}, {*rows[1]}]
    selection = {"selectedItems": {"all": False, "included": list(first.texts)[:5]}}
    first.client.post(f"/api/dm/actions?id=retrieve_tasks_predictions&project={first.id}", selection)
    assert any(row["result"] for row in first.rows("winnow-retrieved-1"))
    first.label(2)
    first.wait_for_round(2)
    assert (second.status["round"], [row["id"] for row in second.queue()]) == (1, rows[1])


@pytest.fixture
def embedded(new_project, service, monkeypatch):
    """A project on a server in this process. Its rounds wait for `gate`, and leave their sizes in `sizes`."""
    project, port = new_project(80), free_port()
    threading.Thread(target=server.listen(project.environment, "127.0.0.1", port), daemon=True).start()
    service.url = f"http://127.0.0.1:{port}"
    service.connect(project, "suggestions=never", "evaluation_size=0")
    project.wait_for_round(1)
    gate, sizes, fit = threading.Event(), [], Learner.fit

    def slow_fit(self, lesson, *rest):
        sizes.append(len(lesson.labels))
        assert gate.wait(180)
        fit(self, lesson, *rest)

    monkeypatch.setattr(Learner, "fit", slow_fit)
    backend = project.client.get("/api/ml/", project=project.id)[0]
    yield project, gate, sizes, partial(project.client.post, f"/api/ml/{backend['id']}/train", {})
    gate.set()
    service.run("disconnect", project.id)


def test_start_training_runs_one_round_and_renaming_none(embedded):
    project, gate, sizes, start_training = embedded
    gate.set()
    project.label(7)
    start_training()
    project.wait_for_round(2)
    project.client.patch(project.path, {"title": "Renamed"})
    wait_for(lambda: project.status["title"] == "Renamed" and not project.status["activity"])
    assert sizes == [7]


def test_submits_and_clicks_during_a_slow_round_merge_into_one_more(embedded):
    project, gate, sizes, start_training = embedded
    start_training()
    wait_for(lambda: sizes)
    project.label(30)  # all are saved while the round is held
    for _ in range(5):
        start_training()
    assert project.status["activity"]
    gate.set()
    project.wait_for_round(3)
    project.refresh()
    assert sizes == [0, 30]
    assert project.client.get(project.path)["total_annotations_number"] == 30


def test_a_burst_of_events_is_one_rq_job(redis_url):
    queue = scheduler.RedisJobs(redis_url)
    for project in [1] * 200 + [2]:
        queue.enqueue(project)
    assert [job.args for job in queue.queue.jobs] == [[1], [2]]


def test_mistakes_at_the_start_get_a_message(new_project, service):
    wrong = service.run("serve", "--port", service.port, LABEL_STUDIO_API_KEY="f" * 40).stderr
    assert "rejected the token" in wrong
    assert "f" * 40 not in wrong
    assert "Set REDIS_URL" in service.run("worker").stderr
    assert "Cannot use Redis" in service.run("worker", REDIS_URL=f"redis://127.0.0.1:{free_port()}").stderr
    assert "Is `winnow serve` running" in service.run("connect", new_project(0).id, "--backend-url", service.url).stderr
