"""Label Studio's flat exports and other tools' files, however they were saved."""

import csv
import io
import json

import pytest

from winnow.core.types import WinnowError
from winnow.formats.files.datasets import read_dataset
from winnow.formats.files.decoding import read_text
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.results import write_result

ZOE, RAIN, OPEN = "Zoë Berg saw Rome", "It rained", "Who knows"
SPANS = [[0, 8, "PER"], [13, 17, "LOC"]]
NAMED = [{"start": start, "end": end, "label": label} for start, end, label in SPANS]
OFFSETS = [{"id": 5, "start_offset": start, "end_offset": end, "label": label} for start, end, label in SPANS]
ENTITIES = {ZOE: ["Zoë Berg/PER", "Rome/LOC"], RAIN: [], OPEN: None}
CLASSES = {ZOE: ["trip"], RAIN: ["sky"], OPEN: None}
TAGGED = [("Zoë", "B-PER"), ("Berg", "I-PER"), ("saw", "O"), ("Rome", "B-LOC")]
TOKENS, TAGS = map(list, zip(*TAGGED, strict=True))


def config(*controls, text="text"):
    return f'<View><Text name="t" value="${text}"/>{"".join(controls)}</View>'


def choices(name, *classes, choice="single"):
    options = "".join(f'<Choice value="{one}"/>' for one in classes)
    return f'<Choices name="{name}" toName="t" choice="{choice}">{options}</Choices>'


LABELS = '<Labels name="n" toName="t"><Label value="PER"/><Label value="LOC"/></Labels>'
NER, TOPIC = parse_config(config(LABELS)), parse_config(config(choices("kind", "trip", "sky")))


@pytest.fixture
def read(tmp_path):
    def read(content, control=None, name="a.jsonl", encoding="utf-8", **options):
        text = content if isinstance(content, str) else "\n".join(json.dumps(r, ensure_ascii=False) for r in content)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_dataset(tmp_path / name, control, **options)

    return read


def answers(dataset):
    """By text. None for an unlabelled one."""
    found = [(document.text, None) for document in dataset.tasks.pool]
    for label in dataset.tasks.labelled:
        parts = [p if isinstance(p, str) else f"{label.text[p.start : p.end]}/{p.label}" for p in label.answer]
        found.append((label.text, parts))
    assert len(dict(found)) == len(found)
    return dict(found)


