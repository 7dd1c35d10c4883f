"""The finished sets that `winnow dataset` writes. Each of their rows says whose label it holds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from winnow.core.types import PERSON
from winnow.formats.files.finished import COLUMNS, moved_back, unguarded, without_marks
from winnow.formats.files.forms import exports
from winnow.formats.files.reading import cells
from winnow.formats.files.reading.assembly import Dataset, annotation, from_tasks
from winnow.formats.files.reading.file import File
from winnow.formats.studio.controls import Control
from winnow.formats.studio.marks import WINNOW
from winnow.formats.studio.sources import Json
from winnow.formats.studio.tasks import Annotated, read_tasks


def fits(file: File) -> bool:
    return bool(file.records) and (all(map(_is_written_task, file.records)) or bool(_answer_column(file)))


def read(file: File) -> Dataset:
    if all(map(_is_written_task, file.records)):
        rows = [(r, r["data"], r["annotations"][0]["result"], _origin(r["meta"])) for r in file.records]
    else:
        rows, answers = [], _answer_column(file) or ""
        # A table has a column of its own for each control after the first, and for its text if that is another.
        texts, labels = (file.field(f"{name}:{file.name}") or name for name in ("text", "label"))
        in_markup = any("startOffset" in value for record in file.records for value in _values(record.get("result")))
        for position, record in enumerate(file.records):
            text, result = record.get(texts), None if file.texts_only else record.get(answers)
            if answers == "label":
                text, result = _table_row(file, text, None if file.texts_only else record.get(labels), position)
            data = {key: value for key, value in record.items() if key.partition(":")[0] not in (*COLUMNS, answers)}
            data |= {"id": record["id"]} if file.texts_only and "id" in record else {}
            data = _with_text(data, text, file.control, in_markup)
            rows.append((record, data, result, _origin(record)))
    tasks = [
        exports.checked(file, {**record, "data": data, "annotations": [] if result is None else [{"result": result}]})
        | {"origin": origin}
        for record, data, result, origin in rows
    ]
    return from_tasks(file, tasks, read=_with_origins)


def _with_text(data: dict[str, Any], text: Any, control: Control | None, in_markup: bool) -> dict[str, Any]:
    """A row of HTML or of a dialogue has its task's own data too, in which its spans' places lie."""
    own = data.get("data")
    if isinstance(own, dict) and (control.source.text_of(own) if control else in_markup):
        return {key: value for key, value in data.items() if key != "data"} | own
    if control is None:
        return data | {"text": text}
    return data | control.source.data_for(control.source.content_for(text) if isinstance(text, str) else text or "")


def _values(result: Any) -> list[Json]:
    regions = [region for region in result if isinstance(region, dict)] if isinstance(result, list) else []
    return [region["value"] for region in regions if isinstance(region.get("value"), dict)]


def _with_origins(tasks: Sequence[Json], control: Control) -> Annotated:
    found = read_tasks(_for_reading(tasks, control), control)
    own = {task["id"] for task in tasks if task["origin"] == WINNOW}
    found.labelled = [replace(label, origin=WINNOW) if label.id in own else label for label in found.labelled]
    return found


def _for_reading(tasks: Sequence[Json], control: Control) -> list[Json]:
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


def _origin(record: Json) -> str:
    return str(record.get("origin") or "").strip().lower()


def _is_written_task(record: Json) -> bool:
    """Label Studio's own exports name an annotator. There `meta` may be stale, and only the annotations tell."""
    match record:
        case {"data": {}, "meta": {"origin": _} as meta, "annotations": [{"result": _} as annotation]}:
            return _origin(meta) in (PERSON, WINNOW) and "completed_by" not in annotation
    return False


def _answer_column(file: File) -> str | None:
    """Rows that somebody has added since may have another origin or none, and count as people's."""
    origins = set(map(_origin, file.records)) - {""}
    is_ours = WINNOW in origins or (origins == {PERSON} and "confidence" in file.fields)
    if not is_ours or "text" not in file.fields or exports.is_flat(file):
        return None
    return next((name for name in ("result", "label") if name in file.fields), None)


def _table_row(file: File, written: Any, cell: Any, position: int) -> tuple[Any, list[Json] | None]:
    """The text and its result, as they were before they were guarded."""
    text, cell = unguarded(written), unguarded(cell)
    if cells.is_blank(cell):
        return text, None
    values = cells.read(file, position, "label", cell, file.translates)
    if text != written:
        values = [(kind, {**value, **moved_back(value)}) for kind, value in values]
    return text, annotation(file, file.wanted or "label", values)["result"]
