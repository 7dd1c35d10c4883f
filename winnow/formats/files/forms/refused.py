"""Forms that Winnow does not read. Each would pass for a table or for plain lines, so it is refused by name."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NoReturn

from winnow.formats.files import conll, tables
from winnow.formats.files.decoding import split_lines
from winnow.formats.files.reading.file import File
from winnow.formats.files.reading.names import LABELS, TEXTS

_WEBANNO = re.compile(r'"?#\s*(FORMAT=WebAnno|(de\.tudarmstadt\.ukp|webanno\.custom)\.)', re.IGNORECASE)
_WEBANNO_TOKEN = re.compile(r'#Text=.*\n"?\d+-1\W+\d+-\d+\W', re.IGNORECASE)
_BRAT_LINE = re.compile(r'"?([TRAEMN#]\d+|\*)"?[\t ,;|]', re.IGNORECASE)
_BRAT_SPAN = re.compile(r'"?T\d+["\t ,;|]+\S+\s\d+\s\d+["\t ,;|]', re.IGNORECASE)
_FASTTEXT = re.compile(r'^\s*"?__label__\S|\s__label__\w[^\s]{0,200}\s*$', re.IGNORECASE)
_PYTHON_PAIR = re.compile(
    r"""\s*(\w+\s*=\s*)?(\[\s*)?(\(\s*['"]|\[\s*')(?s:.{0,5000}?)['"],\s*\{\s*['"](entities|cats)['"]\s*:"""
)


def is_webanno(file: File) -> bool:
    top = _top(file)
    return any(map(_WEBANNO.match, top[:5])) or any(_WEBANNO_TOKEN.match(f"{a}\n{b}") for a, b in pairwise(top))


def webanno(file: File) -> NoReturn:
    raise file.error("this is WebAnno TSV, which Winnow does not read. In INCEpTION or WebAnno, export CoNLL 2002.")


def is_brat(file: File) -> bool:
    top = _top(file)
    is_named = file.suffix == ".ann"
    return 2 * sum(bool(_BRAT_LINE.match(line)) for line in top) > len(top) and (
        is_named or any(map(_BRAT_SPAN.match, top))
    )


def brat(file: File) -> NoReturn:
    raise file.error("these are brat's standoff annotations, which Winnow does not read. Convert them to CoNLL.")


def is_python(file: File) -> bool:
    return bool(_PYTHON_PAIR.match(file.text))


def python(file: File) -> NoReturn:
    raise file.error("these are spaCy's training pairs as Python source. Save them with json.dump.")


def is_whole_table(file: File) -> bool:
    """One JSON object that holds all rows: by column, by row number, or in a list. It would pass for one task."""
    if not file.items or len(file.records) > 1:
        return False
    whole, shown = file.records[0], file.control.data_keys if file.control else ()
    text, labels = (whole.get(file.field(*names) or "") for names in ((*shown, *TEXTS), LABELS))
    if isinstance(text, list):
        return isinstance(labels, list) and len(text) == len(labels) > 1 and all(isinstance(t, str) for t in text)
    return _is_numbered(text) if text else _is_numbered(whole) or isinstance(whole.get(file.field("data") or ""), list)


def whole_table(file: File) -> NoReturn:
    raise file.error('this one object holds a whole table. Save a list of its rows: in pandas, with orient="records".')


def is_fasttext(file: File) -> bool:
    return file.suffix not in conll.EXTENSIONS and any(map(_FASTTEXT.search, file.lines))


def fasttext(file: File) -> NoReturn:
    raise file.error(
        "this is fastText's form (__label__), which Winnow does not read. Save it as a table of label and text."
    )


def is_table(file: File) -> bool:
    return file.suffix in tables.EXTENSIONS


def table_without_header(file: File) -> NoReturn:
    raise file.error("no header names a text column. Start the table with a line such as label,text.", 1)


def _is_numbered(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value) and all(map(str.isdecimal, value))


def _top(file: File) -> list[str]:
    return [line.strip() for line in split_lines(file.text[:20_000]) if line.strip()][:30]