def table(rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


def shouted(value):
    """With keys in upper case, but for the names of classes."""
    if isinstance(value, dict):
        return {key if key in ("trip", "sky") else key.upper(): shouted(inner) for key, inner in value.items()}
    return [shouted(inner) for inner in value] if isinstance(value, list) else value


RECORDS = {
    "prodigy spans": (
        [
            {"text": ZOE, "spans": [*NAMED, {"start": 9, "end": 12, "label": "PER", "answer": "reject"}]}
            | {"answer": "accept", "tokens": [{"text": "Zoë", "start": 0, "end": 3}]},
            {"text": RAIN, "answer": "Accept"},
            {"text": "Monday", "spans": [{"start": 0, "end": 6, "label": "PER"}], "answer": "reject"},
            {"text": "asdf", "spans": [], "answer": "ignore"},
            {"text": OPEN},
        ],
        ENTITIES,
    ),
    "prodigy with two annotators": (
        [
            {"text": text, "spans": spans, "answer": "accept", "_input_hash": len(text)}
            for text, spans in ((ZOE, NAMED[:1]), (RAIN, []), (ZOE, NAMED), (RAIN, []))
        ]
        + [{"text": OPEN}],
        ENTITIES,
    ),
    "prodigy with a span in each row": (
        [{"text": ZOE, "spans": [span], "answer": "accept", "_view_id": "ner"} for span in NAMED]
        + [{"text": RAIN, "tokens": [], "answer": "accept", "_view_id": "blocks"}]
        + [{"text": OPEN, "user_input": "Nobody", "answer": "accept", "_view_id": "text_input"}],
        ENTITIES,
    ),
    "prodigy choice": (
        [
            {"text": ZOE, "options": [{"id": "trip"}], "accept": ["trip"], "answer": "accept"},
            {"text": RAIN, "accept": ["sky"], "answer": "accept"},
            {"text": "asdf", "accept": ["sky"], "answer": "reject"},
            {"text": OPEN, "options": [{"id": "trip"}]},
        ],
        CLASSES,
    ),
    "prodigy yes or no": (
        [
            {"text": ZOE, "label": "sky", "answer": "reject"},
            {"text": RAIN, "label": "sky", "answer": "accept", "_view_id": "classification", "spans": NAMED[:1]},
            {"text": ZOE, "label": "trip", "answer": "accept"},
            {"text": OPEN, "label": "trip"},
        ],
        CLASSES,
    ),
    "doccano offsets": ([{"text": ZOE, "entities": OFFSETS}, {"text": RAIN, "entities": []}, {"text": OPEN}], ENTITIES),
    "doccano classes": (
        [{"text": text, "label": label or [], "Comments": []} for text, label in CLASSES.items()],
        CLASSES,
    ),
    "doccano intents": ([{"text": text, "cats": label or []} for text, label in CLASSES.items()], CLASSES),
    "spacy cats": (
        [
            {"text": ZOE, "cats": {"trip": 1.0, "sky": "0.0"}},
            {"text": RAIN, "cats": {"trip": False, "sky": True}},
            {"text": OPEN, "cats": {}},
        ],
        CLASSES,
    ),
    "spacy pairs": ([[ZOE, {"entities": SPANS}], [RAIN, {"entities": []}], [OPEN, {}]], ENTITIES),
    "spacy pairs of cats": ([[ZOE, {"cats": {"trip": 1}}], [RAIN, {"cats": {"sky": 1}}], [OPEN, {}]], CLASSES),
    "spacy pairs with their classes": (
        [{"classes": ["PER"], "annotations": [[ZOE, {"entities": SPANS}], None, [RAIN, []], OPEN]}],
        ENTITIES,
    ),
    "spacy pairs as fields": (
        [{"text": ZOE, "annotations": {"entities": SPANS}}, {"text": RAIN, "annotations": {"entities": []}}, OPEN],
        ENTITIES,
    ),
    "predictions beside annotations": (
        [{"text": ZOE, "prediction": NAMED[:1], "annotation": NAMED}, {"text": RAIN, "annotation": []}, OPEN],
        ENTITIES,
    ),
    "tags as numbers and as names": (
        [
            {"tokens": TOKENS, "pos_tags": ["X"] * 4, "ner_tags": [1, 2, 0, 3], "ner_tags_str": TAGS},
            {"tokens": RAIN.split(), "ner_tags": [0, 0], "ner_tags_str": ["O", "O"]},
            {"tokens": OPEN.split()},
        ],
        ENTITIES,
    ),
    "tags beside a text": ([{"text": ZOE, "labels": TAGS}, {"text": RAIN, "labels": ["O", "O"]}, OPEN], ENTITIES),
    "hugging face": (
        [
            {"id": "0", "tokens": TOKENS, "pos_tags": [1, 1, 2, 1], "ner_tags": TAGS},
            {"id": "1", "tokens": ["It", " ", "rained"], "ner_tags": ["O", "O", "O"]},
            {"id": "2", "tokens": OPEN.split()},
        ],
        ENTITIES,
    ),
    "tokens beside their text": (
        [
            {"text": ZOE, "words": TOKENS, "labels": TAGS},
            {"text": RAIN, "words": RAIN.split(), "labels": ["o", "o"]},
            {"text": OPEN},
        ],
        ENTITIES,
    ),
    "tokens with a class": ([{"tokens": text.split(), "label": label} for text, label in CLASSES.items()], CLASSES),
    "keys in two spellings": ([{"text": ZOE, "label": "trip"}, {"Text": RAIN, "Label": "sky"}, OPEN], CLASSES),
}


@pytest.mark.parametrize("form", RECORDS)
def test_records_of_other_tools(read, form):
    records, expected = RECORDS[form]
    assert answers(read(records)) == expected
    assert answers(read(records, NER if expected is ENTITIES else TOPIC)) == expected
    assert answers(read(shouted(records), encoding="utf-16")) == expected
    assert {document.text for document in read(records, NER, texts_only=True).tasks.pool} >= {*expected}


EXPORT = ["annotation_id", "annotator", "id", "kind", "text"]
TABLES = {
    "an imported id": (
        [
            EXPORT,
            [1, 1, "t7", "trip", ZOE],
            [2, 1, "t7", "sky", RAIN],
            [3, 2, "t7", "sky", RAIN],
            ["", "", "t7", "", OPEN],
        ],
        CLASSES,
    ),
    "ID beside id": (
        [["ID", *EXPORT], [9, 1, 1, 1, "trip", ZOE], [9, 2, 1, 2, "sky", RAIN], [9, "", "", 3, "", OPEN]],
        CLASSES,
    ),
    "data that is called as the control is": (
        [["_data_kind", *EXPORT], ["x", 1, 1, 1, "trip", ZOE], ["y", 2, 1, 2, "sky", RAIN], ["", "", "", 3, "", OPEN]],
        CLASSES,
    ),
    "an export that R has saved": (
        [EXPORT, [1, 1, 1, "trip", ZOE], [2, 1, 2, "sky", RAIN], ["NA", "NA", 3, "NA", OPEN]],
        CLASSES,
    ),
    "tags in one string": ([["text", "labels"], [ZOE, " ".join(TAGS)], [RAIN, "O,O"], [OPEN, ""]], ENTITIES),
    "a missing value": ([["text", "label"], [ZOE, "trip"], [RAIN, "sky"], [OPEN, "#N/A"]], CLASSES),
    "NA among spans": ([["text", "label"], [ZOE, SPANS], [RAIN, []], [OPEN, "NA"]], ENTITIES),
    "a token in each row": (
        [
            ["Sentence #", "Word", "POS", "Tag"],
            *(["Sentence: 1" * (token == "Zoë"), token, "X", tag] for token, tag in TAGGED),
            *(["Sentence: 2", token, "X", "O"] for token in RAIN.split()),
            *(["Sentence: 3", token, "X", ""] for token in OPEN.split()),
        ],
        ENTITIES,
    ),
    "empty rows between sentences": (
        [["token", "label"], *TAGGED, [], ["It", "O"], ["rained", "O"], ["", ""], ["Who", ""], ["knows", ""]],
        ENTITIES,
    ),
    "lists as NumPy prints them": (
        [
            ["tokens", "ner_tags"],
            ["['Zoë' 'Berg'\n 'saw' 'Rome']", "['B-PER' 'I-PER' 'O' 'B-LOC']"],
            [RAIN.split(), ["O", "O"]],
            [OPEN.split(), ""],
        ],
        ENTITIES,
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_with_any_separator_encoding_and_case(read, form):
    (header, *rows), expected = TABLES[form]
    for separator, encoding, case in zip(
        ",;\t|", ("utf-8", "cp1252", "utf-16-le", "utf-8-sig"), (str, str.upper, str.lower, str.title), strict=True
    ):
        text = table([map(case, header), *rows], separator)
        for control in (None, NER if expected is ENTITIES else TOPIC):
            assert answers(read(text, control, "a.csv", encoding)) == expected, (separator, control)


def test_the_annotations_of_one_task_are_still_joined(read):
    found = read(table([EXPORT, [1, 1, 4, "trip", ZOE], [2, 2, 4, "sky", ZOE]]), name="a.csv").tasks
    assert ([(label.id, label.answer) for label in found.labelled], found.overruled) == (
        [(4, ("trip",))],
        {4: [("sky",)]},
    )


@pytest.mark.parametrize("other", ["label", "mood"])
def test_another_controls_column_never_stands_in(read, other):
    control = parse_config(config(choices("kind", "yes", "no"), choices(other, "yes", "no")), "kind")
    exported = read(table([["annotation_id", "id", other, "text"], [1, 1, "yes", ZOE]]), control, "a.csv").tasks
    assert (exported.labelled, len(exported.set_aside), len(exported.notes)) == ([], 1, 1)
    assert answers(read(table([[other, "text"], ["yes", ZOE]]), control, "a.csv")) == {ZOE: None}


def test_another_controls_column_is_not_the_text(read):
    control = parse_config(config(choices("kind", "yes"), choices("review", "good"), text="body"), "kind")
    with pytest.raises(WinnowError, match="no text in the field 'body'"):
        read("annotation_id,id,kind,review\n1,1,yes,good\n", control, "a.csv")


def test_json_min_tells_a_control_from_imported_data(read):
    def row(number, text, imported, kind):
        return {"text": text, **imported, "id": number, "kind": kind, "annotator": 1, "annotation_id": number}

    imported = {"category": "shoes", "entities": SPANS[:1]}
    rows = [row(1, ZOE, imported, "trip"), row(2, RAIN, imported, "sky")]
    assert answers(read(rows)) == {ZOE: ["trip"], RAIN: ["sky"]}
    in_doubt = read([dict(sorted(row(1, ZOE, {"category": "shoes"}, "trip").items()))])
    assert in_doubt.control.name == "category" and "Passed over: 'kind'" in in_doubt.remarks[0]
    several = dict(sorted(row(1, ZOE, {"shop": "north"}, {"choices": ["trip", "sky"]}).items()))
    assert answers(read([several])) == {ZOE: ["sky", "trip"]}


def test_prodigys_rejections(read):
    rows = [{"text": ZOE, "label": "trip", "answer": "accept"}, {"text": RAIN, "label": "trip", "answer": "reject"}]
    assert answers(read(rows)) == {ZOE: ["trip"], RAIN: []}
    assert answers(read(rows, TOPIC)) == {ZOE: ["trip"], RAIN: ["sky"]}
    found = read([*rows, {"text": OPEN, "label": "sky", "answer": "accept"}, {"text": "x", "answer": "ignore"}]).tasks
    assert [label.text for label in found.labelled] == [ZOE, OPEN]
    assert ({note.split()[0]: ids for note, ids in found.notes.items()}, found.pool) == (
        {"rejected": [2], "ignored": [4]},
        [],
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a", "b#a", "c#b"], [["a"], ["a", "b"], ["b", "c"]]),
        (["a", "b", "a; b"], [["a"], ["b"], ["a", "b"]]),
        (["a#b", "b#c"], [["a", "b"], ["b", "c"]]),
        (["FOOD#PRICE", "FOOD#TASTE"], [["FOOD#PRICE"], ["FOOD#TASTE"]]),
        (["C", "C#", "#C"], [["C"], ["C#"], ["#C"]]),
        (["Home", "Home, garden"], [["Home"], ["Home, garden"]]),
    ],
)
def test_a_cell_is_split_only_into_classes(read, cells, expected):
    dataset = read(table([["text", "label"], *enumerate(cells)]), name="a.csv")
    assert list(answers(dataset).values()) == expected


def test_rows_that_may_be_unlabelled_are_named_and_ranked_if_no_others_are(read):
    for content, name, kept in (
        ([{"text": ZOE, "label": SPANS}, {"text": OPEN, "label": []}], "a.jsonl", []),
        (f"text,label\n{ZOE},EU\n{OPEN},NA\n", "a.csv", ["NA"]),
    ):
        as_written, ranked = read(content, name=name), read(content, name=name, needs_pool=True)
        assert (answers(as_written)[OPEN], answers(ranked)[OPEN]) == (kept, None)
        assert all(one.remarks[0].startswith("1 row(s) with") for one in (as_written, ranked))
    regions = parse_config(config(choices("label", "EU", "NA")))
    assert answers(read(content, regions, name, needs_pool=True))[OPEN] == ["NA"]
    assert answers(read(content, TOPIC, name))[OPEN] is None


@pytest.mark.parametrize("blank", [" \tO", "\tO", "  O", "\tI-PER"])
def test_a_token_that_is_white_space(read, blank):
    separator = "\t" if "\t" in blank else " "
    lines = [separator.join(pair) for pair in TAGGED]
    lines.insert(1 if "PER" in blank else 3, blank)
    assert answers(read("\n".join(lines), name="a.conll")) == {ZOE: ENTITIES[ZOE]}


@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.csv"])
@pytest.mark.parametrize("separator", ",;|")
def test_conll_that_has_been_through_a_spreadsheet(read, separator, name):
    rows = [*TAGGED, (" ", "O"), ("", ""), (separator, "O"), ('"', "O"), ("Oslo", "B-LOC")]
    for content in (table(rows, separator), "\n".join(map(separator.join, rows))):
        assert answers(read(content, name=name)) == {ZOE: ENTITIES[ZOE], f'{separator} " Oslo': ["Oslo/LOC"]}


def test_a_header_above_conll_is_no_token(read):
    assert answers(read("Word Tag\nRome LOC\n", name="a.conll")) == {"Rome": ["Rome/LOC"]}
    assert answers(read("word POS\n", name="a.conll")) == {"word": ["word/POS"]}


def test_a_blank_token_still_parts_two_spans(read):
    assert answers(read("1\ta\tI-X\n2\t \tO\n3\tb\tI-X\n4\t \tB-X\n5\tc\tI-X\n", name="a.conll")) == {
        "a b c": ["a/X", "b/X", "c/X"]
    }


IO_TAGS = [tag.split("-")[-1] for tag in TAGS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", table(zip(TOKENS, IO_TAGS, strict=True), " ")),
        ("a.conll", table(zip(TOKENS, IO_TAGS, strict=True), " ").replace(" O", " o")),
        ("a.csv", table([["word", "tag"], *zip(TOKENS, IO_TAGS, strict=True)])),
        ("a.jsonl", [{"tokens": TOKENS, "tags": IO_TAGS}]),
    ],
)
def test_io_tags_are_merged_on_request(read, name, content):
    apart, merged = read(content, name=name), read(content, name=name, merge_runs=True)
    assert answers(apart) == {ZOE: ["Zoë/PER", "Berg/PER", "Rome/LOC"]} and "--merge-runs" in apart.remarks[0]
    assert (answers(merged), merged.remarks) == ({ZOE: ENTITIES[ZOE]}, ())


def test_parts_of_speech_get_no_advice_to_merge(read):
    assert read("big JJ\nred JJ\n", name="a.conll").remarks == ()


def test_label_studios_conll_cannot_mark_a_task_unlabelled(read):
    dataset = read("-DOCSTART- -X- O\nRome -X- _ B-LOC\n\nWho -X- _ O\n", name="a.conll")
    assert "Export JSON" in dataset.remarks[0] and "Export JSON" in dataset.to_get_pool


RANKING = {"from_name": "order", "type": "ranker", "value": {}}


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.csv", "text,emotion\ngood,joy\n", "'emotion'"),
        ("a.jsonl", [{"text": ZOE, "mentions": [{"begin": 0, "to": 3, "type": "PER"}]}], "'mentions'"),
        ("a.jsonl", [{"text": ZOE, "answer": "accept"}], "'answer'"),
        ("a.jsonl", [{"data": {"text": ZOE, "label": "trip"}}], "'label'"),
        ("a.jsonl", [{"data": {"text": ZOE}, "annotations": [{"result": [RANKING]}]}], "'order'"),
        ("a.jsonl", [{"text": ZOE, "entities": SPANS, "cats": ["trip"], "relations": [{}]}], "'cats'"),
        ("a.jsonl", [{"text": ZOE, "entities": SPANS, "relations": [{}]}], "relations, which Winnow does not learn"),
        ("a.jsonl", [{"text": ZOE, "label": "sky", "answer": False}], "'answer'"),
        ("a.jsonl", [{"text": ZOE, "user_input": "x", "answer": "accept", "_view_id": "text_input"}], "'user_input'"),
        ("a.txt", "I won;joy\nI lost;grief\nAt last;joy\n", "semicolons"),
        ("a.txt", "joy,I won\ngrief,I lost, again\njoy,At last\n", "commas"),
        ("a.txt", "Zoë/B-PER saw/O\n", "/B-PER"),
        ("a.txt", "<START:PER> Zoë <END> saw\nIt rained\n", "<START:PER>"),
        ("a.yml", "- intent: trip\n  examples: |\n    - to [Rome](LOC)\n", "(LOC)"),
        ("a.csv", "text\n__label__trip Zoë saw Rome\n", "__label__trip"),
        ("a.txt", "ham\tSee you soon\nspam\tWin a prize\n", "tabs"),
    ],
)
def test_labels_that_are_passed_over_are_named(read, name, content, named):
    assert named in read(content, name=name).remarks[0]


