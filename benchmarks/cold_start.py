"""Phrases against documents under the blind judge: `python -m benchmarks.cold_start [EXPERIMENT ...]`."""

from __future__ import annotations

import resource
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import kmeans_plusplus
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin

from benchmarks.common import SEEDS, WORK, Experiment, kept, load, main
from winnow.core.text import count_tokens
from winnow.core.types import Array, Document, Label, Resources, silent
from winnow.kinds.base import Problem
from winnow.learning.learner import Learner, Lesson
from winnow.learning.team import Team
from winnow.models.encoders.frozen import SentenceEncoder
from winnow.models.encoders.store import SENTENCE_ENCODER
from winnow.selection import phrases
from winnow.selection.clustering import k_means
from winnow.selection.terms import pool_terms
from winnow.settings import Settings
from winnow.simulation.judge import BlindJudge, Chooser, ask_phrases, winnow_choice
from winnow.teachers.phrases import Phrases
from winnow.teachers.self_training import teachers_from
from winnow.teachers.waves import meanings, next_phrases

DATA_SETS = ("imdb", "ag_news")
PHRASES = 400
TOKEN_BUDGETS = (100, 500, 2000, 5000)
READING = {"imdb": 17_200, "ag_news": 14_500}  # the tokens that 400 phrase tasks show, with their contexts
RESOURCES = Resources(WORK / "cache")


@dataclass(frozen=True)
class Split:
    """Of the shuffled training set: 10,000 to draw pools from, and the judge's half. The next 2,000 are for tuning."""

    problem: Problem
    source: Sequence[Label]
    judged: Sequence[Label]
    test: Sequence[Label]

    def pool(self, seed: int) -> list[Label]:
        return [self.source[index] for index in np.sort(np.random.default_rng(seed).permutation(10_000)[:8000])]

    def team(self) -> Team:
        return Team([self.problem], Settings(suggestions="never"), RESOURCES)

    def fitted(self, labelled: Sequence[Label], texts: Sequence[str], ticked: Sequence[Label] = ()) -> Learner:
        team = self.team()
        team.fit([Lesson(labelled, teachers_from(Phrases(self.problem.labels, ticked)))], documents(texts))
        return team.lead


def documents(texts: Sequence[str]) -> list[Document]:
    return [Document(number, text) for number, text in enumerate(texts)]


