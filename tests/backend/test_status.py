"""What the page and `winnow status` make of a project's facts."""

import html
import json
import random
import re
from types import SimpleNamespace
from urllib.parse import urljoin

import pytest

from tests.backend.statuses import INTENTS, MANY_LABELS, OFFER, past, served
from winnow.backend.environment import Environment
from winnow.backend.http.routes import create_app
from winnow.backend.state.facts import Names, Summary
from winnow.backend.status.annotators import annotators, names_of
from winnow.backend.status.effort import effort, work

JARGON = ("cold start", "held back", "F1", "BLEU", "random task", "blind", "diverse")
TIMED = {"touched": 300, "timed": 300, "seconds_spent": 7200, "seconds_per_task": 18}


@pytest.fixture
def web(tmp_path):
    return create_app(Environment("http://127.0.0.1:1", "token", tmp_path), print).test_client()


@pytest.fixture
def both(web, winnow, tmp_path):
    """The words on the page of a project with these facts, and those on the terminal."""

    def both(**facts):
        served(tmp_path, **facts)
        main = re.search(r"<main.*</main>", web.get("/status/1").text, re.S)[0]
        words = [
            html.unescape(re.sub(r"<[^>]*>", "", main)),
            winnow("status", 1, WINNOW_STATE_DIR=str(tmp_path)).stdout,
        ]
        assert not [word for word in JARGON for text in words if word in text]
        return [" ".join(text.replace("`", "").split()) for text in words]

    return both


def test_an_estimate_stands_until_thirty_evaluation_tasks_are_labelled(both, web):
    early = past(60, 29, score=99, accuracy=99, accuracy_interval=[80, 100], estimate=71.6, estimate_range=[61, 82])
    for text in both(history=[early]):
        assert "about 72 of 100, likely between 61 and 82. That is an estimate." in text
        assert "99" not in text
    later = past(280, 30, score=85, interval=[75, 93], estimate=64, estimate_range=[60, 68])
    for text in both(history=[past(20), early, later]):
        assert "85.0 of 100, measured on 30 evaluation tasks" in text
        assert "an estimate" not in text
    assert re.findall(r'<g class="(\w+)"', web.get("/status/1").text) == ["estimated", "measured"]


def test_a_project_without_a_model_keeps_its_released_words_in_json_alone(both, winnow, tmp_path):
    assert all("no model yet" in text for text in both(history=[past(0, trained=False)]))
    status = json.loads(winnow("status", 1, "--json", WINNOW_STATE_DIR=str(tmp_path)).stdout)
    assert (status["state"], status["metric"]) == ("cold start", "macro F1")


def test_failed_projects_come_first_and_links_work_under_a_prefix(web, tmp_path):
    for number in (1, 2, 3):
        served(tmp_path, number, error="The disk is slow." if number == 3 else None)
    served(tmp_path, 1).unregister()
    listed = web.get("/status").text
    assert re.findall(r'id="project-(\d)"', listed) == ["3", "2", "1"]
    address = "http://proxy/winnow/status"
    assert urljoin(address, re.search(r'<a href="([^"]*)"', listed)[1]) == address + "/3"
    assert urljoin(address + "/3", re.search(r'<a href="([^"]*)"', web.get("/status/3").text)[1]) == address
    assert urljoin(address + "/", web.get("/status/").headers["Location"]) == address
    assert "disconnected" in web.get("/status/1").text


@pytest.mark.parametrize("name", ["2", "<b>x", "9" * 5000])
def test_an_unknown_project_is_refused_in_words(web, tmp_path, name):
    served(tmp_path)
    answer = web.get(f"/status/{name}")
    assert (answer.status_code, "knows no project" in answer.text, "<b>x" in answer.text) == (404, True, False)


def test_of_many_labels_the_worst_come_first(both):
    page, printed = both(**MANY_LABELS)
    assert page.index(INTENTS[-1]) < page.index(INTENTS[0])
    assert all(name in page for name in INTENTS)
    assert f"{INTENTS[-1]}: 2 uses, right when given 0% (0 of 2)" in printed
    assert INTENTS[50] not in printed
    assert all("20 evaluation tasks and 280 others" in text for text in (page, printed))