def test_a_file_of_texts_alone_gets_no_remark(read):
    assert read("id,text,label\n1,good,\n", name="a.csv").remarks == ()
    assert read("Well, it rained\nYes, a lot; and hard\nNo, sir\n", name="a.txt").remarks == ()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ann", "T1\tPER 0 8\tZoë Berg\nR1\tIn Arg1:T1 Arg2:T2\n", "brat"),
        ("a.txt", "T1\tPER 0 3;4 8\tZoë Berg\n#1\tAnnotatorNotes T1\tsure\n", "brat"),
        ("a.tsv", "#FORMAT=WebAnno TSV 3.3\n\n#Text=Zoë\n1-1\t0-3\tZoë\tPER\n", "WebAnno"),
        ("a.conll", "#Text=Zoë\n1-1\t0-3\tZoë\tPER\n", "WebAnno"),
        ("a.txt", "Who knows\n__label__trip __label__sky Zoë saw Rome\n", "fastText"),
        ("a.tsv", "Zoë saw Rome\t__LABEL__trip\n", "fastText"),
        ("a.jsonl", [{"tokens": TOKENS, "ner_tags": [1, 2, 0, 5]}], "are numbers. Write their names"),
        ("a.jsonl", [{"tokens": TOKENS, "ner_tags": [*"1205"]}], "are numbers. Write their names"),
        ("a.jsonl", [{"tokens": TOKENS, "ner": [[0, 1, "PER"]]}], "count tokens or characters"),
        ("a.txt", f"TRAIN_DATA = [\n    {(ZOE, {'entities': SPANS})},\n]", "Python source"),
        ("a.json", str([[ZOE, {"cats": {"trip": 1}}]]), "Python source"),
        ("a.json", [{"text": [ZOE, RAIN], "label": ["trip", "sky"]}], "whole table"),
        ("a.json", [{"text": {"0": ZOE, "1": RAIN}}], "whole table"),
        ("a.json", [{"0": {"text": ZOE}, "1": {"text": RAIN}}], "whole table"),
        ("a.json", [{"version": "1", "data": [{"tokens": TOKENS, "ner_tags": TAGS}]}], "whole table"),
        ("a.parquet", "PAR1\0PAR1", "Parquet"),
        ("a.jsonl", [{"tokens": ["a"], "tags": ["O"]}, {"tokens": TOKENS, "tags": ["O"]}], "line 2: .* each of its 4"),
        ("a.jsonl", [{"text": "a", "cats": {"sky": 1}}, {"text": "b", "cats": {"sky": "yes"}}], "line 2: .* 0 or 1"),
        ("a.jsonl", [{"text": "a", "label": "x", "answer": one} for one in ("accept", "maybe")], "line 2: .*'maybe'"),
        ("a.jsonl", [{"text": one, "label": one, "answer": "reject"} for one in ("sky", "Sky")], "look alike"),
        ("a.jsonl", [[ZOE, {"entities": SPANS}], 7], "item 2 is no pair"),
        ("a.csv", "word,tag\nZoë,B-PER\nBerg,\nsaw,O\n", "line 3: the token 'Berg' has no tag"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_by_name(read, name, content, message):
    with pytest.raises(WinnowError, match=message):
        read(content, name=name)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("word,label\nbank,noun\nrun,verb\n", {"bank": ["noun"], "run": ["verb"]}),
        ("sentence,word,label\nBy the bank,bank,river\n", {"By the bank": ["river"]}),
        ("text,label\ngood,__label__a\n", {"good": ["__label__a"]}),
        ("a;b,text\n1,good\n", {"good": None}),
        ("text,word,pos\ngood,good,ADJ\n", {"good": None}),
        ("text,label,answer\nWhy?,how,Because\n", {"Why?": ["how"]}),
        ("text,label,answer\na,x,accept\nb,y,Maybe\nc,y,No\n", {"a": ["x"], "b": ["y"], "c": ["y"]}),
        ("text,label,tokens\ngood day,A,\"['good', 'day']\"\n", {"good day": ["A"]}),
    ],
)
def test_plain_tables_that_resemble_another_form(read, content, expected):
    assert answers(read(content, name="a.csv")) == expected


