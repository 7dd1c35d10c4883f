"""The first 400 labels, in the loop as it ships: `python -m benchmarks.yardstick [NAME ...]`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from benchmarks.common import RESOURCES, SEEDS, Experiment, kept, main
from benchmarks.yardstick import known, released
from benchmarks.yardstick.sets import CLASSES, MARKS, SPANS, Split, split, without_nesting
from winnow.core.knowledge import NOTHING, Knowledge
from winnow.settings import Settings
from winnow.simulation.shipped import ShippedLoop

Job = Callable[[int], dict[str, Any]]  # of a seed
_COUNTED = 200  # the first labels, whose classes are counted
_BANKING = (*MARKS, 385, 770)  # five and ten labels a class
_BOOKS = (20, 60)  # of LitBank's 70


def trace(
    data: Split, seed: int, marks: Sequence[int] = MARKS, knowledge: Knowledge = NOTHING, order: str = "auto"
) -> dict[str, Any]:
    settings = Settings(seed=seed, strategy=order, suggestions="never" if order == "random" else "auto")
    loop = ShippedLoop(data.problem, data.pool, settings, RESOURCES, knowledge)
    found, answers = asdict(loop.run(data.held_out, sorted(marks))), {label.id: label.answer for label in data.pool}
    names = [data.problem.kind.labels_of(answers[task]) for task in found.pop("chosen")]
    met = Counter(name for some in names[:_COUNTED] for name in some)
    firsts = {name: place for place, some in reversed(list(enumerate(names, 1))) for name in some}
    found["all_met_at"] = max(firsts.values()) if len(firsts) == len(data.problem.labels) else None
    return found | ({"met": met} if len(data.problem.labels) < 5 else {})


def experiment(name: str, jobs: dict[str, dict[str, Job]]) -> Experiment:
    def run(row: str, method: str, seed: int) -> dict[str, Any]:
        return kept(f"{name}/{row}-{method}-{seed}", partial(jobs[row][method], seed))

    return Experiment(
        [partial(run, row, method, seed) for seed in SEEDS for row in jobs for method in jobs[row]],
        lambda: {row: {method: [run(row, method, seed) for seed in SEEDS] for method in jobs[row]} for row in jobs},
    )


def first_labels() -> Experiment:
    def methods(name: str) -> dict[str, Job]:
        return {
            "winnow": lambda seed: trace(split(name), seed, _BANKING if name == "banking77" else MARKS),
            "random": lambda seed: trace(split(name), seed, order="random"),
            "released": partial(released.trace, name, "auto"),
        }

    return experiment("first-labels", {name: methods(name) for name in SPANS | CLASSES})


def both_loops() -> Experiment:
    """A quick check of a change, on the sets that are soonest encoded."""

    def methods(name: str) -> dict[str, Job]:
        return {"winnow": lambda seed: trace(split(name), seed, [100, 200, 400])}

    return experiment("both-loops", {name: methods(name) for name in ("conll2003", "mit_movie", "trec", "banking77")})


def nested_spans() -> Experiment:
    methods: dict[str, Job] = {
        "winnow": lambda seed: trace(split("litbank"), seed, _BOOKS, order="random"),
        "outermost": lambda seed: trace(without_nesting(split("litbank")), seed, _BOOKS, order="random"),
        "released": partial(released.trace, "litbank", "random", marks=_BOOKS),
    }
    return experiment("nested-spans", {"litbank": methods})


def several_classes() -> Experiment:
    return experiment("several-classes", {"goemotions": {"winnow": lambda seed: trace(split("goemotions"), seed)}})


def knowledge() -> Experiment:
    def with_names(name: str) -> dict[str, Job]:
        return {
            "letters": lambda seed: trace(split(name), seed, [100], known.letters(split(name).problem)),
            "swapped": lambda seed: trace(split(name), seed, [100], known.swapped_names(split(name).problem)),
        }

    def llm_alone(seed: int) -> dict[str, Any]:
        data, theirs = split("stance"), known.llm_labels("stance").imported
        score = data.problem.kind.score([x.answer for x in data.held_out], [theirs[x.text] for x in data.held_out])
        return {"marks": MARKS, "scores": [score] * len(MARKS)}

    def tickets(order: str, seed: int) -> dict[str, Any]:
        return trace(
            known.tickets(split("banking77").problem, seed), seed, [400 if order == "random" else 150], order=order
        )

    jobs: dict[str, dict[str, Job]] = {
        "conll2003": {
            "terms": lambda seed: trace(split("conll2003"), seed, MARKS[:4], known.terms("conll2003", seed)),
            "wrong": lambda seed: trace(split("conll2003"), seed, [100], known.terms("conll2003", seed, 0.3)),
        },
        "stance": {
            "llm": llm_alone,
            "model": lambda seed: trace(split("stance"), seed),
            "imported": lambda seed: trace(split("stance"), seed, MARKS, known.llm_labels("stance")),
            "shuffled": lambda seed: trace(split("stance"), seed, [100], known.llm_labels("stance", seed)),
        },
        "ag_news": with_names("ag_news"),
        "trec": with_names("trec"),
        "tickets": {"winnow": partial(tickets, "auto"), "random": partial(tickets, "random")},
    }
    return experiment("knowledge", jobs)


if __name__ == "__main__":
    shapes = {"nested-spans": nested_spans, "several-classes": several_classes}
    main({"first-labels": first_labels, "both-loops": both_loops, "knowledge": knowledge} | shapes)
