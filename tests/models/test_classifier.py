import json
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from scipy import sparse

from tests import samples
from tests.samples import CLASSES, CLASSIFIED, JUDGE, NAMELESS, STRATEGIES, Solo, answered, unlabelled
from winnow import kinds
from winnow.core import storage
from winnow.core.types import WinnowError
from winnow.formats.studio.config import parse_config
from winnow.formats.studio.results import write_result
from winnow.formats.studio.tasks import read_tasks
from winnow.kinds.base import Problem
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.models.classification import thresholds
from winnow.selection import phrases
from winnow.selection.terms import pool_terms, terms_of
from winnow.settings import Filter, Settings
from winnow.simulation.asking import ask
from winnow.simulation.judge import BlindJudge
from winnow.teachers.phrases import Phrases
from winnow.teachers.waves import next_phrases

TEXTS, TEST = [example.text for example in CLASSIFIED[:380]], CLASSIFIED[380:]
NAMES = CLASSES.labels
TICKS = {
    "Sports": ["match", "coach", "season"],
    "Business": ["shares", "profit", "bank"],
    "Science": ["researchers", "study", "telescope"],
    "Travel": ["hotel", "flight", "beach"],
}
TICKED = [answered(0, phrase, (label,)) for label, some in TICKS.items() for phrase in some]


@pytest.fixture
def fitted(resources):
    def fit(labelled, ticked=(), problem=CLASSES, texts=TEXTS, **settings):
        learner = Solo(problem, Settings(**settings), resources)
        learner.fit(labelled, texts, ticked, NAMELESS)  # the names alone would pass most of these tests
        return learner

    return fit


def test_a_dozen_phrases_classify_texts_that_hold_none_of_them(fitted):
    others = [e for e in TEST if not {phrase.text for phrase in TICKED} & set(terms_of(e.text))]
    learner = fitted([], TICKED)
    assert learner.suggests
    assert learner.evaluate(others) > 70


def test_phrases_and_documents_train_one_classifier(fitted):
    documents = [example for example in CLASSIFIED if example.answer == ("Travel",)][:15]
    no_travel = [phrase for phrase in TICKED if phrase.answer != ("Travel",)]
    assert fitted([], no_travel).missing_labels(Lesson([], [Phrases(CLASSES.labels, no_travel)])) == ["Travel"]
    predicted = fitted(documents, no_travel).model.predict([example.text for example in TEST])
    assert {prediction.answer for prediction in predicted} == {(label,) for label in CLASSES.labels}


@pytest.mark.parametrize("ticked", [[], [replace(phrase, answer=()) for phrase in TICKED], TICKED[:3]])
def test_without_two_classes_it_keeps_exploring(fitted, ticked):
    sports = [example for example in CLASSIFIED if example.answer == ("Sports",)][:10]
    learner = fitted(sports, ticked)
    assert {pick.reason for pick in learner.choose(sports, unlabelled(TEST), 5).picks} == {"diverse"}
    assert learner.missing_labels(Lesson(sports, [Phrases(CLASSES.labels, ticked)])) == [
        "Business",
        "Science",
        "Travel",
    ]


def test_phrases_that_the_pool_no_longer_holds_are_harmless(fitted):
    learner = fitted([], TICKED, texts=["nothing here", "nor here"])
    assert len(learner.choose([], unlabelled(TEST), 5).picks) == 5
    assert not any(prediction.answer for prediction in learner.suggest(TEXTS[:5]))


@pytest.mark.parametrize(
    "settings", [{"strategy": name} for name in STRATEGIES] + [{"filter": name} for name in get_args(Filter)], ids=str
)
@pytest.mark.usefixtures("short_training")
def test_every_strategy_and_filter_picks_doubtful_texts(fitted, settings):
    learner, pool = fitted(CLASSIFIED[:40], suggestions="never", **settings), unlabelled(CLASSIFIED[40:240])
    picked = {pick.id for pick in learner.choose(CLASSIFIED[:40], pool, 10).picks}
    confidences = np.array([prediction.confidence for prediction in learner.model.predict([e.text for e in pool])])
    assert len(picked) == 10
    assert confidences[[example.id in picked for example in pool]].mean() < np.quantile(confidences, 0.3)


def test_several_classes_a_text_and_storage(fitted, resources, tmp_path):
    problem = Problem(kinds.CLASSES, ("fruit", "pet", "unused"), multiple=True)
    parts = {"": (), "an apple": ("fruit",), "a dog": ("pet",), "an apple and a dog": ("fruit", "pet")}
    examples = [
        answered(0, f"{who} saw {what}", answer) for who in ["We", "They", "I", "You"] for what, answer in parts.items()
    ]
    storage.write_snapshots(tmp_path / "model", fitted(examples, problem=problem, texts=[]).snapshots())
    restored = Solo(problem, Settings(), resources)
    restored.restore(storage.read_snapshots(tmp_path / "model"))
    texts = [f"She saw {what}" for what in parts]
    assert [prediction.answer for prediction in restored.model.predict(texts)] == list(parts.values())
    assert restored.model.uncertainty(texts, "margin", 0).shape == (4,)


