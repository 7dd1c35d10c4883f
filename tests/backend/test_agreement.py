"""What status says of imported predictions and of terms."""

import re

import pytest

from tests.backend.test_released_state import released
from tests.samples import answered
from winnow.backend.state.facts import ImportedPredictions, Status
from winnow.backend.status import page, sentences
from winnow.backend.status.agreement import blind_check
from winnow.backend.status.report import project_status
from winnow.core.knowledge import Match
from winnow.core.types import Span, Translation
from winnow.kinds.classes import CLASSES
from winnow.kinds.spans import SPANS
from winnow.kinds.translation import TRANSLATION
from winnow.learning.vetting import rejections

ROME, ANNA = Span(0, 4, "LOC"), Span(5, 9, "PER")
SAME = (Translation("Der Hund schläft im Garten."),)


class Words:
    def __init__(self, **labels):
        self.labels = labels

    def matches(self, text):
        words = re.finditer(r"\w+", text)
        return [Match(*word.span(), self.labels[word[0]], word[0]) for word in words if word[0] in self.labels]


def labelled(*pairs):
    return [answered(number, text, answer) for number, (text, answer) in enumerate(pairs)]


def counts(terms):
    return [(one.term, one.label, one.rejected, one.accepted) for one in terms]


@pytest.mark.parametrize(
    ("kind", "people", "theirs", "said"),
    [
        (CLASSES, [("a",), ("b",), ("a",)], [("a",), ("a",)], "right on 1 of 2 evaluation tasks"),
        (
            SPANS,
            [(ROME, ANNA), (ROME,)],
            [(ROME,), (ANNA,)],
            "1 of their 2 spans were right, and they found 1 of the 3",
        ),
        (TRANSLATION, [SAME], [SAME], "score 100.0 of 100"),
        (CLASSES, [("a",)], [], "not known yet"),
    ],
)
def test_only_blind_tasks_that_have_a_prediction_count(kind, people, theirs, said):
    check = blind_check(kind, labelled(*zip("xyz", people, strict=False)), dict(zip("xyz", theirs, strict=False)))
    imported = ImportedPredictions(versions={"llm": 9}, tasks=9, passed_over={}, blind=check)
    assert said in sentences.imported_quality(imported)


def test_a_span_is_accepted_only_with_its_edges_and_its_label():
    answers = [(ROME,), (Span(0, 4, "PER"),), (Span(0, 9, "LOC"),), ()]
    texts = labelled(*(("Rome Anna", answer) for answer in answers), ("Rome Anna Oslo", (ROME, ANNA)))
    found = rejections(SPANS, texts, Words(Rome="LOC", Anna="PER", Oslo="LOC"))
    assert counts(found) == [("Anna", "PER", 4, 1), ("Rome", "LOC", 3, 2)]


def test_a_class_is_rejected_once_a_text_and_a_tie_is_no_rejection():
    texts = labelled(*[("card card fee", ("lost",))] * 2, *[("fee", ("cost",))] * 2, ("pin pin", ("lost",)))
    terms = Words(card="cost", fee="cost", pin="cost")
    assert counts(rejections(CLASSES, texts, terms)) == [("card", "cost", 2, 0)]
    assert rejections(TRANSLATION, labelled(*[("card", SAME)] * 2), terms) == []


def test_a_users_words_stay_text_on_the_page_and_on_a_terminal(tmp_path, winnow):
    folder, odd = released("tagger", tmp_path)[0], "<b>\x1b[2J"
    assert (project_status(folder).imported, project_status(folder).rejected_terms) == (None, [])
    status = folder.read(Status).model_dump()
    status["summary"] |= {
        "imported": {"versions": {odd: 2, "": 1}, "tasks": 3, "passed_over": {odd: 1}},
        "rejected_terms": [{"term": odd, "label": odd, "rejected": 3, "accepted": 1}],
        "knowledge_problems": [f"terms.csv, line 3: {odd}"],
    }
    folder.write(Status(**status))
    shown = page.render_project(project_status(folder), "")
    assert shown.count("&lt;b&gt;") == 5
    printed = winnow("status", folder.id, WINNOW_STATE_DIR=str(folder.state)).stdout
    assert ("\x1b" in printed, printed.count("<b>")) == (False, 5)
    assert "rejected 3 times, accepted 1" in printed
