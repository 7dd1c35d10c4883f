"""The document loop beside small-text, and the first batch: `python -m benchmarks.classification [EXPERIMENT ...]`.

small-text is no dependency of Winnow: `pip install small-text==1.4.1`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.common import SEEDS, WORK, Experiment, kept, load, main, replay_of
from winnow import kinds
from winnow.core.text import count_tokens
from winnow.core.types import silent
from winnow.models.encoders.frozen import SentenceEncoder
from winnow.models.encoders.store import SENTENCE_ENCODER
from winnow.selection.diverse import cluster_centres, diverse_order, largest_volume
from winnow.simulation.curves import Point, Run
from winnow.simulation.replay import Replay

BATCHES = {"banking77": 100, "trec": 50}
ROUNDS = 8
SMALL_TEXT = ("BreakingTies", "LeastConfidence", "PredictionEntropy", "GreedyCoreset", "RandomSampling")
DEV_METHODS = ("margin+cosine", "margin+none", "margin+siamese", "entropy+cosine")


def replay(name: str, on_dev: bool = False) -> Replay:
    """These sets have no development part, so a fifth of the training set stands in for one."""
    base = replace(replay_of(load(name, "train"), load(name, "test")), batch=BATCHES.get(name))
    rest = [example for number, example in enumerate(base.pool) if number % 5]
    return replace(base, pool=rest, test=base.pool[::5]) if on_dev else base


def winnow_run(base: Replay, method: str, seed: int, rounds: int = ROUNDS) -> Run:
    return base.run(method, seed, rounds * base.batch / len(base.pool))


def small_text_curve(base: Replay, strategy: str, seed: int) -> dict[str, Any]:
    """Its own loop and strategies, on Winnow's embeddings, with logistic regression set up as Winnow's is."""
    import small_text

    encoder, labels = SentenceEncoder(SENTENCE_ENCODER, WORK / "cache", silent), base.problem.labels

    def dataset(examples: Sequence[Any]) -> Any:
        answers = np.array([labels.index(example.answer[0]) for example in examples])
        embeddings = encoder.embed([example.text for example in examples])
        return small_text.SklearnDataset(embeddings, answers, target_labels=np.arange(len(labels)))

    class EveryClass(LogisticRegression):
        """small-text reads a column's position as its class, and an early batch lacks some classes."""

        def predict_proba(self, features: Any) -> Any:
            probabilities = np.zeros((len(features), len(labels)))
            probabilities[:, self.classes_] = super().predict_proba(features)
            return probabilities

    np.random.seed(seed)
    pool, test = dataset(base.pool), dataset(base.test)
    factory = small_text.SklearnClassifierFactory(EveryClass(C=30, class_weight="balanced", max_iter=200), len(labels))
    learner = small_text.PoolBasedActiveLearner(factory, getattr(small_text, strategy)(), pool)
    first = np.random.default_rng(seed).permutation(len(base.pool))[: base.batch]
    learner.initialize_data(first, pool.y[first])
    options, curve = {"embeddings": pool.x} if "Coreset" in strategy else {}, []
    for number in range(ROUNDS):
        if number:
            learner.update(pool.y[learner.query(num_samples=base.batch, query_strategy_kwargs=options)])
        predicted = [(labels[index],) for index in learner.classifier.predict(test)]
        score = kinds.CLASSES.score([example.answer for example in base.test], predicted)
        tokens = sum(count_tokens(base.pool[index].text) for index in learner.indices_labeled)
        curve.append(asdict(Point(len(learner.indices_labeled), tokens, score)))
    return {"curve": curve, "chosen": [base.pool[index].id for index in learner.indices_labeled]}


def side_by_side(name: str) -> Experiment:
    base = replay(name)

    def theirs(strategy: str, seed: int) -> Run:
        done = kept(f"small-text-{name}-{strategy}-{seed}", partial(small_text_curve, base, strategy, seed))
        return Run(f"small-text {strategy}", seed, [Point(**point) for point in done["curve"]], done["chosen"])

    def result() -> dict[str, Any]:
        """Winnow's classifier also reads terms, so every method's last choice is scored with it too."""
        runs, by_id = [job() for job in jobs], {example.id: example for example in base.pool}
        content = base.summary(runs, [0]).to_json()
        for run, entry in zip(runs, content["runs"], strict=True):
            entry["with_winnows_classifier"] = base.score([by_id[number] for number in run.chosen], 0)
        return content

    jobs = [partial(winnow_run, base, method, seed) for method in ("default", "random") for seed in SEEDS]
    theirs_wanted = [(strategy, seed) for strategy in SMALL_TEXT for seed in SEEDS]
    slow = ("banking77", "GreedyCoreset", 2)  # minutes a run, so it gets two seeds
    jobs += [partial(theirs, *wanted) for wanted in theirs_wanted if (name, *wanted) != slow]
    return Experiment(jobs, result)


def methods_on_dev() -> Experiment:
    def mean_score(name: str, method: str, seed: int) -> dict[str, Any]:
        curve = winnow_run(replay(name, on_dev=True), method, seed, rounds=5).curve
        return {"data": name, "method": method, "score": np.mean([point.score for point in curve[1:]])}

    jobs = [partial(mean_score, name, method, seed) for name in BATCHES for method in DEV_METHODS for seed in SEEDS]
    return Experiment(jobs, lambda: [job() for job in jobs])


def first_batch() -> Experiment:
    """A model of the first 40 and of all 200 tasks of a cold queue, on development data."""
    bases = {name: replay(name, on_dev=True) for name in BATCHES}
    bases["conll2003"] = replay_of(load("conll2003", "train"), load("conll2003", "dev"))
    spreads = {"k-means": cluster_centres, "max-volume": largest_volume, "random": None}

    def scores(name: str, method: str, seed: int) -> dict[str, Any]:
        base, spread = bases[name], spreads[method]
        texts = [example.text for example in base.pool]
        order = (
            diverse_order(texts, 200, seed, spread) if spread else np.random.default_rng(seed).permutation(len(texts))
        )
        sizes = {str(size): base.score([base.pool[index] for index in order[:size]], seed) for size in (40, 200)}
        return {"data": name, "method": method, "scores": sizes}

    jobs = [partial(scores, name, method, seed) for name in bases for method in spreads for seed in SEEDS]
    return Experiment([], lambda: [job() for job in jobs])


if __name__ == "__main__":
    main(
        {"first-batch": first_batch, "classes-methods-dev": methods_on_dev}
        | {name: partial(side_by_side, name) for name in BATCHES}
    )
