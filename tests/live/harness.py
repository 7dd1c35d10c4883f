"""Playing a team: a project, its annotators, and Winnow's processes."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import requests
from filelock import FileLock
from redis import Redis, RedisError

from tests.samples import CONFIG, GOLD, TAGGED
from winnow.backend.environment import Environment
from winnow.backend.jobs.fast_loop import FastLoop
from winnow.backend.jobs.refresh import refresh
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.status.report import project_status
from winnow.demo.launcher import Account, find_label_studio, free_port, running_label_studio, stop
from winnow.settings import Settings

QUICK = {"suggestions": "always", "filter": "cosine"}  # no cross-validation, and no filter to train
ACCOUNT = Account("lead@example.com", "only-for-tests", "0123456789abcdef0123456789abcdef01234567")


def wait_for(condition, ignoring=(), seconds=180):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except ignoring:
            pass
        time.sleep(0.2)
    raise AssertionError(f"still false after {seconds} s")


def empty_database():
    """Migrating a new database takes a minute, so it is done once for each installation."""
    installed = find_label_studio().stat().st_mtime_ns
    template = Path(__file__).resolve().parents[2] / ".pytest_cache" / f"label-studio-{installed}.sqlite3"
    with FileLock(template.with_suffix(".lock")), tempfile.TemporaryDirectory() as folder:
        if not template.exists():
            with running_label_studio(Path(folder), ACCOUNT, free_port()):
                pass
            shutil.move(Path(folder, "label_studio.sqlite3"), template)
    return template


class Project:
    fast = None

    def __init__(self, client, state, size=100, annotated=0, config=CONFIG, gold=GOLD, **details):
        number = client.post("/api/projects/", {"title": "Test project", "label_config": config, **details})["id"]
        self._attach(client, ProjectFolder(state, number), gold)
        self.add([example.text for example in TAGGED[:size]], annotated)

    @classmethod
    def existing(cls, client, folder):
        return cls.__new__(cls)._attach(client, folder, GOLD)

    def _attach(self, client, folder, gold):
        self.client, self.folder, self.gold, self.id, self.texts = client, folder, gold, folder.id, {}
        self.path, self.environment = f"/api/projects/{self.id}/", Environment(client.url, client.token, folder.state)
        return self

    def add(self, texts, annotated=0):
        tasks = [
            {"data": {"text": text}, "annotations": [{"result": self.gold[text]}] if number < annotated else []}
            for number, text in enumerate(texts)
        ]
        ids = self.client.post(self.path + "import?return_task_ids=true", tasks)["task_ids"] if tasks else []
        self.texts |= dict(zip(ids, texts, strict=True))
        return ids

    def start(self, **settings):
        """Register the project and run its first refresh in this process, without a server."""
        self.folder.register(Settings(**settings))
        return self.refresh()

    def refresh(self):
        refresh(self.environment, self.id)
        assert self.status["error"] is None
        return self

    def follow(self):
        """The fast loop's answer to an event."""
        self.fast = self.fast or FastLoop(self.environment)
        self.fast.notice(self.id)
        self.fast.step()
        assert not self.fast._failure
        return self

    def retrain(self):
        self.folder.request_training()
        return self.refresh()

    @property
    def status(self):
        return project_status(self.folder).model_dump()

    def wait_for_round(self, number):
        wait_for(lambda: (status := self.status)["error"] or (status["round"] >= number and not status["activity"]))
        assert self.status["error"] is None

    def next(self):
        return self.client.get(self.path + "next/")

    def submit(self, task, **details):
        """As the browser does: naming the prediction that was on the screen. A failure raises."""
        shown = task["predictions"][0]["id"] if task["predictions"] else None
        body = {"result": self.gold.get(task["data"]["text"], []), "parent_prediction": shown}
        return self.client.post(f"/api/tasks/{task['id']}/annotations/", body | details)

    def label(self, count):
        tasks = []
        for _ in range(count):
            tasks.append(self.next())
            self.submit(tasks[-1])
        return tasks

    def add_foreign_rows(self, count=3):
        """Somebody else's predictions, under a version that nearly looks like Winnow's."""
        rows = [{"task": task, "result": [], "score": 0.5, "model_version": "winnow-mine"} for task in self.texts]
        self.client.post(self.path + "import/predictions", rows[-count:])
        return self.rows("winnow-mine")

    def rows(self, version=None):
        rows = self.client.get("/api/predictions/", project=self.id)
        return sorted((r for r in rows if version in (None, r["model_version"])), key=lambda r: r["score"] or 0)

    def queue(self):
        """The rows that annotators are served from, first to last."""
        pages = self.client.tasks(self.id, "id,is_labeled")
        finished = {task["id"] for page in pages for task in page if task["is_labeled"]}
        return [row for row in self.rows(self.client.get(self.path)["model_version"]) if row["task"] not in finished]

    def open_in(self, page, number=None):
        """Sign in and click Label All Tasks, in this project or in that of `number`."""
        if page.url == "about:blank":
            sign_in(page, self.client.url, ACCOUNT)
        page.goto(f"{self.client.url}/projects/{number or self.id}/data")
        page.get_by_role("button", name="Label All Tasks").click()


def sign_in(page, url, account):
    page.goto(f"{url}/user/login/")
    page.fill("#email", account.email)
    page.fill("#password", account.password)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url(lambda address: "login" not in address)


def submit_in(page):
    """Click Submit, and return the annotation that Label Studio saved."""
    with page.expect_response(lambda r: r.request.method == "POST" and "/annotations" in r.url) as answer:
        page.get_by_role("button", name="Submit").first.click()
    assert answer.value.status == 201
    return answer.value.json()


class RedisServer:
    def __init__(self, program, folder):
        port = free_port()
        self._command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", str(folder)]
        self.url, self.client = f"redis://127.0.0.1:{port}/0", Redis("127.0.0.1", port)

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_for(self.client.ping, ignoring=RedisError)
        return self

    def stop(self):
        stop(self._process)


class Service:
    def __init__(self, client, state):
        self.port, self._log, self._processes = free_port(), state / "winnow.log", []
        self.client, self.state, self.url = client, state, f"http://127.0.0.1:{self.port}"
        self.variables = {
            "LABEL_STUDIO_URL": client.url,
            "LABEL_STUDIO_API_KEY": client.token,
            "WINNOW_STATE_DIR": str(state),
            "REDIS_URL": "",
            "BASIC_AUTH_USER": "",
            "BASIC_AUTH_PASS": "",
        }

    @property
    def running(self):
        return [process for process in self._processes if process.poll() is None]

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def start(self, *arguments, **variables):
        return self.spawn([sys.executable, "-m", "winnow", *map(str, arguments)], **variables)

    def spawn(self, command, **variables):
        with self._log.open("a") as log:
            environment = os.environ | self.variables | variables
            self._processes.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
        return self._processes[-1]

    def serve(self):
        process = self.start("serve", "--port", self.port)
        wait_for(lambda: requests.get(self.url + "/health").status_code, ignoring=requests.ConnectionError)
        return process

    def run(self, *arguments, **variables):
        command = [sys.executable, "-m", "winnow", *map(str, arguments)]
        environment = os.environ | self.variables | variables
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180)

    def connect(self, project, *settings):
        result = self.run("connect", project.id, "--backend-url", self.url, *(f"--set={s}" for s in settings))
        assert result.returncode == 0, result.stderr

    def stop(self):
        while self._processes:
            stop(self._processes.pop())
