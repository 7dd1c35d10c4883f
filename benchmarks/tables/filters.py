"""Tables of the filters, and of what the chosen labels are worth to other models."""

from __future__ import annotations

from typing import Any

import numpy as np

from benchmarks.tables.cells import Rows, grouped, saved, spread
from winnow.core.types import Array
from winnow.simulation.curves import crossing


def _means(name: str) -> Rows:
    """Each cell is the mean over a run's marks."""
    methods = saved(name)["methods"]
    rows: Rows = [("Mean test F1 along the curve", *methods["random"], "Mean", "Words at 200")]
    for method, sets in methods.items():
        test, dev = ([score for own in sets.values() for score in np.mean(own[p], axis=0)] for p in ("test", "dev"))
        mean = f"{np.mean(test):.1f}" + (f" (dev {np.mean(dev):.1f})" if dev else "")
        words = np.mean([np.mean(own["words"], axis=0)[-1] for own in sets.values()])
        cells = (spread(np.mean(own["test"], axis=1)) for own in sets.values())
        rows.append((method, *cells, mean, f"{words:,.0f}"))
    return rows


def filters_ten() -> Rows:
    return _means("filters-ten")


def filters_one() -> Rows:
    return _means("filters-one")


def filters_elsewhere() -> Rows:
    return _means("filters-elsewhere")


def _cost_ratios(curve: Array, rival: Array) -> Array:
    """Labels and words, over the rival's, for the lower of their two last scores."""
    own, other = (crossing(one, min(curve[-1, 2], rival[-1, 2])) for one in (curve, rival))
    assert own and other
    return np.array([own.examples / other.examples, own.tokens / other.tokens])


def filter_savings() -> Rows:
    found = saved("filters-ten")
    names = [*found["methods"]["random"]]

    def curve(method: str, name: str) -> Array:
        own = found["methods"][method][name]
        return np.c_[found["marks"], np.mean(own["words"], axis=0), np.mean(own["test"], axis=0)]

    rows: Rows = [("Labels needed", "Against", *names, "Mean", "The same in words")]
    for method, rivals in {"variance": ("cosine", "badge", "none", "random"), "siamese": ("cosine", "badge")}.items():
        for rival in rivals:
            ratios = np.array([_cost_ratios(curve(method, name), curve(rival, name)) for name in names])
            rows.append((method, rival, *(f"{ratio:.0%}" for ratio in (*ratios[:, 0], *ratios.mean(axis=0)))))
    return rows


def transfer() -> Rows:
    groups, models = grouped(saved("transfer"), "set", "order"), ("tuned", "linear")
    names, orders = [*dict.fromkeys(name for name, _ in groups)], {"variance": "Winnow", "random": "Chance"}

    def mean(runs: list[dict[str, Any]], key: str) -> float:
        return float(np.mean([run[key] for run in runs]))

    rows: Rows = [("Set", "Chosen by", "Labels", "Words", "Fine-tuned MiniLM", "Linear model")]
    for name in names:
        for order, title in orders.items():
            runs = groups[name, order]
            costs = (f"{mean(runs, key):,.0f}" for key in ("labels", "words"))
            rows.append((name, title, *costs, *(spread(run[model] for run in runs) for model in models)))
    for order, title in orders.items():
        runs = [run for name in names for run in groups[name, order]]
        rows.append(("Mean", title, "", "", *(f"{mean(runs, model):.1f}" for model in models)))
    return rows


def fine_tuned_export() -> Rows:
    return [("Set", "Labels", "`--all-labels`: F1", "CPU seconds", "`--fine-tune`: F1", "CPU seconds")] + [
        (
            run["set"],
            f"{run['labels']:,}",
            *(cell for key in ("plain", "tuned") for cell in (f"{run[key]:.1f}", f"{run[f'{key}_seconds']:,.0f}")),
        )
        for run in saved("fine-tuned-export")
    ]