def test_tokens_are_only_data_beside_a_text_of_any_name(read):
    assert answers(read([{"tweet": ZOE, "tokens": ["zoë"], "label": "trip"}])) == {ZOE: ["trip"]}
    words = parse_config(config(choices("tag", "noun", "verb"), text="word"))
    assert answers(read("word,tag\nbank,noun\nset,\n", words, "a.csv")) == {"bank": ["noun"], "set": None}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_no_text_misleads_the_choice_of_an_encoding(tmp_path, encoding):
    for text in ("ID;ß ß", "BMW “fährt” – 5 €", '<meta charset="windows-1252"> café', "plain\n" * 50_000 + "é\n"):
        (tmp_path / "a").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "a") == text


def exports(data, name, result_type, value, flat):
    """One annotated task as JSON, JSON-MIN and CSV."""
    region = {"from_name": name, "to_name": "t", "type": result_type, "value": value}
    row = {**data, "id": 1, name: flat, "annotator": 1, "annotation_id": 1}
    cells = [cell if isinstance(cell, str) else json.dumps(cell) for cell in row.values()]
    full = {"data": data, "annotations": [{"result": [region]}]}
    return [("a.jsonl", [full]), ("a.jsonl", [row]), ("a.csv", table([row, cells]))]


PLACE = {"start": 13, "end": 17, "text": "Rome"}
IN_PAGE = {"start": "/p[1]/text()[1]", "end": "/p[1]/text()[1]", "startOffset": 13, "endOffset": 17, "text": "Rome"}
IN_PAGE["globalOffsets"] = {"start": 13, "end": 17}
IN_TURN = {"start": "1", "end": "1", "startOffset": 13, "endOffset": 17, "text": "Rome"}
TURNS = [{"author": "A", "text": OPEN}, {"author": "B", "text": ZOE}]


