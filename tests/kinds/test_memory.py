"""What people have answered amends the next suggestions."""

import pytest

from tests.kinds.toy_kind import Rated, Stars
from tests.samples import CLASSES, SPANS
from winnow.core.types import Document, Label, Prediction, Resources, Translation
from winnow.demo.projects import marked_up
from winnow.kinds import TRANSLATION
from winnow.kinds.base import Problem
from winnow.kinds.memory import mentions
from winnow.learning.team import Team
from winnow.settings import Settings

NONE = Prediction((), 0.0)


def of_spans(*markups, **settings):
    memory = SPANS.kind.new_memory(SPANS, Settings(**settings))
    for number, markup in enumerate(markups):
        memory.learn(marked_up(number, markup))
    return memory


def amends(memory, suggested, expected):
    label = marked_up(0, suggested)
    assert memory.recall(label.text, Prediction(label.answer, 0.5)).answer == marked_up(0, expected).answer


@pytest.mark.parametrize(
    ("labelled", "suggested", "expected"),
    [
        # Marked, relabelled, removed, and marked again
        (["[Velm|LOC] is old"], "😀 Velm, Velmont and Velm", "😀 [Velm|LOC], Velmont and [Velm|LOC]"),
        (["[Velm|LOC] is old"], "in [Velm|PER] with [Ossa|PER]", "in [Velm|LOC] with [Ossa|PER]"),
        (["to [Velm|LOC] by bus"] * 10 + ["[Velm|ORG] won"], "to [Velm|LOC] again", "to [Velm|ORG] again"),
        (["[Velm|LOC] is old"] * 10 + ["no Velm here"], "see [Velm|LOC]", "see Velm"),
        (["on Monday"], "[Monday|PER] came", "Monday came"),
        (["[Velm|LOC] is old", "no Velm here", "at [Velm|LOC]"], "Velm won", "[Velm|LOC] won"),
        (["Velm is old, and [Velm|LOC] is far"], "see Velm", "see [Velm|LOC]"),
        # Edges
        (["[Velm Bank|ORG] shut"], "in [Velm|LOC]", "in [Velm|LOC]"),
        (["[Velm Bank|ORG] in [Velm|LOC]"], "Velm or [Velm|LOC] Bank", "[Velm|LOC] or [Velm Bank|ORG]"),
        (["[Velm|LOC] is old"], "the [Velm Opera|ORG]", "the [Velm Opera|ORG]"),
        (["Mayor [Ossa|PER] spoke"], "ask [Mayor Ossa|PER]", "ask Mayor [Ossa|PER]"),
        (["[Ossa Velm|PER] left", "[Velm Savings Bank|ORG]"], "Ossa Velm Savings Bank", "Ossa [Velm Savings Bank|ORG]"),
        (["[北京|LOC]很大"], "我爱北京。", "我爱[北京|LOC]。"),
        (["[東京|LOC]へ", "[東京大学|ORG]の"], "東京大学と東京", "[東京大学|ORG]と[東京|LOC]"),
        # Case
        (["[Apple|ORG] grew"], "an apple for APPLE", "an apple for [APPLE|ORG]"),
        (["the [US|LOC] won", "tell us"], "Us and the US", "Us and the [US|LOC]"),
        (["a bush grew"], "[Bush|PER] spoke", "[Bush|PER] spoke"),
        (["fine [china|ORG]"], "[China|LOC] grew", "[China|LOC] grew"),
        # Context
        (["the river [Jordan|LOC] is dry", "[Jordan|PER] won"], "a river Jordan is", "a river [Jordan|LOC] is"),
        (["a [Velm|LOC]", "b [Velm|ORG]"] * 2, "in [Velm|LOC]", "in [Velm|LOC]"),
        (["a [Velm|LOC]", "b [Velm|ORG]"] * 2 + ["c [Velm|ORG]"], "in [Velm|LOC]", "in [Velm|ORG]"),
        (["it is up"] * 3 + ["watch [up|ORG] now"], "look up", "look up"),
    ],
)
def test_spans(labelled, suggested, expected):
    amends(of_spans(*labelled), suggested, expected)


def test_tokens_follow_the_setting():
    amends(of_spans("in [Velm|LOC]", split="spaces"), "Velm-based in Velm", "Velm-based in [Velm|LOC]")


