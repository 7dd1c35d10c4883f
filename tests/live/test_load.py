"""Long rounds, many accounts, and a state folder that cannot be written."""

import os
import subprocess
import threading

import pytest

from tests.live.harness import wait_for
from tests.samples import CONFIG
from winnow.backend.http import server
from winnow.backend.http.routes import create_app
from winnow.backend.jobs.refresh import refresh
from winnow.backend.state.lineup import Plan
from winnow.demo.launcher import free_port
from winnow.learning.learner import Learner


def test_no_refill_waits_for_a_round(new_project, service, monkeypatch):
    busy, neighbour, port = new_project(60, gold={}), new_project(60, gold={}), free_port()
    threading.Thread(target=server.listen(busy.environment, "127.0.0.1", port), daemon=True).start()
    service.url = f"http://127.0.0.1:{port}"
    for project in (busy, neighbour):
        service.connect(project, "queue_size=10", "retrain_every=5")
        project.wait_for_round(1)
    training, gate, fit = threading.Event(), threading.Event(), Learner.fit
    monkeypatch.setattr(Learner, "fit", lambda *arguments: (training.set(), gate.wait(300), fit(*arguments)))
    try:
        busy.label(5)
        wait_for(training.is_set)
        for project in (busy, neighbour):
            plan = project.folder.read(Plan).name
            project.label(len(project.status["queue"]) - 1)
            wait_for(lambda p=project, old=plan: p.folder.read(Plan).name != old and len(p.queue()) > 5, seconds=60)
            assert (bool(project.next()["predictions"]), project.status["round"]) == (True, 1)
            wait_for(lambda p=project: p.status["labelled"] >= 5, seconds=60)
    finally:
        gate.set()
    for project in (busy, neighbour):
        project.wait_for_round(2)
        service.run("disconnect", project.id)


def test_idle_accounts_do_not_keep_the_old_order_in_front(new_project):
    project = new_project(80, annotated=0, gold={})
    names = [f"idle{number}" for number in range(20)]
    accounts = [project.client.post("/api/users/", {"email": f"{n}@example.com", "username": n}) for n in names]
    try:
        project.start().label(1)
        old = [entry["task"] for entry in project.refresh().status["queue"]]
        new = [entry["task"] for entry in project.start(strategy="random").status["queue"]]
        assert (new[:4], new[4:10] != old[4:10], project.status["notices"]) == (old[:4], True, [])
        assert "The first 15 tasks come from the order before" in project.start(annotators=15).status["notices"][0]
    finally:
        for account in accounts:
            project.client.delete(f"/api/users/{account['id']}/")


@pytest.fixture
def read_only(tmp_path):
    """Permissions do not stop root, and only root can mount."""

    def switch(on):
        if os.geteuid():
            subprocess.run(["chmod", "-R", "u-w" if on else "u+w", tmp_path], check=True)
        elif on:
            subprocess.run(["mount", "--bind", "-o", "ro", tmp_path, tmp_path], capture_output=True)
        else:
            subprocess.run(["umount", "--lazy", tmp_path], capture_output=True)
        if on and os.access(tmp_path, os.W_OK):
            pytest.skip("this machine cannot make a folder read-only for root")

    yield switch
    switch(False)


def test_a_read_only_state_folder_reads_as_failed(new_project, service, read_only):
    project = new_project(10, shares_features=False).start()
    read_only(True)
    refresh(project.environment, project.id)
    printed = service.run("status", project.id)
    assert (printed.returncode, ": failed" in printed.stdout, "read-only" in printed.stdout) == (0, True, True)
    web = create_app(project.environment, print).test_client()
    assert "read-only" in web.get("/status").text
    assert f'winnow_healthy{{project="{project.id}"}} 0' in web.get("/metrics").text
    answer = web.post("/setup", json={"project": project.id, "schema": CONFIG, "extra_params": {"seed": 1}})
    assert (answer.status_code, "Cannot write in" in answer.json["error"]) == (400, True)
    read_only(False)
    assert "Cannot write in" in project.refresh().status["last_error"]["message"]
