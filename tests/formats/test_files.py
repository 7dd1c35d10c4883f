import gzip
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score

from winnow import kinds
from winnow.core.types import Span, WinnowError, silent
from winnow.formats.files.conll import read_conll
from winnow.formats.files.datasets import read_dataset
from winnow.formats.files.resources import read_pairs, read_parallel, read_vectors
from winnow.formats.studio.controls import Control
from winnow.formats.studio.sources import Text

WORDS = ["#tag", "Zoë", "Berg", "Anna", "saw", "Rome"]
SPANS = [("Zoë Berg", "PER"), ("Anna", "PER"), ("Rome", "LOC")]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def spans_in(path, **options):
    examples = read_dataset(path, **options).tasks.labelled
    return [[(e.text[span.start : span.end], span.label) for span in e.answer] for e in examples]


def columns(tags, separator=" "):
    return "".join(f"{word}{separator}{tag}\n" for word, tag in zip(WORDS, tags.split(), strict=True))


IOB2 = columns("O B-PER I-PER B-PER O B-LOC")


@pytest.mark.parametrize("separator", [" ", "\t", " NN  "])
@pytest.mark.parametrize(
    "tags",
    [
        "O I-PER I-PER B-PER O I-LOC",
        "O B-PER I-PER B-PER O B-LOC",
        "O B-PER E-PER S-PER O S-LOC",
        "O B-PER L-PER U-PER O U-LOC",
    ],
)
def test_every_tag_scheme_gives_the_same_spans(saved, tags, separator):
    sentence = columns(tags, separator)
    assert spans_in(saved(f"-DOCSTART- -X- O\n\n# id = 1\n{sentence}\n \n{sentence}")) == [SPANS, SPANS]


def test_bmes(saved):
    assert spans_in(saved(columns("O B-PER M-PER E-PER O S-LOC"))) == [[("Zoë Berg Anna", "PER"), ("Rome", "LOC")]]


def test_plain_tags_and_a_chosen_column(saved):
    path = saved("big JJ B-NP\nred JJ I-NP\n# # O\n\nit PRP B-NP\n")
    assert spans_in(path, column=2) == [[("big", "JJ"), ("red", "JJ"), ("#", "#")], [("it", "PRP")]]
    with pytest.raises(WinnowError, match="counts from 1"):
        read_dataset(path, column=1)


def test_conllu_gives_words_and_their_universal_tags(saved):
    rows = ["1-2 don't _ _", "1 do do AUX", "2 n't not PART", "2.1 go go VERB"]
    text = "# text = don't\n" + "".join("\t".join(row.split() + ["_"] * 6) + "\n" for row in rows)
    assert spans_in(saved(text, "a.conllu")) == [[("do", "AUX"), ("n't", "PART")]]


def test_numbered_tokens_with_notes_after_the_tag(saved):
    assert spans_in(saved("# newdoc\n1\tin\tO\t-\t-\n2\tRome\tB-LOC\t-\tx\n", "a.iob2")) == [[("Rome", "LOC")]]


@pytest.mark.parametrize(
    "content",
    [
        IOB2.encode("utf-8-sig"),
        IOB2.encode("utf-16"),
        IOB2.encode("utf-16-le"),
        IOB2.encode("cp1252"),
        IOB2.replace("\n", "\r\n").encode(),
        gzip.compress(IOB2.encode(), mtime=0),
    ],
)
def test_encodings_line_ends_and_gzip(saved, content):
    assert spans_in(saved(content)) == [SPANS]


TAGS = st.sampled_from(["O", "B-A", "I-A", "B-B", "I-B", "E-A", "S-B"])


