"""Things break. Nothing is lost, no Submit fails, the queue stays, status says so, and Winnow recovers."""

import multiprocessing
import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
import requests
from werkzeug import Response

from tests.live.harness import QUICK, wait_for
from tests.samples import CLASSIFIED
from winnow.backend.http import server
from winnow.backend.http.handlers import Backend
from winnow.backend.jobs import refresh as refreshing
from winnow.backend.jobs import scheduler
from winnow.backend.jobs.refresh import refresh
from winnow.backend.queue import withdrawal
from winnow.backend.queue.board import Board
from winnow.backend.queue.publisher import Publisher
from winnow.backend.state import model_store
from winnow.backend.state.facts import Status
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.lineup import Lineup
from winnow.backend.status import report
from winnow.backend.studio import client
from winnow.backend.studio.client import LabelStudio
from winnow.demo.launcher import free_port
from winnow.demo.projects import TOPICS
from winnow.formats.studio.config import write_config
from winnow.formats.studio.results import write_result
from winnow.learning.learner import Learner
from winnow.models.classification.classifier import Classifier
from winnow.models.filters.cosine import CosineFilter
from winnow.settings import Settings

GOLD = {example.text: write_result(example.answer, example.text, TOPICS) for example in CLASSIFIED[::6]}
FORK = multiprocessing.get_context("fork")


@pytest.fixture
def project(new_project, monkeypatch):
    """A trained project that never waits before it tries again."""
    monkeypatch.setattr(refreshing, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=lambda _: None, monotonic=time.monotonic))
    project = new_project(0, config=write_config(TOPICS), gold=GOLD, shares_features=False)
    project.add(list(GOLD), annotated=12)
    project.theirs = project.add_foreign_rows()
    return project.start(queue_size=12, evaluation_size=2, **QUICK).retrain()


def annotations(project):
    return project.client.get(project.path)["total_annotations_number"]


def versions(project):
    return {row["model_version"] for row in project.rows()} - {"winnow-held", "winnow-mine"}


@contextmanager
def unharmed(project):
    """Around a fault. A task is open on a screen throughout, and a round has been asked for."""
    task, before, rounds = project.next(), annotations(project), project.status["round"]
    evaluation = project.folder.manifest().evaluation
    project.folder.request_training()
    yield
    assert len(project.queue()) >= 10
    assert project.refresh().status["state"] == "learning"
    assert project.status["round"] >= rounds + 1
    assert project.queue()[0]["model_version"] == project.status["version"]
    assert project.submit(task)["parent_prediction"] == task["predictions"][0]["id"]
    assert annotations(project) == before + 1
    assert [row["updated_at"] for row in project.rows("winnow-mine")] == [row["updated_at"] for row in project.theirs]
    assert project.folder.manifest().evaluation == evaluation


def refresh_and_be_killed(project, owner, name, when):
    def child():
        step = getattr(owner, name)

        def fatal(*arguments, **options):
            if when == "after":
                step(*arguments, **options)
            os.kill(os.getpid(), signal.SIGKILL)

        setattr(owner, name, fatal)
        refresh(project.environment, project.id)

    process = FORK.Process(target=child)
    process.start()
    process.join(180)
    assert process.exitcode == -signal.SIGKILL, (owner, name)


@pytest.mark.parametrize(
    "stages",
    [
        [(Classifier, "fit", "after"), (Classifier, "uncertainty", "after"), (CosineFilter, "group", "after")],
        [(model_store, "save_team", "after"), (Publisher, "publish", "after"), (Publisher, "clean_up", "before")],
        [(LabelStudio, "add_prediction", "after"), (Board, "steer", "after")],
        [(LabelStudio, "import_predictions", "after"), *((Publisher, "activate", w) for w in ("before", "after"))],
    ],
    ids=["round", "publishing", "in place", "a new version"],
)
def test_a_kill_at_each_stage(project, stages, request):
    for seed, stage in enumerate(stages, 1):
        project.label(1)
        with unharmed(project):
            if "version" in request.node.name:
                project.folder.register(project.folder.settings().changed(seed=seed))
            started = time.time()
            refresh_and_be_killed(project, *stage)
            assert project.status["activity"] is None
        (event,) = project.status["events"][-1:]
        assert event["at"] > started and "was stopped during" in event["message"]
        tasks = [row["task"] for row in project.rows(project.status["version"])]
        assert sorted(tasks) == sorted(project.folder.read(Lineup).rows)


