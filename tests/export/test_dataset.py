import csv
import json
import os
import re
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from seqeval.metrics.sequence_labeling import get_entities

from tests.several import FORM, result_of
from winnow.core.types import Span, Translation, WinnowError
from winnow.export.dataset import About, Row, card_path, check_target, write
from winnow.formats.files.datasets import read_dataset
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.marks import is_winnows, marked
from winnow.formats.studio.results import write_result


def control_of(tags, name=None):
    return parse_config(f'<View><Text name="body" value="$ticket.body"/>{tags}</View>', name)


CHOICES = '<Choice value="a"/><Choice value="=b"/><Choice value="[1]"/><Choice value=" c"/>'
NAMES = '<Labels name="names" toName="body"><Label value="PER"/><Label value="Big City"/></Labels>'
SPANS = control_of(f'{NAMES}<Choices name="mood" toName="body">{CHOICES}</Choices>', "names")
ONE = control_of(f'<Choices name="origin" toName="body">{CHOICES}</Choices>')
SEVERAL = control_of(f'<Choices name="topics" toName="body" choice="multiple">{CHOICES}</Choices>')
TREE = control_of(f'<Taxonomy name="tree" toName="body"><Choice value="top">{CHOICES}</Choice></Taxonomy>')
WRITTEN = control_of('<TextArea name="text" toName="body"/>')
MOOD = {"from_name": "mood", "to_name": "body", "type": "choices", "value": {"choices": ["a"]}}
ABOUT = About("Tickets", 7)
WITH_ORIGIN = ["out.jsonl", "out.csv", "out.JSON"]
TEXTS = ['Anna said "no",\r\nand, "left"', "=Anna+1", "'=Anna", "'Anna", " \t@Anna", "😀 Anna\u2028\x85", "\rAnna; NA"]
again_and_again = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def row(number, text, answer, control=SPANS, origin="person", more=()):
    result, confidence = [*write_result(answer, text, control), *more], 0.75 if origin == "winnow" else None
    result = marked(result, confidence) if confidence else result
    return Row(number, text, {"ticket": {"body": text}}, result, answer, origin, confidence)


def anna(text):
    return (Span(text.index("Anna"), text.index("Anna") + 4, "PER"),)


def loaded(path, control=None, **options):
    tasks = read_dataset(path, control, **options).tasks
    assert not tasks.pool + tasks.set_aside
    return [(label.id, label.text, label.answer, label.origin) for label in tasks.labelled]


def expected(rows):
    return [(row.id, row.text, row.answer, row.origin) for row in rows]


