"""Tables of phrases and of classifying documents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.tables.cells import Rows, grouped, saved, spread, study

COLD = {"imdb": "IMDB", "ag_news": "AG News"}
INTENTS = {"banking77": "Banking77", "trec": "TREC"}


def final_points(name: str, method: str) -> list[dict[str, Any]]:
    """Where each seed's curve ends. What was read includes the contexts."""
    runs = grouped(saved(f"phrases-{name}"), "method")[method,]
    return [run["curve"][-1] | {"tokens": run["curve"][-1]["tokens"] + run.get("context_tokens", 0)} for run in runs]


def equal_cost_points(name: str, cost: str) -> list[dict[str, Any]]:
    runs = grouped(saved(f"equal-cost-{name}"), "equal")[cost,]
    return [run | {"score": max(run["learners"].values())} for run in runs]


def phrases() -> Rows:
    def means(sides: Sequence[Sequence[dict[str, Any]]], key: str) -> str:
        return " / ".join(dict.fromkeys(f"{np.mean([point[key] for point in side]):,.0f}" for side in sides))

    asked = {
        "Winnow's phrases": (final_points, "default"),
        "The most frequent phrases": (final_points, "frequent phrases"),
        "Random phrases": (final_points, "random phrases"),
        "Nothing: class names alone": (final_points, "class names"),
        "Random documents, equal reading": (equal_cost_points, "reading"),
        "Random documents, equal decisions": (equal_cost_points, "decisions"),
    }
    rows: Rows = [("Asked about", "Decisions", "Words shown", *(f"{title} F1" for title in COLD.values()))]
    for title, (points, which) in asked.items():
        sides = [points(name, which) for name in COLD]
        scores = (spread(point["score"] for point in side) for side in sides)
        rows.append((title, means(sides, "examples"), means(sides, "tokens"), *scores))
    return rows


def equal_cost_learners() -> Rows:
    learners = ("alone", "self-trained", "with names")
    return [("Data", "Equal", *learners)] + [
        (title, cost, *(spread(p["learners"][learner] for p in equal_cost_points(name, cost)) for learner in learners))
        for name, title in COLD.items()
        for cost in ("reading", "decisions")
    ]


def phrase_curves() -> Rows:
    return [("Data", "Method", "50 phrases", "100", "200", "300")] + [
        (title, method, *(spread(run["curve"][step]["score"] for run in runs) for step in range(4)))
        for name, title in COLD.items()
        for (method,), runs in grouped(saved(f"phrases-{name}"), "method").items()
        if method == "default" or method.endswith("phrases")
    ]


def document_curves() -> Rows:
    rows: Rows = [("Data", "Method", "100 tokens", "500", "2,000", "5,000", "5,000, alone")]
    for name, title in COLD.items():
        for (method,), runs in grouped(saved(f"documents-{name}"), "method").items():
            steps = zip(*(run["curve"] for run in runs), strict=True)
            cells = [f"{spread(p['score'] for p in s)} ({np.mean([p['tokens'] for p in s]):,.0f})" for s in steps]
            rows.append((title, method, *cells, spread(run["curve"][-1]["learners"]["alone"] for run in runs)))
    return rows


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


def reading() -> Rows:
    rows: Rows = [("Data", "Phrases ticked, of 400", "Tokens in the phrases", "Tokens in their contexts")]
    for name, title in COLD.items():
        runs = grouped(saved(f"phrases-{name}"), "method")["default",]
        means = np.mean([(run["ticked"], run["curve"][-1]["tokens"], run["context_tokens"]) for run in runs], axis=0)
        rows.append((title, *(f"{mean:,.0f}" for mean in means)))
    return rows


def phrase_speed() -> Rows:
    r = saved("phrase-speed")
    return [
        (f"Choosing {r['phrases']} phrases from {r['reviews']:,} reviews", "Measured"),
        ("Time", f"{r['seconds']:.0f} s"),
        ("Peak memory", f"{r['peak_memory_gb']:.1f} GB"),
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
