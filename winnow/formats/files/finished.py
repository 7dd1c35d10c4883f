"""What the writer and the reader of finished sets agree on."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from winnow.formats.studio.marks import WINNOW
from winnow.formats.studio.sources import Json, offset

COLUMNS = ("id", "text", "label", "origin", "confidence")
_GUARD = "'"
# With the apostrophes that a text has of its own, so that taking one away always gives the text back.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@－＝＋＠])")


def column_of(column: str, control: str | None) -> str:
    """The name of `text` or `label` for a control after the first."""
    return column if control is None else f"{column}:{control}"


def guarded(cell: str) -> str:
    """As a spreadsheet shows it without running it."""
    return _GUARD + cell if _FORMULA.match(cell) else cell


def without_marks(result: Sequence[Json]) -> list[Json]:
    """Whatever else the regions' meta holds stays."""
    plain = []
    for region in result:
        if isinstance(meta := region.get("meta"), Mapping) and WINNOW in meta:
            rest = {key: value for key, value in meta.items() if key != WINNOW}
            region = {key: value for key, value in region.items() if key != "meta"} | ({"meta": rest} if rest else {})
        plain.append(region)
    return plain


def moved_back(value: Json) -> dict[str, int]:
    """A span's offsets in the text without its guard."""
    return {edge: offset(value[edge]) - len(_GUARD) for edge in ("start", "end") if edge in value}


def unguarded(cell: Any) -> Any:
    return cell.removeprefix(_GUARD) if isinstance(cell, str) and _FORMULA.match(cell) else cell
