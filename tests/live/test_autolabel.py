"""Labelling the rest, in a real Label Studio. The token's owner is an annotator too."""

import json
import shutil
import signal
import sys

import pytest

from tests.live.harness import QUICK
from tests.live.test_classes import GOLD
from tests.samples import CLASSIFIED
from winnow.backend.commands import applying
from winnow.backend.commands.applying import apply, undo
from winnow.backend.commands.auditing import begin
from winnow.backend.commands.gathering import write_dataset
from winnow.backend.http.predict import retrieve
from winnow.backend.queue.connection import disconnect
from winnow.core.types import Span, WinnowError, silent
from winnow.demo.projects import ENTITIES, TOPICS
from winnow.formats.studio.config import write_config
from winnow.formats.studio.marks import is_winnows
from winnow.formats.studio.results import write_result

CONFIG = write_config(TOPICS)
COMMENT = {"from_name": "note", "to_name": "text", "type": "textarea", "value": {"text": ["Odd."]}}
# Dies as the named call of the client is made for the so-manieth time.
KILLED = """
import itertools, os, sys
from winnow.backend.commands import applying
from winnow.backend.studio.client import LabelStudio
from winnow.cli import main
name, last, calls = sys.argv[1], int(sys.argv[2]), itertools.count(1)
real, applying._BATCH = getattr(LabelStudio, name), 30
setattr(LabelStudio, name, lambda *given: os.kill(os.getpid(), 9) if next(calls) == last else real(*given))
main(sys.argv[3:])
"""


@pytest.fixture
def topics(new_project):
    usual = QUICK | {"queue_size": 40}
    return lambda size=220, config=CONFIG, **settings: new_project(size, 50, config, GOLD).start(**usual | settings)


def tasks_of(project):
    found = project.client.get("/api/tasks/", project=project.id, page_size=1000, fields="all", review="true")
    return {task["id"]: task for task in found["tasks"]}


def winnows(project):
    return {number: a for number, task in tasks_of(project).items() for a in task["annotations"] if is_winnows(a)}


def attempt_of(project):
    return project.folder.manifest().attempts[-1]


def stored_results(project, control=TOPICS):
    stored = project.folder.stored_answers(attempt_of(project).number)
    answers = zip(stored.tasks, map(control.kind.from_plain, stored.answers), strict=True)
    return {task: write_result(answer, project.texts[task], control) for task, answer in answers}


def answer(project, task, result, **details):
    return project.client.post(f"/api/tasks/{task}/annotations/", {"result": result, "lead_time": 3, **details})


def other_than(result):
    other = next(label for label in TOPICS.labels if [label] != result[0]["value"]["choices"])
    return write_result((other,), "", TOPICS)


def agree(project, control=TOPICS, leaving=0):
    results = stored_results(project, control)
    answers = {task: answer(project, task, results[task]) for task in attempt_of(project).audit[leaving:]}
    project.refresh()
    return answers


