"""A cell of a flat record as the values of results."""

import ast
import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from winnow.formats.files.reading.file import File
from winnow.formats.files.reading.names import lowered
from winnow.formats.studio.controls import Control
from winnow.formats.studio.hierarchy import joined
from winnow.formats.studio.sources import Json
from winnow.formats.studio.visibility import SPAN_TYPES
from winnow.kinds import KINDS

Value: TypeAlias = tuple[str, Json]  # a result's type, and its value


def read(file: File, position: int, column: str | None, cell: Any, written: bool = False) -> list[Value]:
    """The results in a record's cell of labels or, if `written`, of a translation."""
    values = [("textarea", _translation_in(cell))] if written else _values_in(cell)
    control = file.control
    wants_spans = control and control.kind.has_offsets and not control.per_region
    if values is None or (wants_spans and values and not any(map(_is_span, values))):
        raise file.error(
            f"cannot read {str(cell)[:60]!r} in {column!r} of record {position + 1}. Write a class as its "
            'name, and spans as [{"start": 0, "end": 4, "labels": ["PER"]}].',
            file.line_of(position),
        )
    return [_as_asked(value, control) for value in values] if control else list(values)


def is_blank(cell: Any) -> bool:
    return cell in (None, "") or cell != cell or (isinstance(cell, str) and cell.isspace())  # pandas writes NaN


def holds_spans(cell: Any) -> bool:
    values = _values_in(content) if isinstance(content := decoded(cell), list | dict) else None
    return any(_is_span(value) and "start" in value[1] for value in values or ())


def decoded(cell: Any) -> Any:
    """A table holds a list or an object as text."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):  # a class's name may start with a bracket
            return json.loads(cell)
        with suppress(ValueError, RecursionError, SyntaxError, TypeError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return json.loads(json.dumps(ast.literal_eval(cell.strip())))  # as pandas writes a list
    return cell


def _is_span(value: Value) -> bool:
    return KINDS[value[0]].has_offsets


def _as_asked(value: Value, control: Control) -> Value:
    """A bare class may be a rating or a path. Of one nested choice, Label Studio's flat exports list the steps."""
    if value[0] == "labels" and control.type in SPAN_TYPES:
        return control.type, {**value[1], control.type: value[1]["labels"]}
    if (
        value[0] != "choices"
        or control.kind is not KINDS["choices"]
        or not isinstance(names := value[1]["choices"], list)
    ):
        return value
    if control.has_paths and joined(names) in (*control.labels, *(control.parents or ())):
        names = [names]
    return control.type, {control.type: names}


def _translation_in(cell: Any) -> dict[str, Any]:
    """A cell holds a translation or, where the text area had several entries, the result's value."""
    content = decoded(cell) if isinstance(cell, str) and cell.startswith('{"text":') else cell
    return dict(content) if isinstance(content, Mapping) else {"text": None if is_blank(content) else content}


def _values_in(cell: Any) -> list[Value] | None:
    """Of classes or spans. None if a part of the cell is neither."""
    content = decoded(cell)
    parts = [part for part in (content if isinstance(content, list) else [content]) if not is_blank(part)]
    found = [_typed(part) for part in parts if isinstance(part, Mapping | list) and part]
    if classes := [str(part).strip() for part in parts if not isinstance(part, Mapping | list)]:
        # With repeats it is a tag for each token, or a flag for each class.
        found.append(("choices", {"choices": classes}) if len(set(classes)) == len(classes) else None)
    return [typed for typed in found if typed] if all(found) else None


def _typed(part: Json | list[Any]) -> Value | None:
    """Other tools write a span as [start, end, label], or with `label` for Label Studio's `labels`."""
    if isinstance(part, list):
        return ("labels", {"start": part[0], "end": part[1], "labels": part[2:]}) if len(part) == 3 else None
    part = lowered(part, ("start", "end", "label", "text", *KINDS))
    if {"start", "end", "label"} <= part.keys() and "labels" not in part:
        return "labels", {**part, "labels": part["label"]}
    return next(((result_type, part) for result_type in KINDS if result_type in part), None)