def test_a_second_class_is_given_where_the_config_allows_it_before_any_label_has_one(fitted):
    mixed = [
        answered(0, f"{one.text} {other.text}", tuple(sorted(one.answer + other.answer)))
        for one, other in zip(TEST[:40], TEST[::-1], strict=False)
        if one.answer != other.answer
    ]
    labelled = [example for name in NAMES for example in [e for e in CLASSIFIED if e.answer == (name,)][:3]]
    right = {}
    for multiple in (False, True):
        learner = fitted(labelled, problem=replace(CLASSES, multiple=multiple), suggestions="never")
        found = zip(mixed, learner.answers([example.text for example in mixed]), strict=True)
        right[multiple] = [answer == example.answer for example, answer in found if len(answer) > 1]
    assert not right[False]
    assert sum(right[True]) >= 2 and np.mean(right[True]) > 0.5


def test_allowing_several_classes_costs_nothing_while_people_mostly_choose_one(fitted):
    odd = [answered(0, "The match made the club a profit.", ("Business", "Sports")), answered(0, "qwerty asdf", ())]
    single, several = (
        fitted([*CLASSIFIED[:80], *more], problem=replace(CLASSES, multiple=bool(more)), suggestions="never")
        for more in ([], odd)
    )
    assert several.evaluate(TEST) > single.evaluate(TEST) - 1
    assert np.mean([len(answer) == 1 for answer in several.answers([e.text for e in TEST])]) > 0.95
    assert several.answers([odd[1].text]) == [()]
    assert several.model.objections(odd[1:])[0].confidence == 0


def without_science(example):
    return replace(example, answer=() if example.answer == ("Science",) else example.answer)


def test_a_rare_class_is_found_without_being_made_likelier_than_it_is(fitted):
    travel, others = (
        [without_science(e) for e in CLASSIFIED[:380] if (e.answer == ("Travel",)) is own] for own in (True, False)
    )
    texts = [example.text for example in (*others[100:], *travel[2:14])]
    model = fitted([*others[:100], *travel[:2]], problem=replace(CLASSES, multiple=True), texts=texts).model
    found = [chances.get("Travel") for chances in model.chances(texts, [()] * len(texts))]
    of_travel = [chance for chance in found[-12:] if chance]
    assert len(of_travel) >= 6 and np.mean([*map(bool, found[:-12])]) < 0.1
    assert np.median(of_travel) < 0.5


def test_thresholds_suit_new_texts_when_every_text_is_labelled(fitted):
    labelled, new = ([*map(without_science, some)] for some in (CLASSIFIED[:60], TEST))
    learner = fitted(labelled, problem=replace(CLASSES, multiple=True), texts=[], suggestions="never")
    assert learner.evaluate(new) > 88


def test_thresholds_by_hand():
    chances = np.array([[0.8, 0.1, 0.1], [0.6, 0.06, 0.1], [0.1, 0.04, 0.1], [0.1, 0.0, 0.1], [0.0, 0.0, 0.1]])
    # The first class does best with two texts: F1 is 2.8 / 3.6. The second is to get half the pool, or more
    # where its F1 is known to be low: as much as may be, three quarters.
    assert thresholds.of_each(chances, np.array([0.1, 0.5, 0]), True) == pytest.approx([1.4 / 3.6, 0, 0.5])
    assert thresholds.of_each(chances, np.array([0.1, 0.5, 0]), False) == pytest.approx([0.5, 0.04, 0.5])
    of_a_second = [thresholds.of_a_second(None, np.ones(1), np.ones(count))[0] for count in (0, 20, 2000)]
    assert of_a_second == pytest.approx([1 / 3, 5 / 12, 1 / 2], abs=2e-3)


@pytest.mark.parametrize("encoder", [None, "sentence-transformers/all-MiniLM-L6-v2"])
def test_long_documents_are_read_to_their_end(fitted, encoder):
    def document(ending, filler=150):
        return "the meeting began on time . " * filler + ending * 5

    examples = [answered(0, document(f"{p.text} news . ", 100 + n), p.answer) for n, p in enumerate(TICKED[:6:3] * 2)]
    model = fitted(examples, texts=[], encoder=encoder, suggestions="never").model
    predicted = model.predict([document("shares fell . ", 101), document("match won . ", 101)])
    assert [prediction.answer for prediction in predicted] == [("Business",), ("Sports",)]


def wave(names, texts, count, resources, *asked):
    so_far = Phrases(CLASSES.labels[: len(names)], *asked)
    return next_phrases(list(names), [], samples.documents(texts), so_far, count, resources)


