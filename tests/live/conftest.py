"""A real Label Studio, Redis and Chromium, each started once."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.live import harness
from tests.live.harness import ACCOUNT, Project, RedisServer, Service
from tests.live.proxy import Proxy
from winnow.demo.launcher import find_label_studio, free_port, running_label_studio
from winnow.learning.learner import Learner


def required(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


@pytest.fixture(scope="session")
def empty_database():
    required(find_label_studio(), "Label Studio")
    return harness.empty_database()


@pytest.fixture(scope="session")
def label_studio(empty_database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("label-studio")
    shutil.copy(empty_database, folder / "label_studio.sqlite3")
    with running_label_studio(folder, ACCOUNT, free_port()) as client:
        yield client


@pytest.fixture
def redis(tmp_path):
    server = RedisServer(required(shutil.which("redis-server"), "redis-server"), tmp_path)
    yield server.start()
    server.stop()


@pytest.fixture
def redis_url(redis):
    return redis.url


@pytest.fixture
def proxy():
    started = []
    yield lambda *arguments: started.append(Proxy(*arguments)) or started[-1]
    for server in started:
        server.stop()


@pytest.fixture
def page():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = required(next(filter(None, map(shutil.which, names)), None), "Chromium")
    with sync_playwright() as playwright:
        # No name resolves, so nothing that a page or the browser asks for leaves this machine.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=program, args=offline)
        page = browser.new_page(viewport={"width": 1200, "height": 620})
        page.set_default_timeout(90_000)
        yield page
        browser.close()


@pytest.fixture
def new_project(label_studio, tmp_path, resources, short_training):
    def create(*arguments, shares_features=True, **options):
        project = Project(label_studio, tmp_path, *arguments, **options)
        if shares_features:  # so that the sample texts are encoded once
            resources.cache.mkdir(exist_ok=True)
            project.folder.path.mkdir(parents=True)
            project.folder.features.symlink_to(resources.cache)
        return project

    return create


@pytest.fixture
def fitted(monkeypatch):
    """What each round learned from."""
    rounds, fit = [], Learner.fit
    monkeypatch.setattr(
        Learner, "fit", lambda self, lesson, *rest: rounds.append(lesson.labels) or fit(self, lesson, *rest)
    )
    return rounds


@pytest.fixture
def service(label_studio, tmp_path):
    """Winnow's own processes, on the same state folder as `new_project`."""
    service = Service(label_studio, tmp_path)
    yield service
    service.stop()
    print(service.log)