def test_the_server_is_killed_while_it_publishes(new_project, service, proxy):
    project, way = new_project(30, gold={}).start(queue_size=10).retrain(), proxy(service.client.url)
    service.variables["LABEL_STUDIO_URL"] = way.url
    project.folder.register(Settings(queue_size=11))
    for fatal in ("POST /api/projects", "PATCH /api/projects"):

        def kill_once_it_is_done(request, forward, fatal=fatal):
            answer = forward()
            if f"{request.method} {request.path}".startswith(fatal):
                service.running[0].kill()
            return answer

        task, way.meddle = project.next(), kill_once_it_is_done
        assert service.start("serve", "--port", service.port).wait(120) == -signal.SIGKILL
        assert project.submit(task)["parent_prediction"] == task["predictions"][0]["id"]
    way.meddle, killed = None, time.time()
    service.serve()
    wait_for(lambda: project.status["round"] == 3 and not project.status["activity"], seconds=120)
    assert (project.status["labelled"], project.status["events"][-1]["at"] > killed) == (2, True)
    assert project.next()["predictions"][0]["model_version"] == project.status["version"]


def test_label_studio_stops_or_answers_badly(project, proxy):
    way, direct = proxy(project.client.url), project.environment

    def cut_off(forward):
        return Response(forward().data[:-9])

    faults = [
        ("GET /api/tasks", cut_off, "cut off"),
        ("GET /api/tasks", lambda _: Response(status=429), "429"),
        ("POST /api/projects", lambda _: Response('{"detail": "database is locked"}', 500), "database is locked"),
        ("POST /api/projects", cut_off, "cut off"),  # the rows are there, but Winnow cannot know
        ("PATCH /api/projects", lambda forward: forward() and Response(status=500), "500"),
        ("POST /api/predictions", cut_off, "cut off"),
    ]
    for seed, (start, answer, message) in enumerate(faults, 1):
        if "projects" in start:
            project.folder.register(project.folder.settings().changed(seed=seed))
        project.label(1)
        way.meddle = lambda r, forward, s=start, a=answer: (
            a(forward) if f"{r.method} {r.path}".startswith(s) else forward()
        )
        with unharmed(project):
            refresh(replace(direct, url=way.url), project.id)
            assert message in project.status["error"]
    with unharmed(project):
        refresh(replace(direct, url=f"http://127.0.0.1:{free_port()}"), project.id)
        assert "Cannot reach Label Studio" in project.status["error"]
    assert "Cannot reach Label Studio" in project.status["last_error"]["message"]


def test_deletions_that_hang_on_a_locked_database_hold_up_no_round(project, proxy, monkeypatch):
    monkeypatch.setattr(withdrawal, "_DELETE_SECONDS", 0.2)
    monkeypatch.setattr(withdrawal, "_KEPT_ROUNDS", 0)
    way, unlocked, direct = proxy(project.client.url), threading.Event(), project.environment
    way.meddle = lambda request, forward: (
        unlocked.wait(180) and Response(status=500) if request.method == "DELETE" else forward()
    )
    project.label(6)
    done = {row["id"] for row in project.rows(project.status["version"])} - {row["id"] for row in project.queue()}
    with unharmed(project):
        project.environment = replace(direct, url=way.url)
        assert project.retrain().retrain().status["round"] == 4
        assert done <= {row["id"] for row in project.rows()} and len(done) == 6
        assert project.status["notices"] == project.status["events"] == []
        monkeypatch.setattr(report, "_STUCK_SECONDS", 0)
        assert "too busy to delete" in project.status["notices"][0]
        unlocked.set()
        project.environment = direct
        monkeypatch.setattr(withdrawal, "_DELETE_SECONDS", 60)
        assert done.isdisjoint(row["id"] for row in project.refresh().rows())  # though no round was due
        assert (project.status["round"], project.status["notices"]) == (4, [])
        project.folder.request_training()


