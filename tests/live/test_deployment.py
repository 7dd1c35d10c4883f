"""The other ways to run Winnow: the compose file's services as processes, and label-studio-ml's server."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import requests
import yaml

from tests.live.conftest import required
from tests.live.harness import ACCOUNT, Project, Service, wait_for
from winnow.backend.client import LabelStudio, LabelStudioError
from winnow.backend.launcher import QUIET_AND_LOCAL, find_label_studio, free_port

ROOT = Path(__file__).parents[2]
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


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret, tmp_path):
    result = composed(SECRETS | {secret: ""}, tmp_path)
    assert (result.returncode != 0, "set it in .env" in result.stderr) == (True, True)


def test_the_compose_files_commands_and_environment_work(empty_database, tmp_path):
    required(shutil.which("redis-server"), "redis-server")
    checked = composed(SECRETS, tmp_path)
    assert checked.returncode == 0, checked.stderr
    services, ports = (
        yaml.safe_load(checked.stdout)["services"],
        {port: free_port() for port in ("8080", "9090", "6379")},
    )
    assert ("ports" in services["redis"], list(services["redis"]["networks"])) == (False, ["private"])

    def here(value):
        """Hosts, ports and volumes are all that change."""
        value = re.sub(r"(label-studio|redis|winnow)(?=:\d)|0\.0\.0\.0", "127.0.0.1", str(value))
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


SDK_SERVER = """
import sys
from importlib.metadata import version
from label_studio_ml.api import init_app
from winnow.sdk import WinnowBackend

app = init_app(model_class=WinnowBackend, model_dir=sys.argv[2])
if __name__ == "__main__":
    assert version("label-studio-ml") == "1.0.9" and version("flask") < "2"
    app.run(host="127.0.0.1", port=int(sys.argv[1]))
"""


def test_inside_label_studio_ml(new_project, service, tmp_path):
    sdk = ROOT / ".venv-label-studio-ml"
    required((sdk / ".installed").exists(), "label-studio-ml")
    (tmp_path / "_wsgi.py").write_text(SDK_SERVER)
    service.spawn([sys.executable, tmp_path / "_wsgi.py", str(service.port), tmp_path / "jobs"], PYTHONPATH=str(sdk))
    wait_for(lambda: requests.get(service.url + "/health").ok, ignoring=requests.ConnectionError)
    project = new_project(40, annotated=25)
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
    assert any(row["result"] for row in project.rows("winnow-retrieved-2"))
