import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.samples import CONFIG, GOLD, TAGGED, conll, export
from winnow.demo.projects import from_file
from winnow.learning.learner import Learner
from winnow.settings import Settings
from winnow.simulation import report
from winnow.simulation.curves import Point, Run, Study
from winnow.simulation.replay import schedule

pytestmark = pytest.mark.usefixtures("short_training")


def written(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


@pytest.mark.slow
def test_rank_prints_unlabelled_tasks_with_suggestions(winnow):
    result = winnow("rank", written("export.json", export(TAGGED[:60], TAGGED[60:200])), "--top", 30)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [list(row) for row in rows] == [["id", "text", "result"]] * 30
    assert all(row["text"] == TAGGED[row["id"] - 1].text and row["id"] > 60 for row in rows)
    right = [r["value"] in [gold["value"] for gold in GOLD[row["text"]]] for row in rows for r in row["result"]]
    assert len(right) > 20
    assert sum(right) > len(right) / 2
    assert "60 labelled and 140 unlabelled tasks, with spans in 'label' and the text in 'text'" in result.stderr


@pytest.mark.parametrize("config", [[], ["--config", CONFIG]])
def test_rank_orders_a_text_file(winnow, config):
    result = winnow("rank", written("texts.txt", "\n".join(e.text for e in TAGGED[:30])), *config)
    assert sorted(json.loads(line)["id"] for line in result.stdout.splitlines()) == list(range(1, 31))
    assert "30 of 30 tasks for diversity" in result.stderr


@pytest.mark.slow
def test_simulate_reports_and_resumes(winnow, monkeypatch):
    train, test = written("train.conll", conll(TAGGED[:100])), written("test.conll", conll(TAGGED[400:430]))
    command = ["simulate", train, "--test", test, "--seeds", 2, "--batch", 10, "--json", "out.json"]
    winnow(*command, "--until", 0.2)
    sizes, fit = [], Learner.fit
    monkeypatch.setattr(
        Learner, "fit", lambda self, lesson, pool: sizes.append(len(lesson.labels)) or fit(self, lesson, pool)
    )
    result = winnow(*command, "--until", 0.3)
    assert sizes == [30] * 4
    study = json.loads(Path("out.json").read_text())
    assert study["pool"] == {"examples": 100, "tokens": len(Path(train).read_text().split()) // 2}
    assert [(run["method"], run["seed"]) for run in study["runs"]] == [
        (m, s) for m in ("default", "random") for s in (0, 1)
    ]
    assert all([point["examples"] for point in run["curve"]] == [10, 20, 30] for run in study["runs"])
    assert 70 < study["full"] <= 100
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    assert result.stdout.splitlines()[-1].startswith("To reach 99% of the full span F1")


@pytest.mark.slow
def test_a_resumed_simulation_equals_an_uninterrupted_one(winnow):
    train, test = written("train.json", export(TAGGED[:90])), written("test.json", export(TAGGED[400:420]))
    command = ["simulate", train, "--test", test, "--seeds", 1, "--batch", 9, "--methods", "margin+siamese"]
    # Not the shared cache: a text's features are rounded otherwise in another batch, and training magnifies that.
    winnow(*command, "--until", 0.2, WINNOW_STATE_DIR="resumed")
    resumed = winnow(*command, "--until", 0.3, WINNOW_STATE_DIR="resumed").stdout
    assert "To reach" in resumed
    assert resumed == winnow(*command, "--until", 0.3, WINNOW_STATE_DIR="whole").stdout


def test_the_verdict_reads_the_mean_curve():
    def run(method, *scores):
        return Run(method, 0, [Point(100 * n, 1000 * n, score) for n, score in enumerate(scores, 1)])

    runs = [run("random", 80, 90), run("default", 96, 99), run("default", 98, 103)]
    assert report.verdict(Study("F1", 100, 1000, 20_000, runs)) == (
        "To reach 99% of the full F1 (99.0 of 100.0), default needed 150 labels (15% of the pool, 8% of its tokens); "
        "random was still short at 200 labels (90.0)."
    )


@pytest.mark.parametrize("error", ["5", "0", "1", "nan", "-0.05"])
def test_an_error_that_is_no_small_share_is_refused(winnow, error):
    assert "such as 0.05 for 5%" in winnow("autolabel", 1, "--error", error).stderr


def test_applying_and_undoing_exclude_each_other(winnow):
    assert "not both" in winnow("autolabel", 1, "--apply", "--undo").stderr


def test_steps_start_at_two_percent_and_end_where_asked():
    assert schedule(1000, 0.07) == [20, 40, 60, 70]
    assert schedule(1000, 1)[11:] == [240, 280, 320, 360, 400, 500, 600, 700, 800, 900, 1000]
    assert schedule(3, 0.1) == [1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rank", "a.conll"], "no unlabelled task"),
        (["rank", "a.txt", "--set", "filtr=none"], "Did you mean filter"),
        (["rank", "a.txt", "--config", "missing.xml"], "missing.xml: cannot be read"),
        (["simulate", "a.txt", "--test", "a.conll"], "a.txt has no labels"),
        (["simulate", "a.conll", "--test", "a.conll", "--methods", "best"], "no method 'best'"),
        (["simulate", "a.conll", "--test", "a.conll", "--json", "no/out.json"], "Cannot write"),
        (["status", "5"], "knows no project 5"),
        (["connect", "5", "--backend-url", "http://127.0.0.1:9090"], "Set LABEL_STUDIO_URL"),
    ],
)
def test_bad_input_gets_a_message(winnow, arguments, message):
    written("a.conll", conll(TAGGED[:3]))
    written("a.txt", "It rained all day.")
    result = winnow(*arguments, LABEL_STUDIO_URL="")
    assert result.exit_code == 1
    assert message in result.stderr


ODD, SPELLED = "a\x1b[2J\x9b\r\u202e\u2028\nForged", r"a\x1b[2J\x9b\r\u202e\u2028"


@pytest.mark.parametrize("arguments", [[], ["--config", "missing" + ODD], [ODD]], ids=["progress", "error", "usage"])
def test_a_files_name_cannot_steer_the_terminal(winnow, arguments):
    printed = winnow("rank", written(ODD + ".txt", "It rained all day."), *arguments).stderr
    assert SPELLED in printed and "\nForged" not in printed
    assert printed.replace("\n", "").isprintable()


def test_the_log_spells_out_control_characters_and_keeps_other_scripts(winnow, caplog):
    winnow("status", 5)
    logging.getLogger("winnow.backend.status").error("%s می\u200cشود", ODD, exc_info=ValueError(ODD))
    assert f"{SPELLED}\\nForged می\u200cشود\n" in caplog.text
    assert "\x1b[2J" not in caplog.text and "\nForged" not in caplog.text


def test_a_service_counts_only_the_cores_that_it_may_use():
    program = (
        "import os; os.cpu_count = lambda: 64; os.sched_getaffinity = lambda _: range(8); "
        "from winnow.cli.common import prepare_service; prepare_service(); print(os.environ['OMP_NUM_THREADS'])"
    )
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    assert 1 <= int(subprocess.check_output([sys.executable, "-c", program], env=environment)) <= 4


def test_the_demo_hides_most_labels_of_a_table(tmp_path):
    (tmp_path / "a.csv").write_text("Text;Label\n" + "".join(f"Text {n};{'AB'[n % 2]}\n" for n in range(20)))
    project = from_file(tmp_path / "a.csv", ("PER",), Settings())
    assert (project.control.type, project.control.labels) == ("choices", ("A", "B"))
    assert (len(project.examples), sum("annotations" in task for task in project.tasks)) == (20, 5)


def test_texts_with_one_answer_are_refused_as_classes_but_not_as_spans(winnow):
    table = written("one.csv", "text,label\nAnna left,a\nAnna came,a\n")
    spans = written("one.conll", "Anna B-PER\nleft O\n\nAnna B-PER\ncame O\n")
    assert "has the same class" in winnow("simulate", table, "--test", table).stderr
    # The next check after this one, so that nothing is trained.
    assert "holds spans, but" in winnow("simulate", spans, "--test", table).stderr
