"""Files without records: CoNLL, and a text on each line."""

from dataclasses import replace

from winnow.formats.files import conll
from winnow.formats.files.forms import rows
from winnow.formats.files.reading.assembly import Dataset, from_sentences
from winnow.formats.files.reading.file import File
from winnow.formats.files.reading.tags import spelt_alike

_NO_POOL = "CoNLL cannot mark a task as unlabelled, so one without tags counts as having no entities. Export JSON."


def is_conll(file: File) -> bool:
    return file.suffix in conll.EXTENSIONS or conll.looks_like_conll(conll.with_tabs(file.lines, only_prefixed=True))


def read_conll(file: File) -> Dataset:
    lines = conll.with_tabs(file.lines, only_prefixed=file.suffix not in conll.EXTENSIONS)
    sentences = spelt_alike(dict(enumerate(conll.read_tokens(file.path, lines, file.column), 1)))
    dataset = replace(from_sentences(file, sentences), to_get_pool=_NO_POOL)
    empty = sum(not label.answer for label in dataset.tasks.labelled)
    if empty and conll.is_exported(lines) and not file.needs_pool:
        return dataset.remarking(f"{empty:,} task(s) have no tags, and perhaps nobody has labelled them. {_NO_POOL}")
    return dataset


def read_lines(file: File) -> Dataset:
    lines = {number: line for number, line in enumerate(file.lines, 1) if line.strip()}
    dataset = rows.read(replace(file, rewritten=[{"id": number, "text": line} for number, line in lines.items()]))
    if file.suffix == ".txt" and (standoff := file.path.with_suffix(".ann")).exists():
        return dataset.remarking(f"Passed over: {standoff.name}, since Winnow does not read brat's annotations.")
    return dataset
