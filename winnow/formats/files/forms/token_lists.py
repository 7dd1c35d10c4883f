"""A sentence in each record, as a list of tokens and a list of tags: Hugging Face's form."""

import re
from dataclasses import replace
from typing import Any

from winnow.core.types import Document
from winnow.formats.files.forms import rows
from winnow.formats.files.reading import columns, tags
from winnow.formats.files.reading.assembly import Dataset, from_sentences, numbers
from winnow.formats.files.reading.cells import decoded, is_blank
from winnow.formats.files.reading.file import File, changed
from winnow.formats.files.reading.names import LABELS, TAGS, TEXTS, TOKENS

_PRINTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+""")


def fits(file: File) -> bool:
    """Beside a text and its labels, tokens are only data."""
    if file.translates or not (tokens := _token_column(file)):
        return False
    if tokens.lower() in TEXTS:  # a text may be a list of lines, too
        beside = _tag_column(file, tokens) or ""
        return tags.are_prefixed(str(tag) for record in file.records for tag in _list(record.get(beside)) or ())
    if not file.field(*columns.text_names(file.fields, False), *(file.control.data_keys if file.control else ())):
        return True
    if file.texts_only or not (column := _tag_column(file, tokens)):
        return False
    return rows.answer_column(file) in (None, column) and all(
        len(_list(r.get(column)) or ()) in (0, len(_list(r.get(tokens)) or ())) for r in file.records
    )


def read(file: File) -> Dataset:
    tokens = _token_column(file) or ""
    column, text = _tag_column(file, tokens), file.field(*columns.text_names(file.fields, False)) or "text"
    words = [[str(word).strip() for word in _list(record.get(tokens)) or ()] for record in file.records]
    texts = [
        " ".join(filter(None, some)) or str(r.get(text) or "") for some, r in zip(words, file.records, strict=True)
    ]
    if file.texts_only or not column:
        records = [changed(r, {**r, text: joined}) for r, joined in zip(file.records, texts, strict=True)]
        return replace(rows.read(replace(file, rewritten=records)), tokenised=True)
    sentences, pool = {}, []
    for position, number in enumerate(numbers(record.get(file.field("id") or "") for record in file.records)):
        if found := _tags(file, position, column, len(words[position])):
            line = file.line_of(position)
            sentences[number] = [tags.Token(word, tag, line) for word, tag in zip(words[position], found, strict=True)]
        elif texts[position].strip():
            pool.append(Document(number, texts[position]))
    others = [name for name in file.fields if name not in (tokens, column) and _is_parallel(file, name, tokens)]
    return from_sentences(file, tags.spelt_alike(sentences), pool, column).remarking(*columns.passed_over(others, file))


def _token_column(file: File) -> str | None:
    named = (column for name in (*TOKENS, *TEXTS) if (column := file.field(name)))
    return next((column for column in named if any(_are_words(r.get(column)) for r in file.records)), None)


def _tag_column(file: File, tokens: str) -> str | None:
    """A list of labels may hold the whole text's classes or spans, too."""
    others = [name for name in columns.candidates(file) if name != tokens]
    found = [name for usual in TAGS for name in others if name.lower() == usual]
    found += [name for name in others if name.lower().endswith(("_tags", "_labels"))]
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


def _is_parallel(file: File, column: str, tokens: str) -> bool:
    lengths = [(len(found), len(_list(r.get(tokens)) or ())) for r in file.records if (found := _list(r.get(column)))]
    return bool(lengths) and all(own == other for own, other in lengths)


def _tags(file: File, position: int, column: str, count: int) -> list[str]:
    cell, where = file.records[position].get(column), f"{column!r} of record {position + 1}"
    found = [] if is_blank(cell) else _list(cell)
    if found and any(isinstance(tag, int | float) for tag in found):
        fix = "Write their names, such as B-PER: Hugging Face has them in the data set's features."
        raise file.error(f"the tags in {where} are numbers. {fix}", file.line_of(position))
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
