import io
import json
import shutil
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.samples import CONFIG, SPANS, TAGGED
from winnow.backend.environment import Environment
from winnow.backend.http.routes import create_app
from winnow.backend.state import model_store
from winnow.backend.state.folder import ProjectFolder
from winnow.backend.state.records import Manifest, PastRound
from winnow.core.types import silent
from winnow.demo.projects import marked_up
from winnow.learning.learner import Lesson
from winnow.models.encoders import frozen, loading
from winnow.settings import Settings

LOGIN = ("lead", "pässword")


class Backend:
    def __init__(self, state, login=None):
        self.environment = Environment("http://127.0.0.1:1", "token", state, login=login)
        self.folder, self.noticed = ProjectFolder(state, 1), []
        self.app = create_app(self.environment, self.noticed.append)

    def post(self, path, body, **options):
        return self.app.test_client().post(path, json=body, **options)

    def setup(self, schema=CONFIG, extra_params=None, **options):
        return self.post("/setup", {"project": "1.17", "schema": schema, "extra_params": extra_params}, **options)

    def predict(self, *texts):
        tasks = [{"id": number, "data": {"text": text}} for number, text in enumerate(texts)]
        return self.post("/predict", {"project": "1.17", "label_config": CONFIG, "tasks": tasks}).json["results"]


@pytest.fixture
def backend(tmp_path):
    return Backend(tmp_path)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    backend, settings = Backend(tmp_path_factory.mktemp("trained")), Settings(suggestions="always")
    team = model_store.new_team(backend.folder, [SPANS], settings, silent)
    team.fit(
        [Lesson(TAGGED[:150] + [marked_up(0, f"[{name}|PER] smiled.") for name in ("Maria", "Tom", "Aiko", "Lena")])],
        [],
    )
    model_store.save_team(backend.folder, team, settings)
    past = PastRound(round=1, started=0, seconds=1, labels=154, trained=True, suggestions=True, scored=0, evaluated=0)
    backend.folder.write(Manifest(history=[past], evaluation=[1000]))
    return backend


def test_predict_answers_each_task_in_order(trained):
    results = trained.predict("Anna left.", "it rained", "", "Paris and Rome")
    texts = [[region["value"]["text"] for region in entry["result"]] for entry in results]
    assert texts == [["Anna"], [], [], ["Paris", "Rome"]]
    assert {entry["model_version"] for entry in results} == {trained.setup().json["model_version"]}


def test_a_huge_selection_gets_one_entry_a_task(trained):
    results = trained.predict(*["it rained"] * 20_000)
    assert (len(results), sum(map(bool, results))) == (20_000, 500)


