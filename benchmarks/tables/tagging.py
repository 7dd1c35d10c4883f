"""Tables of the taggers."""

from __future__ import annotations

import numpy as np

from benchmarks.tables.cells import Rows, grouped, saved, spread, study
from winnow.simulation.curves import Study, crossing

TAGGING = {"ner": "CoNLL-2003 NER", "pos": "CoNLL-2003 POS", "chunks": "CoNLL-2000 chunks", "semtr": "SEMTR"}


def needs(found: Study, method: str) -> tuple[str, str, float]:
    """The shares of sentences and of tokens for 99% of the full score; the last is a lower bound if never reached."""
    point = found.needed(method)
    examples, tokens = (point.examples, point.tokens) if point else found.curves(method).mean(axis=0)[-1, :2]
    over = "" if point else "over "
    return f"{over}{examples / found.examples:.1%}", f"{over}{tokens / found.tokens:.1%}", tokens


def by_seed(found: Study, method: str) -> str:
    points = [crossing(curve, found.target) for curve in found.curves(method)]
    return ", ".join(f"{point.examples / found.examples:.0%}" if point else "not reached" for point in points)


def live() -> Rows:
    r = saved("live")
    return [
        ("", "Measured", "Target"),
        ("Failed Submits", r["failed_submits"], 0),
        ("Tasks served outside Winnow's order", r["served_outside_queue"], ""),
        ("From connecting to the first ordered queue", f"{r['first_queue_seconds']:.1f} s", "under 30 s"),
        (
            f"From a round's start to its order being live ({r['warm_rounds']} rounds, pool encoded)",
            f"median {r['round_seconds_median']:.1f} s, slowest {r['round_seconds_max']:.1f} s",
            "under 20 s",
        ),
        ("Peak memory of `winnow serve`", f"{r['peak_memory_gb']:.2f} GB", "under 3 GB"),
        (
            f"Test F1 ({r['trained_on']} trained on, the rest evaluation; {r['tokens']:,} tokens)",
            f"{r['test_f1']:.1f}",
            "",
        ),
        (f"Test F1 of {r['annotations']} random labels, all trained on", spread(r["random_test_f1"]), ""),
    ]


def savings() -> Rows:
    rows: Rows = [
        ("", "Full F1", "Sentences", "by seed", "Tokens", "Random's sentences", "Random's tokens", "Token ratio")
    ]
    for name, title in TAGGING.items():
        found = study(name)
        (sentences, tokens, ours), (*random, theirs) = needs(found, "default"), needs(found, "random")
        ratio = ("" if found.needed("random") else "under ") + f"{ours / theirs:.2f}"
        rows.append((title, f"{found.full:.1f}", sentences, by_seed(found, "default"), tokens, *random, ratio))
    return rows


def methods() -> Rows:
    found, dev = study("ner-methods"), grouped(saved("ner-methods-dev"), "method")
    rows: Rows = [("Method", "Test F1 at 4%", "at 6%", "at 8%", "Tokens at 8%", "Dev F1 at 8%")]
    for method in sorted(found.methods):
        curves = found.curves(method)
        scores = [spread(curves[:, step, 2]) for step in (1, 2, 3)]
        tokens = f"{curves[:, 3, 1].mean() / found.tokens:.1%}"
        rows.append((method, *scores, tokens, spread(row["score"] for row in dev[method,])))
    return rows


def near_copies() -> Rows:
    rows: Rows = [
        ("Copies", "Full F1", "Default", "by seed", "No filter", "by seed", "Ratio", "F1 at 6%: default", "no filter")
    ]
    for name in ("renumbered", "reworded"):
        found = study(name)
        cells = [cell for method in found.methods for cell in (needs(found, method)[0], by_seed(found, method))]
        ours, theirs = (found.needed(method) for method in found.methods)
        ratio = f"{ours.examples / theirs.examples:.2f}" if ours and theirs else ""
        rows.append(
            (name, f"{found.full:.1f}", *cells, ratio, *(spread(found.curves(m)[:, 2, 2]) for m in found.methods))
        )
    return rows


def paper_taggers() -> Rows:
    studies = {name: study(name) for name in ("cnn-bilstm", "bilstm-bilstm")}
    first = studies["cnn-bilstm"]
    rows: Rows = [
        ("Tagger", "Full F1", "Method", *(f"{n / first.examples:.0%}" for n in first.curves("random")[0, :, 0]))
    ]
    for name, found in studies.items():
        for method in found.methods:
            cells = (f"{score:.1f} ({tokens / found.tokens:.0%})" for _, tokens, score in found.curves(method)[0])
            rows.append((name, f"{found.full:.1f}", method, *cells))
    return rows


def transfer() -> Rows:
    groups = grouped(saved("transfer"), "method")
    rows: Rows = [("Chosen by", "Sentences", "Fine-tuned test F1")]
    return rows + [
        (m, f"{np.mean([r['examples'] for r in g]):,.0f}", spread(r["score"] for r in g)) for (m,), g in groups.items()
    ]


def cluster_use() -> Rows:
    return [("Last term of Eq. 2", "Clusters used, of 20", "Largest cluster, % of texts")] + [
        ("each example" if each else "batch mean", spread(r["used"] for r in g), spread(100 * r["largest"] for r in g))
        for (each,), g in grouped(saved("cluster-use"), "per_example").items()
    ]


def stopping() -> Rows:
    rows: Rows = [("", "Full F1", "Share of the pool at the advice", "Test F1 there, less the full F1")]
    for name, title in TAGGING.items():
        full, stops = (saved("stopping")[name][key] for key in ("full", "stops"))
        shares = ", ".join(f"{stop['share']:.0%}" if stop else "none" for stop in stops)
        rows.append((title, f"{full:.1f}", shares, ", ".join(f"{stop['test'] - full:+.1f}" for stop in stops if stop)))
    return rows
