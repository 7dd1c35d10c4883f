from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from tests.samples import SPANS, STRATEGIES, TAGGED, Solo, unlabelled
from winnow.core.text import count_tokens, token_offsets
from winnow.core.types import Document, Snapshot, Span
from winnow.learning.learner import Lesson
from winnow.models.filters.pairs import pairs_from_pool
from winnow.models.filters.similarity import ClusterNetFilter, SiameseFilter
from winnow.selection.clustering import similarity
from winnow.settings import Filter, Settings

LABELLED, POOL = TAGGED[:150], unlabelled(TAGGED[150:400])
TEXT = {example.id: example.text for example in TAGGED}
COPIES = [Document(1000 + n, f"AHU-{n} supply temp") for n in range(100)]


@pytest.fixture
def trained(tagger, resources):
    """A learner with these settings around the shared tagger."""

    def build(resources=resources, budget=np.inf, **settings):
        learner = Solo(SPANS, Settings(**settings), resources, budget)
        facts = {"rounds": 1, "suggests": True, "filter_round": None}
        learner.restore({"learner": Snapshot({}, facts), "model": tagger.snapshot()})
        return learner

    return build


def chosen(learner, pool=POOL, size=10):
    return [pick.id for pick in learner.choose(LABELLED, pool, size).picks]


@pytest.mark.parametrize("grouping", [name for name in get_args(Filter) if name != "none"])
@pytest.mark.usefixtures("short_training")
def test_a_batch_holds_at_most_two_near_copies(trained, grouping):
    picks = chosen(trained(filter=grouping), COPIES + POOL[:20])
    assert len(set(picks)) == 10
    assert sum(task >= 1000 for task in picks) <= 2


def test_near_copies_would_fill_the_batch_without_a_filter(trained):
    assert sum(task >= 1000 for task in chosen(trained(filter="none"), COPIES + POOL[:20])) > 5


def test_with_no_labels_the_order_is_diverse(resources):
    picks = Solo(SPANS, Settings(), resources).run_round([], COPIES + POOL[:20], 10).picks
    assert [pick.reason for pick in picks] == ["diverse"] * 10
    assert sum(pick.id >= 1000 for pick in picks) <= 2


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_most_uncertain_task_comes_first(trained, tagger, strategy):
    texts = [example.text for example in POOL]
    scores = tagger.uncertainty(texts, strategy, seed=1)
    first = chosen(trained(strategy=strategy, cost="tasks", filter="cosine"))[0]
    if strategy in ("entropy", "least-confidence"):
        scores = scores * [len(token_offsets(text, "words")) for text in texts]
    assert scores[texts.index(TEXT[first])] == scores.max()
    confidences = np.array([prediction.confidence for prediction in tagger.predict(texts)])
    assert confidences[texts.index(TEXT[first])] < np.quantile(confidences, 0.2)


def test_counting_tokens_picks_shorter_texts_than_counting_tasks(trained):
    by_tokens, by_tasks = (chosen(trained(cost=cost, task_overhead=0), size=40) for cost in ("tokens", "tasks"))
    assert sum(count_tokens(TEXT[task]) for task in by_tokens) < sum(count_tokens(TEXT[task]) for task in by_tasks)


def test_tasks_past_the_threshold_come_first_and_the_queue_is_still_filled(trained, tagger):
    margins = 1 - tagger.uncertainty([example.text for example in POOL], "margin", seed=0)
    threshold = float(np.sort(margins)[6:8].mean())
    picks = chosen(trained(strategy="margin", threshold=threshold), size=20)
    assert set(picks[:7]) == {POOL[index].id for index in np.argsort(margins)[:7]}
    assert len(set(picks)) == 20


def test_identical_texts_are_queued_once_and_labelled_ones_never(trained):
    pool = [*POOL[:5], *(replace(e, id=e.id + 1000) for e in [*POOL[:5], *unlabelled(LABELLED[:5])]), Document(0, " ")]
    for settings in ({}, {"filter": "none"}, {"strategy": "random"}):
        assert sorted(chosen(trained(**settings), pool, 20)) == [example.id for example in POOL[:5]]


def test_labels_without_any_entity_keep_it_exploring(resources):
    learner, labelled = Solo(SPANS, Settings(), resources), [e for e in TAGGED if not e.answer][:10]
    assert {pick.reason for pick in learner.run_round(labelled, POOL, 10).picks} == {"diverse"}
    assert learner.missing_labels(Lesson(labelled)) == ["PER", "ORG", "LOC"]


