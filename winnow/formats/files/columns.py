"""What the columns of a flat record hold: JSON-MIN, JSON Lines, CSV and TSV."""

import ast
import json
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from winnow.formats.files.decoding import FileError
from winnow.formats.studio.controls import Control
from winnow.formats.studio.sources import Json
from winnow.kinds import KINDS
from winnow.settings import suggest

TEXT_COLUMNS = ("text", "sentence", "content", "document", "review", "source", "$undefined$")
_LABEL_COLUMNS = ("label", "labels", "class", "category", "sentiment", "topic", "intent")
_TARGET_COLUMNS = ("target", "translation")
KNOWN = frozenset({*TEXT_COLUMNS, *_LABEL_COLUMNS, *_TARGET_COLUMNS, "id", "annotation_id"})
_BOOK_KEEPING = frozenset(
    {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "ground_truth"}
)
_REVIEWING = frozenset({"reviews", "comments", "comment_count", "last_action", "state", "history"})  # Enterprise's


def text_names(fields: Collection[str], translates: bool) -> list[str]:
    """Beside other fields, `source` more often says where a text is from, unless it is to be translated."""
    return [name for name in TEXT_COLUMNS if name != "source" or translates or len(fields) == 1]


def is_export(records: Sequence[Json]) -> bool:
    return any(record.get("annotation_id") for record in records)


def answer_column(
    path: Path, records: Sequence[Json], wanted: str | None, control: Control | None, translates: bool
) -> str | None:
    """The control's own, or else one of spans, or else one with a usual name, or else an export's only other one."""
    columns = list(dict.fromkeys(key for record in records for key in record if key not in _BOOK_KEEPING))
    if named := _first_named(columns, [control.name if control else wanted or ""]):
        return named
    shown = [name.lower() for name in control.data_keys] if control else []
    others = [column for column in columns if column.lower() not in (*TEXT_COLUMNS, *shown)]
    if wanted and not control and get_close_matches(wanted, others):
        raise FileError(path, f"no column is called {wanted!r}. {suggest(wanted, others)}")
    spans = [column for column in others if any(_holds_spans(record.get(column)) for record in records)]
    if spans and (not control or control.kind.has_offsets):
        return _first_named(spans, _LABEL_COLUMNS) or spans[0]
    others = [column for column in others if column not in spans]
    nested = {column for column in others if any(_is_nested_data(record.get(column)) for record in records)}
    plain = [column for column in others if column.lower() not in _REVIEWING and column not in nested]
    if control and control.kind.has_offsets:
        listing = _listing_column(records, others)
        if not listing and is_export(records) and _filled_by_annotators(records, plain):
            raise FileError(path, f"no annotation has spans of {control.name!r}. Check the config and the file.")
        return listing
    usual = (*_TARGET_COLUMNS, "label") if translates else (*_LABEL_COLUMNS, *_TARGET_COLUMNS)
    if not is_export(records):
        return _first_named(others, usual)
    # A control may be called `review`, as a text may.
    texts = [column for name in TEXT_COLUMNS for column in columns if column.lower() == name]
    others = plain or others or [column for column in texts[1:] if column.lower() not in shown]
    others = _filled_by_annotators(records, others) or others
    if len(others) > 1 and not _first_named(others, usual):
        raise FileError(path, f"cannot tell which of {', '.join(others)} holds the labels. Give --set control=NAME.")
    return _first_named(others, usual) or next(iter(others), None)


def _filled_by_annotators(records: Sequence[Json], columns: Sequence[str]) -> list[str]:
    """In an export, only a control's column is empty in every task without an annotation."""
    untouched = [record for record in records if not record.get("annotation_id")]
    return [column for column in columns if not any(record.get(column) for record in untouched)]


def holds_translations(column: str | None, record: Json) -> bool:
    """Beside a text, a target is as often a class. Beside a source it is a translation."""
    texts = {name.lower() for name in record} & set(TEXT_COLUMNS)
    name = (column or "").lower()
    return name == "translation" or (name in _TARGET_COLUMNS and texts == {"source"})


def task_data(record: Json, column: str | None, control: Control | None) -> dict[str, Any]:
    """As it was before a table made its headers lower case, and its nested values JSON text."""
    data = {key: value for key, value in record.items() if key != column and key not in _BOOK_KEEPING}
    if control is None:
        nested = [key for key in data if key.lower() not in TEXT_COLUMNS] if "annotation_id" in record else []
        return data | {key: value for key in nested if isinstance(value := _decoded(data[key]), dict)}
    for key in control.data_keys:
        if key not in data and key.lower() in data:
            data[key] = data.pop(key.lower())
    if not control.source.text_of(data):
        data |= {key: _decoded(data[key]) for key in control.data_keys if key in data}
    if not control.source.text_of(data):
        name = _first_named(data, [control.source.field, *text_names(data, not control.kind.has_labels)])
        stand_in = data.pop(name, None) if name else None
        data |= control.source.data_for(stand_in) if isinstance(stand_in, str | int | float) else {}
    return data


def is_blank(cell: Any) -> bool:
    return cell in (None, "") or cell != cell  # pandas writes NaN


def translation_in(cell: Any) -> dict[str, Any]:
    """A cell holds a translation or, where the text area had several entries, the result's value."""
    content = _decoded(cell) if isinstance(cell, str) and cell.startswith('{"text":') else cell
    return dict(content) if isinstance(content, Mapping) else {"text": None if is_blank(content) else content}


def values_in(cell: Any) -> list[tuple[str, Json]] | None:
    """The type and the value of each result in a cell of classes or spans. None if a part of it is neither."""
    content = _decoded(cell)
    parts = [part for part in (content if isinstance(content, list) else [content]) if not is_blank(part)]
    found = [_typed(part) for part in parts if isinstance(part, Mapping | list) and part]
    if classes := [str(part).strip() for part in parts if not isinstance(part, Mapping | list)]:
        # With repeats it is a tag for each token, or a flag for each class.
        found.append(("choices", {"choices": classes}) if len(set(classes)) == len(classes) else None)
    return [typed for typed in found if typed] if all(found) else None


def _typed(part: Json | list[Any]) -> tuple[str, Json] | None:
    """Other tools write a span as [start, end, label], or with `label` for Label Studio's `labels`."""
    if isinstance(part, list):
        return ("labels", {"start": part[0], "end": part[1], "labels": part[2:]}) if len(part) == 3 else None
    if {"start", "end", "label"} <= part.keys() and "labels" not in part:
        return "labels", {**part, "labels": part["label"]}
    return next(((result_type, part) for result_type in KINDS if result_type in part), None)


def _holds_spans(cell: Any) -> bool:
    return any(kind == "labels" and "start" in value for kind, value in values_in(cell) or ())


def _is_nested_data(cell: Any) -> bool:
    return isinstance(content := _decoded(cell), dict) and not content.keys() & {*KINDS, "text"}


def _listing_column(records: Sequence[Json], columns: Iterable[str]) -> str | None:
    """A label column of texts that all have no entities, or of spans that cannot be read. Not one of classes."""
    listing = [column for column in columns if any(isinstance(_decoded(r.get(column)), list) for r in records)]
    return _first_named(listing, _LABEL_COLUMNS[:2])


def _decoded(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):  # a class's name may start with a bracket
            return json.loads(cell)
        with suppress(ValueError, RecursionError, SyntaxError, TypeError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return json.loads(json.dumps(ast.literal_eval(cell.strip())))  # as pandas writes a list
    return cell


def _first_named(columns: Collection[str], names: Iterable[str]) -> str | None:
    return next((column for name in names for column in columns if name and column.lower() == name.lower()), None)
