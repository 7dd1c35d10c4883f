"""Fill every page's tables, and the plot, from the result files: `python -m benchmarks.report`."""

from __future__ import annotations

import json
import re
from pathlib import Path

from benchmarks.common import RESULTS, ROOT
from benchmarks.tables import (
    cells,
    classes,
    controls,
    handover,
    headline,
    insight,
    quality,
    scale,
    speed,
    tagging,
    translation,
    yardstick,
)
from winnow.simulation.report import plot

PAGES = (ROOT / "README.md", ROOT / "docs" / "results.md", ROOT / "benchmarks" / "README.md")
SUBJECTS = (headline, yardstick, controls, handover, insight, tagging, classes, translation, quality, speed, scale)
TABLE = re.compile(r"<!-- (\w+) -->\n(?:\|.*\n)*(?:\n<sub>.*\n)?")


def source(name: str) -> str:
    stamp = json.loads((RESULTS / f"{name}.json").read_text())
    remark = {"clean": "", "unknown": "†"}.get(stamp["tree"], f" (tree {stamp['tree']})")
    return f"`{name}` {(stamp['commit'] or 'no commit')[:7]}{remark}"


def filled(marker: re.Match[str]) -> str:
    (make,) = [getattr(subject, marker[1]) for subject in SUBJECTS if hasattr(subject, marker[1])]
    cells.files_read.clear()
    try:
        table = make()
    except FileNotFoundError:
        table = [("Not measured",)]
    header, *rows = ("| " + " | ".join(map(str, row)) + " |" for row in table)
    lines = [f"<!-- {marker[1]} -->", header, "|---" * (header.count("|") - 1) + "|", *rows, ""]
    if rows and make is not headline.headline:  # it repeats figures whose sources stand under their own tables
        lines += [f"<sub>{', '.join(map(source, dict.fromkeys(cells.files_read)))}</sub>", ""]
    return "\n".join(lines)


def page(path: Path) -> str:
    return TABLE.sub(filled, path.read_text())


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(page(path))
    plot({title: cells.study(name) for name, title in tagging.TAGGING.items()}, ROOT / "benchmarks" / "tagging.png")
