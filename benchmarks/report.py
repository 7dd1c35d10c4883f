"""Fill every page's tables, and the plot, from the result files: `python -m benchmarks.report`."""

from __future__ import annotations

import json
import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from benchmarks import tables
from benchmarks.common import RESULTS, ROOT
from benchmarks.tables import cells, headline, tagging
from winnow.simulation.report import plot

_CANDIDATES = (ROOT / "README.md", ROOT / "docs" / "results.md", *sorted((ROOT / "benchmarks").glob("*.md")))
PAGES = [path for path in _CANDIDATES if "<!--" in path.read_text()]
SUBJECTS = [import_module(module.name) for module in iter_modules(tables.__path__, f"{tables.__name__}.")]
TABLE = re.compile(r"<!-- (\w+) -->\n(?:\|.*\n)*(?:\n<sub>.*\n)?")


def source(name: str) -> str:
    stamp = json.loads((RESULTS / f"{name}.json").read_text())
    remark = {"clean": "", "unknown": "†"}.get(stamp["tree"], f" (tree {stamp['tree']})")
    return f"`{name}` {(stamp['commit'] or 'no commit')[:7]}{remark}"


def filled(marker: re.Match[str]) -> str:
    (make,) = {getattr(subject, marker[1]) for subject in SUBJECTS if callable(getattr(subject, marker[1], None))}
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
