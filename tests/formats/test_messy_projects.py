"""Configs, annotations and texts as people really have them."""

import json
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import CLASSES, SPANS, TAGGED, Solo, answered
from winnow.core.text import token_offsets
from winnow.core.types import Span, Translation, WinnowError
from winnow.demo.projects import marked_up
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.results import write_result
from winnow.formats.studio.tasks import read_tasks
from winnow.models.encoders.language import is_foreign
from winnow.models.encoders.store import MULTILINGUAL_ENCODER, WORD_ENCODER
from winnow.settings import Settings, parse_settings

TEXT = '<Text name="t" value="$text"/>'
LABELS = '<Labels name="ner" toName="t"><Label value="PER"/><Label value="LOC"/></Labels>'
CHOICES = '<Choices name="{}" toName="{}" {}><Choice value="yes"/><Choice value="no"/></Choices>'
COMMENT = '<TextArea name="comment" toName="t"/>'
RELATIONS = '<Relations><Relation value="lives in"/></Relations>'
LAYOUT = parse_config(f"<View>{LABELS}{TEXT}</View>")


def choices(name="mood", target="t", more=""):
    return CHOICES.format(name, target, more)


@pytest.mark.parametrize(
    ("parts", "control"),
    [
        ([COMMENT, choices(), RELATIONS, LABELS, choices("sure", more='perRegion="true"')], "ner"),
        (
            [
                '<Filter name="f" toName="ner"/><Style>.a > b { }</Style><!-- <Labels> -->',
                f"<View><View>{LABELS}</View></View>",
            ],
            "ner",
        ),
        ([COMMENT, choices("sure", more='perRegion="true"'), choices()], "mood"),
        ([f'<View visibleWhen="choice-selected" whenTagName="mood">{choices("why")}</View>', choices()], "mood"),
        (['<Rating name="stars" toName="t"/>', choices()], "mood"),
    ],
)
def test_the_evident_control_is_served(parts, control):
    assert parse_config(f"<View>{''.join(parts)}{TEXT}</View>").name == control


def test_several_text_tags():
    texts, data = '<Text name="a" value="$title"/><Text name="b" value="$body"/>', {"title": "Hi", "body": "There"}
    one, both = (parse_config(f"<View>{texts}{choices(target=target)}</View>") for target in ("b", "a,b"))
    assert (one.source.text_of(data), one.around.unread, both.source.text_of(data), both.around.unread) == (
        "There",
        ("a",),
        "Hi\nThere",
        (),
    )


def test_words_around_a_variable_count_for_offsets_but_not_for_classes():
    text, data = '<Text name="t" value="From $who.name: $text"/>', {"who": {"name": "Bo"}, "text": "Hi $text"}
    assert parse_config(f"<View>{LABELS}{text}</View>").source.text_of(data) == "From Bo: Hi $text"
    assert parse_config(f"<View>{LABELS}{text}</View>").source.text_of({}) == ""
    assert (
        parse_config(f'<View>{choices()}<Text name="t" value="Read: $text"/></View>').source.text_of(data) == "Hi $text"
    )


def test_labels_from_task_data():
    control = parse_config(
        f'<View><Labels name="n" toName="t" value="$offer"><Label value="ANY"/></Labels>{TEXT}</View>'
    )
    first = {"text": "Anna left", "offer": [{"value": "Person", "alias": "PER"}]}
    second = {"text": "Rome", "offer": json.dumps([{"value": "LOC"}])}
    control = control.with_labels_of({"data": data} for data in (first, second, {"offer": 7}, {}))
    assert (control.labels, control.names) == (("ANY", "LOC", "PER"), ("ANY", "LOC", "Person"))
    known = parse_config(f'<View><Labels name="n" toName="t" value="$offer"/>{TEXT}</View>').with_labels(("LOC",))
    assert known.with_labels_of([{"data": first}]).labels == ("LOC", "PER")
    answer = (Span(0, 2, "ANY"), Span(2, 4, "PER"), Span(5, 9, "LOC"))
    assert [r["value"]["labels"] for r in write_result(answer, "Anna left", control, first)] == [["ANY"], ["PER"]]


def test_a_taxonomy_of_spans_is_refused_by_name():
    taxonomy = '<Taxonomy name="x" toName="t" labeling="true"><Choice value="a"/></Taxonomy>'
    with pytest.raises(WinnowError, match="labels spans"):
        parse_config(f'<View><Text name="t" value="$text"/>{taxonomy}</View>')


def test_a_repeater_is_refused_by_name():
    with pytest.raises(WinnowError, match="Repeater"):
        parse_config('<View><Repeater on="$x">' + choices("c_{{idx}}") + TEXT + "</Repeater></View>")


