"""The other ways to run Winnow: the compose file's services as processes, and label-studio-ml's server."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
import requests
import yaml

from tests.live.conftest import required
from tests.live.harness import ACCOUNT, Project, Service, wait_for
from winnow.backend.studio.client import LabelStudio, LabelStudioError
from winnow.demo.launcher import QUIET_AND_LOCAL, find_label_studio, free_port

ROOT = Path(__file__).parents[2]
PUBLIC = "https://labels.test"  # only ever named in a header
SECRETS = {
    "LABEL_STUDIO_EMAIL": ACCOUNT.email,
    "LABEL_STUDIO_PASSWORD": ACCOUNT.password,
    "LABEL_STUDIO_API_KEY": ACCOUNT.token,
    "BASIC_AUTH_PASS": "only-for-tests",
    "REDIS_PASSWORD": "also-for-tests",
}


def composed(secrets, folder):
    command = [required(shutil.which("docker-compose"), "docker-compose"), "--env-file", folder / "empty"]
    (folder / "empty").touch()  # in place of a developer's own .env
    command += ["--file", ROOT / "docker" / "compose.yaml", "config"]
    return subprocess.run(command, env={"PATH": os.environ["PATH"], **secrets}, capture_output=True, text=True)


def sign_in_from(origin, url):
    """As a proxy with TLS passes a browser's sign-in on."""
    session = requests.Session()
    form = session.get(f"{url}/user/login/").text
    fields = {"email": ACCOUNT.email, "password": ACCOUNT.password, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
    answer = session.post(f"{url}/user/login/", fields, headers={"Origin": origin}, allow_redirects=False)
    return answer.status_code, form


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret, tmp_path):
    result = composed(SECRETS | {secret: ""}, tmp_path)
    assert (result.returncode != 0, "set it in .env" in result.stderr) == (True, True)


