"""Phrases against documents under the blind judge: `python -m benchmarks.cold_start [EXPERIMENT ...]`."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.common import RESOURCES, SEEDS, Experiment, kept, load, main, reaching
from winnow.core.text import count_tokens
from winnow.core.types import Array, Label
from winnow.kinds.base import Problem
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.models.classification import classifier
from winnow.models.classification.fitting import fit_weights
from winnow.models.classification.landscape import lead
from winnow.models.classification.self_training import TEXTS, self_trained
from winnow.models.classification.space import Space
from winnow.selection import phrases
from winnow.selection.terms import project_terms
from winnow.settings import Settings
from winnow.simulation.asking import Chooser, ask
from winnow.simulation.judge import BlindJudge
from winnow.teachers.phrases import Phrases
from winnow.teachers.questions import Inquiry, Question

SEEDS_OF = {"imdb": SEEDS, "ag_news": SEEDS, "banking77": SEEDS[:1], "hate_offensive": SEEDS[:1]}
DECISIONS = 400
MARKS = (100, 200, 400)
ROUNDS = (*range(20, 100, 20), *range(100, 451, 50))  # labelled documents; past 400, to read as much as the phrases

Curve = list[dict[str, float]]


@dataclass(frozen=True)
class Split:
    """The judge has the second half of the shuffled training set. The first gives the pools and development texts."""

    problem: Problem
    source: Sequence[Label]
    judged: Sequence[Label]
    test: Sequence[Label]

    def pool(self, seed: int) -> list[Label]:
        order = np.random.default_rng(seed).permutation(len(self.source))
        return [self.source[index] for index in np.sort(order[: len(order) * 4 // 5])]


@cache
def split(name: str, part: str = "test") -> Split:
    train, test = (load(name, own).tasks.labelled for own in ("train", "test"))
    train, test = ([some[i] for i in np.random.default_rng(0).permutation(len(some))] for some in (train, test))
    half = len(train) // 2
    development = min(2000, half // 5)
    source = min(10_000, half - development)
    held_out = test[:4000] if part == "test" else train[source : source + development]
    return Split(load(name, "train").control.problem, train[:source], train[half:], held_out)


@cache
def judge(name: str) -> BlindJudge:
    return BlindJudge(split(name).problem, split(name).judged)


def most_frequent(inquiry: Inquiry, count: int) -> list[Question]:
    terms = project_terms(inquiry.known, inquiry.pool)
    chosen = [terms.names[number] for number in phrases.judgeable(terms)[len(inquiry.so_far.asked) :][:count]]
    return [*map(Question, chosen, phrases.contexts(terms, chosen))]


def with_self_training(space: Space, *arguments: Any) -> Array:
    """Labelled documents get the self-training that phrases get."""
    found = fit_weights(space, *arguments)
    stored = space.stored_rows(space.readable[:TEXTS])
    return self_trained(space, stored, found / lead(space.pool @ found), np.zeros_like(found)).astype(np.float32)


class Trial:
    """One pool. Every model is Winnow's classifier as it ships, and knows the classes' names."""

    def __init__(self, name: str, part: str, seed: int) -> None:
        self._name, self._data, self._seed = name, split(name, part), seed
        self.pool = self._data.pool(seed)
        self._documents = [label.document for label in self.pool]

    def team(self) -> Team:
        return Team([self._data.problem], Settings(seed=self._seed, suggestions="never"), RESOURCES)

    def asked(
        self, choose: Chooser | None = None, marks: Container[int] | None = None, budget: int = DECISIONS
    ) -> tuple[Curve, Phrases]:
        points, answers = ask(
            self.team(),
            self._documents,
            self._data.test,
            lambda question: judge(self._name)(question.phrase),
            budget,
            choose=choose,
            marks=marks,
        )
        return [{"decisions": p.examples, "words": p.tokens, "score": p.score} for p in points], answers

    def point(self, labelled: Sequence[Label], *teachers: Phrases) -> dict[str, float]:
        """Its costs are those of the documents alone."""
        (team := self.team()).fit([Lesson(labelled, teachers)], self._documents)
        words = sum(count_tokens(label.text) for label in labelled)
        return {"decisions": len(labelled), "words": words, "score": team.lead.evaluate(self._data.test)}

    def random_order(self) -> list[Label]:
        return [self.pool[index] for index in np.random.default_rng(self._seed).permutation(len(self.pool))]

    def winnows_order(self, *teachers: Phrases, rounds: Sequence[int] = ROUNDS) -> list[Label]:
        team, left, labelled = self.team(), {label.id: label for label in self.pool}, list[Label]()
        for size in rounds:
            pool = [label.document for label in left.values()]
            picks = team.run_round([Lesson(labelled, teachers)], pool, size - len(labelled)).picks
            labelled = [*labelled, *(left.pop(pick.id) for pick in picks)]
        return labelled

    def documents(self, order: Sequence[Label], words: float) -> dict[str, Any]:
        count = len(reaching(order, words))
        with patch.object(classifier, "fit_weights", with_self_training):
            others = [self.point(order[:size])["score"] for size in (count, *MARKS)]
        plain = [self.point(order[:size]) for size in (count, *MARKS)]
        equal, *curve = (point | {"self_trained": other} for point, other in zip(plain, others, strict=True))
        return {"curve": curve, "equal_words": equal}


def compared(name: str, part: str, seed: int) -> dict[str, Any]:
    trial = Trial(name, part, seed)
    curve, answers = trial.asked()
    with patch.object(phrases, "_OWN_SHARE", 1.0):  # then no phrase stands in for any other
        without_volume, _ = trial.asked()
    both = trial.winnows_order(answers, rounds=ROUNDS[:-1])
    return {
        "seed": seed,
        "names": {"curve": [trial.point([])]},
        "phrases": {"curve": curve, "ticked": len(answers.told)},
        "without volume": {"curve": without_volume},
        "frequent phrases": {"curve": trial.asked(most_frequent, MARKS)[0]},
        "random documents": trial.documents(trial.random_order(), curve[-1]["words"]),
        "documents": trial.documents(trial.winnows_order(), curve[-1]["words"]),
        "both": {"curve": [trial.point(both[:mark], answers) for mark in MARKS]},
        "whole pool": {"curve": [trial.point(trial.pool)]},
    }


def over_seeds(name: str, seeds: Sequence[int], part: str = "test") -> Experiment:
    jobs = [partial(kept, f"phrases-{name}-{part}-{seed}", partial(compared, name, part, seed)) for seed in seeds]
    return Experiment(jobs, lambda: [job() for job in jobs])


if __name__ == "__main__":
    main({f"phrases-{name}": partial(over_seeds, name, seeds) for name, seeds in SEEDS_OF.items()})