@given(st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=8), min_size=1, max_size=5))
def test_scores_agree_with_seqeval(sentences):
    sides = [[[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1)]
    lines = [[line for tags in side for line in [*(f"w {tag}" for tag in tags), ""]] for side in sides]
    expected, predicted = ([example.answer for example in read_conll(None, side)] for side in lines)
    assert kinds.SPANS.score(expected, predicted) == pytest.approx(100 * f1_score(*sides, zero_division=0))


def test_a_text_file_is_one_task_a_line(saved):
    pool = read_dataset(saved("Anna left.\n\nIt rained,\u2028text\nSo what\n")).tasks.pool
    assert [(e.id, e.text) for e in pool] == [(1, "Anna left."), (3, "It rained,\u2028text"), (4, "So what")]


VALUE = {"start": 3, "end": 7, "text": "Rome", "labels": ["LOC"]}
REGION = {"from_name": "ner", "to_name": "t", "type": "labels", "value": VALUE}
FULL = [
    {"id": 7, "data": {"source": "web", "body": "in Rome"}, "annotations": [{"result": [REGION]}]},
    {"id": 9, "data": {"source": "web", "body": "it rained"}, "annotations": []},
]
FLAT = [{"id": 7, "body": "in Rome", "ner": [VALUE], "annotation_id": 1}, {"id": 9, "body": "it rained"}]
CELL = json.dumps([VALUE]).replace('"', '""')


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(FULL)),
        ("a.jsonl", "\n".join(map(json.dumps, FULL))),
        ("min.json", json.dumps(FLAT)),
        ("a.csv", f'annotation_id,id,ner,body\n1,7,"{CELL}",in Rome\n,9,,it rained\n'),
    ],
)
def test_exports_give_their_layout_and_labels(saved, name, content):
    dataset = read_dataset(saved(content, name))
    assert (dataset.control.name, dataset.control.source.field, dataset.control.labels) == ("ner", "body", ("LOC",))
    assert [(e.id, e.answer) for e in dataset.tasks.labelled] == [(7, (Span(3, 7, "LOC"),))]
    assert [(e.id, e.text) for e in dataset.tasks.pool] == [(9, "it rained")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", 'label\ttext\nA\t"Yes," he said\nB\tno\n'),
        ("a.tsv", 'label\ttext\nA\t"""Yes,"" he said"\nB\tno\n'),
        ("a.csv", 'My sheet\n\nText,LABEL\r\n"""Yes,"" he said",A\r\n,\r\nno,B\r\n'),
        ("a.csv", 'label;text\nA;"""Yes,"" he said"\nB;no\n'),
    ],
)
def test_tables_as_people_save_them(saved, name, content):
    labelled = read_dataset(saved(content, name)).tasks.labelled
    assert [(e.text, e.answer) for e in labelled] == [('"Yes," he said', ("A",)), ("no", ("B",))]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", IOB2 + "alone\n", "a.conll, line 7: 1 column"),
        ("a.conll", IOB2 + "Oslo LOC\n", "line 7: the tag 'LOC' lacks the prefix"),
        ("a.json", '[{"text": "a"},\n{', "line 2: invalid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '[{"a": "x", "b": "y"}]', "which field is the text"),
        ("a.csv", 'label,text\nA,"open\n', "line 2: a quotation mark"),
        ("a.csv", "label,text\nA,one, two\n", "line 2: more cells"),
        ("a.csv", "x,y\n1,2\n", "no header"),
        ("a.csv", "label,text\nSports,a\nsports.,b\n", "'Sports' and 'sports.' look alike"),
        ("a.csv", "tweet,source,label\ngood,phone,A\n", "which field is the text .found: tweet, source"),
        ("a.json", '[{"text": "a", "label": [{"from": 0, "to": 1}]}]', "cannot read .* of record 1"),
        ("a.tsv", 'text\tlabel\n"Open\tA\nunlabelled\nsize 5"\tB\n', "line 2: cannot tell whether"),
        ("a.tsv", 'text\tlabel\n"one\ntwo"\tA\n"Hi" he\tB\n', "line 2: cannot tell whether"),
        ("a.tsv", 'id\ttext\n1\t"Open\n2\tplain\n3\tsize 5"\n4\n', "line 2: cannot tell whether"),
        ("a.csv", "A,good day\nsentiment,bad day\nB,ok\n", "no header"),
        ("a.csv", 'text,labels\n\nin Rome,"[""O"", ""B-LOC"", ""O""]"\n', "line 3: .* each of its 2 tokens"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b", "labels": [1, 0, 0]}', "line 2: cannot read"),
        ("a.csv", "label,text\n1,a\n1.0,b\n", "'1' and '1.0' look alike"),
        ("a.txt", "\n", "empty"),
        ("a.txt", "Привет".encode("cp1251"), "Save it as UTF-8"),
        ("a.gz", gzip.compress(b"text" * 99, mtime=0)[:-9], "cut off"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_file_the_line_and_the_fix(saved, name, content, message):
    with pytest.raises(WinnowError, match=message):
        read_dataset(saved(content, name))


def test_pairs_in_the_styles_of_sick_and_quora(saved):
    sick = "pair_ID\tsentence_A\tsentence_B\trelatedness_score\n1\tx\ty\t4.5\n2\tx\tz\t1\n"
    assert read_pairs(saved(sick)) == [("x", "y", 0.9), ("x", "z", 0.2)]
    assert read_pairs(saved('id,question1,question2,is_duplicate\n1,"Why, then?",How?,1\n')) == [
        ("Why, then?", "How?", 1)
    ]
    with pytest.raises(WinnowError, match="line 2: the score 'high'"):
        read_pairs(saved("a\tb\tscore\nx\ty\thigh\n"))


def test_word_vectors(saved):
    words, vectors = read_vectors(saved("2 2\nthe 0.5 -1\nnew york 2 3\n"))
    assert (words, vectors.tolist()) == (["the", "new york"], [[0.5, -1], [2, 3]])
    with pytest.raises(WinnowError, match="line 2: expected a word and 2 numbers"):
        read_vectors(saved("the 0.5 -1\ncat 1\n"))


@pytest.mark.filterwarnings("error")
def test_a_number_too_large_for_a_vector_is_refused_without_a_warning(saved):
    with pytest.raises(WinnowError, match="line 1: expected a word and 1 numbers"):
        read_vectors(saved("the 1e99\n"))


def test_conll_in_a_tsv_file_is_no_table_even_if_a_token_is_a_column_name(saved):
    assert spans_in(saved("The\tO\nreview\tO\nAnn\tB-PER\n\nBob\tB-PER\n", "a.tsv")) == [
        [("Ann", "PER")],
        [("Bob", "PER")],
    ]


ENTERPRISE = {"agreement": 100, "reviews": [], "comments": [], "state": "COMPLETED", "annotator": "a@example.com"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "full.json",
            [
                {
                    "id": 7,
                    "data": {"meta": {"body": "fine"}},
                    "annotations": [
                        ENTERPRISE
                        | {
                            "result": [
                                {"from_name": "mood", "to_name": "t", "type": "choices", "value": {"choices": ["A"]}}
                            ]
                        }
                    ],
                }
                | ENTERPRISE
            ],
        ),
        ("min.json", [{"id": 7, "text": "fine", "mood": "A", "annotation_id": 3} | ENTERPRISE]),
    ],
)
def test_enterprise_fields_and_nested_texts(saved, name, content):
    assert [(e.id, e.text, e.answer) for e in read_dataset(saved(json.dumps(content), name)).tasks.labelled] == [
        (7, "fine", ("A",))
    ]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"data": {"text": "/data/upload/1/a.txt"}}, "addresses of texts"),
        (
            {"data": {"text": "<p>a</p>"}, "annotations": [{"result": [{"type": "hypertextlabels", "value": {}}]}]},
            "HyperText",
        ),
    ],
)
def test_exports_that_would_be_misread_are_refused(saved, task, message):
    with pytest.raises(WinnowError, match=message):
        read_dataset(saved(json.dumps([task]), "a.json"))


