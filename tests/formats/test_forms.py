"""Several controls on one task: which are served, what each has been told, and one result for them all."""

import pytest

from tests.several import CONFIG, FORM, part, result_of, said
from winnow.core.types import Document, Label, Span, WinnowError
from winnow.formats.files.knowledge import load_knowledge
from winnow.formats.studio.forms import served_form
from winnow.formats.studio.omissions import omissions
from winnow.formats.studio.tasks import is_mostly_blank, read_for_all, read_untouched, together
from winnow.learning.handover import whole_answers
from winnow.learning.team import Team
from winnow.settings import Settings

TEXT = "Anna Berg left Acme for Oslo"
ANNA, ACME, OSLO = Span(0, 9, "PER"), Span(15, 19, "ORG"), Span(24, 28, "LOC")
TWO_TEXTS = """<View><Text name="q" value="$q"/><HyperText name="a" value="$a"/>
  <Choices name="kind" toName="q"><Choice value="who"/><Choice value="where"/></Choices>
  <HyperTextLabels name="ner" toName="a"><Label value="PER"/></HyperTextLabels></View>"""


def task(number, *results):
    annotations = [{"result": result, "updated_at": f"{number:03}"} for result in results]
    return {"id": number, "data": {"text": TEXT}, "annotations": annotations}


@pytest.mark.parametrize(
    ("settings", "is_new", "served", "left_out"),
    [
        ({}, False, "ner", "topic who alive"),
        ({}, True, "ner topic who alive", ""),
        ({"control": "all"}, False, "ner topic who alive", ""),
        ({"control": "topic"}, True, "topic", "ner who alive"),
        ({"control": "topic, ner,topic"}, False, "topic ner", "who alive"),
        ({"control": "all", "languages": "en-de"}, False, "note ner topic who alive", ""),
    ],
)
def test_the_setting_and_the_connection_choose_the_controls(settings, is_new, served, left_out):
    form = served_form(CONFIG, Settings(**settings), is_new)
    assert (form.names, list(form.left_out)) == (served.split(), left_out.split())


def test_a_controls_own_name_wins_and_a_wrong_list_is_refused():
    for name in ("all", "a,b"):
        assert served_form(CONFIG.replace('"who"', f'"{name}"'), Settings(control=name)).names == [name]
    for wanted, advice in (("ner,topik", "Did you mean topic"), ("topic,alive", "control=ner,alive"), ("ner,", "''")):
        with pytest.raises(WinnowError, match=advice):
            served_form(CONFIG, Settings(control=wanted))


def test_a_translators_second_text_area_is_named():
    config = CONFIG.replace("</View>", '<TextArea name="remark" toName="text"/></View>')
    form = served_form(config, Settings(languages="en-de"), True)
    assert omissions(config, form) == ["The TextArea control 'remark' is taken to be for comments."]


def test_a_setting_need_suit_only_one_control():
    FORM.check(Settings(model="fine-tuned", phrases=50))
    with pytest.raises(WinnowError, match="strategy=coverage is not for spans"):
        FORM.check(Settings(strategy="coverage"))


def test_a_hidden_control_was_not_asked_and_a_shown_one_may_be_empty():
    results = [result_of([ANNA], "Sports"), result_of([OSLO], "Sports"), result_of([ACME], "Travel")]
    each = read_for_all([task(number, result) for number, result in enumerate(results)], FORM)
    _, _, who, alive = ({label.id: label.answer for label in own.labelled} for own in each)
    assert who == {0: ("somebody",), 1: ()}
    assert alive == {0: (Span(0, 9, "yes"),), 1: (Span(24, 28, "no"),)}
    assert not any(own.notes or own.skipped or own.pool for own in each)
    joint = together(FORM, each).labelled[2].answer
    assert FORM.from_plain(FORM.to_plain(joint)) == joint and FORM.labels_of(joint) == ["ner: ORG", "topic: Travel"]


@pytest.mark.parametrize(("topic", "follows"), [(("Sports",), True), (("Travel",), False), ((), False)])
def test_a_follow_up_is_written_only_beside_its_condition(topic, follows):
    answers = [(), topic, ("somebody",), ()]
    assert bool(said(FORM.write(answers, Document(1, TEXT)), "who")) == follows
    assert FORM.asked(answers, Document(1, TEXT))[2] == (("somebody",) if follows else None)


