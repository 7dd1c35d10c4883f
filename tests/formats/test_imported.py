"""Other people's predictions, in tasks and in files."""

import json

import pytest

from winnow.core.types import Span, Translation, WinnowError
from winnow.formats.files.datasets import read_dataset
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.imported import IDS_ONLY, read_imported
from winnow.formats.studio.versions import is_own_version

CONFIG = """<View><Text name="text" value="$text"/>
<Labels name="ner" toName="text"><Label value="LOC"/><Label value="PER"/></Labels>
<Choices name="mood" toName="text"><Choice value="good"/><Choice value="bad"/></Choices>
<TextArea name="german" toName="text"/></View>"""
NER, MOOD, GERMAN = (parse_config(CONFIG, name) for name in ("ner", "mood", "german"))


def region(name, result_type, **value):
    return {"from_name": name, "to_name": "text", "type": result_type, "value": value}


def span(label="LOC", start=0, end=4):
    return region("ner", "labels", start=start, end=end, labels=[label])


def mood(name):
    return region("mood", "choices", choices=[name])


def row(*result, version="llm", **details):
    return {"result": list(result), "model_version": version, **details}


def tasks(**rows):
    return [{"id": n, "data": {"text": text}, "predictions": own} for n, (text, own) in enumerate(rows.items(), 1)]


@pytest.fixture
def read(tmp_path):
    def read(content, *arguments, **options):
        (tmp_path / "a.json").write_text(json.dumps(content))
        return read_dataset(tmp_path / "a.json", *arguments, **options)

    return read


@pytest.mark.parametrize(
    ("prelabels", "texts"),
    [(None, "abcd"), ("llm", "a"), ("NONE", ""), ("winnow-export-20260101-120000", "h"), ("winnow-3", "")],
)
def test_which_versions_count(prelabels, texts):
    versions = ["llm", "", None, "winnow-mine", "winnow-3", "winnow-held", "winnow-retrieved-2"]
    versions += ["winnow-export-20260101-120000", "winnow-export"]
    given = tasks(**{text: [row(mood("good"), version=v)] for text, v in zip("abcdefghi", versions, strict=True)})
    assert "".join(read_imported(given, MOOD, prelabels).answers) == texts


def test_an_uploaded_version_is_not_the_backends_to_delete():
    assert not is_own_version("winnow-export-20260101-120000")


def test_the_newest_usable_row_is_taken():
    found = read_imported(
        tasks(
            dated=[row(mood("good"), created_at="2026-02-01"), row(mood("bad"), created_at="2026-01-01")],
            undated=[row(mood("good")), row(mood("bad"), version="vendor")],
            spoiled=[row(mood("good")), row(mood("so-so"))],
        ),
        MOOD,
        None,
    )
    assert found.answers == {"dated": ("good",), "undated": ("bad",), "spoiled": ("good",)}
    assert (found.versions, found.passed_over.total()) == ({"llm": 2, "vendor": 1}, 1)


def test_saying_nothing_means_no_spans_only_from_a_version_that_marks_some():
    given = tasks(
        empty=[row()],
        classed=[row(mood("good"))],
        other=[row(mood("good"), version="classifier")],
        unknown=[row(span("CITY"))],
        Rome=[row(span())],
    )
    found = read_imported(given, NER, None)
    assert found.answers == {"empty": (), "classed": (), "Rome": (Span(0, 4, "LOC"),)}
    assert found.passed_over.total() == 2
    assert read_imported(given[:1], NER, None).answers == {}
    assert read_imported(given[:1], NER, None, answering=["llm"]).answers == {"empty": ()}
    assert list(read_imported(given, MOOD, None).answers) == ["classed", "other"]


@pytest.mark.parametrize(
    "rows",
    [
        "llm",
        {"result": []},
        ["x"],
        [{}],
        [{"result": "good"}],
        [row(3)],
        [row(span(end=99))],
        [row(span() | {"value": 1})],
    ],
)
def test_a_malformed_row_is_counted_and_spoils_no_file(read, rows):
    for control in (NER, None):
        found = read(tasks(Rome=[row(span())], Oslo=rows), control, prelabels=None).imported
        assert (list(found.answers), found.passed_over.total()) == (["Rome"], 1)


def test_translations_are_read():
    given = tasks(Yes=[row(region("german", "textarea", text=["Ja"]))], No=[row()])
    assert read_imported(given, GERMAN, None).answers == {"Yes": (Translation("Ja"),)}


def test_a_file_gives_those_of_annotated_tasks_too_and_its_labels_stay_peoples(read):
    given = tasks(a=[row(mood("good"))], b=[row(mood("bad"))], c=[row(mood("so-so"))])
    given[0]["annotations"] = [{"result": [mood("bad")]}]
    before, dataset = read(given), read(given, prelabels=None)
    assert (dataset.control, dataset.tasks) == (before.control, before.tasks)
    assert (before.imported.answers, dataset.imported.answers) == ({}, {"b": ("bad",)})
    assert read(given, MOOD, prelabels=None).imported.answers == {"a": ("good",), "b": ("bad",)}


def test_a_file_of_predictions_alone_finds_its_control_in_them(read):
    given = tasks(a=[row(mood("good"))], b=[row(mood("bad"))], c=[row(span(end=1), version="winnow-1")])
    dataset = read(given, prelabels=None)
    assert (dataset.control.name, dataset.control.labels, len(dataset.tasks.pool)) == ("mood", ("bad", "good"), 3)
    assert read(given, prelabels="none").control.labels == ()
    assert read(tasks(a=[row(mood("good"))], b=[row(mood("Good."))]), prelabels=None).control.labels == ()


def test_a_version_that_the_file_lacks_is_an_error_that_lists_the_others(read):
    given = tasks(a=[row(mood("good")), row(version="winnow-1"), row(version="vendor")])
    with pytest.raises(
        WinnowError, match=r"'gpt', and no imported prediction has it. The versions are: 'llm', 'vendor'\."
    ):
        read(given, prelabels="gpt")
    with pytest.raises(WinnowError, match="There are no imported predictions"):
        read(["A text."], prelabels="gpt")


def test_an_export_with_numbers_for_predictions_says_how_to_get_them(read):
    given = tasks(a=[7, 8])
    assert read(given, prelabels=None).imported.notes == [f"Not learned from 2 imported prediction(s): {IDS_ONLY}."]
    assert read(given, prelabels="none").imported.notes == []
    with pytest.raises(WinnowError, match="only_id"):
        read(given, prelabels="llm")
