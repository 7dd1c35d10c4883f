import pytest

from tests.samples import CLASSES, CLASSIFIED, NAMELESS, Solo, answered, unlabelled
from winnow import kinds
from winnow.core.knowledge import NOTHING, Knowledge
from winnow.core.types import Span, WinnowError
from winnow.kinds.base import Problem
from winnow.models.encoders import hub
from winnow.settings import Settings
from winnow.teachers.names import Names, NameSpans, spelled_out

TEXTS, TEST = [example.text for example in CLASSIFIED[:380]], CLASSIFIED[380:]


@pytest.fixture
def taught(resources):
    def fit(knowledge, labels=(), problem=CLASSES, texts=TEXTS):
        learner = Solo(problem, Settings(), resources)
        learner.fit(labels, texts, knowledge=knowledge)
        return learner

    return fit


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("card_arrival", "card arrival"),
        ("lostOrStolen", "lost or stolen"),
        ("Sci/Tech", "sci tech"),
        ("Animal > Cat", "animal, cat"),
        ("Cat", "cat"),
        ("体育", "体育"),
        *((name, None) for name in ("B", "7", "LABEL_3", "Class B", "cat12", "**", "Yes", "not_relevant")),
    ],
)
def test_a_name_as_words(name, words):
    assert spelled_out(name) == words


def test_names_alone_classify_order_and_suggest(taught):
    learner = taught(NOTHING)
    assert learner.evaluate(TEST) > 80
    picked = {pick.id for pick in learner.choose([], unlabelled(TEST), 8).picks if pick.reason == "rare"}
    assert {example.answer for example in TEST if example.id in picked} == {(label,) for label in CLASSES.labels}
    shown = [(one.answer, e.answer) for one, e in zip(learner.suggest(TEXTS), CLASSIFIED, strict=False) if one.answer]
    assert sum(guess == truth for guess, truth in shown) > 0.8 * len(shown) > 0.4 * len(TEXTS)


def test_descriptions_stand_in_for_names_that_say_nothing(taught):
    assert not taught(NAMELESS).trained
    described = {
        "Sports": "Matches, teams and athletes",
        "Business": "Companies, markets and money",
        "Science": "Research and discoveries",
        "Travel": "Holidays, flights and hotels",
    }
    assert taught(Knowledge(NAMELESS.names, described)).evaluate(TEST) > 80


def test_people_overrule_names_that_mislead(taught):
    swapped = Knowledge(names=dict(zip(CLASSES.labels, CLASSES.labels[::-1], strict=True)))
    assert taught(swapped).evaluate(TEST) < 10
    assert taught(swapped, CLASSIFIED[:40]).evaluate(TEST) > taught(NAMELESS, CLASSIFIED[:40]).evaluate(TEST) - 1


def test_a_rare_class_without_an_example_is_sought_by_its_name(taught):
    common = [example for example in CLASSIFIED if example.answer != ("Travel",)]
    travel, found = [example for example in CLASSIFIED if example.answer == ("Travel",)], 0
    for rare in (travel[:4], travel[4:8], travel[8:12]):  # one pool alone turns on the features' last digits
        pool = unlabelled([*common[30:], *rare])
        learner = taught(NOTHING, common[:30], texts=[document.text for document in pool])
        found += len({pick.id for pick in learner.choose(common[:30], pool, 40).picks} & {e.id for e in rare})
    assert found >= 5  # of 12; chance finds 1.4


def long_documents():
    by_topic = [[e.text for e in CLASSIFIED if e.answer == (label,)] for label in CLASSES.labels]
    return [
        answered(0, " ".join(texts[first : first + 12]), (label,))
        for label, texts in zip(CLASSES.labels, by_topic, strict=True)
        for first in range(0, 84, 6)
    ]


def test_names_classify_long_documents_by_their_words(taught):
    documents = long_documents()
    learner = taught(NOTHING, texts=[document.text for document in documents])
    assert learner.model.pretrained is None
    assert learner.evaluate(documents) > 80


def test_long_documents_still_need_no_download(taught, monkeypatch):
    def refuse(name, *_):
        raise WinnowError(f"Cannot download the model {name}")

    monkeypatch.setattr(hub, "fetch", refuse)
    documents = long_documents()
    texts = [document.text for document in documents]
    assert not any(one.answer for one in taught(NOTHING, texts=texts).suggest(texts))
    assert taught(NOTHING, documents[::4], texts=texts).evaluate(documents) > 90


def test_names_without_a_pool_teach_nothing(taught):
    assert not taught(NOTHING, problem=Problem(kinds.CLASSES, ("fruit", "pet")), texts=[]).trained


def test_of_very_many_labels_only_those_in_use_are_named():
    labels = [f"kind{number} of thing" for number in range(301)]
    classes, spans = (teacher(labels, NOTHING) for teacher in (Names, NameSpans))
    assert [label.answer for label in classes.teach(None, [answered(0, "it", (labels[7],))], [], 0)] == [(labels[7],)]
    (taught,) = spans.teach(None, [answered(0, "it", (Span(0, 2, labels[7]),))], [], 0)
    assert (taught.text, taught.answer) == ("kind 7 of thing", (Span(0, 15, labels[7]),))


def test_one_of_several_classes_that_nobody_chooses_gets_no_texts(taught):
    problem = Problem(kinds.CLASSES, (*CLASSES.labels, "Cookery"), multiple=True)
    learner = taught(NOTHING, [*CLASSIFIED[:40], answered(0, "Nothing at all.", ())], problem)
    assert not any("Cookery" in answer for answer in learner.answers([example.text for example in TEST]))