def test_phrases_can_be_judged_follow_the_class_names_and_never_repeat(resources):
    first = wave(NAMES, TEXTS, 20, resources)
    assert first == wave(NAMES, TEXTS, 20, resources)
    assert {label for phrase in first for label in JUDGE(phrase)} == set(CLASSES.labels)
    ticked = [answered(0, phrase, JUDGE(phrase)) for phrase in first[:15]]
    rest = wave(NAMES, TEXTS, 10_000, resources, ticked, samples.documents(first[15:]))
    assert len({*first, *rest}) == len(first) + len(rest) < 10_000
    assert not {"the", "of the", "in", "2"} & set(rest)


def test_phrases_alone_find_the_classes_where_names_say_nothing(resources):
    team, pool = Team([CLASSES], Settings(), resources), samples.documents(TEXTS)
    curve, asked = ask(team, pool, TEST, lambda question: JUDGE(question.phrase), 100, NAMELESS)
    assert {label for answer in asked.told for label in answer} == set(CLASSES.labels)
    assert curve[-1].score > 75
    assert curve[-1].tokens < 14 * 100


def test_a_phrase_is_worth_asking_if_its_texts_are_doubted_and_yet_lean_one_way():
    sure, leaning, even = np.repeat([[0.99, 0.01], [0.8, 0.2], [0.5, 0.5]], 20, axis=0).reshape(3, 20, 2)
    presence = sparse.csr_matrix(np.eye(3).repeat(20, axis=0))
    worth = phrases.worth(presence, np.vstack([sure, leaning, even]), np.array([True, True]))
    assert worth.argmax(axis=0).tolist() == [1, 1] and worth[1, 0] > 3 * worth[1, 1]


@pytest.mark.parametrize("texts", [[], ["only one text"], ["!!", "??"]])
def test_a_pool_without_phrases_gets_a_message(resources, texts):
    with pytest.raises(WinnowError, match="Import more texts"):
        wave(NAMES, texts, 10, resources)


def test_text_without_spaces_has_phrases_and_contexts(resources):
    texts = ["今天足球比赛很精彩", "明天没有足球", "股票又跌了", "他买了股票"]
    chosen = wave(["体育", "财经"], texts, 10, resources)
    assert sorted(chosen) == ["股票", "足球"]
    assert phrases.contexts(pool_terms(texts), ["股票"]) in [[(text,)] for text in texts[2:]]


def test_a_phrase_crosses_neither_punctuation_nor_markup():
    assert terms_of("Good film;<br />bad end") == ["good", "film", "good film", "bad", "end", "bad end"]


def test_the_blind_judge_by_hand():
    def judge(*counts):
        problem = Problem(kinds.CLASSES, tuple("abc"[: len(counts)]))
        texts = [
            answered(0, f"cue {c}{n}", (c,)) for c, count in zip("abc", counts, strict=False) for n in range(count)
        ]
        return BlindJudge(problem, texts)("cue")

    assert [judge(4, 0), judge(4, 1), judge(4, 2), judge(1, 1, 3), judge(2, 1, 3)] == [(), ("a",), (), ("c",), ()]


def test_macro_f1_by_hand():
    assert kinds.CLASSES.score([("a",), ("a",), ("b",)], [("a",), ("b",), ("b",)]) == pytest.approx(200 / 3)


def test_a_taxonomy_is_served_as_its_leaves():
    control = parse_config(
        '<View><Text name="t" value="$text"/><Taxonomy name="x" toName="t"><Choice value="Animal">'
        '<Choice value="Cat" alias="c"/><Choice value="Dog"/></Choice><Choice value="Plant"/></Taxonomy></View>'
    )
    assert control.labels == ("Animal > c", "Animal > Dog", "Plant")
    leaf, branch = (write_result((label,), "text", control) for label in ("Animal > c", "Animal"))
    assert leaf[0]["value"] == {"taxonomy": [["Animal", "c"]]}
    found = read_tasks(
        [{"id": 1, "data": {"text": "x"}, "annotations": [{"result": r}]} for r in (leaf, branch)], control
    )
    assert ([example.answer for example in found.labelled], len(found.notes)) == ([("Animal > c",)], 1)


