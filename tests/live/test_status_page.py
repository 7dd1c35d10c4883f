"""The status page in a browser. SCREENSHOTS=folder keeps a picture of each state."""

import json
import os
import threading

import pytest
import requests
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from werkzeug.serving import make_server

from tests.backend.statuses import MANY_LABELS, OFFER, past, served
from tests.live.harness import ACCOUNT, QUICK, sign_in
from tests.samples import GOLD, TAGGED
from winnow.backend.environment import Environment
from winnow.backend.http.routes import create_app
from winnow.backend.jobs.refresh import refresh
from winnow.core.types import WinnowError
from winnow.learning.learner import Learner

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>Anna</b> left"
LOGIN = ("lead", "only-for-tests")


@pytest.fixture
def address(label_studio, tmp_path):
    environment = Environment(label_studio.url, label_studio.token, tmp_path, login=LOGIN)
    server = make_server("127.0.0.1", 0, create_app(environment, lambda _: None), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://{':'.join(LOGIN)}@127.0.0.1:{server.port}"
    server.shutdown()


@pytest.fixture
def look(page, address):
    """Open the list and its first project, on a phone and a laptop, and return the text of the last."""

    def fits(name):
        for device, width, scheme in (("phone", 360, "dark"), ("laptop", 1200, "light")):
            page.set_viewport_size({"width": width, "height": 700})
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{name}-{device}.png", full_page=True)
        assert ACCOUNT.token not in page.content()

    def look(name):
        loaded = []
        page.on("request", lambda request: loaded.append(request.resource_type))
        page.goto(address)
        fits(f"{name}-list")
        if page.locator("article").count():
            page.locator("article h2 a").first.click()
            page.wait_for_url("**/status/*")
            fits(name)
        assert set(loaded) <= {"document", "fetch"}
        return page.inner_text("body")

    return look


def test_empty_training_and_failed(new_project, look, page, monkeypatch):
    assert "No project is connected yet" in look("empty")
    project, seen = new_project(30, title="<i>Tickets</i>"), []
    project.add([MARKUP])
    project.start(queue_size=40)
    page_text = look("cold")
    assert "<i>Tickets</i>" in page_text
    assert "Too few tasks to tell" in page_text

    def fit(learner, *_):
        learner.resources.progress("Training: 40%")
        seen.append((look("training"), page.get_attribute("progress", "value")))
        raise WinnowError("Cannot download the model. Check that this machine can reach huggingface.co.")

    monkeypatch.setattr(Learner, "fit", fit)
    project.folder.request_training()
    refresh(project.environment, project.id)
    assert ("Now: Training: 40%" in seen[0][0], seen[0][1]) == (True, "0.4")
    look("failed")
    expect(page.get_by_role("alert")).to_contain_text("can reach huggingface.co")
    expect(page.locator(".state")).to_have_text("failed")


def test_many_projects_and_labels_make_short_pages(look, page, tmp_path):
    history = [past(n, n // 10, estimate=40 + n / 8, estimate_range=[30 + n / 8, 50 + n / 8]) for n in (50, 150, 280)]
    history += [past(n, n // 10, score=70 + n / 50, interval=[58 + n / 40, 88]) for n in (300, 400)]
    timed = {"touched": 300, "timed": 300, "seconds_spent": 7200, "seconds_per_task": 18}
    served(tmp_path, history=history, autolabel=OFFER, effort=timed, **MANY_LABELS)
    for number in range(2, 6):
        served(tmp_path, number, history=history[:number])
    look("many")
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollHeight") < 3600
    page.get_by_role("link", name="All projects").click()
    expect(page.locator("article")).to_have_count(5)
    assert page.evaluate("document.documentElement.scrollHeight") < 1200


def test_renewing_keeps_focus_scrolling_and_opened_details(address, page, tmp_path):
    def dispute(*tasks):
        said = {"text": MARKUP, "annotated": "a", "predicted": "b", "strength": 1}
        served(tmp_path, disputed=[said | {"task": task} for task in tasks], **MANY_LABELS)
        page.clock.run_for(10_000)
        expect(page.locator("#disputes a[href*=task]")).to_have_text([f"#{task}" for task in tasks])

    served(tmp_path, **MANY_LABELS)
    page.clock.install()
    page.goto(f"{address}/status/1")
    dispute(1, 2)
    page.locator("#labels summary").click()
    page.locator("#labels .scrolls").evaluate("box => box.scrollTop = 500")
    page.locator("#disputed-2 a").focus()
    scrolled = page.evaluate("scrollY")
    dispute(1, 2, 3, 4)
    expect(page.locator("#disputed-2 a")).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 0
    for tasks in ((2, 1, 3, 4), (3, 4, 5, 2)):  # it moves, and then moves into the fold
        dispute(*tasks)
        expect(page.locator("#disputed-2 a")).to_be_focused()
    assert page.locator("#labels[open] .scrolls").evaluate("box => box.scrollTop") == 500
    dispute(3)
    expect(page.locator("#attention")).to_be_focused()
    assert page.locator("img").count() == 0

    page.context.set_offline(True)
    page.clock.run_for(10_000)
    expect(page.get_by_role("status")).to_contain_text("Winnow does not answer")
    page.context.set_offline(False)
    dispute(6)
    expect(page.get_by_role("status")).to_be_empty()


def test_healthy(new_project, look, page, address, winnow):
    project = new_project(0)
    tasks = project.add([example.text for example in TAGGED[:400]], annotated=60)
    project.gold = GOLD | {MARKUP: []}
    project.add([MARKUP], annotated=1)
    project.add([f"Quorb-{n} Zant of Velm met Ossa" for n in range(9)])
    project.start(queue_size=20, **QUICK)

    def annotate(task, result):
        project.client.post(f"/api/tasks/{task}/annotations/", {"result": result})

    for task in project.folder.manifest().evaluation[:30]:
        annotate(task, GOLD.get(project.texts[task], []))
    project.refresh()
    suggested = [row for row in project.queue() if row["result"]][:3]
    for row, result in zip(suggested, (suggested[0]["result"], suggested[1]["result"], []), strict=True):
        annotate(row["task"], result)
    value = {"start": MARKUP.index("Anna"), "end": MARKUP.index("Anna") + 4, "labels": ["PER"]}
    project.gold |= {MARKUP: [GOLD[TAGGED[0].text][0] | {"value": value}]}
    project.add([MARKUP], annotated=1)
    # Cities as people: the other annotations teach better.
    wrong = [e for e in TAGGED[400:] if [span.label for span in e.answer] == ["LOC"]][:4]
    project.gold |= {e.text: [r | {"value": r["value"] | {"labels": ["PER"]}} for r in GOLD[e.text]] for e in wrong}
    right = [example for example in TAGGED[400:] if example not in wrong][:15]
    mistaken = project.add([example.text for example in [*wrong, *right]], annotated=19)[:4]
    status = project.refresh().status

    assert status["acceptance"] == {"suggested": 3, "accepted": 2, "recently_suggested": 3, "recently_accepted": 2}
    low, high = status["history"][-1]["interval"]
    assert 0 < low < status["history"][-1]["score"] < high <= 100
    assert len({entry["task"] for entry in status["disputed"]} & set(mistaken)) >= 2
    assert [{a["annotated"] for a in entry["answers"]} for entry in status["contradictions"]] == [
        {"nothing", "Anna (PER)"}
    ]
    assert [entry["task"] for entry in status["next"]] == [row["task"] for row in project.queue()[:10]]
    held_back = {other["task"] for entry in status["next"] for other in entry["alike"]}
    assert held_back and held_back <= {*tasks, *project.texts}
    look("healthy")
    for details in page.locator("details:not([open]) > summary").all()[::-1]:
        details.click()
    page_text = page.inner_text("body")
    for fact in (
        "67% were accepted unchanged",
        "With 95% confidence",
        "Too small to measure progress.",
        "so they are not queued",
        MARKUP,
    ):
        assert fact in page_text
    assert (page.locator("img").count(), page.title()) == (0, "Test project · Winnow")
    printed = winnow("status", project.id, "--json", WINNOW_STATE_DIR=str(project.folder.state)).stdout
    assert json.loads(printed) == status

    families = text_string_to_metric_families(requests.get(address + "/metrics").text)
    values = {
        s.name: s.value for family in families for s in family.samples if s.labels == {"project": str(project.id)}
    }
    assert (values["winnow_labelled"], values["winnow_suggestions_accepted"]) == (status["labelled"], 2)
    unsigned = "http://" + address.partition("@")[2]
    assert {requests.get(unsigned + path).status_code for path in ("/status", f"/status/{project.id}", "/metrics")} == {
        401
    }

    first = status["next"][0]
    link = page.get_by_role("link", name=f"#{first['task']}", exact=True).first.get_attribute("href")
    sign_in(page, project.client.url, ACCOUNT)
    page.goto(link)
    expect(page.locator(".lsf-htx-richtext")).to_have_text(first["text"], timeout=90_000)