def table_in(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def lines_in(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def sentences_in(path):
    blocks = path.read_text("utf-8").removesuffix("\n\n").split("\n\n")
    return [tuple(zip(*(line.split("\t") for line in block.splitlines()), strict=True)) for block in blocks]


@pytest.mark.parametrize("name", WITH_ORIGIN)
@pytest.mark.parametrize(
    ("control", "answers"),
    [
        (SPANS, [anna, lambda text: ()]),
        (ONE, [lambda text, name=name: (name,) for name in ONE.labels]),
        (SEVERAL, [lambda text: (), lambda text: ("=b", "a"), lambda text: (" c", "[1]"), lambda text: ("a",)]),
        (TREE, [lambda text: ("top > =b", "top > a"), lambda text: ()]),
        (WRITTEN, [lambda text, t=t: (Translation(t),) for t in ("- Hola", '{"text": "x"}', "[1]", "a\nb")]),
    ],
)
def test_winnow_reads_back_what_it_wrote(tmp_path, name, control, answers):
    cases = [(text, answer(text), origin) for text in TEXTS for answer in answers for origin in ("person", "winnow")]
    rows = [row(10 + 3 * n, text, answer, control, origin) for n, (text, answer, origin) in enumerate(cases)]
    write(tmp_path / name, rows, control, ABOUT, "words")
    assert loaded(tmp_path / name, control) == expected(rows)
    assert loaded(tmp_path / name, translates=control is WRITTEN) == expected(rows)
    pool = read_dataset(tmp_path / name, control, texts_only=True).tasks.pool
    assert [(document.id, document.text) for document in pool] == [(row.id, row.text) for row in rows]


@pytest.mark.parametrize("name", WITH_ORIGIN)
@again_and_again
@given(st.lists(st.text("'=-@ \t\r\n\",;\\#é😀\0\ud83d\ufeff\u2028[{", max_size=5), min_size=2, max_size=2))
def test_any_text_keeps_its_spans(tmp_path, name, around):
    text = "Anna x Bo".join(around)
    spans = (Span(len(around[0]), len(around[0]) + 4, "PER"),)
    warnings = write(tmp_path / name, [row(1, text, spans)], SPANS, ABOUT, "words")
    kept = re.sub("[\0\ud83d]" if name.endswith("csv") else "\ud83d", "\ufffd", text)
    assert loaded(tmp_path / name, SPANS) == [(1, kept, spans, "person")]
    assert any("U+FFFD" in warning for warning in warnings) == (kept != text)


@pytest.mark.parametrize("name", [*WITH_ORIGIN, "out.conll"])
@pytest.mark.parametrize("found", [0, 30])
def test_no_entities_stays_an_answer_beside_other_controls(tmp_path, name, found):
    rows = [row(n, "Anna", anna("Anna") * (n > 10), more=[MOOD]) for n in range(1, 11 + found)]
    warnings = write(tmp_path / name, rows, SPANS, ABOUT, "words")
    assert loaded(tmp_path / name, SPANS) == expected(rows)
    assert any("other controls" in warning for warning in warnings) == name.endswith(("csv", "conll"))


def test_a_wrong_config_does_not_read_as_no_entities(tmp_path):
    write(tmp_path / "out.jsonl", [row(1, "Anna", anna("Anna"))], SPANS, ABOUT, "words")
    tasks = read_dataset(tmp_path / "out.jsonl", control_of(NAMES.replace("names", "other"))).tasks
    assert (tasks.labelled, [document.id for document in tasks.set_aside]) == ([], [1])


def test_json_lines_have_the_promised_keys(tmp_path):
    rows = [row(4, "Anna\u2028", (), more=[MOOD]), row(9, "Anna", anna("Anna"), origin="winnow")]
    assert write(tmp_path / "out.jsonl", rows, SPANS, ABOUT, "words") == []
    value = {"start": 0, "end": 4, "text": "Anna", "labels": ["PER"]}
    region = {"from_name": "names", "to_name": "body", "type": "labels", "value": value}
    assert lines_in(tmp_path / "out.jsonl") == [
        {"id": 4, "text": "Anna\u2028", "result": [MOOD], "origin": "person", "confidence": None},
        {"id": 9, "text": "Anna", "result": [region], "origin": "winnow", "confidence": 0.75},
    ]


def test_label_studios_json_keeps_whose_annotation_it_is(tmp_path):
    own = [row(1, "Anna", anna("Anna"), origin="winnow"), row(2, "Nobody", (), origin="winnow")]
    edit = {"id": 31, "completed_by": 5, "updated_by": 5, "lead_time": None, "ground_truth": False}
    corrected = replace(own[0], id=3, origin="person", confidence=None, annotation=edit)
    write(tmp_path / "out.json", [*own, corrected], SPANS, ABOUT, "words")
    tasks = json.loads((tmp_path / "out.json").read_text())
    assert [is_winnows(task["annotations"][0]) for task in tasks] == [True, True, False]
    assert [tuple(task["meta"].values()) for task in tasks] == [("winnow", 0.75)] * 2 + [("person", None)]
    assert tasks[1]["data"] == {"ticket": {"body": "Nobody"}}


def test_a_spreadsheet_gets_no_formula_and_other_readers_the_right_offsets(tmp_path):
    texts = [f"{start}Anna" for start in ("=", "+", "-", "@", "\t", "\r", " =", "")]
    (warning,) = write(tmp_path / "a.csv", [row(n, t, anna(t)) for n, t in enumerate(texts)], SPANS, ABOUT, "words")
    table = table_in(tmp_path / "a.csv")
    assert [line["text"] for line in table] == [f"'{text}" for text in texts[:-1]] + ["Anna"]
    assert {line["text"][s["start"] : s["end"]] for line in table for s in json.loads(line["label"])} == {"Anna"}
    assert warning.startswith("7 cell(s) have an apostrophe")
    assert warning in card_path(tmp_path / "a.csv").read_text()
    write(tmp_path / "b.csv", [row(1, "x", ("=b",), ONE, "winnow")], ONE, ABOUT, "words")
    assert table_in(tmp_path / "b.csv") == [
        {"id": "1", "text": "x", "label": "'=b", "origin": "winnow", "confidence": "0.75"}
    ]


def test_conll_is_iob2_and_cuts_words_at_the_edges_of_spans(tmp_path):
    text = "#1: Anna Bo left New\nYorker's flat"
    spans = (Span(4, 8, "PER"), Span(9, 11, "PER"), Span(17, 19, "PER"), Span(17, 25, "Big City"), Span(21, 27, "PER"))
    spaces = write_result((Span(3, 4, "PER"),), text, SPANS)
    rows = [row(1, text, spans, more=spaces), row(2, "Nobody", (), origin="winnow"), row(3, "\ufeff", ())]
    origin, nested, cut, blank, lost = write(tmp_path / "out.conll", rows, SPANS, ABOUT, "words")
    assert nested.startswith("2 span(s) lie in, on or across another and are left out")
    assert sentences_in(tmp_path / "out.conll") == [
        (
            ("#", "1", ":", "Anna", "Bo", "left", "New", "York", "er", "'", "s", "flat"),
            ("O", "O", "O", "B-PER", "B-PER", "O", "B-Big City", "I-Big City", "O", "O", "O", "O"),
        ),
        (("Nobody",), ("O",)),
    ]
    assert "cannot carry a label's origin" in origin
    assert "1 of these 3 tasks" in origin
    assert (cut[:15], blank[:9], lost[:23]) == ("1 span(s) start", "1 text(s)", "1 label(s) are left out")


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.json"])
def test_the_other_formats_keep_spans_that_overlap(tmp_path, name):
    text = "New York Post"
    spans = (Span(0, 8, "Big City"), Span(0, 13, "Big City"), Span(0, 13, "PER"), Span(4, 13, "PER"))
    assert write(tmp_path / name, [row(1, text, spans)], SPANS, ABOUT, "words") == []
    assert loaded(tmp_path / name, SPANS) == [(1, text, spans, "person")]


@pytest.mark.parametrize("split", ["words", "spaces"])
@again_and_again
@given(st.lists(st.sampled_from([*"# \t\n=é東\0\ud83d\ufeff\x1c\u2028O", "-DOCSTART-"]), max_size=6).map("".join))
def test_conll_keeps_the_spans_of_any_text(tmp_path, split, noise):
    text = f"{noise}Anna{noise}"
    write(tmp_path / "out.conll", [row(1, text, anna(text))], SPANS, ABOUT, split)
    ((tokens, tags),) = sentences_in(tmp_path / "out.conll")
    assert [(tokens[first : last + 1], name) for name, first, last in get_entities(list(tags))] == [(("Anna",), "PER")]
    assert loaded(tmp_path / "out.conll", SPANS) == [(1, " ".join(tokens), anna(" ".join(tokens)), "person")]


def test_the_head_of_a_large_file_shows_every_field_and_type(tmp_path):
    """`datasets` takes the types from the first 10 MB of JSON Lines, and from the first 10,000 rows of a table."""
    late = [row(101, "Anna", anna("Anna")), row(102, "x", (), more=[MOOD]), row(103, "x", (), origin="winnow")]
    write(tmp_path / "a.jsonl", [row(n, "x" * 110_000, ()) for n in range(100)] + late, SPANS, ABOUT, "words")
    assert [line["id"] for line in lines_in(tmp_path / "a.jsonl")] == [101, 102, 103, *range(100)]
    rows = [row(n, "x", ("a" if n == 10_000 else str(n % 3),), ONE) for n in range(10_001)]
    write(tmp_path / "a.csv", rows, ONE, ABOUT, "words")
    assert [int(line["id"]) for line in table_in(tmp_path / "a.csv")] == [10_000, *range(10_000)]


def card_of(tmp_path, rows, control, about):
    write(tmp_path / "out.jsonl", rows, control, about, "words")
    return MarkdownIt("commonmark").enable("table").render(card_path(tmp_path / "out.jsonl").read_text())


def test_the_card_has_the_counts_and_the_promise(tmp_path):
    two = (Span(0, 4, "PER"), Span(5, 7, "PER"))
    rows = [row(1, "Anna Bo", two), row(2, "x", ()), row(3, "Rome", (Span(0, 4, "Big City"),), origin="winnow")]
    about = About("Tickets", 7, {"skipped": 2, "not labelled": 1200}, "At most 5% differ.", "0 of 59.", {"Big City": 1})
    page = card_of(tmp_path, rows, SPANS, about)
    table = [re.findall("<td.*?>(.*)</td>", line) for line in page.split("<tr>")]
    assert [cells for cells in table if cells] == [
        *(["People", "2"], ["Winnow", "1"]),
        *(["PER", "2", "0"], ["Big City", "0", "1"]),
        *(["skipped", "2"], ["not labelled", "1,200"]),
    ]
    for words in ("At most 5% differ.", "0 of 59.", "Big City (1)", "rare class can be all wrong", "1,202 task(s)"):
        assert words in page
    assert "1 by people and 0 by Winnow" in page
    assert "No bound" in card_of(tmp_path, rows, SPANS, ABOUT)
    assert "promise" not in card_of(tmp_path, rows[:2], SPANS, ABOUT)


def test_users_words_stay_words_in_the_card(tmp_path):
    words = "<img src=x> [a](http://b) *c* | `d`\n# e \ud83d"
    control = replace(ONE, name=words, labels=(words,), titles=(words,))
    page = card_of(
        tmp_path,
        [row(1, "x", (words,), control, "winnow")],
        control,
        About(words, 1, {words: 1}, words, words, {words: 1}),
    )
    assert page.count(r"&lt;img src=x&gt; [a](http://b) *c* | `d`\n# e \ud83d") == 7
    assert not re.search("<(img|a|em)\\b", page)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.xlsx", "End its name in"),
        ("out", "End its name in"),
        ("folder.csv", "is a folder"),
        ("out.conll", "CoNLL holds spans"),
        ("missing/out.csv", "there is no folder"),
        ("noted.csv", "not Winnow's"),
        ("x" * 300 + ".csv", "too long"),
    ],
)
def test_a_bad_target_is_refused_and_nothing_is_touched(tmp_path, name, message):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "noted.csv.card.md").write_text("My notes")
    with pytest.raises(WinnowError, match=message):
        check_target(tmp_path / name, ONE)
    with pytest.raises(WinnowError, match=message):
        write(tmp_path / name, [row(1, "x", ("a",), ONE)], ONE, ABOUT, "words")
    assert sorted(os.listdir(tmp_path)) == ["folder.csv", "noted.csv.card.md"]
    assert (tmp_path / "noted.csv.card.md").read_text() == "My notes"


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_missing_permissions_are_refused(tmp_path):
    (tmp_path / "closed").mkdir(0o500)
    (tmp_path / "kept.csv").touch(0o400)
    for name in ("closed/out.csv", "kept.csv"):
        with pytest.raises(WinnowError, match="you may"):
            check_target(tmp_path / name, ONE)