def test_a_column_stands_in_for_the_configs_field_but_a_source_of_texts_does_not(saved):
    control = Control("topic", "choices", Text("t", "doc.body"), ("A",))
    dataset = read_dataset(saved("id,Sentence,source\n4,It rained,web\n", "a.csv"), control, texts_only=True)
    assert dataset.data == {4: {"id": "4", "source": "web", "doc": {"body": "It rained"}}}
    with pytest.raises(WinnowError, match="no text in the field"):
        read_dataset(saved("remark,source\nIt rained,web\n", "a.csv"), control)


def test_a_label_is_the_same_however_its_accents_are_encoded(saved):
    path = saved("label,text\nCaf\u00e9,a\nCafe\u0301,b\n", "a.csv")
    assert [e.answer for e in read_dataset(path).tasks.labelled] == [("Caf\u00e9",)] * 2
    control = Control("label", "choices", Text("text", "text"), ("Cafe\u0301",))
    assert [e.answer for e in read_dataset(path, control).tasks.labelled] == [("Cafe\u0301",)] * 2


def learned(path, control=None, **options):
    tasks = read_dataset(path, control, **options).tasks
    return [(e.text, getattr(e, "answer", None)) for e in sorted([*tasks.labelled, *tasks.pool], key=lambda e: e.id)]