@pytest.mark.parametrize(
    ("data", "tag", "control", "value"),
    [
        ({"html": f"<p>{ZOE}</p>"}, "HyperText", "HyperTextLabels", IN_PAGE),
        ({"html": f"<p>{ZOE}</p>"}, "HyperText", "Labels", IN_PAGE),
        ({"dialogue": TURNS}, "Paragraphs", "ParagraphLabels", IN_TURN),
        ({"text": ZOE}, "Text", "Labels", PLACE | {"text": "om"}),  # as older editors stored a span of whole words
    ],
)
def test_exports_of_each_tag_with_and_without_their_config(read, data, tag, control, value):
    shown = f'<{tag} name="t" value="${next(iter(data))}"/>'
    given = parse_config(f"<View>{shown}{LABELS.replace('Labels', control)}</View>")
    value = value | {control.lower(): ["LOC"]}
    for name, content in exports(data | {"shop": "north"}, "n", control.lower(), value, [value]):
        for known in (given, None):
            assert list(answers(read(content, known, name)).values()) == [["Rome/LOC"]], (name, known)


def test_a_stored_text_that_is_no_clipped_word_still_disagrees(read):
    for span in (
        {"start": 9, "end": 17, "text": "Rome"},
        {"start": 14, "end": 17, "text": "om"},
        PLACE | {"text": "Oslo"},
    ):
        assert "disagree" in next(iter(read([{"text": ZOE, "label": [span | {"label": "LOC"}]}]).tasks.notes))