def annotation(example, **details):
    return {"result": write_result(example.answer, example.text, LAYOUT), **details}


def read(*markups, others=()):
    examples = [marked_up(number, markup) for number, markup in enumerate(markups)]
    tasks = [{"id": e.id, "data": {"text": e.text}, "annotations": [annotation(e), *others]} for e in examples]
    found = read_tasks(tasks, LAYOUT)
    return [[e.text[span.start : span.end] for span in e.answer] for e in found.labelled], found


@pytest.mark.parametrize(
    ("markup", "learned"),
    [
        ("In[ Paris, |LOC]it rained", "Paris"),
        ("I saw [Rome.|LOC] Then home", "Rome"),
        ("Is it [Rome?|LOC]", "Rome"),
        ('She said ["Rome",|LOC] twice', "Rome"),
        ("Italy [(Rome|LOC])", "Rome"),
        ("Italy ([Rome).|LOC]", "Rome"),
        ("我去[北京。|LOC]", "北京"),
        ("In[\u00a0Paris\r\n|LOC]", "Paris"),
        ("In the [U.S.|LOC] It rained", "U.S."),
        ("Ask [Sam Davis Jr.|PER]", "Sam Davis Jr."),
        ("So [Wham!|PER] sang", "Wham!"),
        ("In [Frankfurt (Oder)|LOC]", "Frankfurt (Oder)"),
        ("Ask [@anna|PER]", "@anna"),
        ("Stop[.|PER]", "."),
    ],
)
def test_stray_spaces_and_punctuation_are_not_learned(markup, learned):
    assert read(markup)[0] == [[learned]]


def test_punctuation_stays_where_a_label_usually_has_it():
    assert read(*(f"[Clause {n} ends here.|LOC] Next" for n in range(3)))[0][0] == ["Clause 0 ends here."]


def test_other_controls_and_relations_are_left_alone():
    control, example = parse_config(f"<View>{LABELS}{choices()}{COMMENT}{TEXT}</View>"), marked_up(1, "[Anna|PER] left")
    (span,) = annotation(example)["result"]
    others = [
        span | {"from_name": "mood", "type": "choices", "value": span["value"] | {"choices": ["no"]}},
        {"from_name": "comment", "type": "textarea", "value": {"text": ["odd"]}},
        {"type": "relation", "from_id": "a", "to_id": "b", "labels": []},
    ]
    found = read_tasks(
        [{"id": 1, "data": {"text": example.text}, "annotations": [{"result": [*others, span]}]}], control
    )
    assert (found.labelled, found.notes) == ([example], {})


@pytest.mark.parametrize(("labels", "notes"), [(["LOC", "PER"], []), ([], ["a span without a label (span left out)"])])
def test_a_span_with_two_labels_or_none(labels, notes):
    region = {"from_name": "ner", "type": "labels", "value": {"start": 0, "end": 4, "labels": labels}}
    found = read_tasks([{"id": 1, "data": {"text": "Rome"}, "annotations": [{"result": [region]}]}], LAYOUT)
    assert ([span.label for span in found.labelled[0].answer], list(found.notes)) == (labels, notes)


def test_what_is_learned_only_in_part_is_counted():
    assert ["two spans in one word" in note for note in read("[Anna|PER]s[ville|LOC]")[1].notes] == [True]
    assert read("[北|PER][京|LOC] [Anna|PER]-[Rome|LOC]")[1].notes == {}
    learned, found = read("[Anna|PER] left", others=[{"result": [], "updated_at": "2026"}, {"was_cancelled": True}])
    assert (learned, found.overruled) == ([[]], {0: [(Span(0, 4, "PER"),)]})
    assert ["annotators disagree" in note for note in found.notes] == [True]


def test_values_that_are_no_strings():
    found = read_tasks(
        [{"id": n, "data": {"text": v}} for n, v in enumerate(["", None, " ", [], 7, 7.0, 0, 1.5])], LAYOUT
    )
    assert ([e.text for e in found.pool], list(found.notes.values())) == (["7", "7", "0", "1.5"], [[0, 1, 2, 3]])


NAMES = st.text(st.characters(categories=["L", "N", "Zs", "P", "S"]), min_size=1, max_size=6).filter(
    lambda n: " > " not in n
)


