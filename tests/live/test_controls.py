"""A project with several controls, from its connection to what is taken away."""

import csv
import json
import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.live.harness import QUICK, submit_in
from tests.samples import TAGGED
from tests.several import ASKED_OF, CONFIG, FORM, GOLD, part, said
from winnow import api
from winnow.backend.commands import doctor
from winnow.backend.commands.applying import apply
from winnow.backend.commands.auditing import begin
from winnow.backend.http.handlers import Backend
from winnow.backend.http.routes import create_app
from winnow.backend.state.records import Registration
from winnow.backend.status.page import render_project
from winnow.backend.status.report import project_status
from winnow.core.types import WinnowError, silent


def connected(project, **settings):
    backend = Backend(project.environment, lambda number: None)
    backend.setup({"project": project.id, "schema": CONFIG, "extra_params": QUICK | settings})
    return backend


def values(result):
    keys = ("start", "end", "labels", "choices")
    return sorted(json.dumps([region["from_name"], *map(region["value"].get, keys)]) for region in result)


def check_fit(results):
    """Each control is there, but only where the others' answers ask it."""
    for result in results:
        spans = {region["id"]: region["value"] for region in said(result, "ner")}
        for region in said(result, "alive"):
            owner = spans[region["id"]]
            assert owner["labels"] != ["ORG"] and all(region["value"][edge] == owner[edge] for edge in ("start", "end"))
        assert not said(result, "who") or said(result, "topic")[0]["value"]["choices"] == [ASKED_OF]
    assert {region["from_name"] for result in results for region in result} == {"ner", "topic", "who", "alive"}


def test_all_are_learned_suggested_reported_audited_and_taken_away(new_project, page, winnow, tmp_path):
    project = new_project(220, 100, CONFIG, GOLD)
    backend = connected(project, evaluation_size=10, queue_size=60)
    status, results = project.refresh().status, [row["result"] for row in project.queue()]
    check_fit(results)
    pairs = [(said(result, "ner"), said(result, "alive")) for result in results]
    alive = [
        (s["value"]["labels"], r["value"]["choices"])
        for spans, own in pairs
        for s in spans
        for r in own
        if r["id"] == s["id"]
    ]
    asked = sum(span["value"]["labels"] != ["ORG"] for spans, _ in pairs for span in spans)
    assert sum(pair in [(["PER"], ["yes"]), (["LOC"], ["no"])] for pair in alive) > 0.75 * asked

    gold = [GOLD[label.text] for label in TAGGED[:100]]
    follow_ups = sum(said(result, "topic")[0]["value"]["choices"] == [ASKED_OF] for result in gold)
    learned = {"ner": 100, "topic": 100, "who": follow_ups, "alive": sum(bool(said(own, "alive")) for own in gold)}
    assert {own["control"]: own["trained_on"] for own in status["controls"]} == learned
    assert all(status[key] == value for key, value in status["controls"][0].items()) and status["control"] == "ner"
    assert len(status["notices"]) == 1 and "note" in status["notices"][0]

    row = next(row for row in project.queue() if said(row["result"], "alive"))
    project.client.predictions.update(row["id"], {"score": 1e-9})
    project.open_in(page)
    expect(page.locator(".htx-highlight")).to_have_count(len(said(row["result"], "ner")), timeout=90_000)
    submitted = submit_in(page)["result"]
    assert said(submitted, "alive") and values(submitted) == values(row["result"])
    page.close()
    project.follow()
    check_fit([row["result"] for row in project.queue()])
    status = project.refresh().status
    assert [own["acceptance"]["accepted"] for own in status["controls"] if own["control"] != "who"] == [1, 1, 1]
    variables = {"LABEL_STUDIO_URL": project.client.url, "LABEL_STUDIO_API_KEY": project.client.token}

    def run(*arguments):
        result = winnow(*arguments, WINNOW_STATE_DIR=str(tmp_path), **variables)
        assert result.exit_code == 0, result.output
        return result.stdout

    shown = run("status", project.id), render_project(project_status(project.folder), "")
    assert all(f"The control {name!r}" in shown[0] and f"control <bdi>{name}<" in shown[1] for name in learned)
    texts = [label.text for label in TAGGED[300:340]]
    request = {"project": project.id, "label_config": CONFIG, "tasks": [{"data": {"text": text}} for text in texts]}
    check_fit([entry["result"] for entry in backend.predict(request)])

    run("export", project.id, "model")
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    found = api.load("model").predict(texts)
    check_fit([one.result for one in found])
    assert any(one.spans for one in found) and not any(one.classes for one in found)
    printed = [task["predictions"][0]["result"] for task in json.loads(run("predict", "model", "texts.txt"))]
    assert printed == [one.result for one in found]
    assert (
        len(list(tmp_path.glob("model/pretrained*"))) == 2 and "`alive`" in (tmp_path / "model/README.md").read_text()
    )

    begin(project.environment, project.id, 0.5, silent)
    attempt = project.folder.manifest().attempts[-1]
    stored = project.folder.stored_answers(attempt.number)
    answers = {task: FORM.split(FORM.from_plain(own)) for task, own in zip(stored.tasks, stored.answers, strict=True)}
    own = {task: FORM.write(answers[task], FORM.document(task, {"text": project.texts[task]})) for task in answers}
    for task in attempt.audit:
        result = own[task] if task != attempt.audit[0] else said(own[task], "ner")  # only the topic is wrong
        project.client.post(f"/api/tasks/{task}/annotations/", {"result": result, "lead_time": 3})
    report = apply(project.environment, project.id, None, silent)
    assert (report.state, report.audit_wrong) == ("applied", 1) and {"ner: PER", "alive: yes"} <= set(report.classes)

    for name in ("out.jsonl", "out.csv"):
        run("dataset", project.id, name)
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert {row["id"]: row["result"] for row in rows if row["origin"] == "winnow"}.items() <= own.items()
    assert sum(row["origin"] == "winnow" for row in rows) == report.tasks > 0
    table = list(csv.DictReader((tmp_path / "out.csv").open()))[:100]
    assert [row["label:topic"] for row in table] == [said(result, "topic")[0]["value"]["choices"][0] for result in gold]
    assert sum(bool(row["label:who"]) for row in table) == follow_ups


