"""Two controls together, against each alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.controls import MARKS, SERVED
from benchmarks.tables.cells import Rows, saved

_PAIRS = [served for served in SERVED if len(served) > 1]


def _compared(pair: tuple[str, ...]) -> list[dict[str, Any]]:
    """Each alone, and then both: on the seeds that were run for all three."""
    results = [saved("controls")[name] for name in (*pair, "+".join(pair))]
    seeds = min(len(result["runs"]) for result in results)
    return [result | {"runs": result["runs"][:seeds]} for result in results]


def controls_cost() -> Rows:
    def warm(result: dict[str, Any]) -> float:
        return float(np.mean([sum(parts) for run in result["runs"] for parts in run["rounds"]]))

    def row(pair: tuple[str, ...], title: str, seconds: Callable[[dict[str, Any]], float]) -> tuple[str, ...]:
        *alone, both = map(seconds, _compared(pair))
        return " and ".join(pair), title, *(f"{one:.1f}" for one in (*alone, both)), f"{both / max(alone):.2f}"

    rounds = {"Warm": warm, "First": lambda result: result["cold"]}
    return [
        ("CPU seconds", "Round", "The first alone", "The second alone", "Together", "Times the slower"),
        *(row(pair, title, seconds) for pair in _PAIRS for title, seconds in rounds.items()),
    ]


def controls_scores() -> Rows:
    def cells(pair: tuple[str, ...], place: int, mark: int) -> list[str]:
        results = _compared(pair)
        alone, both = ([run["scores"][pair[place]][mark] for run in results[n]["runs"]] for n in (place, -1))
        return [", ".join(f"{one:.1f}" for one in alone), ", ".join(f"{one:+.1f}" for one in np.subtract(both, alone))]

    titles = (title for mark in MARKS for title in (f"Alone, {mark} labels", "Together, less alone"))
    return [
        ("F1 in each seed", "Beside", *titles),
        *(
            (pair[place], pair[1 - place], *(cell for mark in range(len(MARKS)) for cell in cells(pair, place, mark)))
            for pair in _PAIRS
            for place in (0, 1)
        ),
    ]
