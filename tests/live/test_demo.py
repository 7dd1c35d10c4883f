import json
import re
import shutil
import socket
import subprocess
from dataclasses import asdict

import pytest

from tests.live.harness import ACCOUNT, wait_for
from tests.samples import TAGGED, conll
from winnow.backend.studio.client import LabelStudio
from winnow.core import storage
from winnow.demo.launcher import free_port
from winnow.demo.projects import from_file
from winnow.settings import Settings


def start_demo(service, *options, **variables):
    """What it prints."""
    earlier, process = len(service.log), service.start("demo", *options, **variables)
    wait_for(lambda: "Ctrl+C" in service.log[earlier:] or process.poll() is not None, seconds=400)
    return service.log[earlier:]


def test_the_demo_serves_a_pre_annotated_task_and_keeps_saved_settings(service, empty_database, tmp_path):
    (tmp_path / "demo" / "label-studio").mkdir(parents=True)
    shutil.copy(empty_database, tmp_path / "demo" / "label-studio" / "label_studio.sqlite3")
    storage.write_json(tmp_path / "demo" / "account.json", asdict(ACCOUNT))
    assert ACCOUNT.password in start_demo(service)
    url, project = re.search(r"(http://127.0.0.1:\d+)/projects/(\d+)/data", service.log).groups()
    client = LabelStudio(url, ACCOUNT.token)
    assert client.get(f"/api/projects/{project}/next/")["predictions"][0]["result"]
    (entry,) = client.get("/api/ml/", project=project)
    saved = {"url": entry["url"], "project": project, "extra_params": '{"queue_size": 50, "seed": 1}'}
    client.patch(f"/api/ml/{entry['id']}", saved)
    service.stop()

    ports = free_port(), free_port()
    options = ["--set", "seed=2", "--label-studio-port", ports[0], "--port", ports[1]]
    printed = start_demo(service, *options, WINNOW_STATE_DIR=str(tmp_path / "demo"))
    (entry,) = LabelStudio(f"http://127.0.0.1:{ports[0]}", ACCOUNT.token).get("/api/ml/", project=project)
    assert json.loads(entry["extra_params"]) == {"queue_size": 50, "seed": 2}
    assert entry["url"] == f"http://127.0.0.1:{ports[1]}"
    pasted = "\n".join([*re.findall(r"^  (?:export|unset) .*", printed, re.M), "winnow doctor"])
    report = subprocess.run(pasted, shell=True, capture_output=True, text=True)
    assert f"Project {project}: webhook delivery. An event arrived" in report.stdout, report


@pytest.mark.parametrize("option", ["--port", "--label-studio-port"])
def test_the_demo_says_that_a_port_is_taken(winnow, monkeypatch, option):
    monkeypatch.setattr("winnow.cli.live.prepare_service", lambda: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is taken, or not allowed. Choose another {option}," in winnow("demo", option, port).stderr
    assert "cannot share" in winnow("demo", "--port", port, "--label-studio-port", port).stderr


def test_a_demo_project_from_a_conll_or_a_text_file(tmp_path):
    (tmp_path / "a.conll").write_text(conll(TAGGED[:40]))
    (tmp_path / "a.txt").write_text("It rained all day.\nAnna left.\n")
    tagged, plain = (from_file(tmp_path / name, ("DRUG",), Settings()) for name in ("a.conll", "a.txt"))
    assert (len(tagged.tasks), sum("annotations" in task for task in tagged.tasks)) == (40, 10)
    assert (tagged.control.labels, plain.control.labels) == (("LOC", "ORG", "PER"), ("DRUG",))
    assert plain.tasks == [{"data": {"text": "It rained all day."}}, {"data": {"text": "Anna left."}}]
