"""Label Studio's exports: JSON, and the flat ones with a row for each annotation (JSON-MIN, CSV and TSV)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from winnow.formats.files.reading import cells, columns
from winnow.formats.files.reading.assembly import SAME, Dataset, annotation, from_tasks
from winnow.formats.files.reading.file import File, changed
from winnow.formats.files.reading.names import LABELS, TEXTS, first_named, lowered
from winnow.formats.studio.sources import Json
from winnow.kinds import KINDS

_ALL_TASKS = "Export from Label Studio with download_all_tasks=true."
_MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "null", "\\n")
_REVIEWING = frozenset({"reviews", "comments", "comment_count", "last_action", "state", "history"})  # Enterprise's
_OF_TASKS = ("id", "data", "annotations", "completions", "predictions")
_OF_RESULTS = frozenset({"result", "value", "from_name", "to_name", "type", "start", "end", "text", *KINDS})


def is_full(file: File) -> bool:
    data = file.field("data")
    return data is not None and all(isinstance(record.get(data), Mapping) for record in file.records)


def read_full(file: File) -> Dataset:
    tasks = [checked(file, lowered(record, _OF_TASKS)) for record in file.records]
    dataset = replace(from_tasks(file, tasks), to_get_pool=_ALL_TASKS)
    if file.texts_only:
        return dataset
    results = (region for task in tasks for one in task["annotations"] for region in one["result"])
    others = {str(r.get("from_name") or r.get("type")) for r in results} - {dataset.control.name}
    if any(label.answer for label in dataset.tasks.labelled):
        return dataset.remarking(*columns.passed_over(sorted(others & {"relation"} if file.name else others), file))
    imported = sorted({key for task in tasks for key in task["data"] if key.lower() in LABELS})
    remarks = [f"Passed over: the annotations of {columns.listed(sorted(others))}."] * bool(others)
    remarks += [f"Passed over: {columns.listed(imported)} in the tasks' data, which is no annotation."] * bool(imported)
    return dataset.remarking(*remarks)


def checked(file: File, task: Json) -> dict[str, Any]:
    if file.texts_only:
        return {"id": task.get("id"), "data": task["data"], "annotations": []}
    annotations = _objects(file, task, task.get("annotations") or task.get("completions"))
    for one in annotations:
        one["result"] = list(map(_in_lower_case, _objects(file, task, one.get("result"))))
    return {key: task.get(key) for key in ("id", "data", "created_at", "predictions")} | {"annotations": annotations}


def is_flat(file: File) -> bool:
    return any(record.get("annotation_id") for record in file.records)


def read_flat(file: File) -> Dataset:
    file = replace(file, rewritten=[*map(_without_markers, file.records)])
    column, remarks = (file.name, []) if file.texts_only else _answer_column(file)
    written, others = columns.are_written(file, column), columns.other_controls(file)
    tasks = []
    for position, record in enumerate(file.records):
        task: dict[str, Any] = {
            "id": record.get("id"),
            "data": columns.task_data(file, record, [column]),
            "annotations": [],
        }
        if record.get("annotation_id"):
            # An imported field called `id` takes the place of the task's in CSV, so the id alone says too little.
            task[SAME] = str(record.get("id") or "")
        if record.get("annotation_id") and not file.texts_only:
            made = annotation(file, column, cells.read(file, position, column, record.get(column or ""), written))
            made["result"] += [{"from_name": name} for name in others if record.get(name)]
            truth = str(record.get("ground_truth")).lower() == "true"
            task["annotations"] = [made | {"updated_at": record.get("updated_at"), "ground_truth": truth}]
        tasks.append(task)
    return replace(from_tasks(file, tasks), to_get_pool=_ALL_TASKS).remarking(*remarks)


def _without_markers(record: Json) -> Json:
    """R and pandas fill the empty cells of a task without an annotation with a word of their own."""
    if str(marker := record.get("annotation_id")).lower() not in _MISSING:
        return record
    return changed(
        record, {key: "" if cell == marker or cells.is_blank(cell) else cell for key, cell in record.items()}
    )


def _objects(file: File, task: Json, items: Any) -> list[dict[str, Any]]:
    if items and not (isinstance(items, list) and all(isinstance(item, Mapping) for item in items)):
        raise file.error(f"task {task.get('id')} lacks its annotations' results. Use Label Studio's JSON export.")
    return [lowered(item, _OF_RESULTS) for item in items or []]


def _in_lower_case(region: dict[str, Any]) -> dict[str, Any]:
    if isinstance(region.get("type"), str):
        region["type"] = region["type"].lower()
    if isinstance(region.get("value"), Mapping):
        region["value"] = lowered(region["value"], _OF_RESULTS)
    return region


def _answer_column(file: File) -> tuple[str | None, list[str]]:
    """The control's own. Or else one that annotators have filled: of spans, with a usual name, or the only one."""
    if own := columns.own_column(file):
        return own, []
    columns.refuse_misspelling(file)
    if columns.other_controls(file):  # so the config is the project's, and nobody has answered this control
        return None, []
    others = [column for column in columns.candidates(file) if not column.startswith("_data_")]
    spans = columns.of_spans(file, others)
    others = [column for column in others if column not in spans]
    plain = [column for column in others if column.lower() not in _REVIEWING and not _is_nested_data(file, column)]
    spans = _by_annotators(file, spans) or [column for column in spans if _holds(file, column, *KINDS)]
    control = file.control
    if spans and (not control or control.kind.has_offsets):
        column: str | None = first_named(spans, LABELS) or spans[0]
    elif control and control.kind.has_offsets:
        if not (column := columns.of_lists(file, others)) and _empty_unless_annotated(file, plain):
            raise file.error(f"no annotation has spans of {control.name!r}. Check the config and the file.")
    else:
        # A control may be called `review`, as a text may.
        shown = [name.lower() for name in control.data_keys] if control else []
        texts = [column for name in TEXTS for column in file.fields if column.lower() == name]
        texts = [column for column in texts if file.field(f"_data_{column}")] or texts[1:]
        plain = plain or others or [column for column in texts if column.lower() not in shown]
        column = _of_classes(file, _by_annotators(file, plain) or _empty_unless_annotated(file, plain) or plain)
    if control:
        return column, [f"No column is called {control.name!r}, so {column!r} is read for it."] * bool(column)
    rest = columns.filled(file, _by_annotators(file, [*spans, *plain]))
    remarks = columns.passed_over([other for other in rest if other != column], file)
    listed = (cells.decoded(record.get(column or "")) for record in file.records)
    if any(isinstance(cell, list) and len(cell) > 1 and isinstance(cell[0], str) for cell in listed):
        remarks.append(f"A list in {column!r} is read as several classes. If it is a nested choice, give --config.")
    return column, remarks