def test_an_edit_is_the_newest_and_forgetting_uncovers_the_one_before():
    memory = of_spans("[Velm|LOC] and [Ossa|PER]", "[Velm|ORG] won")
    memory.learn(marked_up(0, "[Velm|PER] and Ossa"))
    amends(memory, "Ossa met Velm", "Ossa met [Velm|PER]")
    memory.forget(0)
    memory.forget(99)
    amends(memory, "[Ossa|PER] met Velm", "[Ossa|PER] met [Velm|ORG]")


def test_the_oldest_texts_make_room(monkeypatch):
    monkeypatch.setattr(mentions, "_KEPT_TOKENS", 4)
    amends(of_spans("[A|PER] ran", "[B|PER] ran", "[C|PER] ran"), "A, B, C", "A, [B|PER], [C|PER]")


@pytest.mark.parametrize(
    ("problem", "first", "second"), [(CLASSES, ("a",), ()), (Problem(Rated(), ()), (Stars(1),), (Stars(3),))]
)
def test_a_copy_gets_the_latest_answer(problem, first, second):
    memory, other = problem.kind.new_memory(problem, Settings()), Prediction(("b",), 0.6)
    memory.learn(Label(Document(1, "Card  lost"), first))
    memory.learn(Label(Document(2, "card lost"), second))
    assert memory.recall(" CARD\nlost", other).answer == second
    assert memory.recall("card lost again", other) == other
    memory.forget(2)
    assert memory.recall("card lost", other).answer == first


GREETING = ("Hello. How are you?", "Hallo. Wie geht's?")


@pytest.mark.parametrize(
    ("labelled", "text", "draft", "expected"),
    [
        ([GREETING], "hello.  How are you?", "Hi.", "Hallo. Wie geht's?"),
        ([GREETING], "How are you?", "", "Wie geht's?"),
        ([GREETING], "It rains.\nHow are you?", "Es regnet.\nWie bist du?", "Es regnet.\nWie geht's?"),
        ([GREETING], "It rains. Hello.", "", "It rains. Hallo."),
        ([GREETING], "It rains. Hello.", "Es regnet, hi.", "Es regnet, hi."),
        ([GREETING], "It rains.", "", ""),
        ([GREETING, ("Hello.", "Servus.")], GREETING[0], "", "Servus. Wie geht's?"),
        ([("Hello.", "Servus."), GREETING], "Hello.", "", "Hallo."),
        ([("Hello. Come in.", "Hallo, komm rein.")], "Hello.", "Hi.", "Hi."),
        ([("Hello.", "Servus."), ("Hello. Come in.", "Hallo, komm.")], "Hello. Come in.", "", "Hallo, komm."),
        ([("Right. Where? Right.", "Gut. Wo? Rechts.")], "Right. Where? Right.", "", "Gut. Wo? Rechts."),
        ([("Polish", "Polnisch"), ("polish", "polieren")], "Polish", "", "Polnisch"),
        ([("你好。", "Hello."), ("再见。", "Goodbye.")], "你好。再见。", "", "Hello. Goodbye."),
        ([("Stop! " + "Go on " * 20 + "now.", "Weiter " * 20 + "jetzt. Halt!")], "Stop!", "", ""),
    ],
)
def test_translations(labelled, text, draft, expected):
    memory = TRANSLATION.new_memory(Problem(TRANSLATION, ()), Settings())
    for number, (source, target) in enumerate(labelled):
        memory.learn(Label(Document(number, source), (Translation(target),)))
    recalled = memory.recall(text, Prediction((Translation(draft),), 0.5) if draft else NONE)
    assert recalled.answer == ((Translation(expected),) if expected else ())


@pytest.mark.parametrize(("setting", "shown"), [("auto", "[Velm|LOC]"), ("always", "[Velm|LOC]"), ("never", "Velm")])
def test_one_label_is_enough_without_a_model(setting, shown):
    learner = Team([SPANS], Settings(suggestions=setting), Resources(None)).lead
    (suggestion,) = learner.suggest(["Velm"], memory=of_spans("in [Velm|LOC]"))
    assert suggestion.answer == marked_up(0, shown).answer
