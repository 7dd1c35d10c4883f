"""Tables of CPU time."""

from __future__ import annotations

import numpy as np

from benchmarks.tables.cells import Rows, saved, spread


def speed() -> Rows:
    rounds, encoding, clustering = (saved(f"speed-{name}") for name in ("rounds", "encoding", "clustering"))
    warm, tuned, largest = rounds["warm"], rounds["fine-tuned"], clustering["times"][-1]
    unfiltered = warm["seconds"] - warm["filter_seconds"]
    ours, dense = (largest["embedding"] + largest[name] for name in ("winnow", "dense"))
    return [
        ("Work", "Winnow", "Against", "Ratio"),
        (
            "A warm round, against fine-tuning",
            *(f"{side['seconds']:.1f} s, F1 {side['f1']:.1f}" for side in (warm, tuned)),
            f"{tuned['seconds'] / warm['seconds']:.0f} times less",
        ),
        (
            f"Encoding {encoding['texts']:,} sentences, against a plain loop",
            *(f"{encoding[side]:.0f} s, F1 {spread(encoding[f'{side}_f1'])}" for side in ("winnow", "plain")),
            f"{encoding['plain'] / encoding['winnow']:.1f} times less",
        ),
        (
            "The same without oneDNN",
            *(f"{encoding[side]:.0f} s" for side in ("without_onednn", "plain")),
            f"{encoding['plain'] / encoding['without_onednn']:.1f} times less",
        ),
        (
            "The filter, against the rest of the round",
            f"{warm['filter_seconds']:.2f} s",
            f"{unfiltered:.1f} s",
            f"1/{unfiltered / warm['filter_seconds']:.1f}",
        ),
        (
            f"The Siamese filter on {largest['candidates']:,} candidates, against dense clustering",
            f"{ours:.1f} s",
            f"{dense:.0f} s",
            f"{dense / ours:.0f} times less",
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
    differences = np.array(found["winnow_curves"]) - np.array(found["dense_curves"])
    return [
        ("NER test F1", "at 4%", "at 6%", "at 8%"),
        ("Winnow's clustering, less dense", *map(spread, differences.T[1:])),
    ]
