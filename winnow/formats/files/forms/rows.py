"""A table or JSON records with a text, and perhaps its labels, in each row."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from winnow.formats.files.reading import cells, columns, inline
from winnow.formats.files.reading.assembly import EMPTY, Dataset, annotation, from_tasks
from winnow.formats.files.reading.file import File
from winnow.formats.files.reading.names import BOOK_KEEPING, LABELS, first_named

_NEVER_CLASSES = frozenset({"#N/A", "<NA>", "\\N", "NaN"})  # what spreadsheets, pandas and databases write for none
_PERHAPS_CLASSES = re.compile(r"n/?a|#n/a|nan|null|(?-i:None)|unlabell?ed|[-?]", re.IGNORECASE)


def fits(file: File) -> bool:
    return bool(file.records)


def read(file: File, column: str | None = None, is_complete: bool = False) -> Dataset:
    """With `is_complete`, an empty list says that nothing applies, and never that nobody has looked."""
    column = file.name if file.texts_only else column or answer_column(file)
    written = columns.are_written(file, column)
    found = [None if file.texts_only else record.get(column or "") for record in file.records]
    missing, remarks = (set[str](), []) if written else _markers(file, column, found)
    tasks = []
    for position, (record, cell) in enumerate(zip(file.records, found, strict=True)):
        task: dict[str, Any] = {
            "id": record.get("id"),
            "data": columns.task_data(file, record, [column]),
            "annotations": [],
        }
        if not cells.is_blank(cell) and not (isinstance(cell, str) and cell.strip() in missing):
            values = cells.read(file, position, column, cell, written)
            task |= {"annotations": [annotation(file, column, values)], EMPTY: not (values or is_complete)}
        tasks.append(task)
    has_none = is_complete and any(one["result"] == [] for task in tasks for one in task["annotations"])
    dataset = from_tasks(file, tasks, multiple=has_none).remarking(*remarks)
    return dataset if file.texts_only else dataset.remarking(*unread(file, dataset, column))


def unread(file: File, dataset: Dataset, column: str | None, besides: Collection[str] = ()) -> list[str]:
    """Remarks on the other fields that look like labels or, where none were found, on whatever may hold some."""
    if any(label.answer for label in dataset.tasks.labelled):
        return columns.labels_beside(file, column, besides)
    known = {str(name).lower() for name in (column, *dataset.control.data_keys, "", *BOOK_KEEPING, *besides)}
    others = columns.filled(file, [name for name in file.fields if name.lower() not in known])
    return columns.passed_over(others, file) + inline.remarks([document.text for document in dataset.tasks.pool])


def answer_column(file: File) -> str | None:
    """The control's own, or else one of spans, or else one with a usual name."""
    if own := columns.own_column(file):
        return own
    columns.refuse_misspelling(file)
    spans = columns.of_spans(file, others := columns.candidates(file))
    if spans and (not file.control or file.control.kind.has_offsets):
        return first_named(spans, LABELS) or min(spans, key=lambda name: "predict" in name.lower())
    others = [column for column in others if column not in spans]
    return (
        columns.of_lists(file, others)
        if file.control and file.control.kind.has_offsets
        else columns.usual(file, others)
    )


def _markers(file: File, column: str | None, found: list[Any]) -> tuple[set[str], list[str]]:
    """The words that stand for no label. R writes NA, which may be North America too."""
    words = Counter(cell.strip() for cell in found if isinstance(cell, str))
    offered = file.control.labels if file.control else ()
    doubtful = {w for w in words if (w in _NEVER_CLASSES or _PERHAPS_CLASSES.fullmatch(w)) and w not in offered}
    if not doubtful:
        return set(), []
    is_all_there_is = file.needs_pool and not any(map(cells.is_blank, found))
    is_certain = file.control or is_all_there_is or any(map(cells.holds_spans, found))
    missing = doubtful if is_certain else doubtful & _NEVER_CLASSES
    return missing, [
        f"{words[word]:,} row(s) with {word!r} in {column!r} count as "
        + ("unlabelled." if word in missing else "a class of that name. If they are unlabelled, empty those cells.")
        for word in sorted(doubtful)
    ]
