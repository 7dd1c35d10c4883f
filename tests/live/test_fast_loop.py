"""What a single Submit changes, in a real Label Studio."""

from dataclasses import replace

import pytest

from tests.live.harness import QUICK, wait_for
from tests.live.test_classes import GOLD as TOPIC_GOLD
from tests.samples import CONFIG, TAGGED
from tests.several import options
from winnow.backend.commands.auditing import begin
from winnow.backend.http.predict import retrieve
from winnow.backend.jobs import fast_loop
from winnow.backend.queue import board, withdrawal
from winnow.core.types import Span, silent
from winnow.demo.projects import ENTITIES, TOPICS
from winnow.formats.studio.config import write_config
from winnow.formats.studio.results import write_result
from winnow.settings import Settings

TEXTS = [f"{example.text} Ask Zorblax." for example in TAGGED[:60]]


def mark(project, task, label):
    text = task["data"]["text"]
    spans = (Span(text.index("Zorblax"), len(text) - 1, label),) if label else ()
    project.submit(task, result=write_result(spans, text, ENTITIES))


def suggested(rows):
    return [[r["value"]["labels"][0] for r in row["result"] if r["value"]["text"] == "Zorblax"] for row in rows]


@pytest.fixture
def mentions(new_project):
    project = new_project(0)
    project.add(TEXTS)
    return project


def test_a_name_follows_each_submit_but_never_onto_a_blind_task(mentions):
    project = mentions.start(annotators=1, retrain_every=100)
    blind = set(project.folder.manifest().evaluation)
    for label in ("ORG", "PER", None):
        mark(project, project.next(), label)
        on_screen, head = project.next(), project.follow().queue()[:12]
        assert suggested(head) == [[label] if label and row["task"] not in blind else [] for row in head]
        assert head[0]["task"] == on_screen["id"] and any(row["task"] in blind for row in head)
        assert [row["updated_at"] for row in project.refresh().queue()[:12]] == [row["updated_at"] for row in head]
    assert project.status["round"] == 1


def test_the_server_does_it_beside_a_worker_and_a_kill_loses_nothing(mentions, service, redis_url):
    service.variables["REDIS_URL"] = redis_url
    service.start("worker")
    project, server = mentions, service.serve()
    service.connect(project, "retrain_every=100", "evaluation_size=0")
    project.wait_for_round(1)
    mark(project, project.next(), "ORG")
    wait_for(lambda: suggested(project.queue()[:3]) == [["ORG"]] * 3, seconds=60)
    server.kill()
    mark(project, project.next(), "LOC")
    service.serve()
    project.submit(project.next(), was_cancelled=True)
    wait_for(lambda: suggested(project.queue()[:3]) == [["LOC"]] * 3, seconds=60)
    assert project.status["round"] == 1


def test_a_look_alike_of_what_was_just_labelled_goes_back(new_project):
    project = new_project(60).start(annotators=1, retrain_every=100)
    before = [row["task"] for row in project.queue()]
    (alike,) = project.add([f"{project.texts[before[2]]} Yes."])
    project.client.post(f"/api/tasks/{alike}/annotations/", {"result": []})
    after = [row["task"] for row in project.follow().queue()]
    assert after[:8] == [*before[:2], *before[3:9], before[10]][:8] and after.index(before[2]) > 25
    assert after[9] == before[9] in project.folder.manifest().evaluation


def test_an_audit_keeps_its_order_and_gets_nothing(new_project):
    project = new_project(200, 50, write_config(TOPICS), TOPIC_GOLD).start(evaluation_size=0, annotators=1, **QUICK)
    begin(project.environment, project.id, 0.2, silent)
    audit = project.folder.manifest().attempts[-1].audit
    project.add([f"{project.texts[task]} Yes." for task in audit[:3]] + [project.texts[audit[3]]])
    for task in list(project.texts)[-4:]:
        project.client.post(f"/api/tasks/{task}/annotations/", {"result": TOPIC_GOLD[project.texts[audit[3]]]})
    rows = [row for row in project.follow().queue() if row["task"] in audit]
    assert [row["task"] for row in rows] == audit and not any(row["result"] for row in rows)
    assert project.queue().index(rows[-1]) <= len(audit) + 1


def test_a_copy_comes_last_with_the_class_of_its_original(new_project):
    texts, config = list(TOPIC_GOLD)[:3], write_config(TOPICS)
    project = new_project(0, config=config)
    copy = project.add([*texts, texts[0]])[-1]
    result = write_result((TOPICS.labels[-1],), "", TOPICS)
    project.start().client.post(f"/api/tasks/{copy - 3}/annotations/", {"result": result})
    last = project.follow().queue()[-1]
    assert (last["task"], last["result"]) == (copy, result)
    asked = [{"id": copy, "data": {"text": texts[0]}}]
    assert retrieve(project.environment, project.refresh().folder, asked, config, "v")[0]["result"] == result


def test_rounds_write_little_and_a_task_from_the_table_submits_ten_rounds_later(new_project, proxy, monkeypatch):
    project = new_project(150, 20, write_config(TOPICS), TOPIC_GOLD).start(queue_size=100, **QUICK).retrain()
    monkeypatch.setattr(board, "HEAD", 8)
    way, version = proxy(project.client.url), project.status["version"]
    project.environment = replace(project.environment, url=way.url)
    held = [project.client.get(f"/api/tasks/{row['task']}/") for row in project.queue()[1::33]]
    project.label(2)  # one of them is the first that is held
    for _ in range(10):
        way.asked.clear()
        project.retrain()
        assert sum(request.method != "GET" for request in way.asked) <= 15
    for task in held:
        (row,) = (row for row in task["predictions"] if row["model_version"] == version)
        project.submit(task, parent_prediction=row["id"])

    monkeypatch.setattr(withdrawal, "_KEPT_FINISHED", 2)
    rows = project.retrain().refresh().rows(version)
    assert len(rows) == len(project.queue()) + 2 == len({row["task"] for row in rows})


def test_a_second_annotator_keeps_the_row_of_a_task_that_is_half_done(new_project, monkeypatch):
    monkeypatch.setattr(withdrawal, "_KEPT_WAITING", 0)
    project = new_project(30, maximum_annotations=2).start(queue_size=10)
    (task,) = project.label(1)
    assert project.retrain().retrain().submit(task)["parent_prediction"] == task["predictions"][0]["id"]


def test_only_a_few_projects_stay_in_memory(new_project, monkeypatch):
    monkeypatch.setattr(fast_loop, "_IN_MEMORY", 2)
    projects = [new_project(3, config=CONFIG).start() for _ in range(3)]
    for project in projects:
        project.fast = projects[0].follow().fast
        project.follow()
    assert list(projects[0].fast._followers) == [projects[0].id, projects[2].id]


def test_a_model_says_nothing_under_the_name_of_a_newly_chosen_control(new_project):
    other = f'<Choices name="other" toName="text">{options("Choice", TOPICS.labels)}</Choices></View>'
    project = new_project(60, 30, write_config(TOPICS).removesuffix("</View>") + other, TOPIC_GOLD)
    project.start(control=TOPICS.name, suggestions="always")
    project.folder.register(Settings(control="other", suggestions="always"))
    assert {region["from_name"] for row in project.follow().queue() for region in row["result"]} == {TOPICS.name}
