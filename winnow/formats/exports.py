"""Label Studio's exports, full and flat, as tasks."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from winnow.formats.files import FileError, split_lines
from winnow.formats.layout import KINDS, Layout
from winnow.formats.results import Json

TEXT_COLUMNS = ("text", "sentence", "content", "document", "review", "source", "$undefined$")
LABEL_COLUMNS = ("label", "labels", "class", "category", "sentiment", "topic", "intent")
TARGET_COLUMNS = ("target", "translation")
_BOOK_KEEPING = frozenset({"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"})
_REVIEWING = frozenset({"reviews", "comments", "comment_count", "last_action", "state"})  # Enterprise adds these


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
    path: Path, records: Sequence[Json], layout: Layout | None, control: str | None, translates: bool, texts_only: bool
) -> list[Json]:
    """Full tasks stay as they are. A flat record (JSON-MIN, CSV, a table) is one task, or one more annotation of it."""
    if all(isinstance(record.get("data"), Mapping) for record in records):
        return _numbered([_checked(path, {"id": r.get("id"), "data": r["data"]} if texts_only else r) for r in records])
    column = (
        layout.control
        if layout and texts_only
        else _answer_column(path, records, layout.control if layout else control)
    )
    # Beside a text, a target is as often a class. Beside a source it is a translation.
    parallel = (column or "").lower() in TARGET_COLUMNS and "source" in map(str.lower, records[0])
    parallel &= not any(name in TEXT_COLUMNS and name != "source" for name in map(str.lower, records[0]))
    written = layout.type == "textarea" if layout else translates or parallel or (column or "").lower() == "translation"
    tasks: dict[Any, dict[str, Any]] = {}
    for position, record in enumerate(records):
        data = {key: value for key, value in record.items() if key != column and key not in _BOOK_KEEPING}
        if layout and not layout.text_of(data):  # a table's headers have been made lower case
            stand_in = data.pop(_text_column(data, layout), None)
            data |= layout.data_for(stand_in) if isinstance(stand_in, str | int | float) else {}
        if texts_only and "id" in record:  # so that predictions can be joined to their file
            data["id"] = record["id"]
        identity = str(record.get("id")) if record.get("annotation_id") else position
        task = tasks.setdefault(identity, {"id": record.get("id"), "data": data, "annotations": []})
        answer = record.get(column or "")
        if (answer not in (None, "") or record.get("annotation_id")) and not texts_only:
            name = layout.control if layout else column or ""
            result = _flat_translation(answer, name) if written else _flat_result(answer, name)
            task["annotations"].append({"result": result, "updated_at": record.get("updated_at")})
    return _numbered(list(tasks.values()))


def _text_column(data: Json, layout: Layout) -> str:
    """Beside other columns, `source` more often says where a text is from, unless it is to be translated."""
    names = [layout.field.lower(), *(name for name in TEXT_COLUMNS if name != "source")]
    if layout.type == "textarea" or len(data) == 1:
        names.append("source")
    return next((column for name in names for column in data if column.lower() == name), "")


def _json_line(path: Path, line: str, number: int) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        raise FileError(path, "invalid JSON. Each line must hold one JSON object.", number) from None


def _checked(path: Path, task: Json) -> dict[str, Any]:
    annotations = task.get("annotations") or task.get("completions") or []
    if not _are_objects(annotations) or not all(_are_objects(a.get("result") or []) for a in annotations):
        raise FileError(path, f"task {task.get('id')} lacks its annotations' results. Use Label Studio's JSON export.")
    return {"id": task.get("id"), "data": task["data"], "annotations": annotations}


def _are_objects(items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, Mapping) for item in items)


def _numbered(tasks: Sequence[dict[str, Any]]) -> list[Json]:
    """A file's own ids where they are distinct whole numbers, or else positions from 1."""
    ids = [int(str(task["id"])) for task in tasks if re.fullmatch(r"[0-9]{1,18}", str(task["id"]))]
    numbers = ids if len(set(ids)) == len(tasks) else range(1, len(tasks) + 1)
    return [task | {"id": number} for task, number in zip(tasks, numbers, strict=True)]


def _answer_column(path: Path, records: Sequence[Json], control: str | None) -> str | None:
    columns = list(dict.fromkeys(key for record in records for key in record if key not in _BOOK_KEEPING))
    for name in (control or "", *LABEL_COLUMNS, *TARGET_COLUMNS):
        if named := [column for column in columns if name and column.lower() == name.lower()]:
            return named[0]
    others = [column for column in columns if column.lower() not in TEXT_COLUMNS]
    for column in others:
        if any(region["type"] == "labels" for record in records for region in _flat_result(record.get(column), column)):
            return column
    if not any(record.get("annotation_id") for record in records):
        return None
    others = [column for column in others if column.lower() not in _REVIEWING] or others
    # Only a control's column is empty in every task without an annotation.
    untouched = [record for record in records if not record.get("annotation_id")]
    others = [column for column in others if not any(record.get(column) for record in untouched)] or others
    if len(others) != 1:
        raise FileError(path, f"cannot tell which of {', '.join(others)} holds the labels. Give --set control=NAME.")
    return others[0]


def _flat_translation(answer: Any, control: str) -> list[Json]:
    """A cell holds a translation or, where the text area had several entries, the result's value."""
    if isinstance(answer, str) and answer.startswith('{"text":'):
        with suppress(ValueError, RecursionError):
            answer = json.loads(answer)
    value = answer if isinstance(answer, Mapping) else {"text": answer}
    return [{"from_name": control, "to_name": "text", "type": "textarea", "value": value}]


def _flat_result(answer: Any, control: str) -> list[Json]:
    """A cell holds a class's name, or the values of results, perhaps as JSON text."""
    if isinstance(answer, str) and answer.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):  # a class's name may start with a bracket
            answer = json.loads(answer)
    parts = [part for part in (answer if isinstance(answer, list) else [answer]) if part not in (None, "")]
    values = [part for part in parts if isinstance(part, Mapping)]
    values += [{"start": p[0], "end": p[1], "labels": p[2:]} for p in parts if isinstance(p, list) and len(p) == 3]
    if classes := [str(part).strip() for part in parts if not isinstance(part, Mapping | list)]:
        values.append({"choices": classes})
    return [
        {"from_name": control, "to_name": "text", "type": result_type, "value": value}
        for value in values
        for result_type in KINDS
        if result_type in value
    ]