def test_a_deletion_that_is_refused_or_killed_is_made_later(project, proxy, monkeypatch):
    monkeypatch.setattr(withdrawal, "_KEPT_ROUNDS", 0)
    way, before = proxy(project.client.url), {row["id"] for row in project.queue()}
    way.meddle = lambda request, forward: Response(status=500) if request.method == "DELETE" else forward()
    project.label(3)
    done = before - {row["id"] for row in project.queue()}
    with unharmed(project):
        refresh(replace(project.environment, url=way.url), project.id)
        assert "500" in project.status["error"]
        project.folder.request_training()
        refresh_and_be_killed(project, client.Objects, "delete", "after")
        assert len(done.intersection(row["id"] for row in project.rows())) == 2
        project.folder.request_training()
    assert done.isdisjoint(row["id"] for row in project.rows())


def test_publishing_that_keeps_failing_leaves_no_pile_of_rows(project, proxy):
    way, before = proxy(project.client.url), versions(project)
    way.meddle = lambda request, forward: (
        Response(forward().data[:-2]) if request.method in ("POST", "PATCH") else forward()
    )
    with unharmed(project):
        project.folder.register(project.folder.settings().changed(seed=1))
        for _ in range(4):
            refresh(replace(project.environment, url=way.url), project.id)
            assert "cut off" in project.status["error"]
        assert len(versions(project) - before) <= 2


@pytest.mark.parametrize(
    "names", [["manifest.json", "request.json", "insights.json"], ["model.safetensors", "offers.json"]]
)
def test_state_files_are_cut_off(project, names):
    with unharmed(project):
        for name in names:
            os.truncate(project.folder.path / name, 9)
    assert f"{', '.join(sorted(names))} was damaged" in project.status["events"][-1]["message"]
    assert project.folder.damaged_files() == []


@pytest.mark.parametrize("name", ["plan.json", "lineup.json"])
def test_the_queues_files_are_cut_off(project, name):
    os.truncate(project.folder.path / name, 9)
    assert project.refresh().follow().label(1)[0]["predictions"] and project.status["round"] == 2
    assert project.refresh().status["queue"][0]["task"] == project.next()["id"]


def test_the_status_and_the_settings_are_cut_off(project):
    settings = project.folder.settings()
    with unharmed(project):
        os.truncate(project.folder.path / "status.json", 9)
    with unharmed(project):
        os.truncate(project.folder.path / "settings.json", 9)
        refresh(project.environment, project.id)
        assert "stored settings are damaged" in project.status["error"]
        given = {"project": project.id, "schema": write_config(TOPICS)}
        Backend(project.environment, print).setup(given | {"extra_params": settings.model_dump(exclude_unset=True)})


def test_a_manifest_without_a_copy_is_cut_off(project):
    task = project.next()
    (project.folder.path / "manifest.copy.json").unlink()
    os.truncate(project.folder.path / "manifest.json", 9)
    after = project.refresh().status
    assert (after["state"], after["labelled"]) == ("learning", 12)
    assert "new evaluation tasks" in after["events"][-1]["message"]
    assert project.submit(task)["parent_prediction"] == task["predictions"][0]["id"]


def test_a_cache_is_cut_off_before_or_during_a_round(project, monkeypatch):
    for pattern in ("tasks.*.sqlite", "features/*.sqlite"):
        (path,) = project.folder.path.glob(pattern)
        with unharmed(project):
            os.truncate(path, path.stat().st_size // 3)
            refresh(project.environment, project.id)
            assert "was damaged" in project.status["error"]
    (path,) = project.folder.path.glob("tasks.*.sqlite")
    with unharmed(project), during_training(monkeypatch, lambda: os.truncate(path, 0)):
        refresh(project.environment, project.id)
        assert "was emptied" in project.status["error"]


def test_the_disk_fills_up(project, tmp_path_factory):
    small = tmp_path_factory.mktemp("small")
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", small], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        subprocess.run(["cp", "-r", project.folder.state / "projects", small], check=True)
        project.environment, project.folder = (
            replace(project.environment, state=small),
            ProjectFolder(small, project.id),
        )
        with unharmed(project):
            with pytest.raises(OSError, match="No space"):
                (small / "ballast").write_bytes(bytes(2**23))
            refresh(project.environment, project.id)
            assert "is full. Make room" in project.status["error"]
            (small / "ballast").unlink()
        assert not list(project.folder.path.glob(".*"))
        assert "No space left" in project.status["last_error"]["message"]
    finally:
        subprocess.run(["umount", "--lazy", small], check=True)


@contextmanager
def during_training(monkeypatch, change):
    fit = Learner.fit
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "fit", lambda *arguments: (change(), fit(*arguments)))
        yield


