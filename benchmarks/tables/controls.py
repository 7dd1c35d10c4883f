"""Two controls together, against each alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.controls import MARKS, SERVED
from benchmarks.tables.cells import Rows, saved, spread

_PAIRS = [served for served in SERVED if len(served) > 1]


def controls_cost() -> Rows:
    results = saved("controls")

    def warm(result: dict[str, Any]) -> float:
        return float(np.mean([sum(parts) for run in result["runs"] for parts in run["rounds"]]))

    def row(pair: tuple[str, ...], title: str, seconds: Callable[[dict[str, Any]], float]) -> tuple[str, ...]:
        *alone, both = (seconds(results[name]) for name in (*pair, "+".join(pair)))
        return " and ".join(pair), title, *(f"{one:.1f}" for one in (*alone, both)), f"{both / max(alone):.2f}"

    rounds = {"Warm": warm, "First": lambda result: result["cold"]}
    return [
        ("CPU seconds", "Round", "The first alone", "The second alone", "Together", "Times the slower"),
        *(row(pair, title, seconds) for pair in _PAIRS for title, seconds in rounds.items()),
    ]


def controls_scores() -> Rows:
    results = saved("controls")

    def cells(pair: tuple[str, ...], control: str, mark: int) -> list[str]:
        alone, both = ([run["scores"][control][mark] for run in results[n]["runs"]] for n in (control, "+".join(pair)))
        return [spread(alone), f"{np.mean(both) - np.mean(alone):+.1f}"]

    return [
        ("F1 of", "Beside", *(title for mark in MARKS for title in (f"Alone, {mark} labels", "Together, less alone"))),
        *(
            (control, other, *(cell for mark in range(len(MARKS)) for cell in cells(pair, control, mark)))
            for pair in _PAIRS
            for control, other in (pair, pair[::-1])
        ),
    ]