@pytest.mark.parametrize("state", ["ready", "refused", "auditing", "applied"])
def test_an_offer_or_a_refusal_needs_attention(both, state):
    for text in both(autolabel=OFFER | {"state": state, "audited": 117, "waiting": [41, 42, 43]}):
        attention = text.rpartition("What needs my attention?")[2].partition("How much work is left?")[0]
        assert ("Run winnow autolabel 1 --apply." in attention) == (state in ("ready", "refused"))
        for fact in ("Winnow can label 1,200", "117 of 120 audit tasks", "#43", "Unchecked: ", INTENTS[9]):
            assert fact in text


def test_hours_left_by_hand_and_with_winnow(both):
    for text in both(effort=TIMED, autolabel=OFFER | {"written": 100}):
        for fact in ("and Winnow 100", "2 hours on 300", "1,600 tasks: about 8 hours", "400 tasks: about 2 hours"):
            assert fact in text
    advice = {"now": False, "message": "Label 50 more first.", "expected_tasks": 1650, "audit_size": 100}
    for text in both(effort=TIMED, autolabel_advice=advice):
        assert ("100 tasks: about 30 minutes" in text, "Label 50 more first." in text) == (True, True)
    assert all("Not known, until" in text and "with Winnow" not in text for text in both())


def test_a_lunch_break_is_capped_and_only_the_browsers_times_count():
    def task(number, seconds, is_labeled=True, **details):
        annotation = {"id": number, "lead_time": seconds, "updated_by": 1} | details
        return {"is_labeled": is_labeled, "annotations": [annotation]}

    tasks = [task(number, seconds) for number, seconds in enumerate([8, 9, 10, 11, 3600, None])]
    tasks += [task(6, 2, False, was_cancelled=True), task(7, None, False)]
    tasks += [task(8, None, updated_by=None, parent_prediction=5)]  # no person's
    found = effort(tasks, overlap=2)
    assert (found.timed, found.seconds_per_task, found.seconds_spent) == (5, 10, 8 + 9 + 10 + 11 + 50 + 2)
    left = work(Summary(tasks=108, effort=found))
    assert (left.tasks_left, left.hours_left) == (100, pytest.approx((2 * 100 + 1) * 10 / 3600, abs=0.001))
    assert effort(tasks[:4], overlap=1).seconds_per_task is None


def test_chance_rarely_makes_anybody_stand_out_and_mistakes_do():
    def standing_out(seed, rates):
        rng = random.Random(seed)
        answers = {task: {task % 3: ("b",) if rng.random() < rates[task % 3] else ("a",)} for task in range(300)}
        disputed = [task for task in answers if answers[task][task % 3] == ("b",) and rng.random() < 0.4]
        team = annotators(answers, dict.fromkeys(answers, ("a",)), disputed, dict(enumerate("xyz")), comparable=True)
        return [one.name for one in team if one.stands_out]

    assert sum(bool(standing_out(seed, [0.15] * 3)) for seed in range(200)) <= 10
    assert sum(standing_out(seed, [0.15, 0.4, 0.15]) == ["y"] for seed in range(50)) >= 45


def test_names_are_fetched_only_for_somebody_new():
    rows = [(1, "Kim", "a@example.com"), (2, "Kim", "b@example.com"), (3, "", "c@example.com")]
    accounts, calls = [{"id": n, "first_name": name, "last_name": "", "email": mail} for n, name, mail in rows], []
    client = SimpleNamespace(accounts=lambda: calls.append(1) or accounts)
    names = names_of({1, 4}, names_of({1, 4}, Names(), client), client)
    assert (names.by_id, len(calls)) == ({1: "Kim (a@example.com)", 4: "Account 4"}, 1)
    assert (names_of({1, 3}, names, client).by_id[3], len(calls)) == ("c@example.com", 2)
