"""CoNLL columns (IOB1, IOB2, BIOES, BILOU, BMES or plain tags) and CoNLL-U."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from winnow.core.types import Document, Label, Span
from winnow.formats.files.decoding import FileError

EXTENSIONS = frozenset({".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes", ".bioes"})

_PREFIXED = re.compile(r"[BIESLUM]-.+")
_LOOSE_TAG = re.compile(r"O|[BIESLUM][-_].+", re.IGNORECASE | re.ASCII)
_EXPORTED = ["-X-", "_"]  # what Label Studio writes between a token and its tag
_NO_TAG = frozenset({"O", "_"})
_KEY_AND_VALUE = re.compile(r"#\s*[\w. -]+ =( |$)")
_TOKEN_NUMBER = re.compile(r"\d+([-.]\d+)?")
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
    if 2 * sum(tag == "O" or bool(_PREFIXED.fullmatch(tag)) for tag in tags) > len(tags):
        return True
    repeated = all(tag == tag.upper() for tag in tags) or 4 * len(set(tags)) <= len(tags)
    return 1 < len(sentences) < len(rows) and repeated and not any(" " in cell for cells in rows for cell in cells)


def read_conll(path: Path, lines: Sequence[str], column: int | None = None) -> list[Label]:
    """Each sentence with its tokens joined by spaces. `column` holds the tags, and counts from 1."""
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
    prefixed = _has_prefixes(path, rows, tag_at)
    examples = []
    for number, sentence in enumerate(sentences, 1):
        tokens, tags = ([row.cells[at] for row in sentence] for at in (token_at, tag_at))
        examples.append(Label(Document(number, " ".join(tokens)), _spans(tokens, tags, prefixed)))
    return examples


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
        if not line or cells[0].startswith("-DOCSTART-"):
            sentences.append([])
        elif line.startswith("#") and not sentences[-1] and _is_comment(line, cells, widths, shapes):
            continue
        else:
            sentences[-1].append(_Row(number, cells))
    _respell_tags([row.cells for sentence in sentences for row in sentence])
    return [sentence for sentence in sentences if sentence]


def _respell_tags(rows: Sequence[list[str]]) -> None:
    """Some corpora put the tag before the token, or write it as B_PER or b-per."""

    def are_tags(index: int) -> bool:
        tags = {cells[index] for cells in rows}
        return all(map(_LOOSE_TAG.fullmatch, tags)) and any(tag[0] in "BbIi" for tag in tags)

    if all(len(cells) == 2 for cells in rows) and are_tags(0) and not are_tags(1):
        for cells in rows:
            cells.reverse()
    if all(len(cells) > 1 for cells in rows) and are_tags(-1):
        for cells in rows:
            cells[-1] = cells[-1][0].upper() + "-" * (len(cells[-1]) > 1) + cells[-1][2:]


def _is_comment(line: str, cells: Sequence[str], widths: set[int], shapes: set[tuple[int, str]]) -> bool:
    """`#` and `#hashtag` are tokens too, when the rest of their line looks like any other."""
    tagged = (len(cells), cells[-1]) in shapes or cells[-1] == "#" or _PREFIXED.fullmatch(cells[-1])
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
            if all(row.cells[index] == "O" or _PREFIXED.fullmatch(row.cells[index]) for row in rows):
                return index
    return width - 1


def _has_prefixes(path: Path, rows: Sequence[_Row], tag_at: int) -> bool:
    tagged = [row for row in rows if row.cells[tag_at] not in _NO_TAG]
    tags = {row.cells[tag_at] for row in tagged}
    if "B" in tags and len(tags) > 1 and tags <= set("BIESM"):
        return True
    plain = [row for row in tagged if not _PREFIXED.fullmatch(row.cells[tag_at])]
    if plain and 2 * len(plain) <= len(tagged):
        tag = plain[0].cells[tag_at]
        raise FileError(path, f"the tag {tag!r} lacks the prefix that others have. Write O or B-{tag}.", plain[0].line)
    return not plain


def _spans(tokens: Sequence[str], tags: Sequence[str], prefixed: bool) -> tuple[Span, ...]:
    """Prefixes are read as conlleval reads them. Without prefixes, each token is a span of its own."""
    spans: list[Span] = []
    start, open_label = 0, None
    for token, tag in zip(tokens, tags, strict=True):
        prefix, label = (tag[0], tag[2:] or "span") if prefixed else ("S", tag)
        if tag not in _NO_TAG:
            first = spans.pop().start if prefix in "IMEL" and label == open_label else start
            spans.append(Span(first, start + len(token), label))
        open_label = label if prefix in "BIM" else None
        start += len(token) + 1
    return tuple(spans)
