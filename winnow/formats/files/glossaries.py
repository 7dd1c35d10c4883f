"""Glossaries: tables of terms and their translations."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

import regex

from winnow.core.term_list import Term, TermList
from winnow.formats.files import tables
from winnow.formats.files.decoding import FileError, split_lines
from winnow.formats.files.terms import LONGEST_TERM, MOST_TERMS

_SOURCES = ("source term", "source_term", "term", "source")  # beside a term, a source says where it is from
_TARGETS = ("target term", "target_term", "target", "translation")
_FORM = (
    "a glossary needs a first row that names the columns source and target, parted by commas, semicolons or tabs. "
    "Add that row, or write it in place of the languages' names."
)
_ALTERNATIVES = regex.compile(r"(?<!&#?\w+);|\|| / ")  # not the end of &amp;
_FORBIDDEN = re.compile(r"forbidden|deprecated|rejected|obsolete|not recommended|do not use", re.IGNORECASE)
_YES = ("true", "yes", "y", "x", "1")


class Glossary(TermList):
    """Its labels are the target terms."""


def is_glossary(text: str) -> bool:
    header = tables.find_header(text, ("label", *_SOURCES, *_TARGETS))
    names = tables.names_in(split_lines(text)[header[0]], header[1]) if header else []
    return "label" not in names and not set(_TARGETS).isdisjoint(names)


def read_glossary(path: Path, text: str) -> Glossary:
    """A term on several rows may be translated in any of those ways."""
    header = tables.find_header(text, (*_SOURCES, *_TARGETS))
    names = [*filter(None, tables.names_in(split_lines(text)[header[0]], header[1]))] if header else []
    columns = [next((name for name in side if name in names), "") for side in (_SOURCES, _TARGETS)]
    # In English,Translation,Source the last says where a term is from.
    if header is None or not all(columns) or 0 < names.index(columns[1]) < names.index(columns[0]):
        raise FileError(path, _FORM, header[0] + 1 if header else 1)
    terms, languages = list[Term](), dict[str, str]()
    for row in tables.read_table(path, text, header):
        source, target = cells = [row.get(name, "").strip() for name in columns]
        if not any(cells) or [cell.lower() for cell in cells] == columns or _is_forbidden(row, columns):
            continue  # a second header is that of two files which were pasted together
        if problem := _problem(source, target) or _other_language(row, languages):
            raise FileError(path, problem, row.line)
        ways = [target] if _ALTERNATIVES.search(source) else filter(str.strip, _ALTERNATIVES.split(target))
        terms += [Term(source, unicodedata.normalize("NFC", " ".join(way.split()))) for way in ways]
    if not terms:
        raise FileError(path, "there is no term in it. Add some, or remove the setting.")
    if len(terms) > MOST_TERMS:
        raise FileError(path, f"there are more than {MOST_TERMS:,} terms. Keep the most useful.")
    return Glossary(_without_idle_capitals(terms))


def _problem(source: str, target: str) -> str | None:
    if any("\n" in cell or len(cell) > LONGEST_TERM for cell in (source, target)):
        return f"a term has several lines, or more than {LONGEST_TERM} characters. Give each term a row."
    if not target:
        return f"{source!r} has no target. Give it one, repeat it there to keep it as it is, or delete the row."
    return None if source else f"{target!r} has no source. Give it one, or delete the row."


def _other_language(row: Mapping[str, str], first: dict[str, str]) -> str | None:
    for column, cell in row.items():
        said = cell.strip().lower() if re.search(r"lang(uage)?\b|locale", column) else ""
        if said and first.setdefault(column, said) != said:
            return f"{column} is {said} here, and {first[column]} above. Keep the rows of one pair of languages."
    return None


def _is_forbidden(row: Mapping[str, str], columns: Sequence[str]) -> bool:
    remarks = {column: cell.strip().lower() for column, cell in row.items() if column not in columns}
    return any(_FORBIDDEN.fullmatch(column if cell in _YES else cell) for column, cell in remarks.items())


def _without_idle_capitals(terms: Sequence[Term]) -> Sequence[Term]:
    """Where every term starts with a capital, that is the table's style. A name that stays as it is keeps its own."""
    if any(term.text[0].islower() for term in terms):
        return terms
    return [
        term._replace(text=term.text.lower())
        if term.text != term.label and (term.text.istitle() or term.text == term.text.capitalize())
        else term
        for term in terms
    ]