@pytest.mark.usefixtures("short_training")
@pytest.mark.slow
def test_rank_and_simulate_take_a_table(winnow):
    rows = [f"{example.answer[0]}\t{example.text}" for example in CLASSIFIED]
    repeated = [f"{row} ({copy})" for row in rows[:380] for copy in range(3)]  # the judge wants five texts a phrase
    Path("train.tsv").write_text("\n".join(["label\ttext", *repeated]))
    Path("test.tsv").write_text("\n".join(["label\ttext", *rows[380:]]))
    Path("some.tsv").write_text("\n".join(["label\ttext", *rows[:60], *(f"\t{example.text}" for example in TEST)]))
    first = json.loads(winnow("rank", "some.tsv", "--top", 1, "--set", "suggestions=always").stdout)
    assert first["result"][0]["value"]["choices"][0] in CLASSES.labels
    options = ["--methods", "phrases,default,random", "--budget", 60, "--seeds", 1, "--until", 0.06, "--json", "o.json"]
    assert winnow("simulate", "train.tsv", "--test", "test.tsv", *options).exit_code == 0
    by_phrases = json.loads(Path("o.json").read_text())["runs"][0]["curve"]
    assert [point["examples"] for point in by_phrases] == [50, 60]
    assert by_phrases[-1]["score"] > 60


def test_phrases_for_one_class_do_not_swamp_the_documents(fitted):
    alone, with_phrases = (fitted(CLASSIFIED[:80], ticked, suggestions="never") for ticked in ([], TICKED[:3]))
    assert with_phrases.evaluate(TEST) > alone.evaluate(TEST) - 3


@pytest.mark.parametrize(
    ("text", "phrase"),
    [("我的iPhone手机坏了", "iphone"), ("error_code timeout_db", "timeout"), ("배송 빠르고", "배송")],
)
def test_a_phrase_is_found_in_its_contexts_in_any_script(text, phrase):
    terms = pool_terms([text, f"{text}!"])
    assert phrase in [terms.names[number] for number in phrases.judgeable(terms)]
    assert phrases.contexts(terms, [phrase])[0][0].startswith(text)


def test_simulate_refuses_a_single_class(winnow):
    Path("one.csv").write_text("label,text\na,one text\na,another\n")
    assert "at least two" in winnow("simulate", "one.csv", "--test", "one.csv").stderr


def documents(counts, cues=14, seed=0):
    """Long texts of random words, among which `cues` for each of their classes come from that class's own."""
    rng = np.random.default_rng(seed)

    def text(answer):
        words = [f"w{number}" for number in rng.integers(3000, size=130)]
        words += [f"{label}{number}" for label in answer for number in rng.integers(150, size=cues)]
        return " ".join(rng.permutation(words))

    return [answered(0, text(answer), tuple(answer)) for answer, count in counts.items() for _ in range(count)]


@pytest.mark.parametrize(
    ("labelled", "pool"),
    [
        ({"a": 45, "b": 20}, {"a": 150, "b": 150}),
        ({"a": 90, "b": 15}, {"a": 270, "b": 30}),
        ({"a": 50, "b": 25, "c": 15}, {"a": 100, "b": 100, "c": 100}),
        ({"": 50, "a": 20, "b": 15, "ab": 5}, {"": 150, "a": 60, "b": 60, "ab": 30}),
    ],
    ids=["even pool", "uneven pool", "three classes", "several a text"],
)
def test_uneven_labels_do_not_give_every_long_document_the_commonest_class(fitted, labelled, pool):
    problem, unseen = Problem(kinds.CLASSES, ("a", "b", "c"), multiple="" in pool), documents(pool, seed=1)
    learner = fitted(documents(labelled), problem=problem, texts=[e.text for e in unseen], suggestions="never")
    assert learner.evaluate(unseen) > 75


def test_uneven_labels_do_not_give_short_texts_the_commonest_class(fitted):
    counts = {"Sports": 40, "Business": 3, "Science": 3, "Travel": 3}
    labelled = [e for label, n in counts.items() for e in [e for e in CLASSIFIED if e.answer == (label,)][:n]]
    assert fitted(labelled, suggestions="never").evaluate(TEST) > 70


@pytest.mark.parametrize(
    ("counts", "cues", "suggests"),
    [({"a": 100, "b": 40}, 0, False), ({"a": 190, "b": 10}, 0, False), ({"a": 190, "b": 10}, 60, True)],
)
def test_suggestions_must_beat_always_answering_the_commonest_class(fitted, counts, cues, suggests):
    learner = fitted(documents(counts, cues), problem=Problem(kinds.CLASSES, ("a", "b")), texts=[])
    assert learner.suggests is suggests


def test_a_few_long_texts_do_not_bend_what_right_phrases_taught_but_overrule_wrong_ones(fitted):
    problem, pool = Problem(kinds.CLASSES, ("a", "b")), documents({"a": 400, "b": 400}, cues=5)
    test, labelled = documents({"a": 200, "b": 200}, cues=5, seed=1), pool[::20]

    def score(labels, order):
        ticked = [answered(0, f"{c}{n}", (said,)) for c, said in zip("ab", order, strict=False) for n in range(60)]
        return fitted(labels, ticked, problem, [x.text for x in pool], suggestions="never").evaluate(test)

    assert score(labelled, "ab") > score([], "ab") - 1 > 90
    assert score(labelled, "ba") > score(labelled, "") - 2 > 50
