"""The early estimate, and the disputes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from benchmarks.tables.cells import Rows, saved
from benchmarks.yardstick.insight import DISPUTED, ESTIMATED
from benchmarks.yardstick.sets import CLASSES, SIZES, SPANS

_UNTUNED = [name for name in SPANS | CLASSES if not SIZES[name][1]]
_GROUPS = {"Spans": SPANS, "Classes": CLASSES, " and ".join(_UNTUNED): _UNTUNED, "All": SPANS | CLASSES}


def _estimates(names: Iterable[str], marks: Sequence[int]) -> list[dict[str, Any]]:
    results = saved("insight")
    return [
        run["estimates"][str(mark)] | {"truth": run["truth"][str(mark)]}
        for name in names
        for run in results[name]
        for mark in marks
    ]


def _holds(one: dict[str, Any]) -> bool:
    return one["low"] <= one["truth"] <= one["high"]


def early_estimate() -> Rows:
    def row(title: str, names: Iterable[str], marks: Sequence[int]) -> Sequence[Any]:
        found = _estimates(names, marks)
        errors, widths = [one["score"] - one["truth"] for one in found], [one["high"] - one["low"] for one in found]
        figures = np.abs(errors).mean(), np.mean(errors), np.mean(widths), max(widths)
        return title, f"{sum(map(_holds, found))} of {len(found)}", *(f"{figure:.1f}" for figure in figures)

    return [
        ("Estimates", "Range holds", "Points off", "Too high by", "Width, mean", "widest"),
        *(row(f"At {mark} labels", SPANS | CLASSES, [mark]) for mark in ESTIMATED),
        *(row(title, names, ESTIMATED) for title, names in _GROUPS.items()),
    ]


def early_estimate_by_set() -> Rows:
    def cell(one: dict[str, Any]) -> str:
        truth = f"{one['truth']:.0f}" if _holds(one) else f"**{one['truth']:.0f}**"
        return f"{one['score']:.0f} ({one['low']:.0f}–{one['high']:.0f}), {truth}"

    return [
        ("Estimate (range), truth at", *ESTIMATED, "Seconds, most"),
        *(
            (
                name,
                *(cell(_estimates([name], [mark])[0]) for mark in ESTIMATED),
                f"{max(one['seconds'] for one in _estimates([name], ESTIMATED)):.1f}",
            )
            for name in SPANS | CLASSES
        ),
    ]


def disputes() -> Rows:
    results = saved("insight")

    def cell(names: Iterable[str], mark: int) -> str:
        found = [run["disputes"][str(mark)] for name in names for run in results[name]]
        real, shown = (sum(one[key] for one in found) for key in ("real", "shown"))
        return f"{real} of {shown}" + (f", {real / shown:.0%}" if len(found) > 1 and shown else "")

    groups = {name: [name] for name in results} | _GROUPS
    return [
        ("Planted among those shown, at", *DISPUTED),
        *((title, *(cell(names, mark) for mark in DISPUTED)) for title, names in groups.items()),
    ]
