"""Reading result files, and writing their figures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from benchmarks import common
from winnow.simulation.curves import Study
from winnow.simulation.report import mean_and_spread

Rows = list[Sequence[Any]]

files_read: list[str] = []  # so that a table can name its sources


def saved(name: str) -> Any:
    if (result := common.saved(name)) is None:
        raise FileNotFoundError(name)
    files_read.append(name)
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
