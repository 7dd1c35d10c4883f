"""The finished sets that `winnow dataset` writes, as tasks. Each of their rows says whose label it holds."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from winnow.core.types import PERSON
from winnow.formats.files import columns, exports
from winnow.formats.studio.controls import Control
from winnow.formats.studio.marks import WINNOW
from winnow.formats.studio.sources import Json, offset

COLUMNS = ("id", "text", "label", "origin", "confidence")
_GUARD = "'"
# With the apostrophes that a text has of its own, so that taking one away always gives the text back.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@－＝＋＠])")


def guarded(cell: str) -> str:
    """As a spreadsheet shows it without running it."""
    return _GUARD + cell if _FORMULA.match(cell) else cell


def as_tasks(
    path: Path, records: Sequence[Json], control: Control | None, wanted: str | None, translates: bool, texts_only: bool
) -> list[Json] | None:
    """Each with its `origin`. None for any other file."""
    if all(map(_is_written_task, records)):
        rows = [(r, r["data"], r["annotations"][0]["result"], _origin(r["meta"])) for r in records]
    elif answers := _answer_column(records):
        name = control.name if control else wanted or "label"
        translates = not control.kind.has_labels if control else translates
        rows = []
        for position, record in enumerate(records):
            text, result = record.get("text"), None if texts_only else record.get(answers)
            if answers == "label":
                text, result = _table_row(path, record, result, position, name, control, translates)
            data = {key: value for key, value in record.items() if key not in (*COLUMNS, answers)}
            data |= {"id": record["id"]} if texts_only and "id" in record else {}
            data |= control.source.data_for(text or "") if control else {"text": text}
            rows.append((record, data, result, _origin(record)))
    else:
        return None
    tasks = [
        {**record, "data": data, "annotations": [] if result is None else [{"result": result}]}
        for record, data, result, _ in rows
    ]
    checked = exports.as_tasks(path, tasks, control, wanted, translates, texts_only)
    return [{**task, "origin": origin} for task, (*_, origin) in zip(checked, rows, strict=True)]


def for_reading(tasks: Sequence[Json], control: Control) -> list[Json]:
    """With Winnow's annotations as plain as people's, and without other controls' regions.

    Beside those, an empty answer would look as if it had not been asked. Those of a control that the config lacks
    stay, so that a wrong config is noticed.
    """
    tags = control.around.tags

    def own(annotation: Json) -> Json:
        names = ((region, str(region.get("from_name"))) for region in annotation["result"] or [])
        kept = [region for region, name in names if name == control.name or (tags is not None and name not in tags)]
        return {"result": without_marks(kept)}

    return [{**task, "annotations": list(map(own, task["annotations"]))} for task in tasks]


def without_marks(result: Sequence[Json]) -> list[Json]:
    """Whatever else the regions' meta holds stays."""
    plain = []
    for region in result:
        if isinstance(meta := region.get("meta"), Mapping) and WINNOW in meta:
            rest = {key: value for key, value in meta.items() if key != WINNOW}
            region = {key: value for key, value in region.items() if key != "meta"} | ({"meta": rest} if rest else {})
        plain.append(region)
    return plain


def _origin(record: Json) -> str:
    return str(record.get("origin") or "").strip().lower()


def _is_written_task(record: Json) -> bool:
    """Label Studio's own exports name an annotator. There `meta` may be stale, and only the annotations tell."""
    match record:
        case {"data": {}, "meta": {"origin": _} as meta, "annotations": [{"result": _} as annotation]}:
            return _origin(meta) in (PERSON, WINNOW) and "completed_by" not in annotation
    return False


def _answer_column(records: Sequence[Json]) -> str | None:
    """Rows that somebody has added since may have another origin or none, and count as people's."""
    names, origins = {name for record in records for name in record}, set(map(_origin, records)) - {""}
    is_ours = WINNOW in origins or (origins == {PERSON} and "confidence" in names)
    if not is_ours or "text" not in names or columns.is_export(records):
        return None
    return next((name for name in ("result", "label") if name in names), None)


def _table_row(
    path: Path, record: Json, cell: Any, position: int, name: str, control: Control | None, translates: bool
) -> tuple[Any, list[Json] | None]:
    """The text and its result, as they were before they were guarded."""
    text, cell = _unguarded(record.get("text")), _unguarded(cell)
    if columns.is_blank(cell):
        return text, None
    values = exports.cell_values(path, record, position, "label", cell, control, translates)
    if text != record.get("text"):
        values = [(kind, {**value, **_moved_back(value)}) for kind, value in values]
    return text, [{"from_name": name, "to_name": "text", "type": kind, "value": value} for kind, value in values]


def _moved_back(value: Json) -> dict[str, int]:
    return {edge: offset(value[edge]) - len(_GUARD) for edge in ("start", "end") if edge in value}


def _unguarded(cell: Any) -> Any:
    return cell.removeprefix(_GUARD) if isinstance(cell, str) and _FORMULA.match(cell) else cell
