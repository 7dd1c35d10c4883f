"""The README's table, whose source stands under the same figures in docs/results.md."""

from __future__ import annotations

from benchmarks.tables import yardstick
from benchmarks.tables.cells import Rows


def headline() -> Rows:
    return yardstick.first_labels()
