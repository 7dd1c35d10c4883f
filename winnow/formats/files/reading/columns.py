"""Which of a flat record's fields hold its text, its labels, and the rest of its data."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from winnow.formats.files.reading.cells import decoded, holds_spans, is_blank
from winnow.formats.files.reading.file import File
from winnow.formats.files.reading.names import BOOK_KEEPING, LABELS, TARGETS, TEXTS, first_named
from winnow.formats.studio.sources import Json
from winnow.settings import suggest

_RELATIONS = ("relation", "relations")
_OF_OTHER_TOOLS = ("cats", "entities", "ents", "spans", "accept", "answer", "relations")


def text_names(fields: Collection[str], translates: bool) -> list[str]:
    """Beside other fields, `source` more often says where a text is from, unless it is to be translated."""
    return [name for name in TEXTS if name != "source" or translates or len(fields) == 1]


def other_controls(file: File) -> list[str]:
    """The columns of the config's other controls, which never stand in for this one's, nor for its text."""
    names = file.control.around.unserved if file.control else ()
    return [column for name in names if (column := file.field(name)) and column != own_column(file)]


def own_column(file: File) -> str | None:
    """The one that is called as the control is."""
    return first_named([column for column in file.fields if column not in BOOK_KEEPING], [file.name or ""])


def candidates(file: File) -> list[str]:
    """The columns that may hold labels."""
    shown = [name.lower() for name in file.control.data_keys] if file.control else []
    taken = {*BOOK_KEEPING, *other_controls(file)}
    return [column for column in file.fields if column not in taken and column.lower() not in (*TEXTS, *shown)]


def refuse_misspelling(file: File) -> None:
    if file.wanted and not file.control and get_close_matches(file.wanted, others := candidates(file)):
        raise file.error(f"no column is called {file.wanted!r}. {suggest(file.wanted, others)}")


def of_spans(file: File, columns: Sequence[str]) -> list[str]:
    return [column for column in columns if any(holds_spans(record.get(column)) for record in file.records)]


def of_lists(file: File, columns: Sequence[str]) -> str | None:
    """A label column of texts that all have no entities, or of spans that cannot be read. Not one of classes."""
    listing = [c for c in columns if any(isinstance(decoded(record.get(c)), list) for record in file.records)]
    return first_named(listing, LABELS[:2])


def usual(file: File, columns: Sequence[str]) -> str | None:
    return first_named(columns, (*TARGETS, "label") if file.translates else (*LABELS, *TARGETS))


def filled(file: File, columns: Sequence[str]) -> list[str]:
    return [c for c in columns if any(not is_blank(r.get(c)) and r[c] not in ([], {}) for r in file.records)]


def labels_beside(file: File, column: str | None, besides: Collection[str] = ()) -> list[str]:
    """A remark on the other columns that look like labels."""
    others = filled(file, [other for other in candidates(file) if other != column and other.lower() not in besides])
    spans = of_spans(file, others)
    return passed_over([c for c in others if c in spans or c.lower() in (*LABELS[:2], *_OF_OTHER_TOOLS)], file)


def passed_over(columns: Sequence[str], file: File) -> list[str]:
    fix = f"call it {file.control.name!r}" if file.control else "name it: --set control=NAME"
    fields = [column for column in columns if column.lower() not in _RELATIONS]
    remarks = [f"Passed over: {listed(fields)}. To read the labels from such a field, {fix}."] * bool(fields)
    return remarks + ["Passed over: relations, which Winnow does not learn."] * (len(fields) < len(columns))


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:8]) + ", ..." * (len(names) > 8)


def are_written(file: File, column: str | None) -> bool:
    """Beside a text, a target is as often a class. Beside a source it is a translation."""
    texts = {name.lower() for name in file.records[0]} & set(TEXTS)
    name = (column or "").lower()
    return file.translates or (
        not file.control and (name == "translation" or (name in TARGETS and texts == {"source"}))
    )


def task_data(file: File, record: Json, answers: Collection[str | None]) -> dict[str, Any]:
    """As it was before a table made its headers lower case, and its nested values JSON text."""
    control = file.control
    data = {key: value for key, value in record.items() if key not in answers and key not in BOOK_KEEPING}
    data |= {"id": record["id"]} if file.texts_only and "id" in record else {}  # to join predictions to their file
    if "annotation_id" in record:  # the CSV export renames a field that is called as a control is
        data |= {key.removeprefix("_data_"): data.pop(key) for key in list(data) if key.startswith("_data_")}
    if control is None:
        nested = [key for key in data if key.lower() not in TEXTS] if "annotation_id" in record else []
        return data | {key: value for key in nested if _has_objects(value := decoded(data[key]))}
    for key in control.data_keys:
        if key not in data and key.lower() in data:
            data[key] = data.pop(key.lower())
    if not control.source.text_of(data):
        data |= {key: decoded(data[key]) for key in control.data_keys if key in data}
    if not control.source.text_of(data):
        others = {name.lower() for name in control.around.unserved}
        names = [name for name in text_names(data, file.translates) if name not in others]
        name = first_named(data, [control.source.field, *names])
        stand_in = data.pop(name, None) if name else None
        data |= control.source.data_for(stand_in) if isinstance(stand_in, str | int | float) else {}
    return data


def _has_objects(value: Any) -> bool:
    return any(isinstance(part, Mapping) for part in (value if isinstance(value, list) else [value]))
