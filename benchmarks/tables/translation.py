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
    found = saved("t5-rounds")

    def figures(code: str) -> list[float]:
        first, *later = ((one["choosing"], one["drafting"]) for one in found[code]["rounds"])
        return [sum(first), *np.mean(later, axis=0), np.mean(later, axis=0).sum()]

    titles = ("The first round: 1,000 new pairs", "A later round: training and scoring", "Its drafts", "All of it")
    rows: Rows = [("t5-small", "c797860", "Winnow", "Times faster")]
    for title, old, new in zip(titles, figures("released"), figures("today"), strict=True):
        rows.append((title, f"{old:.0f} s", f"{new:.0f} s", f"{old / new:.1f}"))
    return rows + [
        (title, *(f"{found[code][key]:.1f}" for code in ("released", "today")), "")
        for key, title in {"bleu": "Test BLEU afterwards", "chrf": "chrF", "ter": "TER"}.items()
    ]


def post_edits() -> Rows:
    return [("Post-edits", "Drafts", "TER of the drafts", "TER of the unadapted model's")] + [
        (f"{p['first']:,} to {p['last']:,}", p["drafts"], f"{p['ter']:.1f}", f"{p['unadapted']:.1f}")
        for p in saved("t5-edits")["parts"]
    ]


def glossaries() -> Rows:
    rows: Rows = [("Terms", "Uses", "Drafts", "Term present", "With no ending", "BLEU", "TER")]
    for run in saved("t5-glossary"):
        for key in ("without", "with"):
            title, own = f"{run['terms']} {'invented words' if run['invented'] else 'nouns'}", run[key]
            shares = (f"{own[share]:.1f}%" for share in ("inflected", "exact"))
            rows.append((title, run["uses"], f"{key} the glossary", *shares, f"{own['bleu']:.1f}", f"{own['ter']:.1f}"))
    return rows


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
