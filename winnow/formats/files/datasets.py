"""Any file of texts, labelled or not: the one place that decides which reader a file needs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from winnow.core.types import Label
from winnow.formats.files import columns, conll, exports, finished, tables
from winnow.formats.files.decoding import FileError, extension, read_text, split_lines
from winnow.formats.files.guessing import infer_control, predicted_control
from winnow.formats.studio.controls import Control
from winnow.formats.studio.imported import IDS_ONLY, Imported, read_imported, rows_of, version_of
from winnow.formats.studio.marks import WINNOW
from winnow.formats.studio.sources import Json, Text
from winnow.formats.studio.tasks import Annotated, read_tasks
from winnow.formats.studio.versions import NONE, absence, wants_none
from winnow.settings import Settings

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


def read_dataset(
    path: Path,
    control: Control | None = None,
    wanted: str | None = None,
    column: int | None = None,
    translates: bool = False,
    texts_only: bool = False,
    prelabels: str | None = NONE,
) -> Dataset:
    """With `texts_only`, annotations are passed over. `prelabels` is the setting: without it, predictions are too."""
    text = read_text(path)
    lines, suffix = split_lines(text), extension(path)
    if not text.strip():
        raise FileError(path, "the file is empty.")
    more_columns = (
        [name.lower() for name in (control.source.field, *control.data_keys, control.name)] if control else []
    )
    records = None if suffix in conll.EXTENSIONS else _records(path, text, more_columns)
    if records is None and (suffix in conll.EXTENSIONS or conll.looks_like_conll(lines)):
        sentences = conll.read_conll(path, lines, column)
        if not texts_only:
            dataset = _from_conll(path, sentences, control)
            return replace(dataset, imported=_imported(path, [], dataset.control, prelabels))
        records = [{"id": sentence.id, "text": sentence.text} for sentence in sentences]
    if records is None and suffix in tables.EXTENSIONS:
        raise FileError(path, "no header names a text column. Start the table with a line such as label,text.", 1)
    if records is None:
        records = [{"id": number, "text": line} for number, line in enumerate(lines, 1) if line.strip()]
    if not records:
        raise FileError(path, "the file holds no tasks.")
    finished_set = finished.as_tasks(path, records, control, wanted, translates, texts_only)
    tasks = finished_set or exports.as_tasks(path, records, control, wanted, translates, texts_only)
    control = control or predicted_control(path, tasks, wanted, translates, prelabels)
    control = (control or infer_control(path, tasks, wanted, translates)).with_labels_of(tasks)
    found = _read_finished(tasks, control) if finished_set else read_tasks(tasks, control)
    texts = [*(label.text for label in found.labelled), *(d.text for d in found.pool + found.set_aside if d.text)]
    if not texts:
        raise FileError(path, f"every task has {next(iter(found.notes))}. Check the config and the file.")
    if all(map((_ADDRESS if control.source.by_url else _UPLOAD).fullmatch, texts)):
        raise FileError(path, "the tasks hold the addresses of texts (valueType=url). Give the texts themselves.")
    data = {task["id"]: task["data"] for task in tasks}
    return Dataset(control, found, data=data, imported=_imported(path, tasks, control, prelabels))


def _read_finished(tasks: Sequence[Json], control: Control) -> Annotated:
    found = read_tasks(finished.for_reading(tasks, control), control)
    own = {task["id"] for task in tasks if task["origin"] == WINNOW}
    found.labelled = [replace(label, origin=WINNOW) if label.id in own else label for label in found.labelled]
    return found


def _imported(path: Path, tasks: Sequence[Json], control: Control, prelabels: str | None) -> Imported:
    if wants_none(prelabels):
        return Imported()
    imported = read_imported(tasks, control, prelabels)
    versions = {version_of(row) for task in tasks for row in rows_of(task) if isinstance(row, Mapping)}
    if problem := absence(prelabels, versions):
        raise FileError(path, f"cannot use prelabels: {IDS_ONLY}." if IDS_ONLY in imported.passed_over else problem)
    return imported


def _records(path: Path, text: str, more_columns: list[str]) -> list[Json] | None:
    """The objects of a JSON file or the rows of a table; None for any other file."""
    suffix, start = extension(path), "".join(text.lstrip()[:200].split())
    if suffix in (".json", ".jsonl", ".ndjson") or start.startswith(('{"', '[{"')):
        return exports.read_records(path, text)
    # Prose and CoNLL may hold the word "text" too, so there a header must name a second column.
    is_table = suffix in tables.EXTENSIONS and not conll.looks_like_conll(split_lines(text[:100_000]))
    header = tables.find_header(text, {*columns.KNOWN, *more_columns}, maybe_prose=not is_table)
    return None if header is None else list(tables.read_table(path, text, header))


def _from_conll(path: Path, examples: list[Label], control: Control | None) -> Dataset:
    if not examples:
        raise FileError(path, "the file holds no sentences.")
    labels = tuple(sorted({span.label for example in examples for span in example.answer}))
    if control and (not control.kind.has_offsets or not set(labels) <= set(control.labels)):
        raise FileError(path, f"the config must have Labels for this file's tags: {', '.join(labels)}.")
    stock = Control("label", "labels", Text("text", "text"), labels)
    return Dataset(control or replace(stock, titles=labels), Annotated(labelled=examples), tokenised=True)
