from collections import Counter

import numpy as np
import pytest

from tests.samples import CLASSES, CLASSIFIED, NAMELESS, SPANS, TAGGED, Solo, answered, documents
from winnow.core.knowledge import Knowledge
from winnow.core.term_list import TermList
from winnow.core.types import Span
from winnow.settings import Settings
from winnow.teachers.spans import ImportedSpans, _whole_names, all_but, earned
from winnow.teachers.term_spans import TermSpans


class Ready:
    def unprepared(self, texts):
        return []


def taught(terms, texts, known=()):
    labels = TermSpans(TermList(terms), "words").teach(Ready(), known, documents(texts), 0)
    return sorted(labels, key=lambda label: label.id)


def unknown(label):
    return "".join(
        c if all(at not in part for part in label.covers) else " " for at, c in enumerate(label.text)
    ).split()


def test_a_name_outside_the_list_is_unknown_and_a_match_grows_to_the_whole_name():
    (label,) = taught([("Curie", "PER")], ["The prize went to Marie Curie in Oslo.", "Nothing here."])
    assert (label.answer, unknown(label)) == ((Span(18, 29, "PER"),), ["Oslo"])


def test_a_term_with_two_labels_teaches_neither():
    (label,) = taught([("Jordan", "PER"), ("Jordan", "LOC"), ("Oslo", "LOC")], ["we saw Jordan in Oslo"])
    assert (label.answer, unknown(label)) == ((Span(17, 21, "LOC"),), ["Jordan"])


def test_each_label_and_each_of_its_terms_weigh_the_same():
    texts = [*(f"in Oslo {n}" for n in range(4)), "in Rome", "with Anna"]
    weights = [label.weight for label in taught([("Oslo", "LOC"), ("Rome", "LOC"), ("Anna", "PER")], texts)]
    assert weights == pytest.approx([3 / 8] * 4 + [3 / 2, 3])


def test_a_source_earns_its_weight_and_fades():
    assert [earned(0, 0), earned(97, 97), earned(67, 97), earned(47, 97)] == pytest.approx([1, 1, 1 / 4, 0])
    right, wrong = ([answered(n, f"Oslo {n}", (Span(0, 4, name),)) for n in range(50)] for name in ("LOC", "PER"))
    assert [label.weight for label in taught([("Oslo", "LOC")], ["in Oslo"], right)] == [0.5]
    assert taught([("Oslo", "LOC")], ["in Oslo"], wrong) == []
    imported = ImportedSpans({label.text: label.answer for label in right} | {"in Oslo": (Span(3, 7, "LOC"),)})
    weights = [
        [x.weight for x in imported.teach(Ready(), known, documents(["in Oslo"]), 0)] for known in (right, wrong)
    ]
    assert weights == [[0.8], []]


def test_the_rest_of_a_text():
    assert all_but("0123456789", [(6, 10), (0, 2), (1, 3)]) == (range(3, 6),)


def test_spans_that_touch_are_one_name():
    parts = [Span(0, 1, "LOC", 0.6), Span(2, 3, "LOC", 0.7), Span(9, 14, "ORG", 0.9), Span(15, 20, "PER", 0.6)]
    assert _whole_names("U.S. and Rolls-Royce", parts) == [Span(0, 4, "LOC"), Span(9, 20, "ORG")]


def test_a_tagger_finds_names_that_are_not_on_the_list(resources):
    counts = Counter((e.text[span.start : span.end], span.label) for e in TAGGED[:380] for span in e.answer)
    listed = [term for label in SPANS.labels for term in [t for t, _ in counts.most_common() if t[1] == label][:10]]
    learner, test = Solo(SPANS, Settings(), resources), TAGGED[380:]
    learner.fit([], [example.text for example in TAGGED[:380]], knowledge=Knowledge(terms=TermList(listed)))
    found = [
        span in answer
        for example, answer in zip(test, learner.answers([e.text for e in test]), strict=True)
        for span in example.answer
        if (example.text[span.start : span.end], span.label) not in listed
    ]
    assert np.mean(found) > 0.5


@pytest.mark.parametrize("labels", [CLASSES.labels, CLASSES.labels[:1]])
def test_terms_classify_texts_that_hold_none_of_them(resources, labels):
    words = {
        "Sports": "match coach",
        "Business": "shares profit",
        "Science": "researchers study",
        "Travel": "hotel beach",
    }
    terms = TermList([(word, label) for label in labels for word in words[label].split()])
    learner, others = Solo(CLASSES, Settings(), resources), [e for e in CLASSIFIED[380:] if not terms.matches(e.text)]
    # One class has nothing to be told from, until people have shown the others.
    known = [e for e in CLASSIFIED[:12] if e.answer[0] not in labels]
    learner.fit(known, [e.text for e in CLASSIFIED[12:380]], knowledge=Knowledge(NAMELESS.names, terms=terms))
    assert learner.evaluate(others) > 60
