"""Label Studio's exports, full and flat, as tasks."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from winnow.formats.files import columns
from winnow.formats.files.decoding import FileError, Record, split_lines
from winnow.formats.studio.controls import Control
from winnow.formats.studio.sources import Json


def read_records(path: Path, text: str) -> list[Json]:
    """A JSON list, one JSON object, or JSON Lines. A bare string is a text."""
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise FileError(path, f"invalid JSON ({error.msg}). Export the file again.", error.lineno) from None
        content = [_json_line(path, line, n) for n, line in enumerate(split_lines(text), 1) if line.strip()]
    except ValueError:
        raise FileError(path, "a number has thousands of digits. Write it as a string.") from None
    except RecursionError:
        raise FileError(path, "the JSON is nested too deeply to be a list of tasks.") from None
    records = content if isinstance(content, list) else [content]
    for number, record in enumerate(records, 1):
        if not isinstance(record, str | dict):
            raise FileError(path, f'item {number} is not a task. Write it as {{"text": "..."}}.')
    return [{"text": record} if isinstance(record, str) else record for record in records]


def as_tasks(
    path: Path, records: Sequence[Json], control: Control | None, wanted: str | None, translates: bool, texts_only: bool
) -> list[Json]:
    """Full tasks stay as they are. A flat record (JSON-MIN, CSV, a table) is one task, or one more annotation of it."""
    if all(isinstance(record.get("data"), Mapping) for record in records):
        return _numbered([_checked(path, {"id": r.get("id"), "data": r["data"]} if texts_only else r) for r in records])
    translates = not control.kind.has_labels if control else translates
    column = (
        control.name if control and texts_only else columns.answer_column(path, records, wanted, control, translates)
    )
    written = translates or (not control and columns.holds_translations(column, records[0]))
    is_export, others = columns.is_export(records), control.around.unserved if control else ()
    tasks: dict[Any, dict[str, Any]] = {}
    for position, record in enumerate(records):
        data = columns.task_data(record, column, control)
        if texts_only and "id" in record:  # so that predictions can be joined to their file
            data["id"] = record["id"]
        identity = str(record["id"]) if record.get("annotation_id") and record.get("id") else position
        task = tasks.setdefault(identity, {"id": record.get("id"), "data": data, "annotations": []})
        cell = record.get(column or "")
        # In an export, a task's imported data may have the control's name too.
        if not texts_only and (record.get("annotation_id") if is_export else not columns.is_blank(cell)):
            values = cell_values(path, record, position, column, cell, control, written)
            region = {"from_name": control.name if control else column or "", "to_name": "text"}
            task["annotations"].append(
                {
                    "result": [region | {"type": result_type, "value": value} for result_type, value in values]
                    + [{"from_name": name} for name in others if record.get(name) or record.get(name.lower())],
                    "updated_at": record.get("updated_at"),
                    "ground_truth": str(record.get("ground_truth")).lower() == "true",
                }
            )
    return _numbered(list(tasks.values()))


def cell_values(
    path: Path, record: Json, position: int, column: str | None, cell: Any, control: Control | None, written: bool
) -> list[tuple[str, Json]]:
    """The type and the value of each result in a record's cell of labels or, if `written`, of a translation."""
    values = [("textarea", columns.translation_in(cell))] if written else columns.values_in(cell)
    if values is None or (control and control.kind.has_offsets and values and "labels" not in dict(values)):
        raise FileError(
            path,
            f"cannot read {str(cell)[:60]!r} in {column!r} of record {position + 1}. Write a class as its "
            'name, and spans, which must be on a Text tag, as [{"start": 0, "end": 4, "labels": ["PER"]}].',
            record.line if isinstance(record, Record) else None,
        )
    return list(values)


def _json_line(path: Path, line: str, number: int) -> Any:
    try:
        content = json.loads(line)
    except (ValueError, RecursionError):
        raise FileError(path, "invalid JSON. Each line must hold one JSON object.", number) from None
    return Record(content.items(), number) if isinstance(content, dict) else content


def _checked(path: Path, task: Json) -> dict[str, Any]:
    annotations = task.get("annotations") or task.get("completions") or []
    if not _are_objects(annotations) or not all(_are_objects(a.get("result") or []) for a in annotations):
        raise FileError(path, f"task {task.get('id')} lacks its annotations' results. Use Label Studio's JSON export.")
    return {
        "id": task.get("id"),
        "data": task["data"],
        "created_at": task.get("created_at"),
        "annotations": annotations,
        "predictions": task.get("predictions"),
    }


def _are_objects(items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, Mapping) for item in items)


def _numbered(tasks: Sequence[dict[str, Any]]) -> list[Json]:
    """A file's own ids where they are distinct whole numbers, or else positions from 1."""
    ids = [int(str(task["id"])) for task in tasks if re.fullmatch(r"[0-9]{1,18}", str(task["id"]))]
    numbers = ids if len(set(ids)) == len(tasks) else range(1, len(tasks) + 1)
    return [task | {"id": number} for task, number in zip(tasks, numbers, strict=True)]