def test_from_the_audit_to_the_undoing_with_kills_on_the_way(topics, service, fitted, tmp_path):
    project = topics(200, evaluation_size=10, queue_size=20)
    client, on_screen, first = project.client, project.next(), project.status["history"][-1]
    assert first["estimate_range"][0] < first["estimate"] < first["estimate_range"][1]

    def run(*arguments):
        result = service.run("autolabel", project.id, *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def kill(call, number, option):
        command = [sys.executable, "-c", KILLED, call, str(number), "autolabel", str(project.id), option]
        assert service.spawn(command).wait(180) == -signal.SIGKILL

    said, attempt = run("--error", "0.25"), attempt_of(project)
    assert f"An audit of {len(attempt.audit)} random tasks" in said and "% of those that were open" in said
    assert "With 95% confidence, at most 25% of Winnow's labels differ from what your annotators would" in said
    assert project.status["autolabel"]["state"] == "auditing" and on_screen["id"] not in attempt.audit
    with pytest.raises(WinnowError, match="No offer is ready"):
        apply(project.environment, project.id, None, silent)
    assert begin(project.environment, project.id, None, silent).report.audit_size == len(attempt.audit)
    asked = [{"id": task, "data": {"text": project.texts[task]}} for task in attempt.audit]
    assert retrieve(project.environment, project.folder, asked, CONFIG, "any") == [[]] * len(asked)

    project.submit(on_screen, lead_time=3)
    served = []
    while project.refresh().status["autolabel"]["state"] == "auditing":
        assert len(served) < len(attempt.audit) + 3
        served += project.label(min(8, len(attempt.audit) - project.status["autolabel"]["audited"]))
    assert len({task["id"] for task in served} - set(attempt.audit)) <= 3  # those that may have been open
    assert not any(task["predictions"][0]["result"] for task in served if task["id"] in attempt.audit)
    offer = project.retrain().status["autolabel"]
    assert (offer["state"], offer["error_bound"]) == ("ready", 0.25) and offer["tasks"] > 40
    assert sum(offer["classes"].values()) == offer["tasks"] and not winnows(project)
    assert set(attempt.audit) <= {label.id for label in fitted[-1]}

    write_dataset(project.environment, project.id, tmp_path / "set.jsonl", silent)
    rows = [json.loads(line) for line in (tmp_path / "set.jsonl").read_text().splitlines()]
    results, offered = stored_results(project), [row for row in rows if row["origin"] == "winnow"]
    assert (len(offered), len(rows)) == (offer["tasks"], offer["tasks"] + project.status["labelled"])
    assert all(row["result"] == results[row["id"]] and 0 < row["confidence"] <= 1 for row in offered)
    assert "at most 25%" in (tmp_path / "set.jsonl.card.md").read_text()

    drafted, skipped, taken = (row["id"] for row in offered[:3])
    client.post(f"/api/tasks/{drafted}/drafts", {"result": results[drafted]})
    answer(project, skipped, [], was_cancelled=True)
    answer(project, taken, results[taken])
    on_screen = project.next()
    kill("delete_version", 1, "--apply")
    assert 0 < len(winnows(project)) <= 30
    project.submit(on_screen, lead_time=3)
    assert "has not ended" in project.refresh().status["autolabel"]["message"]
    run("--apply")
    written, applied = winnows(project), project.status["autolabel"]
    assert (applied["state"], applied["tasks"]) == ("applied", len(written)) and len(written) > 30
    assert written.keys().isdisjoint({drafted, skipped, taken, on_screen["id"], *attempt.audit})
    assert written.keys().isdisjoint(project.folder.manifest().evaluation)
    assert all(a["result"][0]["value"] == results[task][0]["value"] for task, a in written.items())
    assert apply(project.environment, project.id, None, silent).state == "applied"
    assert winnows(project).keys() == written.keys()
    assert not [version for version in client.versions(project.id) if "offer" in version]

    corrected, edited = list(written)[:2]
    client.patch(f"/api/annotations/{written[corrected]['id']}/", {"result": other_than(results[corrected])})
    client.post(f"/api/tasks/{edited}/annotations/{written[edited]['id']}/drafts", {"result": results[edited]})
    project.retrain()
    assert written.keys() & {label.id for label in fitted[-1]} == {corrected}
    assert project.status["skipped"] == 1 and not project.status["not_learned"]
    assert project.next()["id"] not in written

    peoples = {a["id"] for task in tasks_of(project).values() for a in task["annotations"] if not is_winnows(a)}
    kill("find_annotation", 10, "--undo")
    assert f"Removed {len(written) - 11} of" in run("--undo")
    left = {a["id"] for task in tasks_of(project).values() for a in task["annotations"]}
    assert left == {*peoples, written[edited]["id"]} and written[corrected]["id"] in left
    assert undo(project.environment, project.id, silent).removed == 0


def test_the_mark_outlives_an_empty_result_a_disconnect_and_the_state_folder(new_project, fitted, tmp_path):
    project = new_project(60, 50)
    plain = project.add([f"it rained on {number} days and then it stopped" for number in range(40)])
    project.start(**QUICK, evaluation_size=0)
    begin(project.environment, project.id, 0.3, silent)
    agree(project, ENTITIES)
    apply(project.environment, project.id, None, silent)
    written = winnows(project)
    corrected, confirmed, *empty = (task for task in plain if task in written and not written[task]["result"])
    result = write_result((Span(0, 2, "MISC"),), project.texts[corrected], ENTITIES)
    project.client.patch(f"/api/annotations/{written[corrected]['id']}/", {"result": result})
    project.client.patch(f"/api/annotations/{written[confirmed]['id']}/", {"result": [], "lead_time": 2})

    disconnect(project.environment, project.id)
    (project.folder.path / "features").unlink()
    shutil.rmtree(project.folder.path)
    project.start(**QUICK, evaluation_size=0)
    assert empty and written.keys() & {label.id for label in fitted[-1]} == {corrected, confirmed}
    assert project.status["autolabel"]["error_bound"] is None
    said = write_dataset(project.environment, project.id, tmp_path / "set.jsonl", silent)
    rows = [json.loads(line) for line in (tmp_path / "set.jsonl").read_text().splitlines()]
    assert {row["id"] for row in rows if row["origin"] == "winnow"} == written.keys() - {corrected, confirmed}
    assert "promises no bound" in said[-1]
    assert undo(project.environment, project.id, silent).removed == len(written) - 2
    assert all(tasks_of(project)[task]["annotations"] for task in (corrected, confirmed))


def test_what_counts_against_the_audit_and_what_an_edit_changes(topics):
    project = topics(evaluation_size=0)
    begin(project.environment, project.id, 0.3, silent)
    first, results = attempt_of(project), stored_results(project)
    skipped, filled_in, with_row = first.audit[:3]
    answer(project, skipped, [], was_cancelled=True)
    answer(project, filled_in, [results[filled_in][0] | {"origin": "prediction"}])
    row = project.client.post("/api/predictions/", {"task": with_row, "result": results[with_row]})
    answer(project, with_row, results[with_row], parent_prediction=row["id"])
    answers = agree(project, leaving=3)
    assert project.status["autolabel"]["audit_wrong"] == 3

    for task, annotation in answers.items():
        project.client.patch(f"/api/annotations/{annotation['id']}/", {"result": other_than(results[task])})
    refused = project.refresh().status["autolabel"]
    assert (refused["state"], refused["tasks"], refused["audit_wrong"]) == ("refused", 0, len(first.audit))
    assert "does not bear out a bound of 30%" in refused["message"] and "Label more" in refused["message"]

    for task in (task for task in answers if task % 2):
        project.client.delete(f"/api/annotations/{answers[task]['id']}/")
    project.client.delete(f"/api/tasks/{skipped}/")
    assert project.refresh().status["autolabel"]["audited"] == 3 + sum(task % 2 == 0 for task in answers)
    for task in tasks_of(project).values():
        for annotation in task["annotations"] if task["id"] in first.audit else []:
            project.client.delete(f"/api/annotations/{annotation['id']}/")
    begin(project.environment, project.id, 0.5, silent)
    assert attempt_of(project).risk_left <= first.risk_left


def test_a_changed_text_or_config_voids_the_offer_and_attempts_share_the_risk(topics):
    project = topics(evaluation_size=0)
    begin(project.environment, project.id, 0.2, silent)
    begin(project.environment, project.id, 0.3, silent)  # in place of one that nobody has answered
    agree(project)
    offer = project.status["autolabel"]
    later = project.add([example.text for example in CLASSIFIED[300:320]])
    assert offer["tasks"] >= project.refresh().status["autolabel"]["tasks"] > 0
    assert stored_results(project).keys().isdisjoint(later)

    edited = next(task for task in stored_results(project) if task not in attempt_of(project).audit)
    project.client.patch(f"/api/tasks/{edited}/", {"data": {"text": "Another text."}})
    project.texts[edited] = "Another text."
    with pytest.raises(WinnowError, match=f"The text of task {edited} has changed"):
        apply(project.environment, project.id, None, silent)
    assert project.refresh().status["autolabel"]["state"] == "refused"

    begin(project.environment, project.id, 0.3, silent)
    unanswered, second, third = project.folder.manifest().attempts
    assert second.risk + second.risk_left == pytest.approx(0.05) == unanswered.risk + unanswered.risk_left
    assert third.risk + third.risk_left == pytest.approx(second.risk_left) and third.risk_left > 0
    project.client.patch(project.path, {"label_config": CONFIG.replace('"Travel"', '"Travel" hint="Also food"')})
    assert "labeling config" in project.refresh().status["autolabel"]["message"]
    assert "audit" not in {entry["reason"] for entry in project.status["queue"][1:-20]}


def test_blind_and_deleted_tasks_are_passed_over_and_the_bound_follows_the_audit_after_applying(topics, monkeypatch):
    project = topics(130, evaluation_size=20)
    project.add([example.text for example in CLASSIFIED[300:400]])
    begin(project.environment, project.id, 0.3, silent)
    answers, results = agree(project), stored_results(project)
    project.client.patch(project.path, {"maximum_annotations": 2})
    with pytest.raises(WinnowError, match="asks for 2 annotations a task"):
        apply(project.environment, project.id, None, silent)
    project.client.patch(project.path, {"maximum_annotations": 1})

    offered, write = project.refresh().status["autolabel"]["tasks"], applying._write

    def deleting_one(visit, labels, standing, places):
        project.client.delete(f"/api/tasks/{standing.stored.tasks[places[0]]}/")
        visit.mirror.sync()
        write(visit, labels, standing, places)

    monkeypatch.setattr(applying, "_write", deleting_one)
    assert apply(project.environment, project.id, None, silent).error_bound == 0.3
    assert offered - 3 <= len(winnows(project)) < offered
    assert winnows(project).keys().isdisjoint(project.folder.manifest().evaluation)
    for task, annotation in answers.items():
        project.client.patch(f"/api/annotations/{annotation['id']}/", {"result": other_than(results[task])})
    lapsed = project.refresh().status["autolabel"]
    assert (lapsed["state"], lapsed["error_bound"]) == ("applied", None) and "No bound" in lapsed["message"]


def test_refusals_say_why(topics, new_project):
    def refusal(project, error=0.3):
        with pytest.raises(WinnowError) as raised:
            begin(project.environment, project.id, error, silent)
        assert project.status["autolabel"]["state"] == "refused" and not project.folder.manifest().attempts
        return str(raised.value)

    project = topics(90, CONFIG.replace("</View>", '<TextArea name="note" toName="text"/></View>'))
    assert "since only" in refusal(project, 0.02)
    for task in list(project.texts)[:12]:
        answer(project, task, other_than(GOLD[project.texts[task]]))
    assert "differ from each other 100% of the time, on the 12 texts" in refusal(project, 0.02)
    answer(project, max(project.texts), [*GOLD[project.texts[max(project.texts)]], COMMENT])
    assert "People also answer the control 'note'" in refusal(project)

    drafts = '<View><Text name="text" value="$text"/><TextArea name="target" toName="text"/></View>'
    assert "translation project" in refusal(new_project(20, config=drafts).start(translator="lstm"))
    assert "no model" in refusal(new_project(20).start())