@cache
def split(name: str) -> Split:
    train, test = (load(name, part).tasks.labelled for part in ("train", "test"))
    train, test = ([some[i] for i in np.random.default_rng(0).permutation(len(some))] for some in (train, test))
    problem = load(name, "train").control.problem
    return Split(problem, train[:10_000], train[len(train) // 2 :], test[:4000])


@cache
def judge(name: str) -> BlindJudge:
    return BlindJudge(split(name).problem, split(name).judged)


def candidates(texts: Sequence[str]) -> list[str]:
    terms = pool_terms(texts)
    return [terms.names[number] for number in phrases.judgeable(terms)]


def in_order(order: Sequence[str]) -> Chooser:
    return lambda team, pool, so_far, count: order[len(so_far.asked) :][:count]


def named_phrases(data: Split, texts: Sequence[str]) -> list[Label]:
    """The 20 phrases nearest to each class's name, ticked by nobody."""
    options = candidates(texts)
    _, affinity = meanings(options, data.problem.labels, RESOURCES)
    return [
        Label(Document(0, options[index]), (label,))
        for label, column in zip(data.problem.labels, affinity.T, strict=True)
        for index in np.argsort(-column)[:20]
    ]


def phrase_runs(name: str, seed: int) -> Iterator[dict[str, Any]]:
    data = split(name)
    texts = [example.text for example in data.pool(seed)]
    options = candidates(texts)
    shuffled = np.random.default_rng(seed).permutation(options).tolist()
    choosers = {"default": winnow_choice, "frequent phrases": in_order(options), "random phrases": in_order(shuffled)}
    for method, choose in choosers.items():
        curve, answers = ask_phrases(data.team(), documents(texts), data.test, judge(name), PHRASES, choose)
        shown = phrases.contexts(pool_terms(texts), [answer.text for answer in answers])
        yield {
            "method": method,
            "curve": [asdict(point) for point in curve],
            "ticked": sum(bool(answer.answer) for answer in answers),
            "context_tokens": sum(count_tokens(line) for lines in shown for line in lines),
        }
    learner = data.fitted([], texts, named_phrases(data, texts))
    yield {"method": "class names", "curve": [{"examples": 0, "tokens": 0, "score": learner.evaluate(data.test)}]}


def best_learner(data: Split, texts: Sequence[str], named: Sequence[Label], labelled: list[Label]) -> dict[str, float]:
    """Documents alone, self-trained, and self-trained with the class names. The best test score counts."""
    learner = data.fitted(labelled, texts)
    scores = {"alone": learner.evaluate(data.test)}
    for _ in range(2 * learner.trained):
        guessed = sorted(zip(learner.model.predict(texts[:3000]), texts, strict=False), key=lambda p: -p[0].confidence)
        by_class = [
            [Label(Document(0, t), p.answer) for p, t in guessed if p.answer == (c,)] for c in data.problem.labels
        ]
        share = int(0.6 * len(guessed) / len(by_class))
        learner = data.fitted(labelled + [example for own in by_class for example in own[:share]], texts)
    scores["self-trained"] = learner.evaluate(data.test)
    return scores | {"with names": data.fitted(labelled, texts, named).evaluate(data.test)}


def badge(embeddings: Array, answers: Array, chosen: list[int], count: int, seed: int) -> list[int]:
    """Ash et al. (2020): k-means++ seeding on the gradients of a linear layer; on embeddings until it can be fitted."""
    gradients = embeddings
    if len(set(answers[chosen])) > 1:
        probabilities = LogisticRegression(C=30).fit(embeddings[chosen], answers[chosen]).predict_proba(embeddings)
        errors = probabilities - (probabilities == probabilities.max(axis=1, keepdims=True))
        gradients = (errors[:, :, None] * embeddings[:, None]).reshape(len(embeddings), -1)
    return kmeans_plusplus(gradients, count, random_state=seed, n_local_trials=1)[1].tolist()


def document_runs(name: str, seed: int) -> Iterator[dict[str, Any]]:
    data = split(name)
    pool = data.pool(seed)
    texts = [example.text for example in pool]
    # At most 25 reviews are wanted, and encoding one takes as long as a dozen news items.
    options = pool[:600] if name == "imdb" else pool
    embeddings = SentenceEncoder(SENTENCE_ENCODER, RESOURCES.cache, silent).embed([e.text for e in options])
    lengths, answers = np.array([count_tokens(e.text) for e in options]), np.array([e.answer[0] for e in options])
    named = named_phrases(data, texts)
    for method in ("random documents", "k-means documents", "BADGE documents"):
        chosen: list[int] = []
        curve = []
        for budget in TOKEN_BUDGETS:
            count = int(np.ceil(budget / lengths.mean()))
            if method == "random documents":
                order = np.random.default_rng(seed).permutation(len(options)).tolist()
            elif method == "k-means documents":
                order = pairwise_distances_argmin(
                    k_means(embeddings, count, seed).cluster_centers_, embeddings
                ).tolist()
            else:
                order = list(dict.fromkeys(chosen + badge(embeddings, answers, chosen, 2 * count, seed)))
            # The document that crosses the budget is granted whole.
            chosen = order[: 1 + np.searchsorted(np.cumsum(lengths[order]), budget)]
            scores = best_learner(data, texts, named, [options[index] for index in chosen])
            tokens = int(lengths[chosen].sum())
            curve.append({"examples": len(chosen), "tokens": tokens, "score": max(scores.values()), "learners": scores})
        yield {"method": method, "curve": curve}


def over_seeds(kind: Callable[[str, int], Iterator[dict[str, Any]]], name: str) -> Experiment:
    def runs(seed: int) -> list[dict[str, Any]]:
        return kept(f"{kind.__name__}-{name}-{seed}", lambda: [run | {"seed": seed} for run in kind(name, seed)])

    jobs = [partial(runs, seed) for seed in SEEDS]
    return Experiment(jobs, lambda: [run for job in jobs for run in job()])


def equal_cost(name: str) -> Experiment:
    """Random documents that cost as much as the phrases do: in what is read, and in decisions."""

    def scored(cost: str, seed: int) -> dict[str, Any]:
        data = split(name)
        pool = data.pool(seed)
        texts, order = [example.text for example in pool], np.random.default_rng(seed).permutation(len(pool))
        read = np.cumsum([count_tokens(texts[index]) for index in order])
        count = PHRASES if cost == "decisions" else 1 + int(np.searchsorted(read, READING[name]))
        scores = best_learner(data, texts, named_phrases(data, texts), [pool[index] for index in order[:count]])
        return {"equal": cost, "seed": seed, "examples": count, "tokens": int(read[count - 1]), "learners": scores}

    plan = [(cost, seed) for seed in SEEDS for cost in ("reading", "decisions")]
    jobs = [partial(kept, f"equal-{cost}-{name}-{seed}", partial(scored, cost, seed)) for cost, seed in plan]
    return Experiment(jobs, lambda: [job() for job in jobs])


def speed() -> dict[str, float]:
    """Run it alone, for the memory is the whole process's. Nothing is cached but the encoder's download."""
    reviews = load("imdb", "train")
    pool, names = [label.document for label in reviews.tasks.labelled], reviews.control.labels
    with tempfile.TemporaryDirectory() as empty:
        started = time.perf_counter()
        chosen = next_phrases(names, [], pool, Phrases(names), PHRASES, Resources(Path(empty)))
        seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return {"reviews": len(pool), "phrases": len(chosen), "seconds": seconds, "peak_memory_gb": peak}


if __name__ == "__main__":
    main(
        {"phrase-speed": lambda: Experiment([], speed)}
        | {f"phrases-{name}": partial(over_seeds, phrase_runs, name) for name in DATA_SETS}
        | {f"documents-{name}": partial(over_seeds, document_runs, name) for name in DATA_SETS}
        | {f"equal-cost-{name}": partial(equal_cost, name) for name in DATA_SETS}
    )
