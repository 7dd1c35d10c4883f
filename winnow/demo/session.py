"""Running the demo. Its data is kept, so whatever was labelled is there the next time."""

import json
import os
import secrets
import shlex
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from winnow.backend.environment import Environment
from winnow.backend.http import server
from winnow.backend.project import carrying
from winnow.backend.queue import connection
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.status.report import project_status
from winnow.backend.studio.client import LabelStudio, data_page
from winnow.core import storage
from winnow.core.text import digest
from winnow.core.types import Progress, WinnowError
from winnow.demo.launcher import LOOPBACK, Account, free_port, running_label_studio
from winnow.demo.projects import DemoProject
from winnow.settings import parse_settings

_NOT_FOR_THE_DEMO = ("REDIS_URL", "BASIC_AUTH_USER", "BASIC_AUTH_PASS", "LABEL_STUDIO_PUBLIC_URL")


def run(projects: Sequence[DemoProject], studio_port: int | None, port: int | None, say: Progress) -> None:
    """Until interrupted. `say` is given one line at a time."""
    state = storage.state_folder()
    # In a shell that has been given the lines which the demo prints, the state folder is the demo's own.
    folder = state if (state / "account.json").exists() and not (state / "demo").exists() else state / "demo"
    for project in projects:  # before the minute that Label Studio takes to start
        carrying.checked_files(folder, project.control, project.settings, project.chosen)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with FileLock(folder / "running.lock", timeout=0):
            studio_port = _port("--label-studio-port", studio_port, usual=8080, other=port)
            _run(projects, folder, studio_port, _port("--port", port, usual=9090, other=studio_port), say)
    except Timeout:
        raise WinnowError("A demo is already running. Stop it first, or set another WINNOW_STATE_DIR.") from None
    except KeyboardInterrupt:
        say("")
        say(f"Stopped. The projects and their annotations are kept in {folder}.")


def _port(option: str, asked: int | None, usual: int, other: int | None) -> int:
    if asked is None:
        return free_port(0 if usual == other else usual)
    if asked == other:
        raise WinnowError("Label Studio and Winnow cannot share a port. Change --label-studio-port or --port.")
    if free_port(asked) != asked:
        raise WinnowError(f"Port {asked} is taken, or not allowed. Choose another {option}, or leave that out.")
    return asked


def _run(projects: Sequence[DemoProject], folder: Path, studio_port: int, port: int, say: Progress) -> None:
    account, url = _account(folder / "account.json"), f"http://{LOOPBACK}:{port}"
    say("Starting Label Studio. The first start takes about a minute.")
    with running_label_studio(folder / "label-studio", account, studio_port) as client:
        environment = Environment(client.url, account.token, folder)
        threading.Thread(target=server.listen(environment, LOOPBACK, port), daemon=True).start()
        numbers = [_find_or_create(client, project, folder / "projects.json") for project in projects]
        for number, project in zip(numbers, projects, strict=True):
            _connect(environment, number, url, project, say)
        lines = ["", "Ready. Sign in, and click Label All Tasks.", ""]
        lines += [f"  Email:    {account.email}", f"  Password: {account.password}", ""]
        for number, project in zip(numbers, projects, strict=True):
            lines.append(f"  {data_page(client.url, number)}  {project.title}")
            if phrases := ProjectFolder(folder, number).manifest().phrase_project:
                lines.append(f"  {data_page(client.url, phrases)}  its phrases: tick these first")
        lines += [f"  {url}/status  what Winnow is doing", ""]
        lines += ["For `winnow status`, `autolabel`, `export` and the rest, paste this into another terminal:", ""]
        lines += [*_shell_lines(environment), ""]
        lines += [
            f"To see Winnow label the rest of project {numbers[-1]}, label 40 of its tasks, and then run:",
            f"  winnow autolabel {numbers[-1]} --error 0.1",
            "",
        ]
        for line in [*lines, "Press Ctrl+C to stop."]:
            say(line)
        threading.Event().wait()


def _connect(environment: Environment, number: int, url: str, project: DemoProject, say: Progress) -> None:
    saved = connection.entry_at(LabelStudio.of(environment), number, url)
    try:
        settings = parse_settings(saved["extra_params"]).changed(**project.chosen) if saved else project.settings
        connection.connect(environment, number, url, settings, own=project.chosen)
    except WinnowError as error:
        if saved is None or project.chosen:
            raise
        # What was saved can be mended only while Label Studio runs.
        say(f"Change the settings of project {number} in Label Studio, and start the demo again: {error}")
    else:
        _wait_for_queue(
            ProjectFolder(environment.state, number), bool(project.settings.phrases and settings.phrases), say
        )


def _shell_lines(environment: Environment) -> Iterator[str]:
    yield f"  export LABEL_STUDIO_URL={environment.url}"
    yield f"  export LABEL_STUDIO_API_KEY={environment.token}"
    yield f"  export WINNOW_STATE_DIR={shlex.quote(str(environment.state.absolute()))}"
    if not shutil.which("winnow"):
        yield f'  export PATH="$PATH":{shlex.quote(str(Path(sys.executable).parent))}'
    if unused := [name for name in _NOT_FOR_THE_DEMO if os.environ.get(name)]:
        yield f"  unset {' '.join(unused)}"


def _account(path: Path) -> Account:
    if saved := storage.read_json(path):
        return Account(**saved)
    account = Account("demo@example.com", secrets.token_hex(6), secrets.token_hex(20))
    storage.write_json(path, asdict(account))
    return account


def _find_or_create(client: LabelStudio, project: DemoProject, index: Path) -> int:
    known = storage.read_json(index) or {}
    key = digest(json.dumps([project.config, project.tasks])).hex()
    if known.get(key) is None or not client.find_project(known[key]):
        details = {"title": project.title, "description": project.description, "label_config": project.config}
        known[key] = client.projects.create(details)["id"]
        client.import_tasks(known[key], project.tasks)
        storage.write_json(index, known)
    return known[key]


def _wait_for_queue(folder: ProjectFolder, with_phrases: bool, say: Progress) -> None:
    while (facts := project_status(folder)).state == "starting" or (
        with_phrases and not (facts.phrases or facts.error)
    ):
        time.sleep(0.5)
    if facts.error:
        say(f"Tasks can be labelled, but Winnow has a problem: {facts.error}")
