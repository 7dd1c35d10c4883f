"""doccano's exports, where they differ from plain rows: `start_offset`, and several classes as `a#b`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from winnow.formats.files.forms import rows
from winnow.formats.files.reading import columns
from winnow.formats.files.reading.assembly import Dataset
from winnow.formats.files.reading.cells import decoded
from winnow.formats.files.reading.file import File, changed

_EDGES = {"start_offset": "start", "end_offset": "end"}
_JOINERS = "#|;,"  # people who keep classes in a sheet use the others


def fits(file: File) -> bool:
    return file.takes_labels and bool(file.records) and bool(_with_offsets(file) or _joined(file))


def read(file: File) -> Dataset:
    if names := _with_offsets(file):
        records = [changed(r, {**r, **{name: _spans(r[name]) for name in names if name in r}}) for r in file.records]
        return rows.read(replace(file, rewritten=records))
    column, classes = rows.answer_column(file) or "", _joined(file)
    records = [
        changed(r, {**r, column: classes[cell]}) if isinstance(cell := r.get(column), str) and cell in classes else r
        for r in file.records
    ]
    dataset = rows.read(replace(file, rewritten=records), column)
    return dataset.remarking(f"A cell such as {next(iter(classes))!r} is read as several classes.")


def _with_offsets(file: File) -> list[str]:
    def has_them(cell: Any) -> bool:
        parts = decoded(cell)
        return isinstance(parts, list) and any(
            isinstance(p, Mapping) and _EDGES.keys() <= {*map(str.lower, p)} for p in parts
        )

    return [name for name in file.fields if any(has_them(record.get(name)) for record in file.records)]


def _spans(cell: Any) -> Any:
    if not isinstance(parts := decoded(cell), list):
        return cell
    return [
        {_EDGES.get(k.lower(), k): v for k, v in part.items()} if isinstance(part, Mapping) else part for part in parts
    ]


def _joined(file: File) -> dict[str, list[str]]:
    """The classes in each cell that has several. FOOD#QUALITY is one, unless FOOD also stands alone or second."""
    column = rows.answer_column(file) or ""
    if columns.are_written(file, column):
        return {}
    written = [cell for cell in (record.get(column) for record in file.records) if isinstance(cell, str)]
    written = [cell for cell in dict.fromkeys(written) if decoded(cell) is cell]
    known = set(file.control.labels if file.control else map(str.strip, written))
    for joiner in _JOINERS:
        split = {cell: list(dict.fromkeys(map(str.strip, cell.split(joiner)))) for cell in written if joiner in cell}
        split = {cell: parts for cell, parts in split.items() if all(parts) and not (file.control and cell in known)}
        are_known = [part in known for part in set[str]().union(*split.values())]
        later = {part for parts in split.values() for part in parts[1:]}
        moves = not file.control and not later.isdisjoint(parts[0] for parts in split.values())
        mostly_known = 2 * sum(are_known) > len(are_known)  # names have commas too
        if mostly_known or (joiner in "#|" and (any(are_known) or moves)):
            return split
    return {}