@given(
    st.text(min_size=1).filter(str.strip),
    st.lists(NAMES, min_size=1, max_size=4, unique=True),
    st.booleans(),
    st.data(),
)
def test_every_result_fits_its_config_and_reads_back(text, names, aliased, data):
    tag = data.draw(st.sampled_from(["Labels", "Choices", "Taxonomy", "TextArea"]))
    stored = [f"a{n}" for n in range(len(names))] if aliased else names
    option = "Label" if tag == "Labels" else "Choice"
    options = "".join(
        f"<{option} value={quoteattr(n)} {f'alias={s!r}' * aliased}/>" for n, s in zip(names, stored, strict=True)
    )
    control = parse_config(f'<View><{tag} name="c" toName="t" choice="multiple">{options}</{tag}>{TEXT}</View>')
    if tag == "Labels":
        words = [(a, b) for a, b in token_offsets(text, "words").tolist() if text[a:b].isalnum()]
        answer = tuple(Span(a, b, data.draw(st.sampled_from(stored)), 0.5) for a, b in words)
    elif tag == "TextArea":
        answer = (Translation(text.strip()),)
    else:
        answer = tuple(sorted(data.draw(st.sets(st.sampled_from(stored)))))
    result = json.loads(json.dumps(write_result(answer, text, control)))
    for region in result:
        value = region["value"]
        assert (region["from_name"], region["to_name"], region["type"]) == ("c", "t", tag.lower())
        assert {*value.get("labels", ()), *value.get("choices", ()), *(p[0] for p in value.get("taxonomy", ()))} <= set(
            stored
        )
        assert tag != "Labels" or text[value["start"] : value["end"]] == value["text"]
    assert (
        read_tasks([{"id": 1, "data": {"text": text}, "annotations": [{"result": result}]}], control).labelled[0].answer
        == answer
    )


FRAMES = {
    "German": "Gestern ist [{}|PER] mit dem Zug nach Hause gefahren.",
    "Spanish": "Ayer llegó [{}|PER] a la ciudad con sus amigos.",
    "Arabic": "وصل [{}|PER] إلى المدينة أمس",
    "Japanese": "昨日[{}|PER]が駅に着きました。",
    "Thai": "เมื่อวาน[{}|PER]มาถึงสถานี",
}
PEOPLE = {
    "Arabic": "أحمد خالد سارة ليلى عمر يوسف فاطمة حسن مريم علي",
    "Japanese": "田中 佐藤 鈴木 山田 高橋 伊藤 中村 小林 加藤 吉田",
    "Thai": "สมชาย มานะ วิชัย นภา สมพร อนันต์ ประยูร มาลี ธนา สมใจ",
}


def sentences(language):
    names = PEOPLE.get(language, "Anna Jonas Lena Pablo Marta Felix Clara Hugo Nora Emil").split()
    return [marked_up(number, FRAMES[language].format(name)) for number, name in enumerate(names)]


def test_english_with_foreign_names_codes_or_a_few_foreign_texts_is_not_foreign():
    english = [example.text for example in TAGGED]
    assert not is_foreign(english + [example.text for example in sentences("German")])
    assert not any(
        map(is_foreign, ([], ["12"], ["Bayern München 2 Köln 1"] * 9, [f"AHU-{n} supply temp" for n in range(9)]))
    )
    assert all(is_foreign([example.text for example in sentences(language)]) for language in FRAMES)


@pytest.mark.slow
def test_a_pool_that_is_not_english_gets_a_multilingual_encoder_and_keeps_it(resources):
    learner, examples = Solo(SPANS, Settings(suggestions="always"), resources), {n: sentences(n) for n in FRAMES}
    learner.fit(TAGGED[:10])
    assert learner.model.pretrained == WORD_ENCODER
    learner.fit([example for own in examples.values() for example in own[:-1]])
    unseen = [own[-1] for own in examples.values()]
    assert learner.answers([example.text for example in unseen]) == [example.answer for example in unseen]
    restored = Solo(SPANS, Settings(suggestions="always"), resources)
    restored.restore(learner.snapshots())
    restored.fit(TAGGED[:10])
    assert learner.model.pretrained == restored.model.pretrained == MULTILINGUAL_ENCODER


def test_a_classifier_sees_the_language_in_its_unlabelled_pool(resources):
    learner = Solo(CLASSES, Settings(suggestions="always"), resources)
    labelled = [
        answered(1, "The team won the match.", ("Sports",)),
        answered(2, "The bank's profits rose.", ("Business",)),
    ]
    pool = ["球队赢得了比赛。", "Банк увеличил прибыль.", "Die Mannschaft hat das Spiel gewonnen."]
    learner.fit(labelled, pool)
    assert learner.answers(pool) == [("Sports",), ("Business",), ("Sports",)]


def test_booleans_and_numbers_as_strings():
    typed = parse_settings({"suggestions": "False", "threshold": "0.5", "queue_size": " 50 "})
    assert typed == Settings(suggestions="never", threshold=0.5, queue_size=50)
    assert parse_settings({"suggestions": True}).suggestions == "always"
