"""The first labels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from benchmarks.tables.cells import Rows, saved, spread
from benchmarks.yardstick.sets import CLASSES, MARKS, SPANS

Runs = Sequence[dict[str, Any]]
GROUPS = {"Spans": SPANS, "Classes": CLASSES}
METHODS = {"winnow": "Winnow", "random": "Random order", "released": "c797860"}


def at(runs: Runs, mark: int, key: str = "scores") -> list[float]:
    return [run[key][list(run.get("marks", MARKS)).index(mark)] for run in runs]


def _mean(results: dict[str, Any], names: Iterable[str], method: str, mark: int, key: str = "scores") -> float:
    return float(np.mean([at(results[name][method], mark, key) for name in names]))


def _shares(runs: Runs) -> tuple[float, float]:
    """Of the tasks, those with a suggestion; of what was shown, the right part."""
    counts = {key: sum(run["suggestions"][key] for run in runs) for key in runs[0]["suggestions"]}
    return counts["suggested"] / counts["tasks"], counts["right"] / max(counts["shown"], 1)


def first_labels() -> Rows:
    results = saved("first-labels")
    return [
        ("Mean F1", "Labels:", *MARKS),
        *(
            (f"{group}, {len(names)} sets", title, *(f"{_mean(results, names, method, mark):.1f}" for mark in MARKS))
            for group, names in GROUPS.items()
            for method, title in METHODS.items()
        ),
    ]


def both_loops() -> Rows:
    now, before, marks = saved("both-loops"), saved("first-labels"), (100, 200, 400)
    return [("F1: both loops in int8; rounds alone", *marks)] + [
        (name, *("; ".join(spread(at(own[name]["winnow"], mark)) for own in (now, before)) for mark in marks))
        for name in now
    ]


def first_labels_by_set() -> Rows:
    results = saved("first-labels")
    return [
        ("Set", "Labels:", *MARKS, "Words at 400"),
        *(
            (
                name,
                title,
                *(spread(at(runs[method], mark)) for mark in MARKS),
                f"{_mean(results, [name], method, 400, 'words'):,.0f}",
            )
            for name, runs in results.items()
            for method, title in METHODS.items()
        ),
    ]


def half_the_labels() -> Rows:
    results, pairs = saved("first-labels"), ((50, 100), (100, 200), (400, 400))

    def row(title: str, names: Iterable[str], summary: Any) -> tuple[str, ...]:
        gains = [
            [_mean(results, [n], "winnow", ours) - _mean(results, [n], "released", old) for n in names]
            for ours, old in pairs
        ]
        return title, *(f"{summary(some):+.1f}" for some in gains)

    return [
        ("Winnow's F1, less c797860's", *(f"{ours} labels against {old}" for ours, old in pairs)),
        *(row(f"{group}, mean", names, np.mean) for group, names in GROUPS.items()),
        row("The median set", results, np.median),
        row("The worst set", results, min),
    ]


def first_suggestions() -> Rows:
    shares = {name: _shares(runs["winnow"]) for name, runs in saved("first-labels").items()}
    shares["Mean"] = tuple(np.mean(list(shares.values()), axis=0))
    return [
        ("Set", "Tasks with a suggestion", "Shown and right"),
        *((n, f"{a:.0%}", f"{b:.0%}") for n, (a, b) in shares.items()),
    ]


def knowledge() -> Rows:
    known, plain = saved("knowledge"), saved("first-labels")

    def row(title: str, runs: Runs) -> tuple[str, ...]:
        return title, *(spread(at(runs, mark)) if mark in runs[0]["marks"] else "" for mark in MARKS)

    return [
        ("F1 at", *MARKS),
        row("CoNLL-2003", plain["conll2003"]["winnow"]),
        row("with ten terms a type", known["conll2003"]["terms"]),
        row("with 30% of them wrong", known["conll2003"]["wrong"]),
        row("Stance, the model alone", known["stance"]["model"]),
        row("GPT-4o alone", known["stance"]["llm"]),
        row("with GPT-4o's labels imported", known["stance"]["imported"]),
        row("with those shuffled", known["stance"]["shuffled"]),
        *(
            row(*own)
            for name, title in (("ag_news", "AG News"), ("trec", "TREC"))
            for own in (
                (title, plain[name]["winnow"]),
                ("with the names A, B, C", known[name]["letters"]),
                ("with each name on another class", known[name]["swapped"]),
            )
        ),
    ]


def rare_classes() -> Rows:
    tickets, plain = saved("knowledge")["tickets"], saved("first-labels")
    orders = ("winnow", "random")
    return [
        ("Each seed", "Winnow", "Random order"),
        (
            "`hate_speech` examples in the first 200 labels",
            *(", ".join(str(run["met"].get("hate_speech", 0)) for run in plain["hate_offensive"][o]) for o in orders),
        ),
        (
            "Labels until all 20 intents are met",
            *(", ".join(str(run["all_met_at"] or f"over {run['marks'][-1]}") for run in tickets[o]) for o in orders),
        ),
    ]


def nested_spans() -> Rows:
    runs = saved("nested-spans")["litbank"]
    titles = {"winnow": "Winnow", "outermost": "Winnow, taught only the outermost spans", "released": "c797860"}
    marks = runs["winnow"][0]["marks"]
    return [
        ("LitBank, F1 over all spans", *(f"{mark} documents" for mark in marks)),
        *((title, *(spread(at(runs[method], mark)) for mark in marks)) for method, title in titles.items()),
    ]


def several_classes() -> Rows:
    runs = {
        "Winnow": saved("several-classes")["goemotions"]["winnow"],
        "c797860": saved("first-labels")["goemotions"]["released"],
    }
    return [
        ("GoEmotions, macro F1 at", *MARKS),
        *((title, *(spread(at(own, mark)) for mark in MARKS)) for title, own in runs.items()),
    ]


def banking() -> Rows:
    runs = saved("first-labels")["banking77"]["winnow"]
    return [("Banking77, labels", 385, 770), ("Macro F1", spread(at(runs, 385)), spread(at(runs, 770)))]
