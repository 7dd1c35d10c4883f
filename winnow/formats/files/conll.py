"""CoNLL columns (IOB1, IOB2, BIOES, BILOU, BMES or plain tags) and CoNLL-U."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from winnow.core.types import Label
from winnow.formats.files.decoding import FileError
from winnow.formats.files.reading.names import TAGS, TOKENS
from winnow.formats.files.reading.tags import LOOSE_TAG, PREFIXED, Token, are_prefixed, labelled, respelt

EXTENSIONS = frozenset({".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes", ".bioes"})

_EXPORTED = ["-X-", "_"]  # what Label Studio writes between a token and its tag
_KEY_AND_VALUE = re.compile(r"#\s*[\w. -]+ =( |$)")
_TOKEN_NUMBER = re.compile(r"\d+([-.]\d+)?")
_NUMBER_AND_BLANK = re.compile(r"\d+\t *\t")
_PARTED = re.compile(r'\S*([,;|])"?([^\s,;|"]+)"?')
_CONLLU_COLUMNS, _CONLLU_UPOS = 10, 3


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]


def looks_like_conll(lines: Sequence[str]) -> bool:
    """For files whose name does not say: even columns, of which one holds tags."""
    sentences = _sentences(lines[:3000])
    rows = [row.cells for sentence in sentences for row in sentence]
    widths = Counter(map(len, rows)).most_common(1)
    if not rows or widths[0][0] < 2 or widths[0][1] < 0.8 * len(rows):
        return False
    rows = [cells for cells in rows if len(cells) == widths[0][0]]
    if _is_numbered(sentences) and len(sentences) > 1:
        return True
    tags = [cells[-1] for cells in rows]
    if 2 * sum(tag == "O" or bool(PREFIXED.fullmatch(tag)) for tag in tags) > len(tags):
        return True
    repeated = all(tag == tag.upper() for tag in tags) or 4 * len(set(tags)) <= len(tags)
    return 1 < len(sentences) < len(rows) and repeated and not any(" " in cell for cells in rows for cell in cells)


def with_tabs(lines: Sequence[str], only_prefixed: bool) -> Sequence[str]:
    """In place of the commas, semicolons or bars of a file that has been through a spreadsheet."""
    top = [line.strip() for line in lines[:3000] if line.strip(" \t,;|")]
    ends = [found for line in top if (found := _PARTED.fullmatch(line))]
    if 2 * sum(not only_prefixed or bool(LOOSE_TAG.fullmatch(end[2])) for end in ends) <= len(top):
        return lines
    separator = Counter(end[1] for end in ends).most_common(1)[0][0]
    return ["\t".join(_cells(line, separator)) for line in lines]


def _cells(line: str, separator: str) -> list[str]:
    """A token that is the separator, or a quotation mark, may lack its quotes."""
    if line.startswith(2 * separator) and line.strip(separator):
        return [separator, *line[2:].split(separator)]
    try:
        return next(csv.reader([line], delimiter=separator, strict=True), [])
    except csv.Error:
        return line.split(separator)


def read_conll(path: Path, lines: Sequence[str], column: int | None = None) -> list[Label]:
    """Each sentence with its tokens joined by spaces. `column` holds the tags, and counts from 1."""
    return labelled(path, dict(enumerate(read_tokens(path, lines, column), 1)))


def is_exported(lines: Sequence[str]) -> bool:
    """By Label Studio."""
    return any(line.upper().split()[1:3] == _EXPORTED for line in lines[:5])


def read_tokens(path: Path, lines: Sequence[str], column: int | None) -> list[list[Token]]:
    sentences = _sentences(lines)
    numbered = _is_numbered(sentences)
    if numbered:  # CoNLL-U's multiword tokens (1-2) and empty nodes (1.1) are not words
        sentences = [kept for sentence in sentences if (kept := [r for r in sentence if r.cells[0].isdigit()])]
    rows = [row for sentence in sentences for row in sentence]
    if not rows:
        return []
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    for row in rows:
        if len(row.cells) != width or width < 2:
            wanted = f"the other lines have {width}" if width > 1 else "a token and a tag are needed"
            raise FileError(path, f"{len(row.cells)} column(s), but {wanted}. Give each token its tag.", row.line)
    token_at = int(numbered)
    tag_at = _tag_column(path, rows, token_at, column)
    return [[Token(row.cells[token_at], row.cells[tag_at], row.line) for row in sentence] for sentence in sentences]


def _sentences(lines: Sequence[str]) -> list[list[_Row]]:
    body = [line.strip(" \t") for line in lines]
    plain = [line for line in body if line and not line.startswith("#")]
    separator = re.compile(r" *\t[ \t]*" if 2 * sum("\t" in line for line in plain) > len(plain) else r"[ \t]+")
    shapes = {(len(cells), cells[-1]) for cells in map(separator.split, plain)}
    widths = {width for width, _ in shapes}
    sentences: list[list[_Row]] = [[]]
    for number, line in enumerate(body, 1):
        cells = separator.split(line)
        if cells[1:3] == _EXPORTED and len(cells) > 4:  # a label with spaces
            cells = [*cells[:3], " ".join(cells[3:])]
        if not line or cells[0][:10].upper() == "-DOCSTART-":
            sentences.append([])
        elif line.startswith("#") and not sentences[-1] and _is_comment(line, cells, widths, shapes):
            continue
        else:
            sentences[-1].append(_Row(number, cells))
    for first in [sentence for sentence in sentences if sentence][:1]:
        del first[: _is_header(first[0].cells)]
    rows = [row for sentence in sentences for row in sentence]
    _restore_blank_tokens(rows, lines)
    _respell_tags([row.cells for row in rows])
    return [sentence for sentence in sentences if sentence]


def _is_header(cells: Sequence[str]) -> bool:
    """`word POS` may be a token and its tag, so the two must be in one letter case."""
    token, tag = cells[0], cells[-1]
    return token.lower() in TOKENS and tag.lower() in TAGS and token.isupper() == tag.isupper()


def _restore_blank_tokens(rows: Sequence[_Row], lines: Sequence[str]) -> None:
    """A token that is white space leaves its row a cell short."""
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    tags = {row.cells[-1] for row in rows if len(row.cells) == width}
    for row in rows:
        if len(row.cells) == width - 1 and (row.cells[-1] in tags or LOOSE_TAG.fullmatch(row.cells[-1])):
            if lines[row.line - 1][0] in " \t":
                row.cells.insert(0, "")
            elif _NUMBER_AND_BLANK.match(lines[row.line - 1]):
                row.cells.insert(1, "")


def _respell_tags(rows: Sequence[list[str]]) -> None:
    """Some corpora put the tag before the token, or write it as B_PER or b-per."""
    if (
        all(len(cells) == 2 for cells in rows)
        and are_prefixed(c[0] for c in rows)
        and not are_prefixed(c[1] for c in rows)
    ):
        for cells in rows:
            cells.reverse()
    if all(len(cells) > 1 for cells in rows) and are_prefixed(cells[-1] for cells in rows):
        for cells in rows:
            cells[-1] = respelt(cells[-1])


def _is_comment(line: str, cells: Sequence[str], widths: set[int], shapes: set[tuple[int, str]]) -> bool:
    """`#` and `#hashtag` are tokens too, when the rest of their line looks like any other."""
    tagged = (len(cells), cells[-1]) in shapes or cells[-1] == "#" or PREFIXED.fullmatch(cells[-1])
    hashtag = not line.startswith("# ") and ("\t" in line or cells[-1].isupper())
    return bool(_KEY_AND_VALUE.match(line)) or len(cells) not in widths or not (tagged or hashtag)


def _is_numbered(sentences: Sequence[Sequence[_Row]]) -> bool:
    return all(
        len(row.cells) > 2 and _TOKEN_NUMBER.fullmatch(row.cells[0]) for sentence in sentences for row in sentence
    ) and all(sentence[0].cells[0][0] in "01" for sentence in sentences)


def _tag_column(path: Path, rows: Sequence[_Row], token_at: int, column: int | None) -> int:
    width = len(rows[0].cells)
    if column is not None:
        index = column - 1 if column > 0 else width + column
        if not token_at < index < width:
            raise FileError(path, f"--column counts from 1, and tags can be in columns {token_at + 2} to {width}.")
        return index
    if token_at and width == _CONLLU_COLUMNS:
        return _CONLLU_UPOS
    if token_at:  # numbered files often end in columns of notes
        for index in reversed(range(2, width)):
            if all(row.cells[index] == "O" or PREFIXED.fullmatch(row.cells[index]) for row in rows):
                return index
    return width - 1
