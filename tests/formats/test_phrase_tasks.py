"""What the answers in a phrase project mean to a classifier and to a tagger."""

from dataclasses import replace
from xml.etree.ElementTree import fromstring

from tests.several import FORM
from winnow.demo.projects import ENTITIES, TOPICS
from winnow.formats.studio.phrase_tasks import CANNOT_TELL, NONE, phrase_config, read_phrases


def task(number, phrase, *choices, skipped=False):
    result = [{"from_name": "classes", "to_name": "phrase", "type": "choices", "value": {"choices": list(choices)}}]
    annotation = {"result": result * bool(choices), "was_cancelled": skipped, "updated_at": f"{number:03}"}
    return {"id": number, "data": {"phrase": phrase}, "annotations": [annotation]}


UNTOLD = [task(3, "Jordan", CANNOT_TELL), task(4, "skipped", skipped=True), task(5, "blank"), task(6, "old", "Gone")]
OPEN = {"id": 7, "data": {"phrase": "open"}, "annotations": []}


def test_only_none_of_these_teaches_a_tagger_that_a_phrase_is_no_span():
    found = read_phrases([task(1, "Oslo", "LOC"), task(2, "Monday", NONE), *UNTOLD, OPEN], ENTITIES)
    assert {label.text: label.answer for label in found.answered} == {"Oslo": ("LOC",), "Monday": ()}
    assert [phrase.text for phrase in found.unsure] == ["Jordan", "skipped", "blank", "old"]
    assert [phrase.text for phrase in found.waiting] == ["open"]


def test_a_phrase_may_point_to_several_classes_and_cannot_tell_overrules_them():
    tasks = [task(1, "match fee", "Sports", "Business"), task(2, "trip", "Travel", CANNOT_TELL), *UNTOLD, OPEN]
    found = read_phrases(tasks, TOPICS)
    assert {label.text: label.answer for label in found.answered if label.answer} == {
        "match fee": ("Business", "Sports")
    }
    assert (len(found.answered), len(found.waiting)) == (6, 1)


def test_a_label_may_have_the_name_of_one_of_winnows_choices():
    labels = ("None of these", "Can't tell", '<b>"')
    choices = list(fromstring(phrase_config(replace(ENTITIES, labels=labels, titles=labels))).iter("Choice"))
    assert [choice.get("alias") or choice.get("value") for choice in choices] == [*labels, NONE, CANNOT_TELL]
    assert len({choice.get("value") for choice in choices}) == len({choice.get("hotkey") for choice in choices}) == 5


def test_classes_come_before_spans_and_the_classes_of_spans_take_no_phrases():
    assert [control.name for control in FORM.phrased] == ["topic", "who", "ner"]