def _of_classes(file: File, others: Sequence[str]) -> str | None:
    if named := columns.usual(file, others):
        return named
    sure = [column for column in others if _holds(file, column, "choices") or file.field(f"_data_{column}")]
    if len(others := sure or others) > 1:
        raise file.error(f"cannot tell which of {', '.join(others)} holds the labels. Give --set control=NAME.")
    return next(iter(others), None)


def _by_annotators(file: File, names: Sequence[str]) -> list[str]:
    """JSON-MIN puts the controls between the task's id and the annotator."""
    between, is_in_order = set[str](), False
    for keys in {tuple(record) for record in file.records if {"id", "annotator", "annotation_id"} <= record.keys()}:
        start, end = keys.index("id"), keys.index("annotator")
        if file.items and start < end == keys.index("annotation_id") - 1:
            between, is_in_order = between | {*keys[start + 1 : end]}, True
    return [name for name in _empty_unless_annotated(file, names) if name in between or not is_in_order]


def _empty_unless_annotated(file: File, names: Sequence[str]) -> list[str]:
    untouched = [record for record in file.records if not record.get("annotation_id")]
    return [name for name in names if not any(record.get(name) for record in untouched)]


def _holds(file: File, column: str, *result_types: str) -> bool:
    """Values as Label Studio writes them."""
    contents = (cells.decoded(record.get(column)) for record in file.records)
    parts = (part for content in contents for part in (content if isinstance(content, list) else [content]))
    return any(isinstance(part, Mapping) and first_named(part, result_types) for part in parts)


def _is_nested_data(file: File, column: str) -> bool:
    contents = (cells.decoded(record.get(column)) for record in file.records)
    return any(
        (isinstance(content, dict) and not first_named(content, [*KINDS, "text"]))
        or (
            isinstance(content, list)
            and any(isinstance(part, dict) and not first_named(part, KINDS) for part in content)
        )
        for content in contents
    )
