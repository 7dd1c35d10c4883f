"""Term lists: a table, or spaCy's and Prodigy's patterns in JSON Lines."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from winnow.core.patterns import Pattern
from winnow.core.term_list import Term, TermList
from winnow.core.text import Split, encodable
from winnow.core.types import WinnowError
from winnow.formats.files import tables, token_rules
from winnow.formats.files.decoding import FileError, split_lines

MOST_TERMS, LONGEST_TERM = 200_000, 200
_MOST_PATTERNS, _LONGEST_PATTERN = 100, 1000
_FORMS = (
    "a term list needs a first row that names the columns label and term (or pattern), parted by commas, semicolons "
    'or tabs. Or write one of spaCy\'s patterns on each line: {"label": "LOC", "pattern": "Paris"}.'
)


def read_terms(path: Path, text: str, label_for: Callable[[str], str | None], split: Split) -> TermList:
    """`label_for` gives the control's label for a written one, or None to leave its entry out."""
    found, is_json = _Entries(path, label_for), text.lstrip().startswith("{")
    if is_json:
        rows: list[Any] = [(n, line) for n, line in enumerate(split_lines(text), 1) if line.strip()]
    else:
        rows = [(row.line, row) for row in tables.read_columns(path, text, "label", ("term", "pattern"), _FORMS)]
    for line, row in rows:
        try:
            (found.add_json if is_json else found.add_row)(row, line)
        except WinnowError as error:
            raise FileError(path, str(error), line) from None
    if not (found.terms or found.patterns):
        raise FileError(path, "there is no term in it. Add some, or remove the setting.")
    return TermList((t for t in found.terms if t.label), (p for p in found.patterns if p.label), split)


class _Entries:
    def __init__(self, path: Path, label_for: Callable[[str], str | None]) -> None:
        self._path, self._label_for = path, label_for
        self.terms: list[Term] = []
        self.patterns: list[Pattern] = []

    def add_row(self, row: dict[str, str], line: int) -> None:
        term, pattern = row.get("term", "").strip(), row.get("pattern", "").strip()
        if (term and pattern) or re.search(r"(?<!\\)\{[0-9]+$", pattern):
            raise WinnowError("a row holds either one term or one pattern. Quote a cell that has a comma in it.")
        if "\n" in term:
            raise WinnowError("the term has several lines. Give each term a row, and close every quotation mark.")
        if term:
            self._add_terms([Term(term, self._label(row.get("label")))])
        elif pattern:
            self._add_pattern(pattern, pattern, self._label(row.get("label")), line)

    def add_json(self, written: str, line: int) -> None:
        try:
            entry = {key.lower(): value for key, value in json.loads(written).items()}
        except (ValueError, RecursionError, AttributeError):
            raise WinnowError("invalid JSON. Each line must hold one whole JSON object.") from None
        label, pattern = self._label(entry.get("label")), entry.get("pattern", entry.get("term"))
        if isinstance(pattern, str) and pattern.strip():
            self._add_terms([Term(encodable(pattern.strip()), label)])
        elif not isinstance(pattern, list):
            raise WinnowError('"pattern" must be a term in quotation marks, or a list of tokens.')
        elif terms := token_rules.as_terms(tokens := token_rules.tokens_of(pattern), label):
            self._add_terms(terms)
        else:
            self._add_pattern(token_rules.as_regex(tokens), token_rules.shown(pattern), label, line)

    def _label(self, written: Any) -> str:
        if not isinstance(written, str | int) or not str(written).strip():
            raise WinnowError("the label is missing. Give each term its own.")
        return self._label_for(str(written)) or ""

    def _add_terms(self, terms: list[Term]) -> None:
        if any(len(term.text) > LONGEST_TERM for term in terms):
            raise WinnowError(f"the term has more than {LONGEST_TERM} characters. Give each term a row of its own.")
        self.terms += terms
        if len(self.terms) > MOST_TERMS:
            raise WinnowError(f"there are more than {MOST_TERMS:,} terms. Keep the most useful.")

    def _add_pattern(self, source: str, shown: str, label: str, line: int) -> None:
        if len(shown) > _LONGEST_PATTERN:
            raise WinnowError(f"the pattern has more than {_LONGEST_PATTERN:,} characters. List its words as terms.")
        if len(self.patterns) == _MOST_PATTERNS:
            raise WinnowError(f"there are more than {_MOST_PATTERNS} patterns. List plain words as terms.")
        self.patterns.append(Pattern.checked(source, label, f"{self._path}, line {line}", shown))
