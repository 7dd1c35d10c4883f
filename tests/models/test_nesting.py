"""Spans that lie in, on or across others."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import SPANS, STRATEGIES, TAGGED, Solo, build_model, nested, overlapping
from winnow.core import storage
from winnow.core.knowledge import IMPORTED, Knowledge
from winnow.core.term_list import TermList
from winnow.core.types import Prediction, Region, Span, WinnowError
from winnow.models.tagging.nesting import MOST_LAYERS, Nesting, layers_of
from winnow.models.tagging.networks import FrozenEncoder
from winnow.settings import Settings

EXAMPLES = overlapping(110)
TAUGHT, UNSEEN = EXAMPLES[:80], EXAMPLES[80:]
TEXTS = [example.text for example in UNSEEN]
RELEASED = Path(__file__).parents[1] / "released/1/tagger/export/model.safetensors"
INSIDE = "We joined the [Bank of [Oslo|LOC]|ORG] today."


@pytest.fixture(scope="module")
def learner(resources):
    solo = Solo(SPANS, Settings(), resources)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FrozenEncoder, "recipe", replace(FrozenEncoder.recipe, least_steps=0))
        solo.fit(TAUGHT, TEXTS[:10])
    return solo


def read(spans, text, notes):
    return SPANS.kind.read([Region((s.label,), (s.start, s.end)) for s in spans], text, SPANS, notes)


@given(st.sets(st.tuples(st.integers(0, 20), st.integers(1, 6), st.sampled_from("AB")), max_size=9), st.booleans())
def test_layers_hold_each_span_once_and_no_overlap(drawn, from_inside):
    spans = [Span(start, start + length, label) for start, length, label in drawn]
    layers = layers_of(spans, from_inside)
    for layer in layers:
        characters = [place for span in layer for place in range(span.start, span.end)]
        assert len(characters) == len(set(characters))
    held = [span for layer in layers for span in layer]
    assert len(held) == len(set(held))
    assert set(held) == set(spans) or len(layers) == MOST_LAYERS


def test_every_span_is_read_and_those_too_deep_to_learn_are_named():
    spans, notes = [Span(0, 2 * words + 1, "ORG") for words in range(MOST_LAYERS + 1)], set()
    assert read([*spans[:0:-1], spans[1]], "a " * 9, notes) == tuple(spans[1:]) and not notes
    assert read(spans, "a " * 9, notes) == tuple(spans)
    assert notes == {"spans that overlap more than 4 deep (the longest are learned)"}


def test_spans_that_differ_by_a_stray_comma_are_one():
    (tidied,) = SPANS.kind.tidied([nested("in [[Oslo|LOC],|LOC] then")])
    assert tidied.answer == (Span(3, 7, "LOC"),)


def test_a_slip_or_a_teacher_does_not_make_a_flat_project_nested():
    one, imported = nested(INSIDE), [replace(example, origin=IMPORTED) for example in TAUGHT]
    assert Nesting.fitting([*TAGGED, one]) == Nesting.fitting([*TAGGED, *imported]) == Nesting()
    assert Nesting.fitting([*TAGGED[:20], one]) == Nesting(2, ("inside",))
    assert Nesting.fitting([*TAGGED[:3], *imported]) == Nesting(2, ("across", "inside", "same"))


def test_flat_labels_train_the_released_layers_whether_or_not_one_has_slipped(resources, monkeypatch):
    monkeypatch.setattr(FrozenEncoder, "recipe", replace(FrozenEncoder.recipe, epochs=1, least_steps=0))
    slipped, snapshots = nested(INSIDE), []
    for last in (slipped, replace(slipped, answer=slipped.answer[:1])):
        model = build_model(SPANS, Settings(), resources)
        model.fit([*TAGGED[:150], last], 0, [])
        snapshots.append(model.snapshot())
    (one, other), released = snapshots, storage.read_snapshots(RELEASED)["model"]
    assert one.facts.keys() == released.facts.keys() and one.arrays.keys() == released.arrays.keys()
    assert len(one.arrays["output.bias"]) == 1 + len(one.facts["labels"]) + len(one.facts["long_labels"])
    assert all(np.array_equal(one.arrays[name], other.arrays[name]) for name in one.arrays)


def test_a_missed_inner_span_lowers_the_score():
    truth = read(nested(INSIDE).answer, nested(INSIDE).text, set())
    assert SPANS.kind.score([truth], [truth[:1]]) == pytest.approx(200 / 3)


def test_each_way_of_overlapping_is_learned_and_suggested(learner):
    for found in (learner.answers(TEXTS), [suggestion.answer for suggestion in learner.suggest(TEXTS)]):
        assert np.mean([answer == example.answer for answer, example in zip(found, UNSEEN, strict=True)]) > 0.9


def test_a_whole_answer_is_no_surer_than_its_spans(learner):
    texts = [*TEXTS, *(example.text for example in TAGGED[:20])]
    answers = learner.model.whole_answers(texts)
    assert np.median([own.confidence for own in answers[: len(TEXTS)]]) > 0.8 > answers[-1].confidence
    assert all(own.confidence <= span.confidence + 1e-6 for own in answers for span in own.answer)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_texts_score_and_read_the_same_together_and_alone(learner, strategy):
    model, texts = learner.model, [TEXTS[0], "", *(example.text for example in TAGGED[:3])]
    alone = [model.uncertainty([text], strategy, 0)[0] for text in texts]
    readings = [model.read([text])[0].weights for text in texts[2:]]
    assert model.uncertainty(texts, strategy, 0) == pytest.approx(alone, abs=1e-3)
    for together, weights in zip(model.read(texts[2:]), readings, strict=True):
        assert together.weights == pytest.approx(weights, abs=1e-3)


def test_a_missing_span_is_disputed_in_any_layer(learner):
    right = nested(INSIDE)
    labels = [right, *(replace(right, answer=(span,)) for span in right.answer)]
    assert [own.confidence > 0.5 for own in learner.model.objections(labels)] == [False, True, True]


def test_an_update_moves_an_inner_span(learner, resources):
    model, label = build_model(SPANS, Settings(), resources), nested("They flew to [the port of [Lima|PER]|LOC].")
    model.restore(learner.model.snapshot())
    inner = label.answer[1]
    before = model.chances([label.text], [(inner,)])[0][inner]
    model.update([label], TAUGHT[:4])
    assert model.chances([label.text], [(inner,)])[0][inner] > 1.2 * before


def test_a_term_shares_its_words_only_where_the_tagger_nests(learner, tagger):
    example, knowledge = nested(INSIDE), Knowledge(terms=TermList([("Oslo", "LOC")]))
    assert learner.suggest([example.text], knowledge)[0].answer == example.answer
    imported = read(example.answer, example.text, set())
    assert [span.nested for span in imported] == [False, True]
    assert not any(span.nested for span in tagger.chances([example.text], [imported])[0])


def test_imported_spans_that_overlap_are_suggested_before_any_model(resources):
    example = nested(INSIDE)
    stored = SPANS.kind.from_plain(SPANS.kind.to_plain(example.answer))
    (shown,) = Solo(SPANS, Settings(), resources).suggest([example.text], Knowledge(imported={example.text: stored}))
    assert shown.answer == example.answer


def test_only_a_nested_tagger_is_stored_in_a_format_that_the_first_refuses(
    learner, tagger, resources, tmp_path, monkeypatch
):
    storage.write_snapshots(tmp_path / "nested", learner.snapshots())
    storage.write_snapshots(tmp_path / "flat", {"model": tagger.snapshot()})
    restored = Solo(SPANS, Settings(), resources)
    restored.restore(storage.read_snapshots(tmp_path / "nested"))
    assert restored.suggest(TEXTS) == learner.suggest(TEXTS)
    monkeypatch.setattr(storage, "_SNAPSHOT_FORMAT", 1)
    assert storage.read_snapshots(tmp_path / "flat")
    with pytest.raises(WinnowError, match="newer Winnow"):
        storage.read_snapshots(tmp_path / "nested")


@pytest.mark.parametrize(
    ("labelled", "suggested", "expected"),
    [
        (["[Bank of [Velm|LOC]|ORG]"], "the Bank of Velm", "the [Bank of [Velm|LOC]|ORG]"),
        (["[Bank of [Velm|LOC]|ORG]"], "to Velm", "to [Velm|LOC]"),
        (["[Bank of [Velm|LOC]|ORG]", "in [Velm|LOC]"], "[Velm Opera|ORG]", "[[Velm|LOC] Opera|ORG]"),
        (["[Bank of [Ossa|LOC]|ORG]", "in [Velm|LOC]"], "[Velm Opera|ORG]", "[Velm Opera|ORG]"),
        (["[Ossa|PER] left"], "Ossa of [[Velm|LOC] Opera|ORG]", "[Ossa|PER] of [[Velm|LOC] Opera|ORG]"),
        (["[Velm|PER] left"], "[[Velm|LOC] Opera|ORG]", "[[Velm|PER] Opera|ORG]"),
        (["no Velm here"], "[[Velm|LOC] Opera|ORG]", "[Velm Opera|ORG]"),
        (["[[Velm|LOC]|ORG] won"], "see [Velm|PER]", "see [[Velm|LOC]|ORG]"),
        (["[Velm|ORG] won"], "see [[Velm|LOC]|ORG]", "see [Velm|ORG]"),
        (["[[Velm|LOC]|ORG] won"], "see [Velm|LOC]", "see [[Velm|LOC]|ORG]"),
        (["[Bank of [Velm|LOC]|ORG]", "at the [Velm Opera|ORG]"], "a Velm Opera", "a [Velm Opera|ORG]"),
        (["[Bank of [Velm|LOC]|ORG]", "at the [Velm Opera|ORG]"], "to Velm", "to [Velm|LOC]"),
        (["[Bank of [Velm|LOC]|ORG]", "at the [Velm Opera|ORG]"], "Bank of Velm", "[Bank of [Velm|LOC]|ORG]"),
        (["at the [Velm Opera|ORG]", "[[Velm|LOC] Opera|ORG] won"], "a Velm Opera", "a [[Velm|LOC] Opera|ORG]"),
        (["at the [Velm Opera|ORG]"], "a [[Velm|LOC] Opera|ORG]", "a [Velm Opera|ORG]"),
        (["at the [Velm Opera|ORG]"], "[Bank of [Velm|LOC]|ORG]", "[Bank of [Velm|LOC]|ORG]"),
        (["[Ana [Berg|PER]|PER] left", "[Bo Berg|PER] came"], "[Cy Berg|PER]", "[Cy Berg|PER]"),
        (["[Dr [Ana Berg|PER]|PER]"], "see [Ana|PER] Berg", "see [Ana Berg|PER]"),
    ],
)
def test_memory_nests_what_people_or_the_model_have(labelled, suggested, expected):
    memory, label = SPANS.kind.new_memory(SPANS, Settings()), nested(suggested)
    for number, markup in enumerate(labelled):
        memory.learn(nested(markup, number))
    assert memory.recall(label.text, Prediction(label.answer, 0.5)).answer == nested(expected).answer
