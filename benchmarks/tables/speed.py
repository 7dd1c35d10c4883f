"""Tables of CPU time."""

from __future__ import annotations

from typing import Any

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


def precision_on_amd() -> Rows:
    return _precision(saved("precision-amd"))


def precision_on_intel() -> Rows:
    return _precision(saved("precision-intel"))


def _precision(found: dict[str, Any]) -> Rows:
    sets = found["sets"].values()

    def rate(rates: dict[str, list[float]], side: str) -> str:
        ratios = np.divide(rates[side], rates["release"])
        gain = "" if side == "release" else f", {ratios.mean():.2f} times ({ratios.min():.2f} to {ratios.max():.2f})"
        return f"{np.mean(rates[side]):,.0f}{gain}"

    def scores(side: str, less: str | None = None) -> list[str]:
        return [spread(run[side] - run.get(less, 0) for run in own["runs"]) for own in sets]

    sides = {"release": "c797860", "float32": "float32", "int8": "int8"}
    return [
        (f"{found['processor']}, {'with' if found['vnni'] else 'without'} VNNI", *found["sets"]),
        *((f"Tokens a second, {title}", *(rate(own["rates"], side) for own in sets)) for side, title in sides.items()),
        ("F1, float32", *scores("float32")),
        ("F1, int8 less float32", *scores("int8", "float32")),
        ("F1, an int8 model run in float32, less float32", *scores("onnx", "float32")),
        ("% of its answers that stay the same", *scores("same")),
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
