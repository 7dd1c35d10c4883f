"""Fill the tables and plots of docs/benchmarks.md from the result files: `python -m benchmarks.report`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from benchmarks import common
from benchmarks.common import ROOT
from winnow.simulation.curves import Study, crossing
from winnow.simulation.report import mean_and_spread, plot

PAGE = ROOT / "docs" / "benchmarks.md"
TAGGING = {"ner": "CoNLL-2003 NER", "pos": "CoNLL-2003 POS", "chunks": "CoNLL-2000 chunks", "semtr": "SEMTR"}
COLD = {"imdb": "IMDB", "ag_news": "AG News"}
INTENTS = {"banking77": "Banking77", "trec": "TREC"}

Rows = list[Sequence[Any]]


def saved(name: str) -> Any:
    if (result := common.saved(name)) is None:
        raise FileNotFoundError(name)
    return result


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
    return [("A round of t5-small, on two threads", "Measured", "Target")] + [
        (title, f"{r['seconds']:.0f} s", "under 180 s") for title, r in zip(titles, saved("t5-rounds"), strict=True)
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


def stopping() -> Rows:
    rows: Rows = [("", "Full F1", "Share of the pool at the advice", "Test F1 there, less the full F1")]
    for name, title in TAGGING.items():
        full, stops = (saved("stopping")[name][key] for key in ("full", "stops"))
        shares = ", ".join(f"{stop['share']:.0%}" if stop else "none" for stop in stops)
        rows.append((title, f"{full:.1f}", shares, ", ".join(f"{stop['test'] - full:+.1f}" for stop in stops if stop)))
    return rows


def speed() -> Rows:
    rounds, encoding, clustering = (saved(f"speed-{name}") for name in ("rounds", "encoding", "clustering"))
    warm, tuned, largest = rounds["warm"], rounds["fine-tuned"], clustering["times"][-1]
    unfiltered = warm["seconds"] - warm["filter_seconds"]
    ours, dense = (largest["embedding"] + largest[name] for name in ("winnow", "dense"))
    return [
        ("Work", "Winnow", "Against", "Ratio", "Target"),
        (
            "A warm round, against fine-tuning",
            *(f"{side['seconds']:.1f} s, F1 {side['f1']:.1f}" for side in (warm, tuned)),
            f"{tuned['seconds'] / warm['seconds']:.0f} times less",
            "100, at no lower F1",
        ),
        (
            f"Encoding {encoding['texts']:,} sentences, against a plain loop",
            *(f"{encoding[side]:.0f} s, F1 {spread(encoding[f'{side}_f1'])}" for side in ("winnow", "plain")),
            f"{encoding['plain'] / encoding['winnow']:.1f} times less",
            "3, losing at most 0.3",
        ),
        (
            "The filter, against the rest of the round",
            f"{warm['filter_seconds']:.2f} s",
            f"{unfiltered:.1f} s",
            f"1/{unfiltered / warm['filter_seconds']:.1f}",
            "at most 1/12",
        ),
        (
            f"The Siamese filter on {largest['candidates']:,} candidates, against dense clustering",
            f"{ours:.1f} s",
            f"{dense:.0f} s",
            f"{dense / ours:.0f} times less",
            "20",
        ),
    ]


def clustering() -> Rows:
    found = saved("speed-clustering")
    return [("Candidates", "Embedding them", "Winnow's clustering", "Dense clustering")] + [
        (f"{row['candidates']:,}", *(f"{row[key]:.1f} s" for key in ("embedding", "winnow", "dense")))
        for row in found["times"]
    ]


def clustering_curves() -> Rows:
    found = saved("speed-clustering")
    return [("Clustering", "NER test F1 at 4%", "at 6%", "at 8%")] + [
        (title, *map(spread, np.array(found[f"{name}_curves"]).T[1:]))
        for name, title in (("winnow", "Winnow's"), ("dense", "Dense"))
    ]


def submits() -> Rows:
    found = saved("scale-submits")
    return [("Submit and next task", "No backend", "During a round", "Ratio", "Target")] + [
        (
            title,
            *(f"{1000 * found[side][n]:.0f} ms" for side in ("bare", "served")),
            f"{found['served'][n] / found['bare'][n]:.2f}",
            target,
        )
        for n, (title, target) in enumerate((("Median", "at most 1.2"), ("99th percentile", "")))
    ]


def scale() -> Rows:
    small, large = sizes = saved("scale-10k"), saved("scale-100k")
    ratio = np.mean(large["round_seconds"]) / np.mean(small["round_seconds"])
    return [
        ("", *(f"{size['tasks']:,} tasks" for size in sizes), "Target"),
        (
            "From connecting to the first queue",
            *(f"{size['first_queue_seconds']:.0f} s" for size in sizes),
            "under 60 s",
        ),
        ("Until every task is read", *(f"{size['all_read_seconds']:.0f} s" for size in sizes), ""),
        (
            "Warm rounds",
            *(", ".join(f"{seconds:.1f} s" for seconds in size["round_seconds"]) for size in sizes),
            f"at most 3 times as long; it is {ratio:.1f}",
        ),
        ("Texts scored in one", *(f"{size['scored'][-1]:,}" for size in sizes), ""),
        ("Peak memory", *(f"{size['peak_memory_gb']:.1f} GB" for size in sizes), "under 4 GB"),
        ("The project's folder by then", *(f"{size['disk_gb']:.2f} GB" for size in sizes), ""),
    ]


def ten_projects() -> Rows:
    r = saved("scale-projects")
    return [
        ("Ten projects on two workers", "Measured"),
        ("Longest wait from Start Training to the new order", f"{r['longest_wait_seconds']:.0f} s"),
        ("Suggestions with another project's task or label", r["strays"]),
    ]


def hosts() -> Rows:
    rows: Rows = [("Label Studio", "Submits saved", "Served in Winnow's order", "With a suggestion", "Doctor")]
    for name, database in (("postgresql", "PostgreSQL 15"), ("earlier", "SQLite")):
        r = saved(f"scale-{name}")
        rows.append(
            (
                f"{r['release']} on {database}",
                r["submits"],
                r["in_order"],
                r["suggested"],
                "passes" if r["doctor_passes"] else "fails",
            )
        )
    return rows


def soak() -> Rows:
    r = saved("soak")
    return [
        (
            f"{r['submits']:,} Submits in {r['minutes']:.0f} minutes, with {r['kills']} kills and {r['rounds']} rounds",
            "Measured",
        ),
        ("Annotations lost", r["lost"]),
        ("Annotated tasks that Winnow had not seen two minutes later", r["unseen_by_winnow"]),
        ("Other people's predictions lost", r["others_predictions_lost"]),
        ("Submits rejected, as for a deleted prediction", r["rejected"]),
        ("Submits that Label Studio answered with 500, and saved at a later click", r["server_errors"]),
        ("Tasks served outside the queue", r["outside_queue"]),
        ("Most rows of Winnow's at once", r["most_rows"]),
        ("Largest size of the project's folder", f"{r['disk_mb']:.0f} MB"),
        ("Peak memory of a process", f"{r['peak_memory_gb']:.1f} GB"),
    ]


def filled(marker: re.Match[str]) -> str:
    make: Callable[[], Rows] = globals()[marker[1]]
    try:
        table = make()
    except FileNotFoundError:
        table = [("Not measured",)]
    header, *rows = ("| " + " | ".join(map(str, row)) + " |" for row in table)
    return "\n".join([f"<!-- {marker[1]} -->", header, "|---" * (header.count("|") - 1) + "|", *rows, ""])


if __name__ == "__main__":
    PAGE.write_text(re.sub(r"<!-- (\w+) -->\n(?:\|.*\n)*", filled, PAGE.read_text()))
    plot({title: study(name) for name, title in TAGGING.items()}, PAGE.parent / "images" / "tagging.png")