def test_an_earlier_connection_keeps_its_control_until_the_setting_says_more(new_project, service, winnow, request):
    config = CONFIG.replace("<Labels", "<!--").replace("</Labels>", "-->").replace(' perRegion="true"', "")
    gold = {
        text: [*said(own, "topic"), part("alive", "choices", choices=["yes" if said(own, "alive") else "no"])]
        for text, own in GOLD.items()
    }
    project = new_project(40, 20, config, gold)
    project.folder.write(Registration(settings={}))
    server = make_server("127.0.0.1", 0, create_app(project.environment, lambda _: None), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    request.addfinalizer(server.shutdown)
    again = winnow("connect", project.id, "--backend-url", f"http://127.0.0.1:{server.port}", **service.variables)
    status = project.start(**QUICK).status
    assert [own["control"] for own in status["controls"]] == ["topic"]
    examined = next(one for one in doctor.examine(project.environment, project.id, silent) if "config" in one.check)
    for told in (again.stdout, examined.message, " ".join(status["notices"])):
        assert "neither learns nor suggests: alive, who. To serve them too, set control=all" in told
        assert "'note' is free text" in told
    with pytest.raises(WinnowError, match="Set control=all to serve it too"):
        begin(project.environment, project.id, None, silent)
    assert {region["from_name"] for row in project.queue() for region in row["result"]} == {"topic"}
    after = project.start(control="topic, alive", **QUICK).status
    assert after["history"][:-1] == status["history"] and len(after["controls"][1]["history"]) == 1
    assert {region["from_name"] for row in project.queue() for region in row["result"]} == {"topic", "alive"}
