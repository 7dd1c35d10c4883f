"""Fill the tables and plots of docs/benchmarks.md from the result files: `python -m benchmarks.report`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from benchmarks.common import ROOT, saved
from winnow.simulation.curves import Study, crossing
from winnow.simulation.report import mean_and_spread, plot

PAGE = ROOT / "docs" / "benchmarks.md"
TAGGING = {"ner": "CoNLL-2003 NER", "pos": "CoNLL-2003 POS", "chunks": "CoNLL-2000 chunks", "semtr": "SEMTR"}
COLD = {"imdb": "IMDB", "ag_news": "AG News"}
INTENTS = {"banking77": "Banking77", "trec": "TREC"}

Rows = list[Sequence[Any]]


def study(name: str) -> Study:
    return Study.from_json(saved(name))


def spread(values: Iterable[float]) -> str:
    return mean_and_spread(np.array(list(values)))


def grouped(rows: Iterable[dict[str, Any]], *keys: str) -> dict[tuple, list[dict[str, Any]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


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
        for name, title in (INTENTS | {"conll2003": TAGGING["ner"]}).items()
        for size in ("40", "200")
    ]


def phrase_curves() -> Rows:
    return judged("phrases", ["50 phrases", "100", "200", "300", "400"])


def document_curves() -> Rows:
    return judged("documents", ["100 tokens", "500", "2,000", "5,000"])


def filled(marker: re.Match[str]) -> str:
    make: Callable[[], Rows] = globals()[marker[1]]
    header, *rows = ("| " + " | ".join(map(str, row)) + " |" for row in make())
    return "\n".join([f"<!-- {marker[1]} -->", header, "|---" * (header.count("|") - 1) + "|", *rows, ""])


if __name__ == "__main__":
    PAGE.write_text(re.sub(r"<!-- (\w+) -->\n(?:\|.*\n)*", filled, PAGE.read_text()))
    plot({title: study(name) for name, title in TAGGING.items()}, PAGE.parent / "images" / "tagging.png")
