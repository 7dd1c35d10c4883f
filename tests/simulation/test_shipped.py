import json
from pathlib import Path

import pytest

from tests.samples import CLASSES, CLASSIFIED
from winnow.core.knowledge import NOTHING
from winnow.demo.projects import TOPICS
from winnow.formats.studio.config import write_config
from winnow.formats.studio.results import write_result
from winnow.learning.learner import Learner
from winnow.settings import Settings
from winnow.simulation.shipped import ShippedLoop, marks_up_to


def test_the_marks():
    assert [marks_up_to(last) for last in (10, 50, 130)] == [[0, 10], [0, 25, 50], [0, 25, 50, 100, 130]]


def test_evaluation_labels_are_spent_and_never_learned(resources, monkeypatch):
    learned, fit = [], Learner.fit
    monkeypatch.setattr(Learner, "fit", lambda self, *args: learned.append(len(args[0].labels)) or fit(self, *args))
    trace = ShippedLoop(CLASSES, CLASSIFIED[:200], Settings(), resources, NOTHING).run(CLASSIFIED[380:], [0, 25, 40])
    assert learned == [0, 18, 23, 36]
    assert (trace.marks, len(set(trace.chosen)), trace.suggestions.tasks) == ([0, 25, 40], 40, 36)
    assert 0 < trace.suggestions.right <= trace.suggestions.shown == trace.suggestions.suggested


@pytest.fixture
def tables(winnow):
    rows = [f"{example.answer[0]}\t{example.text}" for example in CLASSIFIED]
    Path("train.tsv").write_text("\n".join(["label\ttext", *rows[:30], *rows[:3]]))
    Path("test.tsv").write_text("\n".join(["label\ttext", *rows[380:]]))
    return "simulate", "train.tsv", "--test", "test.tsv"


def test_simulate_runs_it_on_a_file_to_the_end_of_the_pool(winnow, tables):
    printed = winnow(*tables, "--first", 50, "--seeds", 1, "--json", "out.json").stdout
    runs = json.loads(Path("out.json").read_text())["runs"]
    assert [[point["examples"] for point in run["curve"]] for run in runs] == [[0, 25, 30]] * 2
    assert runs[0]["curve"][0]["score"] > 50 and runs[0]["suggestions"]["tasks"] == 27
    assert "default: macro F1" in printed and "came with a suggestion" in printed


@pytest.mark.parametrize("other", [("--until", 0.5), ("--batch", 5), ("--methods", "phrases")])
def test_options_of_the_other_loop_are_refused(winnow, tables, other):
    assert "leave out --until" in winnow(*tables, "--first", 50, *other).stderr


def test_rank_answers_with_no_label_from_names_terms_and_predictions(winnow):
    def ranked(*settings):
        options = [word for setting in ("suggestions=always", *settings) for word in ("--set", setting)]
        lines = winnow("rank", "tasks.json", "--config", write_config(TOPICS), *options).stdout.splitlines()
        return {row["id"]: row["result"][0]["value"]["choices"] for row in map(json.loads, lines)}

    tasks = [{"id": e.id, "data": {"text": e.text}} for e in CLASSIFIED[:60]] + [{"id": 999, "data": {"text": "Zork"}}]
    Path("tasks.json").write_text(json.dumps(tasks))
    by_names = ranked()
    assert sum(by_names[e.id] == list(e.answer) for e in CLASSIFIED[:60]) > 45
    other = next(label for label in TOPICS.labels if [label] != by_names[999])
    Path("terms.csv").write_text(f"term,label\nzork,{other}\n")
    assert ranked("terms=terms.csv")[999] == [other]
    tasks[-1]["predictions"] = [{"model_version": "llm", "result": write_result((other,), "Zork", TOPICS)}]
    Path("tasks.json").write_text(json.dumps(tasks))
    assert (ranked()[999], ranked("prelabels=none")) == ([other], by_names)


def test_predictions_answer_for_the_model_only_when_that_is_asked(winnow):
    def row(example):
        result = write_result(example.answer, example.text, TOPICS)
        given = [{"result": result, "model_version": "llm"}]
        return {"id": example.id, "data": {"text": example.text}, "annotations": given, "predictions": given}

    def first_score(*options):
        files = ("train.json", "--test", "test.json", "--json", "out.json")
        winnow("simulate", *files, "--methods", "default", "--seeds", 1, *options)
        return json.loads(Path("out.json").read_text())["runs"][0]["curve"][0]["score"]

    Path("train.json").write_text(json.dumps([*map(row, CLASSIFIED[:20])]))
    Path("test.json").write_text(json.dumps([*map(row, CLASSIFIED[380:])]))
    assert first_score("--until", 0.2) < 100 == first_score("--first", 5)