@pytest.mark.usefixtures("short_training")
def test_labels_of_one_kind_keep_it_exploring(resources):
    learner = Solo(SPANS, Settings(suggestions="never"), resources)
    labelled = [e for e in TAGGED if {span.label for span in e.answer} == {"LOC"}][:10]
    assert {pick.reason for pick in learner.run_round(labelled, POOL, 10).picks} == {"diverse", "uncertain"}
    assert learner.missing_labels(Lesson(labelled)) == ["PER", "ORG"]


@pytest.mark.usefixtures("short_training")
def test_suggestions_are_withheld_while_they_are_mostly_wrong(resources):
    rng, learner = np.random.default_rng(0), Solo(SPANS, Settings(), resources)
    noise = [replace(e, answer=(Span(0, e.text.index(" "), rng.choice(list("ABCDEF"))),)) for e in TAGGED[:30]]
    assert "uncertain" in {pick.reason for pick in learner.run_round(noise, POOL, 10).picks}
    texts = [example.text for example in POOL]
    assert sum(bool(suggestion.answer) for suggestion in learner.suggest(texts)) < 0.05 * len(texts)
    learner.fit(TAGGED[:30])
    assert sum(bool(suggestion.answer) for suggestion in learner.suggest(texts)) > 0.5 * len(texts)


@pytest.mark.usefixtures("short_training")
def test_the_filter_is_retrained_at_its_period(trained, monkeypatch):
    learner, fitted, fit = trained(filter="siamese", filter_period=2), [], SiameseFilter.fit
    monkeypatch.setattr(
        SiameseFilter, "fit", lambda *arguments: fitted.append(learner.selector.rounds) or fit(*arguments)
    )
    for learner.selector.rounds in range(1, 5):
        chosen(learner)
    assert fitted == [1, 3]


def test_the_first_picks_come_from_different_clusters(trained, monkeypatch):
    monkeypatch.setattr(SiameseFilter, "group", lambda _, texts, count, seed: np.array([len(t) % count for t in texts]))
    picks = chosen(trained(filter="siamese", clusters=4, per_cluster=2), size=8)
    assert [{len(TEXT[task]) % 4 for task in turn} for turn in (picks[:4], picks[4:])] == [{0, 1, 2, 3}] * 2


def test_the_siamese_net_learns_similarity_that_holds_on_new_texts(tagger):
    texts = [example.text for example in POOL]
    siamese = SiameseFilter(tagger, given=None)
    siamese.fit(texts[:150], seed=0)
    unseen, points = pairs_from_pool(tagger, texts[150:], np.random.default_rng(0)), siamese.embed(texts[150:])
    error = similarity(points, points)[unseen.first, unseen.second] - unseen.scores
    assert np.abs(error).mean() < 0.75 * np.abs(unseen.scores - np.median(unseen.scores)).mean()


def test_the_siamese_net_learns_from_given_pairs(tagger):
    a, b, c, d = (example.text for example in POOL[:4])
    siamese = SiameseFilter(tagger, given=[(a, b, 0.9), (c, d, 0.9), (a, c, 0.1), (b, d, 0.1)])
    siamese.fit([], seed=0)
    points = siamese.embed([a, b, c, d])
    assert similarity(points, points)[0, 1:3] == pytest.approx([0.9, 0.1], abs=0.1)


def test_the_cluster_net_does_not_collapse_and_keeps_similar_texts_together(tagger):
    texts = [example.text for example in POOL]
    net = ClusterNetFilter(tagger, given=None, clusters=10)
    net.fit(texts, seed=0)
    groups, pairs = net.group(texts, 10, seed=0), pairs_from_pool(tagger, texts, np.random.default_rng(0))
    assert len(set(groups)) >= 8
    assert np.bincount(groups).max() < 0.3 * len(texts)
    assert (groups[pairs.first] == groups[pairs.second])[pairs.similar].mean() > 0.6


def test_a_large_pool_is_encoded_a_slice_at_a_time(trained, resources, tmp_path):
    learner = trained(replace(resources, cache=tmp_path), budget=400, filter="none")
    assert 10 <= learner.choose(LABELLED, POOL[:100], 10).scored < 50
    assert learner.selector.encode_more(POOL[:100])
    assert [learner.selector.encode_more(POOL[:100]) for _ in range(3)][-1] is False
    assert learner.choose(LABELLED, POOL[:100], 10).scored == 100


def test_every_task_of_a_large_pool_gets_its_turn(trained):
    learner = trained(filter="none")
    learner.selector._defaults = replace(
        learner.selector._defaults, scored_tokens=sum(len(e.text.split()) for e in POOL) // 3 + 1
    )
    turns = [chosen(learner, size=250) for learner.selector.rounds in range(3)]
    assert max(map(len, turns)) < 125
    assert sorted(task for turn in turns for task in turn) == [example.id for example in POOL]
