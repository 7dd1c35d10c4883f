"""Fill the tables and plots of docs/benchmarks.md from the result files: `python -m benchmarks.report`."""

from __future__ import annotations

import re

from benchmarks.common import ROOT
from benchmarks.tables import classes, scale, speed, tagging, translation
from benchmarks.tables.cells import study
from winnow.simulation.report import plot

PAGE = ROOT / "docs" / "benchmarks.md"
SUBJECTS = (tagging, classes, translation, speed, scale)


def filled(marker: re.Match[str]) -> str:
    (make,) = [getattr(subject, marker[1]) for subject in SUBJECTS if hasattr(subject, marker[1])]
    try:
        table = make()
    except FileNotFoundError:
        table = [("Not measured",)]
    header, *rows = ("| " + " | ".join(map(str, row)) + " |" for row in table)
    return "\n".join([f"<!-- {marker[1]} -->", header, "|---" * (header.count("|") - 1) + "|", *rows, ""])


def page() -> str:
    return re.sub(r"<!-- (\w+) -->\n(?:\|.*\n)*", filled, PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(page())
    plot({title: study(name) for name, title in tagging.TAGGING.items()}, PAGE.parent / "images" / "tagging.png")