def post_large(backend, path, body, **options):
    """The answer, and the memory that it took for each byte of the body."""
    data = json.dumps(body).encode()
    options |= {"input_stream": io.BytesIO(data), "content_length": len(data), "content_type": "application/json"}
    tracemalloc.start()
    answer = backend.app.test_client().post(path, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return answer, peak / len(data)


MANY_TASKS = [
    {"id": n, "data": {"text": "Anna left."}, "annotations": [{"result": []}] * 10} for n in range(2000, 62_000)
]


def test_a_huge_selection_is_not_held_as_objects(trained):
    trained.predict("Anna left.")  # loads the model
    answer, memory = post_large(trained, "/predict", {"tasks": MANY_TASKS, "project": "1.17", "label_config": CONFIG})
    assert [bool(entry) for entry in answer.json["results"]] == [True] * 500 + [False] * 59_500
    assert memory < 4


def test_a_large_event_is_accepted_unread(backend):
    backend.setup()
    backend.post("/setup", {"project": "2.17", "schema": CONFIG})
    imported = {"action": "TASKS_CREATED", "tasks": MANY_TASKS, "project": {"id": 1}}
    training = {"action": "START_TRAINING", "project": {"id": 1, "control_weights": MANY_TASKS}}
    named = {"X-Winnow-Project": "1"}
    for body, headers, noticed in ((imported, named, [1]), (imported, {}, [1, 2]), (training, {}, [1])):
        backend.noticed.clear()
        answer, memory = post_large(backend, "/webhook", body, headers=headers)
        assert (answer.status_code, memory < 0.1, backend.noticed) == (200, True, noticed)
        assert bool(backend.folder.training_request()) == (body is training)


def test_an_interactive_call_never_gets_the_models_spans(trained, backend):
    body = {"project": "1.17", "label_config": CONFIG, "tasks": [{"id": 1, "data": {"text": "Anna left."}}]}
    assert trained.post("/predict", body | {"params": {"context": None}}).json["results"][0]["result"]
    for server in (trained, backend):
        assert server.post("/predict", body | {"params": {"context": {"result": []}}}).json["results"] == [
            {"result": []}
        ]


def test_evaluation_tasks_get_no_prediction(trained):
    body = {"project": "1.17", "label_config": CONFIG, "tasks": [{"id": 1000, "data": {"text": "Anna left."}}]}
    assert trained.post("/predict", body).json["results"] == [[]]


def test_before_any_model_predict_stores_nothing(backend):
    assert backend.predict("a", "b") == [[], []]


def test_a_slow_model_loads_once_while_health_and_setup_answer(trained, monkeypatch):
    began, release, loads, load = threading.Event(), threading.Event(), [], loading.load_encoder

    def slow_load(*arguments):
        loads.append(arguments[0])
        began.set()
        assert release.wait(120)
        return load(*arguments)

    monkeypatch.setattr(loading, "load_encoder", slow_load)
    monkeypatch.setattr(frozen, "_loaded", {})
    with ThreadPoolExecutor(3) as threads:
        answers = [threads.submit(trained.predict, f"Guest {n} flew to Lisbon.") for n in range(3)]
        assert began.wait(120)
        assert trained.app.test_client().get("/health").json["status"] == "UP"
        assert trained.setup().status_code == 200
        assert not any(answer.done() for answer in answers)
        release.set()
    assert all(answer.result()[0]["result"] for answer in answers)
    assert len(loads) == 1


def test_the_server_and_the_help_start_without_torch():
    modules = "winnow.cli, winnow.backend.http.server, winnow.backend.jobs.refresh"
    program = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_refusal_is_in_the_status_line_and_leaves_the_good_settings(backend):
    backend.setup(extra_params=json.dumps({"strategy": "bald"}))
    assert "Did you mean entropy" in backend.setup(extra_params={"strategy": "entrpy"}).status
    assert "needs a Text tag" in backend.setup(schema="<View/>").status
    assert backend.folder.settings().strategy == "bald"


@pytest.mark.parametrize("path", ["/setup", "/predict", "/webhook"])
@pytest.mark.parametrize("body", [[], {}, {"project": "../x"}, {"project": {"id": None}}])
def test_a_malformed_request_is_refused(backend, path, body):
    assert backend.post(path, body).status_code == 400


def test_only_connected_projects_are_noticed(backend):
    event = {"action": "ANNOTATION_CREATED", "project": {"id": 1}}
    assert (backend.post("/webhook", event).status_code, backend.noticed) == (200, [])
    backend.setup()
    backend.noticed.clear()
    backend.post("/webhook", event)
    assert backend.noticed == [1]


def test_basic_auth_guards_every_route_and_the_webhook_header_opens_only_the_webhook(tmp_path):
    backend = Backend(tmp_path, LOGIN)
    signed = {"headers": {"Authorization": backend.environment.webhook_authorization}}
    assert backend.app.test_client().get("/health").status_code == 401
    for options in ({}, {"auth": ("lead", "wrong")}, {"headers": {"Authorization": "Bearer wrong"}}):
        assert {backend.post(path, {}, **options).status_code for path in ("/setup", "/predict", "/webhook")} == {401}
    assert (backend.setup(auth=LOGIN).status_code, backend.setup(**signed).status_code) == (200, 401)
    assert backend.post("/webhook", {"project": {"id": 1}}, **signed).status_code == 200


def test_a_copy_of_a_projects_folder_is_no_project(backend):
    backend.setup()
    shutil.copytree(backend.folder.path, backend.folder.path.with_suffix(".bak"))
    assert backend.app.test_client().get("/status").text.count("<article") == 1