def test_the_compose_files_commands_and_environment_work(empty_database, tmp_path):
    required(shutil.which("redis-server"), "redis-server")
    checked = composed(SECRETS | {"LABEL_STUDIO_PUBLIC_URL": f"{PUBLIC}/"}, tmp_path)
    assert checked.returncode == 0, checked.stderr
    services, ports = (
        yaml.safe_load(checked.stdout)["services"],
        {port: free_port() for port in ("8080", "9090", "6379")},
    )
    assert ("ports" in services["redis"], list(services["redis"]["networks"])) == (False, ["private"])

    def here(value):
        """Hosts, ports and volumes are all that change."""
        value = re.sub(r"(label-studio|redis|winnow)(?=:\d)|0\.0\.0\.0", "127.0.0.1", str(value).replace("$$", "$"))
        value = re.sub(r"\b(8080|9090|6379)\b", lambda port: str(ports[port[1]]), value)
        return re.sub(r"^(/label-studio)?/data", lambda volume: f"{tmp_path}{volume[0]}", value)

    data = Path(here("/label-studio/data"))
    data.mkdir(parents=True)
    shutil.copy(empty_database, data / "label_studio.sqlite3")
    client = LabelStudio(here("http://label-studio:8080"), ACCOUNT.token, pauses=())
    processes, path = (
        Service(client, tmp_path),
        f"{Path(sys.executable).parent}:{find_label_studio().parent}:{os.environ['PATH']}",
    )
    # Not the two settings for private addresses: those must come from the file.
    quiet = {name: value for name, value in QUIET_AND_LOCAL.items() if not name.startswith(("ML_", "SSRF_"))}
    processes.variables = (
        quiet | {"PATH": path} | {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CONFIG", "DATA")}
    )
    variables = {
        name: {k: here(v) for k, v in service.get("environment", {}).items()} for name, service in services.items()
    }

    def run(*command):
        environment = os.environ | processes.variables | variables["winnow"]
        return subprocess.run([*map(here, command)], env=environment, capture_output=True, text=True)

    try:
        for name in ("redis", "label-studio", "winnow", "worker"):
            processes.spawn([*map(here, services[name]["command"])], **variables[name])
        wait_for(lambda: client.get("/api/current-user/whoami"), ignoring=LabelStudioError)
        signed_in, form = sign_in_from(PUBLIC, client.url)
        assert (signed_in, f'"{PUBLIC}/static/' in form) == (302, True)
        assert sign_in_from("https://other.test", client.url)[0] == 403
        project = Project(client, Path(here("/data/state")), 20)
        assert run("winnow", "connect", project.id, "--backend-url", "http://winnow:9090").returncode == 0
        project.wait_for_round(1)
        assert project.next()["id"] == project.queue()[0]["task"]
        report = run("winnow", "doctor").stdout
        assert "No problem found" in report and "A worker is running" in report, report
        health = [sys.executable, ROOT / "docker" / "healthcheck.py"]
        assert [run(*health, *port).returncode for port in (["9090"], [], [free_port()])] == [0, 0, 1]
    finally:
        processes.stop()
        print(processes.log[-3000:])


def serve_in_sdk(service, version, folder, subclass=""):
    """Runs the manual's own script."""
    (script,) = re.findall(r"```python\n(from label_studio_ml.*?)```", (ROOT / "docs/deploying.md").read_text(), re.S)
    script = script.replace("9090", str(service.port)).replace("\napp =", f"\n{subclass}\napp =")
    sdk = ROOT / ".venv-label-studio-ml"
    if version == "2.x":
        script, sdk = script.replace(', model_dir="jobs"', ""), Path(__file__).parent / "sdk_stand_in"
        service.variables |= {"BASIC_AUTH_USER": "lead", "BASIC_AUTH_PASS": "only-for-tests"}
    else:
        required((sdk / ".installed").exists(), "label-studio-ml")
    (folder / "_wsgi.py").write_text(script)
    with chdir(folder):
        service.spawn([sys.executable, "_wsgi.py"], PYTHONPATH=f"{sdk}:{ROOT}")
    wait_for(lambda: requests.get(service.url + "/health").status_code, ignoring=requests.ConnectionError)


@pytest.mark.parametrize("version", ["1.0.9", "2.x"])
def test_inside_label_studio_ml(new_project, service, tmp_path, version):
    serve_in_sdk(service, version, tmp_path)
    project = new_project(40, annotated=25)
    refused = service.run("connect", project.id, "--backend-url", service.url, "--set=strategy=coverage")
    assert "strategy=coverage is not for spans" in refused.stderr
    service.connect(project, "suggestions=always", "filter=none")
    project.wait_for_round(1)
    assert project.folder.settings().filter == "none"
    (task,) = project.label(1)
    assert task["predictions"][0]["model_version"] == "winnow-1"
    (backend,) = project.client.get("/api/ml/", project=project.id)
    project.client.post(f"/api/ml/{backend['id']}/train", {})  # which 1.0.9 itself ignores
    project.wait_for_round(2)
    assert project.status["trained_on"] == 26
    selection = {"selectedItems": {"all": False, "included": list(project.texts)[:3]}}
    project.client.post(f"/api/dm/actions?id=retrieve_tasks_predictions&project={project.id}", selection)
    with_spans = next(row["task"] for row in project.rows("winnow-retrieved-2") if row["result"])

    entry = {key: backend[key] for key in ("url", "project", "auth_method", "basic_auth_user")}
    entry |= {"basic_auth_pass": "only-for-tests", "is_interactive": True}
    project.client.patch(f"/api/ml/{backend['id']}", entry)
    drawn = {"task": with_spans, "context": {"result": []}}
    assert project.client.post(f"/api/ml/{backend['id']}/interactive-annotating", drawn) == {"data": {"result": []}}

    report = service.run("doctor").stdout
    assert "An event arrived" in report and "No problem found" in report, report
    (hook,) = project.client.get("/api/webhooks/", project=project.id)
    assert "Basic" not in str(hook["headers"])
    if version == "2.x":
        event = {"json": {"action": "ANNOTATION_CREATED", "project": {"id": project.id}}}
        assert requests.post(service.url + "/webhook", headers=hook["headers"], **event).ok
        assert not requests.post(service.url + "/webhook", headers={"Authorization": "Bearer old"}, **event).ok
        assert not requests.post(service.url + "/webhook", **event).ok
        assert not requests.get(service.url + "/health", headers=hook["headers"]).ok


SUBCLASS = """
class WinnowBackend(WinnowBackend):
    def process_event(self, event, data, *arguments):
        open(event, "w").close()
        return super().process_event(event, data, *arguments)
"""


@pytest.mark.parametrize("version", ["1.0.9", "2.x"])
def test_a_subclass_that_handles_events_gets_them(new_project, service, tmp_path, version):
    serve_in_sdk(service, version, tmp_path, SUBCLASS)
    project = new_project(3)
    service.connect(project, "model=cnn-bilstm")
    project.client.post(f"/api/tasks/{min(project.texts)}/annotations/", {"result": []})
    wait_for((tmp_path / "ANNOTATION_CREATED").exists, seconds=90)
