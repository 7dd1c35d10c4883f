"""A table with a token in each row. A column says which sentence it is in, or an empty row ends one."""

import re

from winnow.core.types import Document
from winnow.formats.files.reading import columns, tags
from winnow.formats.files.reading.assembly import Dataset, from_sentences
from winnow.formats.files.reading.cells import is_blank
from winnow.formats.files.reading.file import File
from winnow.formats.files.reading.names import LABELS, TAGS, TOKENS
from winnow.formats.studio.sources import Json

_SENTENCE = re.compile(r"sent(ence)?[ _.-]*(#|id|idx|index|no\.?|nr|num|number)?", re.IGNORECASE)
_DOCUMENT = re.compile(r"(doc(ument)?|text)[ _.-]*(#|id|idx|index|no\.?|nr|num|number)", re.IGNORECASE)
_LONGEST_SENTENCE = 1000  # tokens, in a table that never says where one ends


def fits(file: File) -> bool:
    """A table may also give a class to each word of a list, or to a word in its sentence."""
    token, column = file.field(*TOKENS, "text"), file.field(*TAGS)
    if file.translates or not token or not column or any(" " in _cell(record, token) for record in file.records[:20]):
        return False
    if file.control and not file.control.kind.has_offsets and token.lower() in map(str.lower, file.control.data_keys):
        return False
    found = [tag for record in file.records if (tag := _cell(record, column))]
    if tags.are_prefixed(found) and "O" in map(str.upper, found):
        return file.control is None or file.control.kind.has_offsets
    if not found or any(_holds_texts(file, name) for name in file.fields):
        return False
    are_tags = 2 * sum(bool(tags.LOOSE_TAG.fullmatch(tag)) for tag in found) > len(found)
    return are_tags or bool(_groups(file)) or (column.lower() not in LABELS and not file.wanted)


def read(file: File) -> Dataset:
    token = file.field(*TOKENS, "text") or ""
    if not (column := columns.own_column(file)):
        columns.refuse_misspelling(file)
    column = column or file.field(*TAGS) or ""
    sentences, groups = list[list[tags.Token]](), _groups(file)
    marks, last_line = dict.fromkeys(groups, ""), None
    for position, record in enumerate(file.records):
        line = file.line_of(position)
        new = {name: mark for name in groups if (mark := _cell(record, name)) and mark != marks[name]}
        is_after_gap = not groups and line and last_line and line > last_line + 1
        if new or is_after_gap or not sentences:
            sentences.append([])
        sentences[-1].append(tags.Token(_cell(record, token), _cell(record, column), line))
        marks, last_line = marks | new, line
    if len(sentences) == 1 and len(sentences[0]) > _LONGEST_SENTENCE:
        raise file.error("nothing says where a sentence ends. Add a column sentence_id, or an empty row after each.")
    tagged = {number: sentence for number, sentence in enumerate(sentences, 1) if any(one.tag for one in sentence)}
    for one in (one for sentence in tagged.values() for one in sentence if not one.tag):
        raise file.error(f"the token {one.text!r} has no tag, but others in its sentence have. Write O.", one.line)
    pool = [
        Document(n, text) for n, some in enumerate(sentences, 1) if n not in tagged and (text := tags.text_of(some))
    ]
    others = [name for name in file.fields if name.lower() in TAGS and name != column]
    return from_sentences(file, tags.spelt_alike(tagged), pool, column).remarking(*columns.passed_over(others, file))


def _holds_texts(file: File, name: str) -> bool:
    """`sentence` may hold its number instead, as 7 or as "Sentence: 7"."""
    if name.lower() == "sentence":
        return not all(_cell(record, name)[-1:] in "0123456789" for record in file.records)
    return name.lower() in columns.text_names(file.fields, translates=False)


def _groups(file: File) -> list[str]:
    return columns.filled(
        file, [name for name in file.fields if _SENTENCE.fullmatch(name) or _DOCUMENT.fullmatch(name)]
    )


def _cell(record: Json, column: str) -> str:
    return "" if is_blank(cell := record.get(column)) else str(cell).strip()
