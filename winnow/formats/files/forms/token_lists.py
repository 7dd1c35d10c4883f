"""A sentence in each record, as a list of tokens and a list of tags: Hugging Face's form."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from winnow.core.types import Document
from winnow.formats.files.forms import rows
from winnow.formats.files.reading import columns, tags
from winnow.formats.files.reading.assembly import Dataset, from_sentences, numbers
from winnow.formats.files.reading.cells import decoded, is_blank
from winnow.formats.files.reading.file import File, changed
from winnow.formats.files.reading.names import LABELS, TAGS, TEXTS, TOKENS

_PRINTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+""")
_LIKE_TAGS = re.compile(r"_(tags|labels)(_|$)", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(\.0)?")
_BETWEEN_TAGS = re.compile(r"[\s,]+")


def fits(file: File) -> bool:
    """Beside a text and its labels, tokens are only data."""
    if file.translates or not (tokens := _token_column(file)):
        return False
    if tokens.lower() in TEXTS:  # a text may be a list of lines, too
        beside = _tag_column(file, tokens) or ""
        return tags.are_prefixed(str(tag) for record in file.records for tag in _list(record.get(beside)) or ())
    if not _text_column(file):
        return True
    if not (column := _tag_column(file, tokens)):
        return False
    if file.texts_only:
        return not file.field(*TEXTS, *(file.control.data_keys if file.control else ()))
    return rows.answer_column(file) in (None, column) and all(
        len(_list(r.get(column)) or ()) in (0, len(_list(r.get(tokens)) or ())) for r in file.records
    )


def read(file: File) -> Dataset:
    tokens = _token_column(file) or ""
    column, text = _tag_column(file, tokens), file.field(*columns.text_names(file.fields, False)) or "text"
    if not (column or file.texts_only) and (spans := columns.of_spans(file, columns.candidates(file))):
        raise file.error(
            f"cannot tell whether the spans in {spans[0]!r} count tokens or characters. Give a tag for each token, or "
            "a field text and offsets in it."
        )
    words = [[str(word).strip() for word in _list(record.get(tokens)) or ()] for record in file.records]
    texts = [
        " ".join(filter(None, some)) or str(r.get(text) or "") for some, r in zip(words, file.records, strict=True)
    ]
    if file.texts_only or not column:
        records = [changed(r, {**r, text: joined}) for r, joined in zip(file.records, texts, strict=True)]
        return replace(rows.read(replace(file, rewritten=records)), tokenised=True)
    if _are_numbers(file, column):
        fix = "Write their names, such as B-PER: Hugging Face has them in the data set's features."
        raise file.error(f"the tags in {column!r} are numbers. {fix}")
    sentences, pool = {}, []
    for position, number in enumerate(numbers(record.get(file.field("id") or "") for record in file.records)):
        if found := _tags(file, position, column, len(words[position])):
            line = file.line_of(position)
            sentences[number] = [tags.Token(word, tag, line) for word, tag in zip(words[position], found, strict=True)]
        elif texts[position].strip():
            pool.append(Document(number, texts[position]))
    others = [name for name in file.fields if name not in (tokens, column) and _is_parallel(file, name, tokens)]
    return from_sentences(file, tags.spelt_alike(sentences), pool, column).remarking(*columns.passed_over(others, file))


def has_tagged_texts(file: File) -> bool:
    """A text whose tokens are parted by spaces, and beside it their tags: as a list, or in one string."""
    return file.takes_labels and not _token_column(file) and bool(_tags_of_texts(file))


def read_tagged_texts(file: File) -> Dataset:
    text, column = _text_column(file) or "", _tags_of_texts(file) or ""
    records = [
        changed(r, {"id": r.get("id"), "tokens": str(r.get(text) or "").split(), column: _parted(r.get(column))})
        for r in file.records
    ]
    return read(replace(file, rewritten=records, wanted=column))


def _tags_of_texts(file: File) -> str | None:
    if not _text_column(file) or (file.control and not file.control.kind.has_offsets):
        return None
    own = columns.own_column(file)
    for name in [own] if own else _named_as_tags(columns.candidates(file)):
        found = [[str(tag) for tag in _parted(record.get(name))] for record in file.records]
        if any(len(some) > 1 and "O" in some for some in found) and tags.are_prefixed(chain(*found)):
            return name if own or rows.answer_column(file) in (None, name) else None
    return None


def _parted(cell: Any) -> list[Any]:
    if is_blank(cell):
        return []
    return _BETWEEN_TAGS.split(str(cell).strip()) if (listed := _list(cell)) is None else listed


def _text_column(file: File) -> str | None:
    """By its name, or else the one field that has words in most records."""
    if named := file.field(*(file.control.data_keys if file.control else ()), *columns.text_names(file.fields, False)):
        return named
    others = [name for name in columns.candidates(file) if name.lower() not in (*LABELS, *TOKENS, *TAGS)]
    worded = [name for name in others if 2 * sum(_is_worded(r.get(name)) for r in file.records) > len(file.records)]
    return worded[0] if len(worded) == 1 else None


def _is_worded(cell: Any) -> bool:
    return isinstance(cell, str) and " " in cell and _list(cell) is None


def _named_as_tags(names: Sequence[str]) -> list[str]:
    found = [name for one in TAGS for name in names if name.lower() == one]
    return found + [name for name in names if name not in found and _LIKE_TAGS.search(name)]


def _token_column(file: File) -> str | None:
    named = (column for name in (*TOKENS, *TEXTS) if (column := file.field(name)))
    return next((column for column in named if any(_are_words(r.get(column)) for r in file.records)), None)


def _tag_column(file: File, tokens: str) -> str | None:
    """A list of labels may hold the whole text's classes or spans, too."""
    found = _named_as_tags([name for name in columns.candidates(file) if name != tokens])
    if found and _are_numbers(file, found[0]):  # their names may stand beside them
        spelt = [name for name in found if name.lower()[:3] == found[0].lower()[:3] and not _are_numbers(file, name)]
        found = spelt + found
    if (own := columns.own_column(file)) or (file.wanted and not file.control):
        found = [own] if own else []
    for name in found:
        parts = [part for record in file.records for part in _list(record.get(name)) or ()]
        are_tags = name.lower() in TAGS and name.lower() not in LABELS
        if (
            parts
            and not columns.of_spans(file, [name])
            and (are_tags or "O" in parts or _is_parallel(file, name, tokens))
        ):
            return name
    return None


def _are_numbers(file: File, column: str) -> bool:
    found = [tag for record in file.records for tag in _list(record.get(column)) or ()]
    return bool(found) and all(_NUMBER.fullmatch(str(tag)) for tag in found)


def _is_parallel(file: File, column: str, tokens: str) -> bool:
    lengths = [(len(found), len(_list(r.get(tokens)) or ())) for r in file.records if (found := _list(r.get(column)))]
    return bool(lengths) and all(own == other for own, other in lengths)


def _tags(file: File, position: int, column: str, count: int) -> list[str]:
    cell, where = file.records[position].get(column), f"{column!r} of record {position + 1}"
    found = [] if is_blank(cell) else _list(cell)
    if found is None or len(found) not in (0, count) or not all(isinstance(tag, str) and tag.strip() for tag in found):
        raise file.error(f"{where} must list a tag for each of its {count} tokens.", file.line_of(position))
    return [tag.strip() for tag in found]


def _are_words(cell: Any) -> bool:
    return bool(words := _list(cell)) and all(isinstance(word, str) for word in words or ())


def _list(cell: Any) -> list[Any] | None:
    """In CSV, Hugging Face writes a list as NumPy prints it, without commas. Python would read that as one string."""
    if isinstance(cell, str) and cell.startswith("[") and "".join(_PRINTED.sub("", cell).split()) == "[]":
        cell = f"[{','.join(_PRINTED.findall(cell))}]"
    return found if isinstance(found := decoded(cell), list) else None