def test_the_project_changes_during_a_round(project, monkeypatch):
    path, api = project.path, project.client
    doomed = [row["task"] for row in project.queue()[2:7:4] if row["task"] not in project.folder.manifest().evaluation]
    doomed = [task for task in doomed if task not in [row["task"] for row in project.theirs]]
    with unharmed(project), during_training(monkeypatch, lambda: [api.delete(f"/api/tasks/{t}/") for t in doomed]):
        project.refresh()
    assert project.status["tasks"] == len(GOLD) - len(doomed)

    wider = write_config(replace(TOPICS, labels=(*TOPICS.labels, "Weather")))
    with unharmed(project), during_training(monkeypatch, lambda: api.patch(path, {"label_config": wider})):
        project.refresh()
    assert project.status["label_counts"]["Weather"] == 0

    # With room for every task, it stays queued however easy its new text is.
    project.start(queue_size=100, evaluation_size=2, **QUICK)
    edited = next(entry["task"] for entry in project.status["queue"][2:] if entry["reason"] != "evaluation")

    def edit(topic):
        text = next(e.text for e in CLASSIFIED[::6] if e.answer == (topic,))
        api.patch(f"/api/tasks/{edited}/", {"data": {"text": f"{text} Again."}})

    def suggestions():
        return [row["result"][0]["value"]["choices"] for row in project.queue() if row["task"] == edited]

    with unharmed(project), during_training(monkeypatch, lambda: edit("Sports")):
        project.refresh()
    assert suggestions() == [["Sports"]]
    edit("Travel")  # and between rounds
    project.refresh()
    assert suggestions() == [["Travel"]]


def test_two_workers_on_one_project_run_one_round(project):
    rounds = project.status["round"]
    with unharmed(project):
        workers = [FORK.Process(target=refresh, args=(project.environment, project.id)) for _ in range(2)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join(180)
    assert project.status["round"] == rounds + 1


def test_redis_is_flushed_or_stopped_and_the_worker_is_killed(new_project, service, redis):
    service.variables["REDIS_URL"] = redis.url
    service.serve()
    worker, project = service.start("worker"), new_project(30)
    service.connect(project)
    project.wait_for_round(1)
    (backend,) = project.client.get("/api/ml/", project=project.id)

    def labels_and_trains(then=lambda: None):
        rounds = project.status["round"]
        assert project.label(1)[0]["predictions"]
        project.client.post(f"/api/ml/{backend['id']}/train", {})
        then()
        wait_for(lambda: (s := project.status)["round"] > rounds and not s["error"] and not s["activity"], seconds=120)

    project.gold = {}  # empty annotations: no model to load
    labels_and_trains(then=redis.client.flushall)
    redis.stop()
    wait_for(lambda: "Cannot use Redis" in (project.status["error"] or ""))
    labels_and_trains(then=redis.start)
    assert "Cannot use Redis" in project.status["last_error"]["message"]
    labels_and_trains(then=lambda: (worker.kill(), service.start("worker")))
    assert project.status["labelled"] == 3


def test_webhooks_are_lost_repeated_reordered_or_forged(new_project, service, proxy, monkeypatch):
    monkeypatch.setattr(scheduler, "_POLL_SECONDS", 3)
    project, port, held = new_project(30, gold={}), free_port(), []
    threading.Thread(target=server.listen(project.environment, "127.0.0.1", port), daemon=True).start()
    way = proxy(f"http://127.0.0.1:{port}")
    way.meddle = lambda r, forward: (
        held.append((dict(r.headers), r.data)) or Response("{}") if "webhook" in r.path else forward()
    )
    service.url = way.url
    service.connect(project, "retrain_every=3")
    project.wait_for_round(1)
    project.label(3)
    project.wait_for_round(2)  # though no event arrived
    forged = {"action": "ANNOTATION_CREATED", "project": {"id": project.id}, "task": {"id": project.queue()[5]["task"]}}
    address, sent = f"{way.target}/webhook", time.time()
    answers = [requests.post(address, data, headers=headers) for headers, data in held[::-1] * 2]
    answers.append(requests.post(address, json=forged | {"annotation": {"id": 1, "result": []}}))
    assert len(answers) > 6 and all(answer.ok for answer in answers)
    wait_for(lambda: project.folder.read(Status).refreshed_at > sent + 1)
    assert (project.status["round"], project.status["labelled"]) == (2, 3)
    service.run("disconnect", project.id)
