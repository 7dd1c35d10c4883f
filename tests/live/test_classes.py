"""Classification projects and their phrases, in a real Label Studio."""

import pytest
from playwright.sync_api import expect

from tests.live.harness import submit_in, wait_for
from tests.samples import CLASSES, CLASSIFIED, JUDGE
from winnow.backend.commands.asking import ask_phrases
from winnow.core.types import WinnowError, silent
from winnow.demo.projects import TOPICS
from winnow.formats.studio.config import parse_config, write_config
from winnow.formats.studio.phrase_tasks import CANNOT_TELL
from winnow.formats.studio.results import write_result

GOLD = {example.text: write_result(example.answer, example.text, TOPICS) for example in CLASSIFIED}


def phrase_tasks(project):
    number = project.folder.manifest().phrase_project
    return project.client.get("/api/tasks/", project=number, page_size=1000, include="id,data,is_labeled")["tasks"]


def tick(project, tasks, judge=JUDGE):
    for task in tasks:
        value = {"choices": list(judge(task["data"]["phrase"])) or [CANNOT_TELL]}
        result = [{"from_name": "classes", "to_name": "phrase", "type": "choices", "value": value}]
        project.client.post(f"/api/tasks/{task['id']}/annotations/", {"result": result})


def test_ticked_phrases_pre_annotate_and_reorder_the_source_project(new_project, service, page):
    service.serve()
    project = new_project(300, config=write_config(TOPICS), gold=GOLD)
    service.connect(project)
    project.wait_for_round(1)
    cold = project.queue()
    assert "Added 24 phrases" in service.run("phrases", project.id, "--budget", 24).stdout
    first, *rest = phrase_tasks(project)
    contexts = first["data"]["contexts"].splitlines()
    assert len(contexts) == 1
    assert all(any(line.strip("…") in text for text in project.texts.values()) for line in contexts)

    markup = "<b>bold</b> <img src=x>"
    project.client.patch(f"/api/tasks/{first['id']}/", {"data": first["data"] | {"contexts": markup}})
    project.open_in(page, project.folder.manifest().phrase_project)
    expect(page.locator(".lsf-htx-richtext")).to_have_text([first["data"]["phrase"], markup], timeout=90_000)
    page.keyboard.press("0")
    assert submit_in(page)["result"][0]["value"] == {"choices": [CANNOT_TELL]}
    tick(project, rest)

    wait_for(lambda: len(project.folder.manifest().learned) == 24 and not project.status["activity"])
    queue = project.queue()
    assert [row["task"] for row in queue[:30]] != [row["task"] for row in cold[:30]]
    right = [row["result"] == GOLD[project.texts[row["task"]]] for row in queue if row["result"]]
    assert len(right) > 100
    assert sum(right) > 0.45 * len(right)  # these are the doubtful ones, and chance is a quarter
    service.run("phrases", project.id, "--budget", 10)
    assert len({task["data"]["phrase"] for task in phrase_tasks(project)}) == len(phrase_tasks(project)) == 34
    assert "Phrases: 24 of" in service.run("status", project.id).stdout


def test_the_setting_asks_in_waves_and_survives_answers_that_tell_nothing(new_project):
    project = new_project(200, config=write_config(TOPICS), gold=GOLD).start(phrases=55)
    assert len(phrase_tasks(project)) == 50
    tick(project, phrase_tasks(project)[:35], judge=lambda phrase: ())
    status = project.refresh().refresh().status
    assert (status["state"], status["missing_labels"]) == ("learning", list(CLASSES.labels))  # from the names
    assert (status["phrases"]["asked"], status["phrases"]["ticked"]) == (55, 0)


def test_phrases_are_refused_without_texts(new_project):
    for project in (new_project(0), new_project(0, config=write_config(TOPICS))):
        with pytest.raises(WinnowError, match="Import more"):
            ask_phrases(project.environment, project.id, 10, silent)
        assert project.folder.manifest().phrase_project is None


LEAVES = '<Choice value="Sports" alias="s"/><Choice value="Business"/><Choice value="Science"/><Choice value="Travel"/>'


@pytest.mark.parametrize(
    "control",
    [
        f'<Choices name="c" toName="t">{LEAVES}</Choices>',
        f'<Choices name="c" toName="t" choice="multiple">{LEAVES}</Choices>',
        f'<Taxonomy name="c" toName="t"><Choice value="News">{LEAVES}</Choice></Taxonomy>',
    ],
    ids=["single", "multiple", "taxonomy"],
)
def test_documents_alone_get_the_whole_loop(new_project, control):
    config = f'<View><Text name="t" value="$text"/>{control}</View>'
    control = parse_config(config)
    stored = dict(zip(control.titles, control.labels, strict=True))
    gold = {example.text: write_result((stored[example.answer[0]],), example.text, control) for example in CLASSIFIED}
    project = new_project(120, annotated=60, config=config, gold=gold).start(retrain_every=10)
    right = [row["result"] == gold[project.texts[row["task"]]] for row in project.queue() if row["result"]]
    assert len(right) > 50
    assert sum(right[:15]) < sum(right[-15:]) == 15  # the doubtful ones come first
    project.label(10)
    last = project.refresh().status["history"][-1]
    assert (last["round"], last["labels"], last["evaluated"]) == (2, 69, 1)
