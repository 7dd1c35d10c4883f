"""spaCy's training data: pairs of a text and its annotations, and records with `cats`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from winnow.formats.files.forms import rows
from winnow.formats.files.reading import columns
from winnow.formats.files.reading.assembly import Dataset
from winnow.formats.files.reading.cells import decoded, is_blank
from winnow.formats.files.reading.file import File, changed
from winnow.formats.files.reading.names import first_named, lowered
from winnow.formats.studio.sources import Json

_GIVEN = ("entities", "cats")


def has_pairs(file: File) -> bool:
    return any(map(_is_pair, _listed(file)))


def read_pairs(file: File) -> Dataset:
    records: list[Json] = []
    for number, item in enumerate(_listed(file), 1):
        if _is_pair(item):
            given = lowered(item[1], _GIVEN) if isinstance(item[1], Mapping) else {"entities": item[1]}
            records.append({**given, "text": item[0]})
        elif isinstance(item, str):
            records.append({"text": item})
        elif item is not None:  # which annotation tools write for a text that was skipped
            raise file.error(f'item {number} is no pair. Write it as ["text", {{"entities": [[0, 4, "PER"]]}}].')
    return replace(_read(file, records), to_get_pool='Add the texts to rank as ["text", {}].')


def has_halves(file: File) -> bool:
    """A pair's two halves as the fields of a record."""
    return file.takes_labels and bool(file.records) and bool(_second_half(file))


def read_halves(file: File) -> Dataset:
    half, records = _second_half(file), list[Json]()
    for record in file.records:
        given = lowered(cell, _GIVEN) if isinstance(cell := decoded(record.get(half or "")), Mapping) else {}
        records.append(changed(record, given | {key: value for key, value in record.items() if key != half}))
    return _read(replace(file, wanted=None) if file.wanted == half else file, records)


def has_cats(file: File) -> bool:
    """Spans come first, unless the classes are asked for. doccano has `cats` too, as a list."""
    if not file.takes_labels or not (cats := file.field("cats")) or not columns.filled(file, [cats]):
        return False
    if file.control and file.control.kind.has_offsets:
        return False
    are_listed = any(isinstance(decoded(record.get(cats)), Mapping | list) for record in file.records)
    return are_listed and cats not in columns.other_controls(file) and rows.answer_column(file) in (None, cats)


def read_cats(file: File) -> Dataset:
    cats = file.field("cats") or ""
    found = [decoded(record.get(cats)) for record in file.records]
    records = [changed(r, {**r, cats: _classes(file, place, found[place])}) for place, r in enumerate(file.records)]
    scores = [_number(score) for cell in found if isinstance(cell, Mapping) for score in cell.values()]
    dataset = rows.read(replace(file, rewritten=records), cats, is_complete=bool(scores))
    if any(score not in (0, 1, None) for score in scores):
        return dataset.remarking(f"{cats!r} holds scores between 0 and 1. A class counts from 0.5.")
    return dataset


def _read(file: File, records: list[Json]) -> Dataset:
    file = replace(file, rewritten=records)
    if has_cats(file):
        return read_cats(file)
    takes_spans = file.control.kind.has_offsets if file.control else not file.wanted
    return rows.read(file, file.field("entities") if takes_spans else None, is_complete=True)


def _second_half(file: File) -> str | None:
    column = rows.answer_column(file) or file.field("annotations", "annotation")
    found = (decoded(record.get(column or "")) for record in file.records)
    return column if any(isinstance(cell, Mapping) and first_named(cell, _GIVEN) for cell in found) else None


def _listed(file: File) -> list[Any]:
    """The pairs may be the whole file, or lie under `annotations` beside a list of the classes."""
    match items := file.items or []:
        case [dict(whole)] if isinstance(inner := whole.get(first_named(whole, ["annotations"])), list):
            return inner
        case [str(), dict(second)] if first_named(second, _GIVEN) and not first_named(second, ["text"]):
            return [items]  # JSON Lines of one line
    return items


def _is_pair(item: Any) -> bool:
    return isinstance(item, list) and len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], dict | list)


def _classes(file: File, position: int, cell: Any) -> Any:
    if not isinstance(cell, Mapping):
        return cell
    scores = {name: _number(score) for name, score in cell.items() if not is_blank(score)}
    for name, score in scores.items():
        if not isinstance(score, int | float) or not 0 <= score <= 1:
            message = f"the class {name!r} of record {position + 1} has {str(score)[:20]!r} in cats. Write 0 or 1."
            raise file.error(message, file.line_of(position))
    return [name for name, score in scores.items() if score >= 0.5] if scores else None


def _number(score: Any) -> Any:
    return float(score) if isinstance(score, str) and re.fullmatch(r"[01](\.[0-9]+)?", score.strip()) else score