ROME = ("in Rome", (Span(3, 7, "LOC"),))
PLACES = Control("ner", "labels", Text("t", "text"), ("LOC",))
MOODS = Control("mood", "choices", Text("t", "doc.body"), ("A", "B"))
TWO = [("good", ("A",)), ("bad", ("B",))]


@pytest.mark.parametrize(
    ("name", "content", "control", "expected"),
    [
        ("topic.csv", "text,topic\nin Rome,news\n", PLACES, [("in Rome", None)]),
        ("span.json", [FLAT[0] | {"category": "x"}, FLAT[1] | {"category": "y"}], None, [ROME, ("it rained", None)]),
        (
            "class.csv",
            "annotation_id,id,category,mood,text\n1,1,x,A,good\n,2,y,,bad\n",
            None,
            [TWO[0], ("bad", None)],
        ),
        ("other-tool.json", [{"text": "in Rome", "spans": [{"start": 3, "end": 7, "label": "LOC"}]}], None, [ROME]),
        ("none.json", [{"text": "in Rome", "label": []}], PLACES, [("in Rome", ())]),
        ("nan.jsonl", '{"text": "good", "label": "A"}\n{"text": "bad", "label": NaN}', None, [TWO[0], ("bad", None)]),
        ("title.csv", "Review,\nSource,Helpdesk\nlabel,text\nA,good\nB,bad\n", None, TWO),
        ("message.csv", "message,label\ngood,A\nbad,B\n", None, TWO),
        ("history.csv", "annotation_id,id,history,mood,text\n1,1,[],A,good\n2,2,[],B,bad\n", None, TWO),
        ("ids.txt", "id\ttext\n1\tgood day\n", None, [("good day", None)]),
        ("one.csv", 'text\n"Two\nlines"\n"a, b"\nc, d\n', None, [("Two\nlines", None), ("a, b", None), ("c, d", None)]),
        ("lines.tsv", 'text\tlabel\n"Two\nlines"\tA\n', None, [("Two\nlines", ("A",))]),
        ("nested.csv", 'annotation_id,id,doc,mood\n1,1,"{""body"": ""good""}",A\n', MOODS, TWO[:1]),
        ("nested.csv", 'annotation_id,id,doc,mood\n1,1,"{""body"": ""good""}",A\n', None, TWO[:1]),
        (
            "cased.csv",
            "Title,bodyText,mood\nHi,good,A\n",
            replace(MOODS, source=Text("t", " $Title\n$bodyText")),
            [("Hi\ngood", ("A",))],
        ),
        ("spaces.conll", "in -X- _ O\nRome -X- _ B-Big city\n", None, [("in Rome", (Span(3, 7, "Big city"),))]),
        ("tag-first.bio", "O\tin\nB-LOC\tRome\n", None, [ROME]),
        ("respelt.conll", "in o\nRome b_LOC\n", None, [ROME]),
        ("comment.conll", "# id 1\tdomain=en\nin _ _ O\nRome _ _ B-LOC\n", None, [ROME]),
        ("hashtag.conll", "#win HT\nI PRP\n", None, [("#win I", (Span(0, 4, "HT"), Span(5, 6, "PRP")))]),
        ("in-text.csv", 'text,label\n"a\ntext, id, label\nb",A\n', None, [("a\ntext, id, label\nb", ("A",))]),
        ("in-row.csv", "text,tag\ngood,a\nreview,topic\n", None, [("good", None), ("review", None)]),
        ("prose.txt", "Hi\nname, id, class\n", None, [("Hi", None), ("name, id, class", None)]),
        ("titled.csv", "My sheet\nsentence\ngood\n", None, [("good", None)]),
        ("empty.csv", "annotation_id,id,page,text\n1,1,4,a\n,2,5,b\n", PLACES, [("a", ()), ("b", None)]),
        ("titled.txt", "My sheet\nlabel\ttext\nA\tgood\n", None, TWO[:1]),
        ("tabs.tsv", '"annotation_id"\t"mood"\t"text"\n1\t"A"\t"a\tb\nc"\n', None, [("a\tb\nc", ("A",))]),
        ("review.csv", "annotation_id,id,review,text\n1,1,A,good\n2,2,B,bad\n", None, TWO),
        ("imported.csv", "annotation_id,id,mood,text\n1,1,A,good\n,2,B,bad\n", None, [TWO[0], ("bad", None)]),
        ("no-ids.csv", "annotation_id,mood,text\n1,A,good\n2,B,bad\n", None, TWO),
        ("truth.csv", "annotation_id,id,ground_truth,mood,text\n1,1,True,A,good\n2,1,False,B,good\n", None, TWO[:1]),
        ("pandas.csv", "text,label\nin Rome,\"[(3, 7, 'LOC')]\"\n", None, [ROME]),
        ("pandas.csv", "text,label\ngood,\"['A', 'B']\"\n", None, [("good", ("A", "B"))]),
        ("indent.csv", 'text,label\n   Rome is,"[[3,7,""LOC""]]"\n', None, [("   Rome is", ROME[1])]),
        ("spaced.csv", 'label,text\nA, "a, b"\n', None, [("a, b", ("A",))]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 16 else "",
)
def test_files_that_could_be_misread(saved, name, content, control, expected):
    assert learned(saved(content if isinstance(content, str) else json.dumps(content), name), control) == expected


def test_classes_in_the_column_of_a_span_control_are_not_taken_for_no_entities(saved):
    with pytest.raises(WinnowError, match="cannot read 'news' in 'ner' of record 1"):
        read_dataset(saved("text,ner\nin Rome,news\n", "a.csv"), PLACES)


def test_an_export_of_another_control_is_not_taken_for_no_entities(saved):
    with pytest.raises(WinnowError, match="no annotation has spans of 'ner'"):
        read_dataset(saved("annotation_id,id,mood,text\n1,1,A,in Rome\n", "a.csv"), PLACES)


def test_a_misspelt_control_names_the_nearest_column(saved):
    with pytest.raises(WinnowError, match=r"no column is called 'moood'.*\bmood"):
        read_dataset(saved("text,mood\ngood,A\n", "a.csv"), wanted="moood")


def test_a_translation_is_the_target_whatever_other_columns_there_are(saved):
    path = saved("label,source,target,topic\ngood,Hello,Hallo,news\n", "a.csv")
    assert read_parallel(path, silent) == [("Hello", "Hallo")]


@pytest.mark.parametrize(("name", "content"), [("a.json", json.dumps(FULL)), ("a.conll", "in O\nRome B-LOC\n")])
def test_labels_are_passed_over_where_only_texts_are_wanted(saved, name, content):
    control = replace(PLACES, source=Text("t", "body"))
    assert learned(saved(content, name), control, texts_only=True)[0] == ("in Rome", None)


@pytest.mark.parametrize(
    "table",
    [
        "id,text,label\n1,'=1,a\n",
        "id,text,label,origin\n1,'=1,a,person\n",
        "id,text,label,origin,confidence\n1,'=1,a,person,\n2,x,b,forum,0.5\n",
    ],
)
def test_other_peoples_tables_keep_their_apostrophes(saved, table):
    assert read_dataset(saved(table, "a.csv")).tasks.labelled[0].text == "'=1"


def test_a_finished_set_that_was_edited_in_a_spreadsheet_keeps_its_origins(saved):
    table = "Text;Label;Origin;Note\n'=1;a;person;x\n'-2;b;Winnow;\nadded;b;me;\nopen;;;\n"
    dataset = read_dataset(saved(table, "a.csv"))
    found = [(label.text, label.origin) for label in dataset.tasks.labelled]
    assert found == [("=1", "person"), ("-2", "winnow"), ("added", "person")]
    tasks = dataset.by_people().tasks
    texts = [[one.text for one in some] for some in (tasks.labelled, tasks.set_aside, tasks.pool)]
    assert texts == [["=1", "added"], ["-2"], ["open"]]


def test_a_task_that_went_through_label_studio_again_is_judged_by_its_annotation(saved):
    region = {"from_name": "c", "to_name": "text", "type": "choices", "value": {"choices": ["a"]}}
    corrected = {"result": [region], "completed_by": 1, "updated_by": 1, "lead_time": 2.5}
    task = {"data": {"text": "x"}, "meta": {"origin": "winnow"}, "annotations": [corrected]}
    assert [label.origin for label in read_dataset(saved(json.dumps([task]), "a.json")).tasks.labelled] == ["person"]