def test_a_class_goes_onto_the_span_that_it_overlaps_most_if_it_is_asked_of_that():
    classes = Span(0, 4, "no", 0.9), Span(2, 9, "yes", 0.6), Span(15, 19, "no"), Span(20, 23, "no")
    result = FORM.write([(ANNA, ACME, OSLO), (), (), classes], Document(1, TEXT))
    ids = [region["id"] for region in said(result, "ner")]
    assert len(set(ids)) == 3
    assert said(result, "alive") == [
        part("alive", "choices", start=0, end=9, text="Anna Berg", choices=["yes"]) | {"id": ids[0]}
    ]


def test_an_answer_that_is_handed_over_is_written_just_as_it_is_audited(resources):
    document, berg = Document(1, TEXT), Span(5, 9, "PER")
    moved = FORM.asked([(ANNA, berg), ("Travel",), (), (Span(0, 4, "yes"),)], document)
    hidden = FORM.joined([(ANNA,), ("Travel",), ("somebody",), ()])  # as a person's result may hold it
    team = Team(FORM.problems, Settings(), resources)
    (copied,) = whole_answers(team, FORM, [document], [Label(document, hidden)])
    for stored in (FORM.joined(moved), copied.answer):
        assert FORM.joined(FORM.read(FORM.write(FORM.split(stored), document), document, set())) == stored


def test_controls_on_different_texts_each_keep_their_own():
    form = served_form(TWO_TEXTS, Settings(control="all"))
    data = [{"q": "Who?", "a": "<b>Dr</b> Anna"}, {"q": "Who?", "a": "<p>Bo</p>"}, {"a": "Cy"}, {}]
    found = read_untouched([{"id": number, "data": own} for number, own in enumerate(data)], form)
    assert [one.texts for one in found.pool] == [("Who?", "Dr Anna"), ("Who?", "Bo"), ("", "Cy")]
    assert [*found.notes.values()] == [[3], [3]]
    answers = [("who",), (Span(3, 7, "PER"),)]
    result = form.write(answers, found.pool[0])
    assert result[1]["value"]["text"] == "Anna" and form.read(result, found.pool[0], set()) == answers
    assert not said(form.write([("who",), ()], found.pool[2]), "kind")  # it has no text to go by


def test_two_pages_that_read_alike_keep_their_own_offsets():
    tags = '<HyperText name="{0}" value="${0}"/><Labels name="in_{0}" toName="{0}"><Label value="PER"/></Labels>'
    form = served_form(f"<View>{tags.format('a')}{tags.format('b')}</View>", Settings(control="all"))
    document = form.document(1, {"a": "<p>Dr Anna</p>", "b": "<p>Dr    Anna</p>"})
    result = form.write([(Span(3, 7, "PER"),)] * 2, document)
    assert [region["value"]["globalOffsets"]["start"] for region in result] == [3, 6]


@pytest.mark.parametrize(
    ("answered", "is_blank"), [(range(30), False), (range(0, 30, 3), True), (range(18, 30), False)]
)
def test_a_control_that_people_have_lately_passed_over(answered, is_blank):
    whole = result_of([ANNA], "Travel")
    tasks = [task(number, whole if number in answered else said(whole, "ner")) for number in range(30)]
    _, topic, who, _ = read_for_all(tasks, FORM)
    assert is_mostly_blank(topic, tasks) == is_blank and not is_mostly_blank(who, tasks)


def test_one_file_of_terms_serves_them_all(tmp_path):
    (path := tmp_path / "terms.csv").write_text("label,term\nLOC,Oslo\nBusiness,Acme\n")
    known = [load_knowledge(control, Settings(terms=str(path)), FORM.vocabulary).terms for control in FORM.controls]
    assert [own and [match.term for match in own.matches(TEXT)] for own in known] == [["Oslo"], ["Acme"], None, None]
    path.write_text("label,term\nLOK,Oslo\n")
    with pytest.raises(WinnowError, match="Did you mean LOC"):
        load_knowledge(FORM.controls[1], Settings(terms=str(path)), FORM.vocabulary)
