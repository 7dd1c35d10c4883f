"""Models and data sets of HTML, dialogues, hierarchies and ratings."""

import json
from dataclasses import replace

import pytest

from tests.formats.shapes import PAGES, TURNS, names_in
from tests.samples import answered
from winnow import api
from winnow.core.types import Resources, silent
from winnow.export import portable
from winnow.export.dataset import About, Row, write
from winnow.formats.files.datasets import read_dataset
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.results import write_result
from winnow.models.encoders.store import FeatureStore
from winnow.models.tagging.recurrent import Recurrent
from winnow.settings import Settings

A = '<Label value="A"/>'
TREE = '<Choice value="a"><Choice value="b"/><Choice value="c"/></Choice><Choice value="d"/>'
HTML, CHAT = '<HyperText name="t" value="$page"/>', '<Paragraphs name="t" value="$chat"/>'
PAGED, SPOKEN = (
    [{"page": html} for html, _ in PAGES.values()],
    [{"chat": [{"text": turn["said"]} for turn in TURNS[first:]]} for first in (0, 2)],
)
INLINE = ' inline="true"/>'
SHAPES = {
    "html": (f'{HTML}<HyperTextLabels name="n" toName="t">{A}</HyperTextLabels>', PAGED, names_in),
    "html with labels": (f'{HTML}<Labels name="n" toName="t">{A}</Labels>', PAGED, names_in),
    "slots": (f'{CHAT}<ParagraphLabels name="n" toName="t">{A}</ParagraphLabels>', SPOKEN, names_in),
    "nested": (f'{CHAT}<Choices name="n" toName="t" allowNested="true">{TREE}</Choices>', SPOKEN, lambda _: ("a > b",)),
    "rating": (f'{HTML.replace("/>", INLINE)}<Rating name="n" toName="t"/>', PAGED, lambda _: ("4",)),
}


@pytest.fixture(params=SHAPES)
def shape(request):
    tags, data, answer_of = SHAPES[request.param]
    control = parse_config(f"<View>{tags}</View>")
    texts = [control.source.read(own) for own in data]
    rows = [
        Row(number, text, own, write_result(answer_of(text), text, control), answer_of(text), "person")
        for number, (own, text) in enumerate(zip(data, texts, strict=True), 1)
    ]
    return control, rows


@pytest.mark.parametrize("name", ["out.json", "out.jsonl", "out.csv"])
def test_a_data_set_reads_back_with_its_config_and_without(tmp_path, shape, name):
    control, rows = shape
    write(tmp_path / name, rows, control, About("Shapes", 1), "words")
    expected = [(row.text.split(), control.kind.describe(row.answer, row.text)) for row in rows]
    found = read_dataset(tmp_path / name, control).tasks
    assert [(own.text.split(), control.kind.describe(own.answer, own.text)) for own in found.labelled] == expected
    if name == "out.json" and control.type == "rating":
        return  # nothing in it says that the text was shown as HTML
    alone = read_dataset(tmp_path / name).tasks
    assert [(own.text.split(), control.kind.describe(own.answer, own.text)) for own in alone.labelled] == expected


@pytest.mark.parametrize("shape", ["html", "slots", "nested", "rating"], indirect=True)
def test_an_exported_folder_labels_files_and_strings(tmp_path, shape, winnow, monkeypatch):
    monkeypatch.setattr(Recurrent, "recipe", replace(Recurrent.recipe, least_steps=60))
    control, rows = shape
    settings = Settings(model="bilstm-bilstm") if control.kind.has_offsets else Settings()
    model = control.kind.new_model(control.problem, settings, Resources(None), FeatureStore(None))
    other = [] if control.kind.has_offsets else [answered(0, "something else", control.labels[-1:])]
    model.fit([*other, *(answered(row.id, row.text, row.answer) for row in rows)], 0, [])
    (folder := tmp_path / "model").mkdir()
    portable.save(folder, control, settings, model, silent)
    assert portable.load(folder).form.controls == (control,)
    assert json.loads((folder / portable.DESCRIPTION).read_text())["format"] == 3  # or an older Winnow would misread it

    (tmp_path / "tasks.json").write_text(json.dumps([{"data": row.data} for row in rows]))
    tasks = json.loads(winnow("predict", folder, "tasks.json").stdout)
    contents = [row.data.get("page") or json.dumps(row.data["chat"]) for row in rows]
    assert [task["data"] for task in tasks] == [row.data for row in rows]
    for results in (
        [task["predictions"][0]["result"] for task in tasks],
        [p.result for p in api.load(folder).predict(contents)],
    ):
        assert [[region["value"] for region in result] for result in results] == [
            [region["value"] for region in row.result] for row in rows
        ]
