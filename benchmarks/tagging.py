"""How many labels Winnow saves in tagging: `python -m benchmarks.tagging [EXPERIMENT ...]`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.common import DATA, SEEDS, Experiment, load, main, replay_of
from winnow.core.text import token_offsets
from winnow.core.types import Document, Label, Span
from winnow.formats.files.resources import read_pairs
from winnow.learning.learner import Lesson
from winnow.models.filters.similarity import ClusterNetFilter
from winnow.simulation.curves import Run
from winnow.simulation.replay import Replay, schedule

# The data set, the column of its tags, and how far the default's and random's curves go.
TASKS = {
    "ner": ("conll2003", None, 0.18, 0.5),
    "pos": ("conll2003", 2, 0.1, 0.2),
    "chunks": ("conll2000", None, 0.16, 0.32),
    "semtr": ("semtr", None, 0.32, 0.5),
}
STRATEGIES = ("entropy", "margin", "least-confidence", "bald")
DEFAULT_FILTER = "siamese"
OTHER_FILTERS = ("cosine", "integrated", "isolated", "sentence")
COMPARED_UNTIL = 0.08
TEMPLATES = 100


def replay(task: str, part: str = "test", **settings: Any) -> Replay:
    name, column, *_ = TASKS[task]
    return replay_of(load(name, "train", column), load(name, part, column), **settings)


def run(base: Replay, method: str, seed: int, share: float) -> Run:
    """Up to the round that ends nearest to `share`, so that a longer run can reuse every round."""
    pool = len(base.pool)
    return base.run(method, seed, min(schedule(pool, 1, base.batch), key=lambda size: abs(size / pool - share)) / pool)


def study(base: Replay, runs: Sequence[Callable[[], Run]], seeds: Sequence[int] = SEEDS) -> Experiment:
    full = [partial(base.score, base.pool, seed) for seed in seeds]
    return Experiment([*runs, *full], lambda: base.summary([job() for job in runs], seeds).to_json())


def against_random(base: Replay, until: float, random_until: float, seeds: Sequence[int] = SEEDS) -> Experiment:
    limits = {"default": until, "random": random_until}
    return study(base, [partial(run, base, m, seed, share) for m, share in limits.items() for seed in seeds], seeds)


def savings(task: str) -> Experiment:
    return against_random(replay(task), *TASKS[task][2:])


def compared_runs() -> list[Callable[[], Run]]:
    base = replay("ner")
    with_sick = replace(base, resources=replace(base.resources, pairs=read_pairs(DATA / "sick" / "train.tsv.gz")))
    methods = [f"{strategy}+{grouping}" for strategy in STRATEGIES for grouping in (DEFAULT_FILTER, "none")]
    methods += [f"{STRATEGIES[0]}+{grouping}" for grouping in OTHER_FILTERS] + ["random"]

    def on_sick(method: str, seed: int) -> Run:
        return replace(run(with_sick, method, seed, COMPARED_UNTIL), method=f"{method}, SICK pairs")

    runs = [partial(run, base, method, seed, COMPARED_UNTIL) for method in methods for seed in SEEDS]
    return runs + [partial(on_sick, f"{STRATEGIES[0]}+siamese", seed) for seed in SEEDS]


def compared_on_dev() -> Experiment:
    """The labels that each method had chosen in the end, scored on the development set: this picks the defaults."""
    dev = replay("ner", "dev")
    by_id = {example.id: example for example in dev.pool}

    def rescored(job: Callable[[], Run]) -> dict[str, Any]:
        done = job()
        return {"method": done.method, "score": dev.score([by_id[number] for number in done.chosen], done.seed)}

    jobs = [partial(rescored, job) for job in compared_runs()]
    return Experiment(jobs, lambda: [job() for job in jobs])


def with_other_digits(text: str, rng: np.random.Generator) -> str:
    return "".join(str(rng.integers(10)) if character.isdigit() else character for character in text)


def renumbered(originals: Sequence[Label], rng: np.random.Generator) -> list[Label]:
    """As in a log: the same line with other digits and a running number."""
    templates = [originals[number % TEMPLATES] for number in range(len(originals))]
    return [
        Label(Document(10**6 + number, f"{with_other_digits(template.text, rng)} {1000 + number}"), template.answer)
        for number, template in enumerate(templates)
    ]


def reworded(originals: Sequence[Label], rng: np.random.Generator) -> list[Label]:
    """Prose sentences with other digits, and one word outside any entity replaced at random."""
    fillers = sorted({word for example in originals for word in example.text.split() if word.islower()})
    templates = [example for example in originals if sum(map(str.islower, example.text.split())) >= 3][:TEMPLATES]
    copies = []
    for number in range(len(originals)):
        template = templates[number % TEMPLATES]
        spans, text = template.answer, with_other_digits(template.text, rng)
        offsets = token_offsets(text, "spaces").tolist()
        free = [(a, b) for a, b in offsets if not any(span.start <= a < span.end for span in spans)]
        (start, end), word = free[rng.integers(len(free))], fillers[rng.integers(len(fillers))]
        shift = len(word) - (end - start)
        moved = [s if s.start < start else Span(s.start + shift, s.end + shift, s.label) for s in spans]
        copies.append(Label(Document(10**6 + number, text[:start] + word + text[end:]), tuple(moved)))
    return copies


def near_copies(copy: Callable[[Sequence[Label], np.random.Generator], list[Label]]) -> Experiment:
    """5,000 CoNLL sentences, and 50 near-copies each of 100 of them."""
    base, rng = replay("ner"), np.random.default_rng(0)
    originals = [base.pool[index] for index in rng.permutation(len(base.pool))[:5000]]
    base = replace(base, pool=originals + copy(originals, rng))
    limits = {"default": 0.14, f"{STRATEGIES[0]}+none": 0.22}
    return study(base, [partial(run, base, m, seed, share) for m, share in limits.items() for seed in SEEDS])


def paper_tagger(model: str) -> Experiment:
    base = replay("ner", model=model)
    return against_random(replace(base, batch=len(base.pool) // 20), 0.15, 0.15, seeds=[0])


def cluster_use() -> Experiment:
    """Eq. 2's last term on each example, as printed, against the batch's mean: how evenly are 20 clusters used?"""

    def result() -> list[dict[str, Any]]:
        base, rows = replay("ner", "dev"), []
        team = base.team(base.settings, 0)
        team.fit([Lesson(base.pool[::25])], [])
        texts = [example.text for example in base.pool[1::10]]
        for per_example in (True, False):
            for seed in SEEDS:
                net = ClusterNetFilter(team.lead.model, None, clusters=20, per_example=per_example)
                net.fit(texts, seed)
                sizes = np.bincount(net.group(texts, 20, seed))
                rows.append(
                    {"per_example": per_example, "used": int((sizes > 0).sum()), "largest": sizes.max() / len(texts)}
                )
        return rows

    return Experiment([], result)


EXPERIMENTS = {task: partial(savings, task) for task in TASKS} | {
    "ner-methods": lambda: study(replay("ner"), compared_runs()),
    "ner-methods-dev": compared_on_dev,
    "renumbered": partial(near_copies, renumbered),
    "reworded": partial(near_copies, reworded),
    "cnn-bilstm": partial(paper_tagger, "cnn-bilstm"),
    "bilstm-bilstm": partial(paper_tagger, "bilstm-bilstm"),
    "cluster-use": cluster_use,
}

if __name__ == "__main__":
    main(EXPERIMENTS)
