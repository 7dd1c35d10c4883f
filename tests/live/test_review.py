"""Going through disputed annotations: whose they are, and the tab that holds them."""

import pytest
from playwright.sync_api import expect

from tests.live.harness import ACCOUNT, QUICK, sign_in
from tests.live.test_status_page import address, look  # noqa: F401 (fixtures)
from tests.samples import CLASSIFIED
from winnow.backend.project.control_labels import ControlLabels
from winnow.backend.queue import connection
from winnow.backend.state.records import Findings
from winnow.backend.studio import tab
from winnow.demo.projects import TOPICS
from winnow.formats.studio.config import write_config
from winnow.formats.studio.results import write_result

CARELESS = "<b>Third</b> Account"


def result(example, shift=0):
    topic = TOPICS.labels[(TOPICS.labels.index(example.answer[0]) + shift) % 4]
    return write_result((topic,), example.text, TOPICS)


@pytest.fixture
def team(label_studio):
    names = [
        {},
        {"first_name": "Second", "last_name": "Account"},
        {"first_name": "<b>Third</b>", "last_name": "Account"},
    ]
    people = [
        label_studio.post("/api/users/", {"email": f"review{n}@example.com", "username": f"review{n}", **name})["id"]
        for n, name in enumerate(names)
    ]
    yield people
    for person in people:
        label_studio.delete(f"/api/users/{person}/")


def test_planted_mistakes_are_put_down_to_their_maker_and_kept_in_a_tab(
    new_project,
    team,
    look,  # noqa: F811
    page,
    monkeypatch,
):
    project = new_project(0, config=write_config(TOPICS))
    client, examples, planted = project.client, CLASSIFIED[:140], range(2, 26, 3)
    rows = [{"data": {"text": example.text}, "annotations": []} for example in examples]
    for place in range(120):
        given = result(examples[place], place in planted)
        rows[place]["annotations"] = [{"result": given, "completed_by": team[place % 3], "lead_time": 30}]
    for place in (30, 33):  # a colleague answers too, and differs once
        rows[place]["annotations"].insert(0, {"result": result(examples[place], place == 30), "completed_by": team[1]})
    tasks = client.post(project.path + "import?return_task_ids=true", rows)["task_ids"]
    mistaken = {tasks[place]: examples[place] for place in planted}

    def own_tab():
        return [one for one in client.tabs.where(project=project.id) if one["data"]["title"] == tab.DISPUTES]

    def in_tab():
        return {task["id"] for task in client.get("/api/tasks/", view=own_tab()[0]["id"], project=project.id)["tasks"]}

    def correct(task):
        (annotation,) = client.get(f"/api/tasks/{task}/annotations/")
        client.patch(f"/api/annotations/{annotation['id']}/", {"result": result(mistaken[task])})

    status = project.start(**QUICK).status
    found = [one["task"] for one in status["disputed"] if one["task"] in mistaken]
    assert len(found) >= 6
    assert {one["annotator"] for one in status["disputed"] if one["task"] in mistaken} == {CARELESS}
    people = {one["name"]: one for one in status["annotators"]}
    assert [name for name, one in people.items() if one["stands_out"]] == [CARELESS]
    assert {name: one["tasks"] for name, one in people.items()} == {
        "review0@example.com": 40,
        "Second Account": 42,
        CARELESS: 40,
    }
    assert people["Second Account"]["with_colleagues"] == {"compared": 2, "same": 1}
    assert sum(one["annotated"] for one in status["breakdown"]["labels"].values()) == 120
    assert (status["work"]["hours_spent"], status["work"]["hours_left"]) == (1, 0.167)
    assert f"{CARELESS} stands out" in look("review")

    disputed = in_tab()
    assert (len(disputed), disputed >= set(found)) == (status["disputed_count"], True)
    sign_in(page, client.url, ACCOUNT)
    page.goto(f"{client.url}/projects/{project.id}/data")
    page.get_by_text(tab.DISPUTES).click()
    expect(page.get_by_text(f"Tasks: {len(disputed)} / 140")).to_be_visible(timeout=90_000)
    expect(page.get_by_text(mistaken[found[0]].text)).to_be_visible()
    page.goto("about:blank")

    correct(found[0])
    status = project.refresh().status
    assert in_tab() == disputed - {found[0]}
    assert {one["name"]: one["tasks"] for one in status["annotators"]}[ACCOUNT.email] == 1

    with monkeypatch.context() as patch:
        patch.setattr(tab, "show_disputes", None)  # nothing has changed, so nothing is written
        project.refresh()

    client.tabs.delete(own_tab()[0]["id"])
    with monkeypatch.context() as patch:
        patch.setattr(ControlLabels, "audited", set(disputed))
        status = project.refresh().status
    shown = {task for one in status["breakdown"]["confusions"] for task in one["tasks"]}
    assert (status["disputed"], shown & disputed, own_tab()) == ([], set(), [])

    project.refresh()  # to the tab, they are new
    assert in_tab() == disputed - {found[0]}
    project.folder.write(project.folder.read(Findings).model_copy(update={"disputes": []}))
    project.refresh()
    assert in_tab() == set()
    connection.disconnect(project.environment, project.id)
    assert own_tab() == []
