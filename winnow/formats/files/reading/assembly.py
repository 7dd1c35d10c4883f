"""From what a reader has found, tasks or tagged sentences, to a data set."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from winnow.core.types import Document
from winnow.formats.files.reading import tags
from winnow.formats.files.reading.cells import Value
from winnow.formats.files.reading.file import File
from winnow.formats.files.reading.guessing import infer_control, predicted_control
from winnow.formats.studio.controls import Control
from winnow.formats.studio.imported import IDS_ONLY, Imported, read_imported, rows_of, version_of
from winnow.formats.studio.marks import WINNOW
from winnow.formats.studio.sources import Json, Text
from winnow.formats.studio.tasks import Annotated, read_tasks
from winnow.formats.studio.versions import absence, wants_none
from winnow.settings import Settings

# What a reader may add to a task.
SAME = "same as"  # tasks that share it, and their text, are one
LEFT_OUT = "left out"  # why it is set aside
EMPTY = "empty"  # true where its empty answer may also mean that nobody has looked at it

_WINNOWS = "labelled by Winnow, and not by a person (task set aside)"
_ADDRESS = re.compile(r"(\w+://|/)\S+")
_UPLOAD = re.compile(r"(https?://\S+)?/(data/upload|data/local-files|storage-data)/\S+")


@dataclass(frozen=True)
class Dataset:
    control: Control
    tasks: Annotated
    tokenised: bool = False
    data: Mapping[int, Json] = field(default_factory=dict)  # each task's, where the file has more than texts
    imported: Imported = field(default_factory=Imported)
    remarks: tuple[str, ...] = ()  # on what was passed over, or could be read otherwise
    to_get_pool: str = "Add the texts to rank, as rows without a label."  # for when no task is unlabelled

    def adapt(self, settings: Settings) -> Settings:
        """A file that comes in tokens keeps them, unless the user says otherwise."""
        return (
            settings.changed(split="spaces")
            if self.tokenised and "split" not in settings.model_fields_set
            else settings
        )

    def by_people(self) -> "Dataset":
        """For learning and scoring, which Winnow never does on the labels that it gave a finished set."""
        tasks = self.tasks
        if not (own := [label.document for label in tasks.labelled if label.origin == WINNOW]):
            return self
        labelled = [label for label in tasks.labelled if label.origin != WINNOW]
        notes = tasks.notes | {_WINNOWS: [document.id for document in own]}
        return replace(self, tasks=replace(tasks, labelled=labelled, set_aside=tasks.set_aside + own, notes=notes))

    def remarking(self, *remarks: str) -> "Dataset":
        return replace(self, remarks=(*self.remarks, *remarks))


def annotation(file: File, column: str | None, values: Iterable[Value]) -> dict[str, Any]:
    region = {"from_name": file.control.name if file.control else column or "", "to_name": "text"}
    return {"result": [region | {"type": result_type, "value": value} for result_type, value in values]}


def from_tasks(
    file: File,
    found: Sequence[Json],
    multiple: bool = False,
    read: Callable[[Sequence[Json], Control], Annotated] = read_tasks,
) -> Dataset:
    """`multiple` says that a text may have no class or several, though none has several."""
    path, wanted, translates = file.path, file.wanted, file.translates
    control = file.control or predicted_control(path, found, wanted, translates, file.prelabels)
    control = control or infer_control(path, found, wanted, translates)
    if multiple and not file.control and control.type == "choices":
        control = replace(control, multiple=True)
    control = control.with_labels_of(found)
    found, remarks = _settle_empty(file, _merged(found, control), control)
    tasks = [{**task, "id": number} for task, number in zip(found, numbers(t["id"] for t in found), strict=True)]
    annotated = read(tasks, control)
    for task in (task for task in tasks if LEFT_OUT in task):
        annotated.notes[task[LEFT_OUT]].append(task["id"])
    _check_texts(file, annotated, control)
    data = {task["id"]: task["data"] for task in tasks}
    return Dataset(control, annotated, data=data, imported=_imported(file, tasks, control), remarks=remarks)


def from_sentences(
    file: File, sentences: tags.Sentences, pool: Sequence[Document] = (), name: str = "label"
) -> Dataset:
    control, examples = file.control, tags.labelled(file.path, sentences, file.merge_runs)
    if not (examples or pool):
        raise file.error("the file holds no sentences.")
    if file.texts_only:
        texts = sorted([*(example.document for example in examples), *pool], key=lambda document: document.id)
        data_for = control.source.data_for if control else lambda text: {"text": text}
        return from_tasks(
            file, [{"id": d.id, "data": data_for(d.text) | {"id": d.id}, "annotations": []} for d in texts]
        )
    labels = tuple(sorted({span.label for example in examples for span in example.answer}))
    if control and (not control.kind.has_offsets or not set(labels) <= set(control.labels)):
        raise file.error(f"the config must have Labels for this file's tags: {', '.join(labels)}.")
    if control and not isinstance(control.source, Text):
        raise file.error("tagged tokens have no places in HyperText or Paragraphs. Leave the config out.")
    control = control or Control(name, "labels", Text("text", "text"), labels, titles=labels)
    dataset = Dataset(control, Annotated(examples, list(pool)), tokenised=True, imported=_imported(file, [], control))
    if not file.merge_runs and (run := tags.first_run(file.path, sentences)):
        return dataset.remarking(
            f"The tags have no prefixes, so each token is a span of its own, as {run[0].text!r} and {run[1].text!r} "
            "are. To make one span of each run of a tag, give --merge-runs."
        )
    return dataset


def numbers(ids: Iterable[Any]) -> Sequence[int]:
    """A file's own ids where they are distinct whole numbers, or else positions from 1."""
    written = list(map(str, ids))
    own = [int(one) for one in written if re.fullmatch(r"[0-9]{1,18}", one)]
    return own if len(set(own)) == len(written) else range(1, len(written) + 1)


