"""Tables of how well the interval holds."""

from __future__ import annotations

import numpy as np

from benchmarks.tables.cells import Rows, grouped, saved


def intervals() -> Rows:
    def family(name: str) -> str:
        if name.endswith("second import"):
            return name
        first = name.replace(",", "").split()[0]
        return f"{first} classes" if first.isdigit() else first

    rows = [row | {"family": family(row["scenario"])} for row in saved("intervals") if row["tasks"] in (30, 150)]
    table: Rows = [("Pools", "Tasks", "Settings", "Held, mean", "lowest", "Width to spread, median", "highest")]
    for (name, tasks), own in grouped(rows, "family", "tasks").items():
        held, ratios = [row["held"] for row in own], [row["width"] / row["spread"] for row in own]
        figures = f"{np.mean(held):.1f}%", f"{min(held):.1f}%", f"{np.median(ratios):.2f}", f"{max(ratios):.2f}"
        table.append((name, tasks, len(own), *figures))
    return table
