"""The README's table, which repeats figures of docs/results.md."""

from __future__ import annotations

import numpy as np

from benchmarks.tables.cells import Rows, study
from benchmarks.tables.classes import COLD, equal_cost_points, final_points
from benchmarks.tables.tagging import TAGGING, share_needed


def headline() -> Rows:
    def shares(method: str) -> list[str]:
        return [f"{share_needed(study(name), method):.0%}" for name in TAGGING]

    def scores(points: list[list[dict]]) -> str:
        return ", ".join(f"{np.mean([point['score'] for point in own]):.1f}" for own in points)

    ours, random = shares("default"), shares("random")
    phrases = scores([final_points(name, "default") for name in COLD])
    reading, decisions = (scores([equal_cost_points(name, cost) for name in COLD]) for cost in ("reading", "decisions"))
    return [
        ("Simulated, three seeds", "Winnow", "Random order"),
        ("CoNLL-2003 entities: sentences for 99% of the full F1", ours[0], random[0]),
        ("The same for part of speech, chunks and semantic traits", ", ".join(ours[1:]), ", ".join(random[1:])),
        ("IMDB and AG News: F1 from 400 phrases, against documents with as many words", phrases, reading),
        ("The same, against 400 documents", phrases, decisions),
    ]
