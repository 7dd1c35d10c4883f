import pytest

from winnow.core.types import Span, WinnowError
from winnow.formats.studio.config import all_controls, parse_config, write_config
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
        (f'<View>{LABELS}<Table name="body" value="$t"/></View>', "labels Table"),
        ('<View><TextArea name="a" toName="p"/><Paragraphs name="p" value="$t"/></View>', "free text about Paragraphs"),
        (f'<View>{LABELS}<Text name="body" value="$t" encoding="base64"/></View>', "encoding=base64"),
        (f'<View>{LABELS}<HyperText name="body" value="$t" encoding="base64unicode"/></View>', "decoded texts"),
        (f'<View>{CHOICES}<Text name="body" value="$t" resolver="csv|column=text"/></View>', "resolver"),
        (f"<View>{CHOICES.replace('Good', '$a')}{TEXT}</View>", r"'\$a', which the editor fills in"),
        (f"<View>{LABELS.replace('x', '$b')}{CHOICES}{TEXT}</View>", "which the editor fills in"),
        (f'<View><Rating name="r" toName="body" maxRating="1e9"/>{TEXT}</View>', "maxRating from 2"),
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
        ([(12, 16, "Anna", "PER"), (12, 21, "Anna Berg", "PER")], (Span(12, 16, "PER"), Span(12, 21, "PER")), None),
        ([(10, 17, "\\nAnna ", "PER")], (Span(12, 16, "PER"),), None),
    ],
)
def test_what_cannot_be_learned_is_reported(spans, answer, note):
    found = read_tasks([task(marked(*spans))], CONTROL)
    assert [example.answer for example in found.labelled] == ([] if answer is None else [answer])
    assert [note in reported for reported in found.notes] == ([True] if note else [])


HTML = (
    '<HyperText name="page" value="$html"/>'
    '<HyperTextLabels name="new" toName="page"><Label value="A"/></HyperTextLabels>'
)


@pytest.mark.parametrize(
    ("newly_learnable", "kept", "translates"),
    [
        (HTML, CHOICES, False),
        (HTML.replace("HyperTextLabels", "Labels"), CHOICES, False),
        (HTML.replace("HyperTextLabels", "Choices").replace("Label ", "Choice "), CHOICES, False),
        ('<Rating name="new" toName="body"/>', f'<View visibleWhen="choice-unselected">{CHOICES}</View>', False),
        (HTML, '<TextArea name="mood" toName="body"/>', True),
    ],
)
def test_a_project_keeps_the_control_that_the_first_release_chose(newly_learnable, kept, translates):
    config = f"<View>{newly_learnable}{kept}{TEXT}</View>"
    assert parse_config(config, translates=translates).name == "mood"
    assert [(control.name, control.kind.has_labels) for control in all_controls(config, translates)] == [
        ("mood", not translates),
        ("new", True),
    ]


def test_labels_and_texts_are_read_as_the_editor_reads_them():
    choices = '<Choice value="a">b</Choice><Choice>c</Choice><Choice value="$d" alias="e"/>'
    choices += '<Choice value="US$"><Choice value="f"/></Choice>'
    control = parse_config(
        f'<View><Choices name="c" toName="t">{choices}</Choices><Text name="t" value="$a"> $b </Text></View>'
    )
    assert (control.labels, control.source.field, control.around.unread) == (("b", "c", "e", "US$"), "b", ("$d",))
    spaced = parse_config(f'<View>{LABELS}<Text name="body" value=" $a"/></View>')
    assert spaced.source.text_of({"a": "Hi"}) == " Hi"
