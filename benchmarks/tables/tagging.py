"""Tables of the taggers."""

from __future__ import annotations

from benchmarks.tables.cells import Rows, grouped, saved, spread, study
from winnow.settings import Settings
from winnow.simulation.curves import Point, Study, crossing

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
        (f"{r['annotations']} labels", "Measured"),
        ("From connecting to the first queue", f"{r['first_queue_seconds']:.0f} s"),
        (
            f"A round, until its order is live ({r['warm_rounds']} rounds)",
            f"median {r['round_seconds_median']:.1f} s, slowest {r['round_seconds_max']:.1f} s",
        ),
        ("Peak memory", f"{r['peak_memory_gb']:.1f} GB"),
        ("Failed Submits; tasks served out of order", f"{r['failed_submits']}; {r['served_outside_queue']}"),
        (f"Test F1 ({r['trained_on']} trained on, the rest evaluation)", f"{r['test_f1']:.1f}"),
        ("Test F1 of random labels, all trained on", spread(r["random_test_f1"])),
    ]


def labelled_share(found: Study, method: str, point: Point) -> float:
    """In Label Studio one label in ten goes to evaluation, until the slice is full. Random order needs none."""
    evaluation = 0 if method == "random" else min(Settings().evaluation_size, point.examples / 9)
    return (point.examples + evaluation) / found.examples


def share_needed(found: Study, method: str) -> float:
    return labelled_share(found, method, found.needed(method))


def savings() -> Rows:
    def with_seeds(found: Study, method: str) -> str:
        points = [crossing(curve, found.target) for curve in found.curves(method)]
        seeds = [f"{100 * labelled_share(found, method, point):.1f}" if point else "not reached" for point in points]
        return f"{share_needed(found, method):.1%} ({', '.join(seeds)})"

    rows: Rows = [("Task", "Full F1", "Winnow", "Random order", "Labels saved")]
    for name, title in TAGGING.items():
        found = study(name)
        saving = 1 - share_needed(found, "default") / share_needed(found, "random")
        rows.append(
            (title, f"{found.full:.1f}", *(with_seeds(found, m) for m in ("default", "random")), f"{saving:.0%}")
        )
    return rows


def token_savings() -> Rows:
    rows: Rows = [("Task", "Winnow's sentences", "Winnow's tokens", "Random's tokens", "Token ratio")]
    for name, title in TAGGING.items():
        found = study(name)
        (sentences, tokens, ours), (_, random, theirs) = needs(found, "default"), needs(found, "random")
        rows.append(
            (title, sentences, tokens, random, ("" if found.needed("random") else "under ") + f"{ours / theirs:.2f}")
        )
    return rows


def other_marks() -> Rows:
    marks = (0.97, 0.98, 0.985, 0.99)

    def ratio(found: Study, mark: float) -> str:
        ours, theirs = (crossing(found.curves(m).mean(axis=0), mark * found.full) for m in ("default", "random"))
        return f"{ours.examples / theirs.examples:.2f}"

    return [("Share of the full F1", *(f"{100 * mark:g}%" for mark in marks))] + [
        (title, *(ratio(study(name), mark) for mark in marks)) for name, title in TAGGING.items()
    ]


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


def cluster_use() -> Rows:
    return [("Last term of Eq. 2", "Clusters used, of 20", "Largest cluster, % of texts")] + [
        ("each example" if each else "batch mean", spread(r["used"] for r in g), spread(100 * r["largest"] for r in g))
        for (each,), g in grouped(saved("cluster-use"), "per_example").items()
    ]


def stopping() -> Rows:
    rows: Rows = [("Task", "Share of the pool at the advice", "F1 there, less the full F1")]
    for name, title in TAGGING.items():
        full, stops = (saved("stopping")[name][key] for key in ("full", "stops"))
        shares = ", ".join(f"{stop['share']:.0%}" if stop else "none" for stop in stops)
        rows.append((title, shares, ", ".join(f"{stop['test'] - full:+.1f}" for stop in stops if stop)))
    return rows
