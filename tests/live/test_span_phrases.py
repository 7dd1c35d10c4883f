"""Phrases for a tagger, in a real Label Studio."""

from collections import Counter

from playwright.sync_api import expect

from tests.live.harness import submit_in
from tests.live.test_classes import phrase_tasks
from tests.samples import CONFIG, GOLD, TAGGED
from winnow.backend.commands.asking import ask_phrases
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import visiting
from winnow.core.types import silent
from winnow.formats.studio.phrase_tasks import CANNOT_TELL, NONE
from winnow.kinds.spans import Spans
from winnow.teachers.span_phrases import step

MARKED = {example.text[span.start : span.end]: span.label for example in TAGGED for span in example.answer}
MOOD = '<Choices name="mood" toName="text"><Choice value="PER"/><Choice value="calm"/></Choices></View>'
SECOND = '<Labels name="second" toName="text"><Label value="PER"/><Label value="EVENT"/></Labels></View>'


def answer(project, tasks):
    for task in tasks:
        value = {"choices": [MARKED.get(task["data"]["phrase"], NONE)]}
        result = [{"from_name": "classes", "to_name": "phrase", "type": "choices", "value": value}]
        project.client.post(f"/api/tasks/{task['id']}/annotations/", {"result": result})


def spans(task, result):
    return {(task, part["value"]["start"], part["value"]["end"], *part["value"]["labels"]) for part in result}


def test_answered_phrases_alone_pre_annotate_a_span_project(new_project, page):
    project = new_project(150).start(filter="cosine")
    assert not any(row["result"] for row in project.queue())
    asked = ask_phrases(project.environment, project.id, 30, silent)
    first, second, *rest = phrase_tasks(project)
    assert asked.added == 30
    assert all(task["data"]["phrase"] in line for task in rest for line in task["data"]["contexts"].splitlines())

    project.open_in(page, asked.project)
    expect(page.locator(".phrase")).to_have_text(first["data"]["phrase"], timeout=90_000)
    for key in "1n":  # the second takes the first back
        page.keyboard.press(key)
    assert submit_in(page)["result"][0]["value"] == {"choices": [NONE]}
    expect(page.locator(".phrase")).to_have_text(second["data"]["phrase"])
    page.keyboard.press("0")
    assert submit_in(page)["result"][0]["value"] == {"choices": [CANNOT_TELL]}
    answer(project, rest)

    status, told = project.refresh().status, [MARKED.get(task["data"]["phrase"]) for task in rest]
    assert status["phrases"] == {"project": asked.project, "asked": 30, "answered": 30, "ticked": sum(map(bool, told))}
    assert (status["tick_counts"], status["labelled"]) == (Counter(filter(None, told)), 0)
    rows = project.queue()
    shown = set().union(*(spans(row["task"], row["result"]) for row in rows))
    right = shown & set().union(*(spans(row["task"], GOLD[project.texts[row["task"]]]) for row in rows))
    assert len(right) > max(0.6 * len(shown), 40)
    never_asked = {project.texts[task][start:end] for task, start, end, _ in right} - {
        task["data"]["phrase"] for task in rest
    }
    assert len(never_asked) > 10

    more = ask_phrases(project.environment, project.id, None, silent)
    assert len({task["data"]["phrase"] for task in phrase_tasks(project)}) == 30 + more.added > 30


def test_phrases_stay_with_their_control(new_project):
    project = new_project(40, config=CONFIG.replace("</View>", SECOND))
    project.start(filter="cosine", control="all")
    linked = ask_phrases(project.environment, project.id, 5, silent).project
    answer(project, phrase_tasks(project)[:2])

    project.client.patch(project.path, {"label_config": CONFIG.replace("</View>", SECOND).replace("</View>", MOOD)})
    assert ask_phrases(project.environment, project.id, 1, silent).project == linked

    for other in ("mood", "second"):
        assert project.start(filter="cosine", control=other).status["phrases"] is None
    assert ask_phrases(project.environment, project.id, 1, silent).project != linked

    project.start(filter="cosine", control="label")
    assert ask_phrases(project.environment, project.id, 1, silent).project == linked
    assert [project.refresh().status["phrases"][count] for count in ("asked", "answered")] == [7, 2]


def test_one_command_leads_through_the_phrases_and_status_says_when_to_change_over(new_project, monkeypatch):
    def advice():
        return project.refresh().status["phrase_advice"]

    project = new_project(150).start(filter="cosine")
    message = "Start with the tasks. Phrases pay where 5,000 words or more are left."
    assert advice() == {"now": False, "message": message}
    monkeypatch.setattr(step, "_FEWEST_WORDS", 100)
    monkeypatch.setattr(step, "_ENOUGH_PHRASES", 12)
    monkeypatch.setattr(Spans, "wave_size", lambda self, asked: 9)
    assert advice()["message"].startswith(f"Start with phrases: run `winnow phrases {project.id}`.")

    ask_phrases(project.environment, project.id, None, silent)
    answer(project, phrase_tasks(project)[:5])
    assert advice()["message"].startswith("Answer about 7 more phrases.")
    assert len(phrase_tasks(project)) == 9
    answer(project, phrase_tasks(project)[5:6])
    assert advice()["now"] and len(phrase_tasks(project)) == 12

    answer(project, phrase_tasks(project)[6:])
    assert advice()["message"].startswith("Change over from the phrases to the tasks.")
    assert len(phrase_tasks(project)) == 12
    project.add([example.text for example in TAGGED[150:160]], annotated=10)
    assert advice() is None


def test_no_wave_follows_a_budget_or_brings_a_deleted_project_back(new_project, monkeypatch):
    monkeypatch.setattr(step, "_FEWEST_WORDS", 10)
    monkeypatch.setattr(Spans, "wave_size", lambda self, asked: 3)
    project = new_project(40).start(filter="cosine")
    linked = ask_phrases(project.environment, project.id, 1, silent).project
    assert project.refresh().status["phrases"]["asked"] == 1

    ask_phrases(project.environment, project.id, None, silent)
    answer(project, phrase_tasks(project))
    with visiting(project.environment, project.id) as visit:
        assert ProjectLabels(visit).phrases.done == 4
    project.client.delete(f"/api/projects/{linked}/")
    assert project.refresh().status["phrases"]["project"] == linked
