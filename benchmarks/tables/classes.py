"""Tables of classifying documents, and of max-volume sampling as published."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.tables.cells import Rows, grouped, saved, spread, study

COLD = {"imdb": "IMDB", "ag_news": "AG News"}
INTENTS = {"banking77": "Banking77", "trec": "TREC"}


def uneven() -> Rows:
    def largest(runs: Sequence[dict[str, Any]], key: str) -> str:
        return f"{max(max(run[key].values()) / sum(run[key].values()) for run in runs):.0%}"

    return [("Labels", "Macro F1", "by draw", "Larger class: labels", "predictions", "Draws with suggestions")] + [
        (
            count,
            spread(run["score"] for run in runs),
            ", ".join(f"{run['score']:.1f}" for run in runs),
            *(largest(runs, key) for key in ("labelled", "predicted")),
            sum(run["suggests"] for run in runs),
        )
        for (count,), runs in grouped(saved("uneven-imdb"), "examples").items()
    ]


def automata() -> Rows:
    sides = [grouped(saved(f"automata-{name}"), "method", "size") for name in COLD]
    rows: Rows = [("Method", "Basis", *(f"{title} {what}" for title in COLD.values() for what in ("tokens", "F1")))]
    for method, size in sorted(sides[0]):
        groups = [side[method, size] for side in sides]
        cells = [
            c for g in groups for c in (f"{np.mean([r['tokens'] for r in g]):,.0f}", spread(r["score"] for r in g))
        ]
        rows.append((method, 30 if method.startswith("random") else size, *cells))
    return rows


def documents() -> Rows:
    rows: Rows = [("Data", "Labels", "Winnow", "Random order")]
    for name, title in INTENTS.items():
        ours, random = (study(name).curves(method)[:, -1] for method in ("default", "random"))
        rows.append((title, f"{ours[0, 0]:.0f}", spread(ours[:, 2]), spread(random[:, 2])))
    return rows


def small_text() -> Rows:
    rows: Rows = [("Data", "Method", "Mean of the curve", "End, less Winnow's", "The same with Winnow's classifier")]
    for name, title in INTENTS.items():
        ours = study(name).curves("default")[:, -1, 2].mean()
        for (method,), runs in grouped(saved(name)["runs"], "method").items():
            scores = study(name).curves(method)[:, :, 2]
            ends = [spread(scores[:, -1] - ours), spread(run["with_winnows_classifier"] - ours for run in runs)]
            rows.append((title, method, spread(scores.mean(axis=1)), *(ends if "small-text" in method else ("", ""))))
    return rows


def class_methods() -> Rows:
    groups = grouped(saved("classes-methods-dev"), "method", "data")
    return [("Method", *INTENTS.values())] + [
        (method, *(spread(row["score"] for row in groups[method, name]) for name in INTENTS))
        for method in dict.fromkeys(method for method, _ in groups)
    ]


def first_batch() -> Rows:
    groups, kinds = grouped(saved("first-batch"), "data", "method"), ("random", "k-means", "max-volume")
    return [("Data", "Labels", *kinds)] + [
        (title, size, *(spread(row["scores"][size] for row in groups[name, kind]) for kind in kinds))
        for name, title in (INTENTS | {"conll2003": "CoNLL-2003 NER"}).items()
        for size in ("40", "200")
    ]
