"""From a project to a folder, and from its predictions back into Label Studio."""

import html
import json
import shutil
from functools import partial
from pathlib import Path

import huggingface_hub
import pytest
from markdown_it import MarkdownIt

from tests.export.onnx_script import run_script
from tests.live.harness import QUICK
from tests.samples import CLASSIFIED, TAGGED, toy_pairs
from winnow import api
from winnow.backend.state.model_store import load_team
from winnow.core.types import silent
from winnow.demo.projects import ENTITIES, TOPICS
from winnow.formats.studio.config import write_config
from winnow.formats.studio.controls import Control
from winnow.formats.studio.results import write_result
from winnow.formats.studio.sources import Text
from winnow.models.encoders.store import SENTENCE_ENCODER
from winnow.models.translation.languages import T5

TRANSLATION = Control("translation", "textarea", Text("text", "text"), ())
KINDS = {
    "spans": (ENTITIES, TAGGED[:40], {"encoder": SENTENCE_ENCODER}),
    "classes": (TOPICS, CLASSIFIED[::13], {}),
    "translation": (TRANSLATION, toy_pairs(32), {"translator": T5, "languages": "en-de", "beam": 1, "filter": "none"}),
}


@pytest.fixture
def served(new_project, winnow):
    def serve(kind, **changes):
        control, examples, settings = KINDS[kind]
        gold = {example.text: write_result(example.answer, example.text, control) for example in examples}
        project = new_project(0, config=write_config(control), gold=gold)
        project.add(list(gold), annotated=24)
        project.start(**QUICK | settings | changes)
        variables = {"LABEL_STUDIO_URL": project.client.url, "LABEL_STUDIO_API_KEY": project.client.token}
        project.run = lambda *arguments: winnow(*arguments, WINNOW_STATE_DIR=str(project.folder.state), **variables)
        return project

    return serve


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_predicts_alone_and_its_output_imports(served, new_project, monkeypatch, kind):
    project, control = served(kind), KINDS[kind][0]
    texts = list(project.gold)[24:]
    expected = [
        write_result(a, t, control)
        for a, t in zip(load_team(project.folder, silent).lead.answers(texts), texts, strict=True)
    ]
    assert project.run("export", project.id, "first").exit_code == 0
    assert "exists already" in project.run("export", project.id, "first").stderr
    shutil.move("first", "model")
    assert "24 annotated tasks" in Path("model/README.md").read_text()
    assert not any(path.is_symlink() for path in Path("model").rglob("*"))

    monkeypatch.setattr(huggingface_hub, "snapshot_download", None)  # neither the hub nor its cache
    model = api.load("model")
    found = model.predict([*texts, " "])
    assert (model.kind, model.labels, found[-1].result) == (kind, control.labels, [])
    assert [[r["value"] for r in p.result] for p in found[:-1]] == [[r["value"] for r in result] for result in expected]
    assert any(p.spans or p.classes or p.translation for p in found)

    Path("texts.txt").write_text("\n".join(texts))
    tasks = json.loads(project.run("predict", "model", "texts.txt").stdout)
    other = new_project(0, config=write_config(control))
    assert other.client.post(other.path + "import", tasks)["prediction_count"] == len(texts)
    assert sum(bool(row["result"]) for row in other.rows("winnow-export")) == sum(map(bool, expected))

    assert project.run("predict", "model", "texts.txt", "--upload", project.id).exit_code == 0
    uploaded = [row["task"] for row in project.rows() if row["model_version"].startswith("winnow-export")]
    assert sorted(uploaded) == list(project.texts)[24:]


@pytest.mark.parametrize(("kind", "onnx"), [("spans", []), ("classes", ["--onnx"])])
def test_fine_tuning_learns_from_the_evaluation_tasks_too(served, kind, onnx):
    project = served(kind)
    (held,) = project.folder.manifest().evaluation
    project.client.post(f"/api/tasks/{held}/annotations/", {"result": project.gold[project.texts[held]]})
    assert "25 labelled tasks" in project.run("export", project.id, "model", "--fine-tune", *onnx).stdout
    assert f"`{SENTENCE_ENCODER}`, fine-tuned" in Path("model/README.md").read_text()
    texts = list(project.gold)[:24]
    found = api.load("model").predict(texts)
    right = [
        [r["value"] for r in p.result] == [r["value"] for r in project.gold[t]]
        for p, t in zip(found, texts, strict=True)
    ]
    assert sum(right) >= 12
    assert ("predict.py" in Path("model/README.md").read_text()) == Path("model/predict.py").exists() == bool(onnx)
    if onnx:
        printed = run_script(Path("model"), given="\n".join(texts)).stdout
        assert [json.loads(line)["result"] for line in printed.splitlines()] == [p.result for p in found]


def test_a_title_and_labels_stay_text_in_status_and_in_the_card(new_project, winnow, tmp_path):
    title, labels = "<b>[a](b)\x1b[2J\nError: *c* \u202e#", ("<img src=a>", "a|`b` &lt; _c_")
    control = Control("a`<i>`", "choices", Text("text", "text"), labels)
    gold = {e.text: write_result((labels[n % 2],), e.text, control) for n, e in enumerate(CLASSIFIED[:30])}
    project = new_project(0, config=write_config(control), gold=gold, title=title)
    project.add(list(gold), annotated=24)
    project.start(**QUICK)
    run, shown = partial(winnow, WINNOW_STATE_DIR=str(tmp_path)), r"<b>[a](b)\x1b[2J\nError: *c* \u202e#"
    assert shown in run("status", project.id).stdout.splitlines()[0]
    assert json.loads(run("status", project.id, "--json").stdout)["title"] == title
    assert run("export", project.id, "model").exit_code == 0
    card = MarkdownIt().enable("table").render(Path("model/README.md").read_text())
    assert card.startswith(f"<h1>{html.escape(shown)}</h1>")
    assert all(html.escape(name) in card for name in (*labels, control.name))


def test_what_cannot_be_exported_or_loaded_says_why(new_project, winnow, tmp_path):
    project = new_project(5).start()
    assert "no model yet" in winnow("export", project.id, "model", WINNOW_STATE_DIR=str(tmp_path)).stderr
    with pytest.raises(api.WinnowError, match="not a whole exported model"):
        api.load(tmp_path)


def test_a_tagger_without_an_encoder_names_the_one_that_is_tuned_in_its_place(served):
    project = served("spans", model="cnn-bilstm")
    assert "Add --fine-tune" in project.run("export", project.id, "model", "--onnx").stderr
    assert not Path("model").exists()
    project.run("export", project.id, "model", "--fine-tune")
    assert f"`{SENTENCE_ENCODER}`, fine-tuned. Its licence applies" in Path("model/README.md").read_text()
