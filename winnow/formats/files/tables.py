"""CSV and TSV tables."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from winnow.formats.files.decoding import FileError, Record, extension, split_lines

EXTENSIONS = frozenset({".csv", ".tsv", ".tab"})
_HEADER_WITHIN = 10  # lines; a title may stand above it
_SNIFFED = 1000  # characters; the time grows with their square
_LONGEST_CELL = 2**30
_DOUBTFUL_QUOTES = "cannot tell whether this quotation mark opens a text of several lines. Save the table as CSV."

Row = tuple[int, list[str]]  # its line number, and its cells


def find_header(text: str, known: Collection[str], maybe_prose: bool = False) -> tuple[int, str] | None:
    """The index of the line that names the columns, and its delimiter. A title or a row may name a known one too."""
    best, best_names, widths_above = None, set[str](), set[int]()
    for index, line in enumerate(split_lines(text[:100_000])[:_HEADER_WITHIN]):
        allowed = [one for one in "\t,;" + "|" * (not maybe_prose) if set(names_in(line, one)) & set(known)]
        delimiter = _delimiter(line, "".join(allowed) or "\t,;")
        cells = names_in(line, delimiter)
        names = set(cells) & set(known)
        is_prose = maybe_prose and (len(names) < 2 or (widths_above and f"{delimiter} " in line))
        is_row = "text" not in names and (
            "text" in best_names or (len(names) < 2 <= len(cells) and len(cells) in widths_above)
        )
        if len(names) > len(best_names) and not is_prose and not is_row:
            best, best_names = (index, delimiter), names
        if len(best_names) > 1:
            break
        widths_above |= {len(cells)} - {0}
    return best


def names_in(line: str, delimiter: str) -> list[str]:
    return [name for cell in line.split(delimiter) if (name := cell.strip(' "').lower())]


def read_table(path: Path, text: str, header: tuple[int, str]) -> list[Record]:
    """Each row that is not empty. Column names are made lower case."""
    index, delimiter = header
    rows = [row for row in _rows(path, text, index, delimiter) if any(cell.strip() for cell in row[1])]
    names = _column_names(rows[0][1])
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise FileError(path, f"two columns are called {repeated[0]!r}. Rename one.", rows[0][0])
    for line, cells in rows[1:]:
        if any(cell.strip() for cell in cells[len(names) :]):
            raise FileError(
                path, f"more cells than the header's {len(names)}. Quote a text that holds {delimiter!r}.", line
            )
    return [Record(zip(names, cells, strict=False), line) for line, cells in rows[1:]]


def read_columns(path: Path, text: str, needed: str, one_of: Collection[str], advice: str) -> list[Record]:
    """The rows of a table that must have certain columns."""
    header = find_header(text, (needed, *one_of))
    rows = read_table(path, text, header) if header else []
    names = {name for row in rows for name in row}
    if header is None or (rows and (needed not in names or names.isdisjoint(one_of))):
        raise FileError(path, advice, header[0] + 1 if header else 1)
    return rows


def _delimiter(line: str, allowed: str) -> str:
    """Only a header is asked, since texts are full of commas. One column alone reads best as tab-separated."""
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t"]
    try:
        return sniffer.sniff(line[:_SNIFFED], allowed).delimiter
    except csv.Error:
        return "\t"


def _column_names(header: Sequence[str]) -> list[str]:
    """In Label Studio's export, an imported field may differ only in its case from a control, or from the task's id."""
    written = [name.strip() for name in header]
    names = [name.lower() for name in written]
    if "annotation_id" not in names:
        return names
    counts = Counter(names)
    ids = iter(["ID", "id"] if counts["id"] == 2 else [])
    return [
        next(ids, name) if name == "id" else own if counts[name] > 1 else name
        for name, own in zip(names, written, strict=True)
    ]


def _rows(path: Path, text: str, skipped: int, delimiter: str) -> list[Row]:
    """Tab-separated files often have no quoting, and then a text may begin with a quotation mark."""
    if delimiter != "\t":
        return _quoted_rows(path, text, skipped, delimiter)
    literal = [(number, line.split(delimiter)) for number, line in enumerate(split_lines(text), 1)][skipped:]
    literal = [(number, cells) for number, cells in literal if cells != [""]]
    header = literal[0][1]
    try:
        quoted = _quoted_rows(path, text, skipped, delimiter)
    except FileError:
        for line, cells in literal:
            if len(cells) < len(header) and cells[-1].startswith('"') and cells[-1].count('"') % 2:
                raise FileError(path, _DOUBTFUL_QUOTES, line) from None
        return literal
    is_quoted = header[0][:1] == '"' or "annotation_id" in header or (len(header) == 1 and extension(path) == ".csv")
    if is_quoted or len(quoted) >= len(literal):
        return quoted
    if _is_even(literal):
        return literal
    for line, cells in quoted:
        if any("\t" in cell and "\n" in cell for cell in cells):
            raise FileError(path, _DOUBTFUL_QUOTES, line)
    return quoted


def _quoted_rows(path: Path, text: str, skipped: int, delimiter: str) -> list[Row]:
    csv.field_size_limit(_LONGEST_CELL)
    lines = list(io.StringIO(text, newline=""))[skipped:]
    # Otherwise a text's first spaces are its own, and the offsets of its spans count them.
    is_spaced = delimiter != "\t" and (f"{delimiter} " in lines[0] or bool(re.search(f'{delimiter} +"[^"]', text)))
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    rows, line = [], skipped + 1
    try:
        for cells in reader:
            rows += [(line, cells)] if cells else []
            line = skipped + reader.line_num + 1
    except csv.Error:
        raise FileError(path, 'a quotation mark is not closed. Inside a quoted text, write it as "".', line) from None
    return rows


def _is_even(rows: Sequence[Row]) -> bool:
    return len({len(cells) for _, cells in rows}) == 1
