"""Running the demo. Its data is kept, so whatever was labelled is there the next time."""

from __future__ import annotations

import json
import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from winnow import storage
from winnow.backend import connection, server
from winnow.backend.client import LabelStudio
from winnow.backend.environment import Environment
from winnow.backend.launcher import LOOPBACK, Account, free_port, running_label_studio
from winnow.backend.state import ProjectFolder
from winnow.backend.status import project_status
from winnow.core import Progress, WinnowError
from winnow.demo.projects import DemoProject
from winnow.text import digest


def run(projects: Sequence[DemoProject], say: Progress) -> None:
    """Until interrupted."""
    folder = storage.state_folder() / "demo"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with FileLock(folder / "running.lock", timeout=0):
            _run(projects, folder, say)
    except Timeout:
        raise WinnowError("A demo is already running. Stop it first, or set another WINNOW_STATE_DIR.") from None
    except KeyboardInterrupt:
        say(f"\nStopped. The projects and their annotations are kept in {folder}.")


def _run(projects: Sequence[DemoProject], folder: Path, say: Progress) -> None:
    account = _account(folder / "account.json")
    say("Starting Label Studio. The first start takes about a minute.")
    with running_label_studio(folder / "label-studio", account, free_port(8080)) as client:
        environment, port = Environment(client.url, account.token, folder), free_port(9090)
        threading.Thread(target=server.listen(environment, LOOPBACK, port), daemon=True).start()
        numbers = [_find_or_create(client, project, folder / "projects.json") for project in projects]
        for number, project in zip(numbers, projects, strict=True):
            connection.connect(environment, number, f"http://{LOOPBACK}:{port}", project.settings)
            _wait_for_queue(ProjectFolder(folder, number), bool(project.settings.phrases), say)
        say(
            f"\nReady. Sign in, and click Label All Tasks.\n\n"
            f"  Email:    {account.email}\n  Password: {account.password}\n"
        )
        for number, project in zip(numbers, projects, strict=True):
            say(f"  {client.url}/projects/{number}/data  {project.title}")
            if phrases := ProjectFolder(folder, number).manifest().phrase_project:
                say(f"  {client.url}/projects/{phrases}/data  its phrases: tick these first")
        say(f"  http://{LOOPBACK}:{port}/status  what Winnow is doing")
        say(f"\nFor `winnow status` and `winnow export`, set WINNOW_STATE_DIR={folder}")
        say("Press Ctrl+C to stop.")
        threading.Event().wait()


def _account(path: Path) -> Account:
    if saved := storage.read_json(path):
        return Account(**saved)
    account = Account("demo@example.com", secrets.token_hex(6), secrets.token_hex(20))
    storage.write_json(path, asdict(account))
    return account


def _find_or_create(client: LabelStudio, project: DemoProject, index: Path) -> int:
    known = storage.read_json(index) or {}
    key = digest(json.dumps([project.config, project.tasks])).hex()
    if known.get(key) not in [p["id"] for p in client.get("/api/projects/", page_size=100, include="id")["results"]]:
        details = {"title": project.title, "description": project.description, "label_config": project.config}
        known[key] = client.post("/api/projects/", details)["id"]
        client.post(f"/api/projects/{known[key]}/import", project.tasks)
        storage.write_json(index, known)
    return known[key]


def _wait_for_queue(folder: ProjectFolder, with_phrases: bool, say: Progress) -> None:
    while (facts := project_status(folder))["state"] == "starting" or (
        with_phrases and not (facts["phrases"] or facts["error"])
    ):
        time.sleep(0.5)
    if facts["error"]:
        say(f"Tasks can be labelled, but Winnow has a problem: {facts['error']}")
