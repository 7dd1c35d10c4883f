"""Tables of the translators."""

from __future__ import annotations

import numpy as np

from benchmarks.tables.cells import Rows, grouped, saved, spread
from winnow.simulation.curves import crossing


def full_translators() -> Rows:
    rows: Rows = [("Translator", "Data", "Pairs", "Source tokens", "BLEU", "chrF", "Training, CPU seconds")]
    runs = [("LSTM", "Multi30k", saved("lstm-multi30k")), ("LSTM", "Europarl", saved("lstm-europarl"))]
    for translator, data, r in [*runs, *(("t5-small", "Multi30k", r) for r in saved("t5-lift"))]:
        sizes, scores = (
            (f"{r[key]:,}" for key in ("examples", "tokens")),
            (f"{r[key]:.1f}" for key in ("score", "chrf")),
        )
        rows.append((translator, data, *sizes, *scores, f"{r['cpu_seconds']:,.0f}"))
    return rows


def translation_rounds() -> Rows:
    titles = ("With 1,000 annotations, all of them new", "The next, with 20 more")
    return [("A round of t5-small, on two threads", "Measured")] + [
        (title, f"{r['seconds']:.0f} s") for title, r in zip(titles, saved("t5-rounds"), strict=True)
    ]


def translation_curves(name: str) -> Rows:
    """Each cell is the BLEU and, in brackets, the source tokens."""
    groups = grouped(saved(f"{name}-curves"), "method")
    curves = {
        m: np.array([[(p["examples"], p["tokens"], p["score"]) for p in r["curve"]] for r in g])
        for (m,), g in groups.items()
    }
    _, tokens, target = curves["random"].mean(axis=0)[-1]
    sizes = [f"{size:,.0f}" for size in curves["random"][0, :, 0]]
    rows: Rows = [("Method", "Seeds", f"{sizes[0]} sentences", *sizes[1:], "Token ratio", "Dev BLEU")]
    for method, runs in curves.items():
        cells = [f"{spread(step[:, 2])} ({step[:, 1].mean():,.0f})" for step in runs.swapaxes(0, 1)]
        point = crossing(runs.mean(axis=0), target)
        ratio = f"{point.tokens / tokens:.2f}" if point else "not reached"
        rows.append((method, len(runs), *cells, ratio, spread(run["dev"] for run in groups[method,])))
    return rows


def t5_curves() -> Rows:
    return translation_curves("t5")


def lstm_curves() -> Rows:
    return translation_curves("lstm")
