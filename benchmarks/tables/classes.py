"""Tables of phrases and of classifying documents."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from benchmarks.tables.cells import Rows, grouped, saved, spread, study

COLD = {"imdb": "IMDB", "ag_news": "AG News"}
INTENTS = {"banking77": "Banking77", "trec": "TREC"}


def judged(suffix: str, columns: Sequence[str]) -> Rows:
    """Each cell is the F1 and, in brackets, the tokens that were judged."""
    rows: Rows = [("Data", "Method", *columns)]
    for name, title in COLD.items():
        for (method,), runs in grouped(saved(f"phrases-{name}"), "method").items():
            if method.endswith("documents") == (suffix == "documents"):
                steps = zip(*(run["curve"] for run in runs), strict=True)
                cells = [f"{spread(p['score'] for p in s)} ({np.mean([p['tokens'] for p in s]):,.0f})" for s in steps]
                rows.append((title, method, *cells, *[""] * (len(columns) - len(cells))))
    return rows


def phrase_curves() -> Rows:
    return judged("phrases", ["50 phrases", "100", "200", "300", "400"])


def document_curves() -> Rows:
    return judged("documents", ["100 tokens", "500", "2,000", "5,000"])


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
        (f"Choosing {r['phrases']} phrases from {r['reviews']:,} reviews", "Measured", "Target"),
        ("Time", f"{r['seconds']:.0f} s", "under 60 s"),
        ("Peak memory", f"{r['peak_memory_gb']:.1f} GB", "under 3 GB"),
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


def small_text() -> Rows:
    rows: Rows = [("Data", "Method", "Mean of the curve", "End", "End, with Winnow's classifier")]
    for name, title in INTENTS.items():
        for (method,), runs in grouped(saved(name)["runs"], "method").items():
            scores = study(name).curves(method)[:, :, 2]
            rescored = spread(run["with_winnows_classifier"] for run in runs)
            rows.append((title, method, spread(scores.mean(axis=1)), spread(scores[:, -1]), rescored))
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
