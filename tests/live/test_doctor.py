"""Each check of `winnow doctor`, with that one thing broken."""

import json
import threading
from dataclasses import replace

import pytest
from werkzeug import Response
from werkzeug.serving import make_server

from tests.live.harness import wait_for
from winnow.backend.commands import doctor
from winnow.backend.http.routes import create_app
from winnow.backend.jobs.refresh import refresh
from winnow.backend.queue import connection
from winnow.backend.studio import tab
from winnow.core.types import silent
from winnow.demo.launcher import free_port
from winnow.settings import Settings

LOGIN = ("lead", "only-for-tests")


@pytest.fixture
def connected(new_project, proxy, monkeypatch):
    """A project whose backend runs no jobs of its own, so that what is broken stays broken."""
    monkeypatch.setattr(doctor, "_REFRESH_SECONDS", 0, raising=False)
    project = new_project(12)
    project.environment = replace(project.environment, login=LOGIN)
    server = make_server("127.0.0.1", 0, create_app(project.environment, lambda _: None), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    project.way = proxy(f"http://127.0.0.1:{server.port}")
    connection.connect(project.environment, project.id, project.way.url, Settings(model="cnn-bilstm"))
    yield project.refresh()
    server.shutdown()


def problems(project, **changes):
    findings = doctor.examine(replace(project.environment, **changes), project.id, silent)
    return "\n".join(f"{finding.check.split(': ')[-1]}: {finding.message}" for finding in findings if not finding.ok)


def only(found, check, *fix):
    assert found.startswith(f"{check}: ") and "\n" not in found, found
    assert all(words in found for words in fix), found


def test_the_command_and_the_way_to_label_studio(connected, winnow, proxy, tmp_path):
    variables = {
        "LABEL_STUDIO_URL": connected.client.url,
        "LABEL_STUDIO_API_KEY": connected.client.token,
        "REDIS_URL": "",
    }
    variables |= {"WINNOW_STATE_DIR": str(tmp_path), "BASIC_AUTH_USER": LOGIN[0], "BASIC_AUTH_PASS": LOGIN[1]}
    healthy = winnow("doctor", **variables)
    assert (healthy.exit_code, healthy.stdout.count("ok  "), healthy.stdout.splitlines()[-1]) == (
        0,
        13,
        "No problem found.",
    )
    wrong = winnow("doctor", **variables | {"LABEL_STUDIO_API_KEY": "f" * 40})
    assert (wrong.exit_code, "FAIL Token" in wrong.stdout, "f" * 40 in wrong.stdout) == (1, True, False)
    only(
        problems(connected, url=f"http://127.0.0.1:{free_port()}"),
        "Winnow to Label Studio",
        "LABEL_STUDIO_URL",
        "container",
    )
    later = proxy(connected.client.url)
    later.meddle = lambda request, forward: (
        Response('{"release": "2.0.0"}') if "/api/version" in request.path else forward()
    )
    assert "2.0.0 is untested" in winnow("doctor", **variables | {"LABEL_STUDIO_URL": later.url}).stdout


def test_the_way_to_winnow(connected, new_project):
    settings = ("ML_BLOCK_LOCAL_IP=false", "SSRF_PROTECTION_ENABLED=false", "localhost is that container")
    connected.way.meddle = lambda *_: Response(status=404)
    only(problems(connected), "Label Studio to Winnow", "cannot reach Winnow", *settings)
    connected.way.meddle = lambda request, forward: Response(status=500) if "setup" in request.path else forward()
    only(problems(connected), "Label Studio to Winnow", "refuses Label Studio's request", "500")
    only(problems(new_project(0)), "Label Studio to Winnow", "winnow connect", *settings)


def test_the_webhook(connected, monkeypatch):
    (hook,) = connected.client.get("/api/webhooks/", project=connected.id)
    path = f"/api/webhooks/{hook['id']}/"
    with monkeypatch.context() as patch:
        patch.setattr(doctor, "_DELIVERY_SECONDS", 0.2)
        connected.way.meddle = lambda request, forward: Response(status=403) if "webhook" in request.path else forward()
        only(problems(connected), "webhook delivery", "did not arrive", "SSRF_PROTECTION_ENABLED")
    connected.way.meddle = None
    connected.client.patch(path, {"headers": {"Authorization": "Bearer old"}})
    only(problems(connected), "webhook and its auth", "BASIC_AUTH_PASS", "winnow connect")
    connected.client.patch(path, {"is_active": False})
    only(problems(connected), "webhook and its auth", "switched off")
    connected.client.delete(path)
    only(problems(connected), "webhook and its auth", "Settings > Webhooks")


def test_the_project(connected):
    version = connected.status["version"]
    for change in ({"sampling": "Uniform sampling"}, {"model_version": ""}):
        connected.client.patch(connected.path, change)
        only(problems(connected), "sampling mode and model version", "Uncertainty sampling", version)
        connected.refresh()
    images = '<View><Image name="i" value="$text"/><Choices name="c" toName="i"><Choice value="a"/></Choices></View>'
    connected.client.patch(connected.path, {"label_config": images})
    only(problems(connected), "labeling config", "needs Text, HyperText or Paragraphs")


def test_the_state_folder_and_the_rounds(connected, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(doctor, "_LEAST_FREE", float("inf"))
        only(problems(connected), "State folder", "Make room")
    only(problems(connected, state=tmp_path / "other"), "state folder", "WINNOW_STATE_DIR")
    (tmp_path / "file").touch()
    assert problems(connected, state=tmp_path / "file" / "state").startswith("State folder: Cannot write")
    status = connected.folder.path / "status.json"
    status.write_text(json.dumps(json.loads(status.read_text()) | {"refreshed_at": 0}))
    only(problems(connected), "rounds", "Restart `winnow serve`")


def test_a_server_that_still_holds_an_old_token(connected, monkeypatch):
    def refresh_late(request, forward):
        if "webhook" in request.path:
            threading.Timer(1, refresh, [replace(connected.environment, token="f" * 40), connected.id]).start()
        return forward()

    monkeypatch.setattr(doctor, "_REFRESH_SECONDS", 60)
    connected.way.meddle = refresh_late
    only(problems(connected), "rounds", "This token works", "Restart `winnow serve`", "`winnow worker`")


def test_redis_and_the_worker(connected, service, redis, tmp_path):
    only(problems(connected, redis_url=f"redis://127.0.0.1:{free_port()}"), "Redis and worker", "REDIS_URL")
    only(problems(connected, redis_url=redis.url), "Redis and worker", "Start `winnow worker`")
    service.start("worker", REDIS_URL=redis.url, WINNOW_STATE_DIR=str(tmp_path / "other"))
    wait_for((tmp_path / "other" / "worker-alive").exists)
    only(problems(connected, redis_url=redis.url), "Redis and worker", "same WINNOW_STATE_DIR")


def test_the_model_download(connected, service):
    connection.connect(connected.environment, connected.id, connected.way.url, Settings(encoder="nobody/nothing"))
    login = {"BASIC_AUTH_USER": LOGIN[0], "BASIC_AUTH_PASS": LOGIN[1]}
    printed = service.run("doctor", HF_ENDPOINT=f"http://127.0.0.1:{free_port()}", **login).stdout
    (failure,) = [line for line in printed.splitlines() if line.startswith("FAIL")]
    assert "model download" in failure and "HF_HOME" in failure


def test_winnow_stops_when_it_is_removed_in_the_settings(connected):
    connected.client.delete(f"/api/ml/{connected.folder.manifest().backend.id}")
    (connected.folder.path / "pace.json").unlink()  # and with it the time of the last check
    status = connected.refresh().status
    assert (status["state"], "was removed" in status["events"][-1]["message"]) == ("disconnected", True)
    assert connected.client.get(connected.path)["sampling"] == "Sequential sampling"


def tab_order(project):
    (found,) = [t for t in project.client.get("/api/dm/views/", project=project.id) if t["data"]["title"] == tab.TITLE]
    return [task["id"] for task in project.client.get("/api/tasks/", view=found["id"], project=project.id)["tasks"]]


@pytest.mark.parametrize("refuses", [True, False])
def test_a_label_studio_without_the_sampling_mode_gets_a_sorted_tab(new_project, proxy, refuses):
    project = new_project(30)
    later = proxy(project.client.url)

    def without_sampling(request, forward):
        if request.method != "PATCH" or request.json.get("sampling") != "Uncertainty sampling":
            return forward()
        return (
            Response(status=400) if refuses else forward(json.dumps({"model_version": request.json["model_version"]}))
        )

    later.meddle, project.environment = without_sampling, replace(project.environment, url=later.url)
    project.start(queue_size=10)
    assert "ignores the sampling mode" in project.status["notices"][0]
    assert tab_order(project) == [row["task"] for row in project.queue()]
    later.asked.clear()
    project.refresh()
    assert {request.method for request in later.asked} == {"GET"}
    connection.disconnect(project.environment, project.id)
    assert [t["data"]["title"] for t in project.client.get("/api/dm/views/", project=project.id)] == ["Default"]


def test_a_sampling_mode_that_is_stored_but_not_followed_shows_in_the_annotations(new_project):
    project = new_project(60).start(queue_size=10, retrain_every=100)
    queued = [row["task"] for row in project.queue()]
    for task in [task for task in project.texts if task not in queued][:16]:
        project.client.post(f"/api/tasks/{task}/annotations/", {"result": []})
    assert "not from Winnow's queue" in project.refresh().status["notices"][0]
    assert tab_order(project) == queued