def _merged(tasks: Sequence[Json], control: Control) -> list[Json]:
    merged: dict[Any, Json] = {}
    for position, task in enumerate(tasks):
        key = (task[SAME], control.source.text_of(task["data"])) if task.get(SAME) else position
        if (first := merged.setdefault(key, task)) is not task:
            first["annotations"].extend(task["annotations"])
    return list(merged.values())


def _settle_empty(file: File, tasks: list[Json], control: Control) -> tuple[list[Json], tuple[str, ...]]:
    """doccano writes an empty list both where nothing applies and where nobody has looked."""
    if not (count := sum(bool(task.get(EMPTY)) for task in tasks)):
        return tasks, ()
    opened = [{**task, "annotations": []} if task.get(EMPTY) else task for task in tasks]
    if not (control.kind.has_offsets or control.multiple):
        return opened, ()
    rows = f"{count:,} row(s) with an empty list of labels count as"
    if file.needs_pool and all(task["annotations"] for task in tasks):
        fix = "If nothing applies to them, add the texts to rank as rows without that field."
        return opened, (f"{rows} unlabelled, since no other row does. {fix}",)
    return tasks, (f"{rows} labelled: nothing applies. Where nobody has looked, leave the field out.",)


def _check_texts(file: File, found: Annotated, control: Control) -> None:
    texts = [*(label.text for label in found.labelled), *(d.text for d in found.pool + found.set_aside if d.text)]
    if not texts:
        raise file.error(f"every task has {next(iter(found.notes))}. Check the config and the file.")
    if all(map((_ADDRESS if control.source.by_url else _UPLOAD).fullmatch, texts)):
        raise file.error("the tasks hold the addresses of texts (valueType=url). Give the texts themselves.")


def _imported(file: File, tasks: Sequence[Json], control: Control) -> Imported:
    if wants_none(file.prelabels):
        return Imported()
    imported = read_imported(tasks, control, file.prelabels)
    versions = {version_of(row) for task in tasks for row in rows_of(task) if isinstance(row, Mapping)}
    if problem := absence(file.prelabels, versions):
        raise file.error(f"cannot use prelabels: {IDS_ONLY}." if IDS_ONLY in imported.passed_over else problem)
    return imported
