"""Max-volume sampling as published, under the paper's annotator: `python -m benchmarks.automata`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmarks.cold_start import split
from benchmarks.common import SEEDS, Experiment, kept, main
from benchmarks.spectral.automaton import Automaton, ensemble_scores, learn_automaton
from benchmarks.spectral.hankel import Basis, Hankel, Phrase
from winnow import kinds
from winnow.core.text import words
from winnow.core.types import Array

DATA_SETS = ("imdb", "ag_news")
BASIS_SIZES = (10, 30, 100)
TOKEN_BUDGETS = (7000, 30_000)
TEST_TEXTS = 1000


def tokenised(text: str) -> list[str]:
    return words(text.replace("<br />", " "))


def papers_annotator(asked: Mapping[Phrase, Array], classes: Array, basis: Basis) -> list[Automaton]:
    """It ticks every class of every pool text that holds the phrase."""
    ticks = {phrase: classes[holders].any(axis=0) for phrase, holders in asked.items()}
    return [learn_automaton({p: float(t[c]) for p, t in ticks.items()}, basis) for c in range(classes.shape[1])]


def from_sequences(sequences: Sequence[Sequence[str]], classes: Array) -> list[Automaton]:
    """Every part of a labelled sequence shares its classes, so no further question is needed."""
    hankel = Hankel(sequences)
    basis = hankel.basis(30)
    return papers_annotator(hankel.queries(basis, transitions=True), classes, basis)


def random_phrases(sequences: Sequence[Sequence[str]], classes: Array, budget: int, seed: int) -> tuple[list, Array]:
    """Of fewer than ten words, each ticked by the paper's annotator."""
    rng, chosen, holders = np.random.default_rng(seed), {}, {}
    lines = [f" {' '.join(sequence)} " for sequence in sequences]
    for number, sequence in enumerate(sequences):
        for word in sequence:
            holders.setdefault(word, set()).add(number)
    while budget > 0:
        sequence = sequences[rng.integers(len(sequences))]
        start = rng.integers(len(sequence))
        phrase = tuple(sequence[start : start + rng.integers(1, 10)])
        if phrase not in chosen:
            written = f" {' '.join(phrase)} "
            chosen[phrase] = classes[[n for n in min(map(holders.get, phrase), key=len) if written in lines[n]]].any(0)
            budget -= len(phrase)
    return list(chosen), np.array(list(chosen.values()))


def points(name: str, seed: int) -> Iterator[dict[str, Any]]:
    data = split(name)
    pool, test, labels = data.pool(seed), data.test[:TEST_TEXTS], data.problem.labels
    sequences, tested = ([tokenised(example.text) for example in some] for some in (pool, test))
    classes = np.array([[label in example.answer for label in labels] for example in pool])

    def point(method: str, size: int, asked: Sequence[Sequence[str]], automata: list[Automaton]) -> dict[str, Any]:
        predicted = [(labels[best],) for best in ensemble_scores(automata, tested).argmax(axis=1)]
        score = kinds.CLASSES.score([example.answer for example in test], predicted)
        return {"method": method, "seed": seed, "size": size, "tokens": sum(map(len, asked)), "score": score}

    hankel = Hankel(sequences)
    of_class = [Hankel([sequences[row] for row in np.flatnonzero(column)]) for column in classes.T]
    for size in BASIS_SIZES:
        basis = hankel.basis(size)
        for method, transitions in (("max-volume", False), ("max-volume, with transitions", True)):
            asked = hankel.queries(basis, transitions)
            yield point(method, size, list(asked), papers_annotator(asked, classes, basis))
        bases = [own.basis(size) for own in of_class]
        seen = [own.queries(own_basis) for own, own_basis in zip(of_class, bases, strict=True)]
        for method, counted in (("class oracle, expectations", True), ("class oracle, occurrences", False)):
            automata = [
                learn_automaton({p: len(at) / texts if counted else 1.0 for p, at in own.items()}, own_basis)
                for own, own_basis, texts in zip(seen, bases, classes.sum(axis=0), strict=True)
            ]
            yield point(method, size, list({phrase for own in seen for phrase in own}), automata)
    for budget in TOKEN_BUDGETS:
        asked, ticks = random_phrases(sequences, classes, budget, seed)
        yield point("random phrases", budget, asked, from_sequences(asked, ticks))
        order = np.random.default_rng(seed).permutation(len(pool))
        order = order[: np.searchsorted(np.cumsum([len(sequences[row]) for row in order]), budget)]
        asked = [sequences[row] for row in order]
        yield point("random documents", budget, asked, from_sequences(asked, classes[order]))


def as_published(name: str) -> Experiment:
    jobs = [partial(kept, f"automata-{name}-{seed}", lambda seed=seed: list(points(name, seed))) for seed in SEEDS]
    return Experiment(jobs, lambda: [point for job in jobs for point in job()])


if __name__ == "__main__":
    main({f"automata-{name}": partial(as_published, name) for name in DATA_SETS})