def test_an_earlier_file_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    path, link, rows = tmp_path / "out.csv", tmp_path / "link.csv", [row(n, "x", ("a",), ONE) for n in (1, 2)]
    path.touch(0o600)
    link.symlink_to(path)
    for some in (rows[:1], rows):
        write(link, some, ONE, ABOUT, "words")
    assert (len(table_in(path)), path.stat().st_mode & 0o777) == (2, 0o600)
    assert "holds 2 labelled" in card_path(link).read_text()
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    for some, message in ((rows[:1], "No space left"), ([], "No task has a usable label")):
        with pytest.raises(WinnowError, match=message):
            write(link, some, ONE, ABOUT, "words")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", WITH_ORIGIN)
def test_simulate_neither_learns_from_winnows_labels_nor_scores_on_them(winnow, tmp_path, name):
    for path, origin in ((name, "winnow"), ("people.jsonl", "person")):
        rows = [row(n, f"Anna {n}", anna("Anna"), origin=origin) for n in range(1, 4)]
        write(tmp_path / path, rows, SPANS, ABOUT, "words")
    for train, test in ((name, "people.jsonl"), ("people.jsonl", name)):
        said = winnow("simulate", train, "--test", test).stderr
        assert f"{name}: Not learned from 3 task(s): labelled by Winnow" in said
        assert f"{name} has no labels to replay" in said


def test_flat_files_have_a_column_for_each_control(tmp_path):
    text, (ner, topic, who, alive) = "=Anna left", FORM.controls
    others = [(text, ("Travel",)), (text, None), (text, (Span(1, 5, "yes"),))]
    spans = (Span(1, 5, "PER"),)
    rows = [Row(1, text, {"text": text}, result_of(spans, "Travel"), spans, "person", others=others)]
    write(tmp_path / "out.csv", rows, ner, ABOUT, "words", [topic, who, alive])
    found = [read_dataset(tmp_path / "out.csv", own).tasks.labelled for own in (ner, topic, who, alive)]
    assert [[x.answer for x in own] for own in found] == [[spans], [("Travel",)], [], [(Span(1, 5, "yes"),)]]
    warnings = write(tmp_path / "out.conll", rows, ner, ABOUT, "words", [topic, who, alive])
    assert (tmp_path / "out.conll").read_text() == "=\tO\tO\nAnna\tB-yes\tB-PER\nleft\tO\tO\n\n"
    assert "The columns are: token, alive, ner." in warnings
    assert "## Labels of `topic`" in (tmp_path / "out.conll.card.md").read_text()