def test_a_text_that_is_a_list_is_joined_as_the_editor_joins_it(read):
    value = {"start": 3, "end": 7, "text": "Rome", "labels": ["LOC"]}
    for name, content in exports({"text": ["Hi", "Rome"]}, "n", "labels", value, [value])[:2]:
        assert answers(read(content, None, name)) == answers(read(content, NER, name)) == {"Hi,Rome": ["Rome/LOC"]}


def test_nested_choices_in_each_export(read):
    tree = '<Choice value="Trip"><Choice value="Far"/><Choice value="Near"/></Choice>'
    given = parse_config(config(f'<Choices name="c" toName="t" allowNested="true">{tree}</Choices>'))
    value = {"choices": [["Trip", "Far"]]}
    full, *flat = exports({"text": ZOE}, "c", "choices", value, ["Trip", "Far"])
    for name, content in (full, *flat):
        assert answers(read(content, given, name)) == {ZOE: ["Trip > Far"]}
    assert all("give --config" in read(content, None, name).remarks[0] for name, content in flat)
    guessed = read(full[1])
    assert write_result(guessed.tasks.labelled[0].answer, ZOE, guessed.control)[0]["value"] == value


def test_a_finished_table_has_a_column_for_each_further_control(read):
    content = f"id,text,label,origin,confidence,label:kind\n1,{ZOE},yes,person,,trip\n"
    assert (
        answers(read(content, TOPIC, "a.csv"))
        == answers(read(content, None, "a.csv", wanted="kind"))
        == {ZOE: ["trip"]}
    )


def test_case_does_not_matter_in_label_studios_json_or_conll(read):
    full = exports({"text": "a b"}, "n", "labels", {"start": 0, "end": 1, "labels": ["X"]}, "")[0][1]
    assert answers(read(json.dumps(full).upper())) == {"A B": ["A/X"]}
    assert answers(read("-docstart- -x- o\na -x- _ b-x\n", name="a.conll")) == {"a": ["a/x"]}


def test_rank_prints_the_remarks_and_the_advice_of_the_form(winnow, tmp_path):
    (path := tmp_path / "a.conll").write_text(table(zip(TOKENS, IO_TAGS, strict=True), " "))
    apart, merged = winnow("rank", path), winnow("rank", path, "--merge-runs")
    assert "give --merge-runs" in apart.stderr and "--merge-runs" not in merged.stderr
    assert "CoNLL cannot mark a task as unlabelled" in merged.stderr
