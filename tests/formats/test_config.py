import pytest

from winnow.core.types import Span, WinnowError
from winnow.formats.studio.config import parse_config, write_config
from winnow.formats.studio.controls import Control
from winnow.formats.studio.results import write_result
from winnow.formats.studio.sources import Text
from winnow.formats.studio.tasks import read_tasks

TEXT = '<Text name="body" value="$doc.body"/>'
LABELS = '<Labels name="ner" toName="body"><Label value="Person" alias="PER"/><Label value="地名 x"/></Labels>'
CHOICES = '<Choices name="mood" toName="body"><Choice value="Good"/><Choice value="Bad"/></Choices>'
CONTROL = parse_config(f"<View><!-- note --><View>{CHOICES}{LABELS}</View>{TEXT}</View>")


def test_control_field_labels_and_aliases_come_from_the_config():
    assert Control("ner", "labels", Text("body", "doc.body"), ("PER", "地名 x"), False, ("Person", "地名 x")) == CONTROL
    assert CONTROL.source.text_of({"doc": {"body": "Hi"}}) == CONTROL.source.text_of({"$undefined$": "Hi"}) == "Hi"
    assert [CONTROL.source.text_of({"doc": {"body": value}}) for value in (None, 7, [])] == ["", "7", ""]
    assert parse_config(write_config(CONTROL)).problem == CONTROL.problem


def test_a_setting_names_the_control():
    config = f"<View>{CHOICES}{LABELS}{TEXT}</View>"
    assert parse_config(config, "mood").labels == ("Good", "Bad")
    with pytest.raises(WinnowError, match="Did you mean mood"):
        parse_config(config, "mod")


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ("<View></View>", "needs a Text tag"),
        ("<View>", "valid XML"),
        ('<!DOCTYPE View [<!ENTITY a "b">]><View>&a;</View>', "valid XML"),
        (f'<View>{LABELS}<HyperText name="body" value="$t"/></View>', "HyperText"),
        (f'<View>{LABELS}<Paragraphs name="body" value="$t"/></View>', "Paragraphs"),
        (f'<View><Labels name="n" toName="body"/>{TEXT}</View>', "no labels"),
        (f'<View><Labels name="n" toName="body" apiUrl="/labels"/>{TEXT}</View>', "from apiUrl"),
        ('<View><Image name="i" value="$i"/><RectangleLabels name="r" toName="i"/></View>', "RectangleLabels"),
    ],
)
def test_a_config_that_cannot_be_served_is_refused_with_the_reason(config, reason):
    with pytest.raises(WinnowError, match=reason):
        parse_config(config)


def task(*annotations, text="🎉 Zoe\u0308 met\r\nAnna Berg"):
    return {"id": 1, "data": {"doc": {"body": text}}, "annotations": list(annotations)}


def marked(*spans, **details):
    values = [{"start": start, "end": end, "text": text, "labels": [label]} for start, end, text, label in spans]
    return {"result": [{"from_name": "ner", "type": "labels", "value": value} for value in values], **details}


def test_results_round_trip_and_each_span_keeps_its_confidence():
    text, spans = task()["data"]["doc"]["body"], (Span(2, 6, "PER", 0.25), Span(12, 21, "PER", 0.75))
    result = write_result(spans, text, CONTROL)
    assert [(region["value"]["text"], region["score"]) for region in result] == [
        ("Zoe\u0308", 0.25),
        ("Anna Berg", 0.75),
    ]
    assert read_tasks([task({"result": result})], CONTROL).labelled[0].answer == spans


def test_skips_drafts_and_predictions_are_not_labels_but_an_empty_annotation_is():
    suggestion = marked((12, 16, "Anna", "PER"))
    skipped, suggested = task(suggestion | {"was_cancelled": True}), task() | {"predictions": [suggestion]}
    found = read_tasks([skipped, suggested | {"drafts": [suggestion]}, task(marked())], CONTROL)
    assert (len(found.set_aside), len(found.pool), [example.answer for example in found.labelled]) == (1, 1, [()])


def test_ground_truth_wins_and_then_the_latest():
    old, new = (
        marked((2, 6, None, "PER"), updated_at="2026-01-01"),
        marked((12, 16, None, "PER"), updated_at="2026-02-01"),
    )
    found = read_tasks([task(new, old), task(new, old | {"ground_truth": True})], CONTROL)
    assert [example.answer[0].start for example in found.labelled] == [12, 2]


def test_spans_of_a_control_that_the_config_lacks_do_not_count_as_no_entities():
    region = marked((12, 16, "Anna", "PER"))["result"][0] | {"from_name": "renamed"}
    found = read_tasks([task({"result": [region]})], CONTROL)
    assert (found.labelled, ["does not have" in note for note in found.notes]) == ([], [True])


@pytest.mark.parametrize("other", ["Labels", "hypertextlabels", "choices"])
def test_results_of_another_type_do_not_count_as_no_entities(other):
    region = marked((12, 16, "Anna", "PER"))["result"][0] | {"type": other}
    found = read_tasks([task({"result": [region]})], CONTROL)
    assert (found.labelled, ["not of the type 'labels'" in note for note in found.notes]) == ([], [True])


@pytest.mark.parametrize(
    ("spans", "answer", "note"),
    [
        ([(13, 17, "Anna", "PER")], None, "disagree"),
        ([(12.0, "16", "Anna", "PER")], (Span(12, 16, "PER"),), None),
        ([(12, 99, "Anna", "PER")], None, "outside"),
        ([(12, 16, "Anna", "GONE")], (), "does not offer"),
        ([(12, 16, "Anna", "PER"), (12, 21, "Anna Berg", "PER")], (Span(12, 21, "PER"),), "overlap"),
        ([(10, 17, "\\nAnna ", "PER")], (Span(12, 16, "PER"),), None),
    ],
)
def test_what_cannot_be_learned_is_reported(spans, answer, note):
    found = read_tasks([task(marked(*spans))], CONTROL)
    assert [example.answer for example in found.labelled] == ([] if answer is None else [answer])
    assert [note in reported for reported in found.notes] == ([True] if note else [])
