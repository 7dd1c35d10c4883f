"""What a control's config and the user's files say about its labels."""

import difflib
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from winnow.core.knowledge import Knowledge
from winnow.core.term_list import TermList
from winnow.core.text import Split, excerpt
from winnow.core.types import WinnowError
from winnow.formats.files import tables
from winnow.formats.files.decoding import FileError, read_text
from winnow.formats.files.glossaries import Glossary, is_glossary, read_glossary
from winnow.formats.files.terms import read_terms
from winnow.formats.studio.controls import Control, composed
from winnow.settings import KNOWLEDGE_FILES, Settings, suggest

_LARGEST_FILE = 30_000_000
_LONGEST_DESCRIPTION = 5000
_COLUMNS = "the first row must name the columns label and description, parted by commas, semicolons or tabs."


def load_knowledge(control: Control, settings: Settings, vocabulary: Control | None = None) -> Knowledge:
    """The settings name files by their paths."""
    paths = {key: Path(os.path.expanduser(name)) for key in KNOWLEDGE_FILES if (name := getattr(settings, key))}
    asked = control, vocabulary or control, settings.split, True, settings.translates
    return assembled(control, {key: own_part(key, path, file_text(path), *asked) for key, path in paths.items()})


def slow_patterns(knowledge: Knowledge) -> list[str]:
    """A message, with its line, for each pattern that has been switched off so far."""
    return list(knowledge.terms.switched_off) if isinstance(knowledge.terms, TermList) else []


def file_text(path: Path) -> str:
    is_small = not os.path.isfile(path) or path.stat().st_size <= _LARGEST_FILE
    if not is_small or len(text := read_text(path)) > _LARGEST_FILE:
        raise FileError(path, f"it holds more than {_LARGEST_FILE // 10**6} MB. Keep the most useful rows.")
    return text


def parsed(
    key: str, path: Path, text: str, control: Control, split: Split, strict: bool = True, translates: bool = False
) -> TermList | dict[str, str]:
    """The file of that setting. Unless `strict`, rows whose label the control lacks are left out.

    If the project `translates`, the terms may be a glossary for another control.
    """
    if key == "terms" and (not control.kind.has_labels or (translates and is_glossary(text))):
        return read_glossary(path, text)
    if not control.kind.has_labels:
        raise WinnowError(
            f"The setting {key} is for spans and classes, and this control is for translation. Remove it."
        )
    labels = _Labels(control, strict)
    return read_terms(path, text, labels.find, split) if key == "terms" else _read_descriptions(path, text, labels)


def own_part(
    key: str,
    path: Path,
    text: str,
    control: Control,
    vocabulary: Control,
    split: Split,
    strict: bool = True,
    translates: bool = False,
) -> TermList | dict[str, str]:
    """Of a file that serves several controls. The `vocabulary` has the labels of them all."""
    whole = parsed(key, path, text, vocabulary, split, strict, translates)
    if control is vocabulary or isinstance(whole, Glossary):
        return whole
    own = parsed(key, path, text, control, split, strict=False) if control.kind.has_labels else {}
    return {} if isinstance(own, TermList) and own.is_empty else own


def assembled(control: Control, files: Mapping[str, Any]) -> Knowledge:
    """`files` holds what `parsed` gave, by setting."""
    names = {label: title for label, title in zip(control.labels, control.titles, strict=False) if title != label}
    described = {**control.hints, **files.get("descriptions", {})}
    descriptions = {label: described[label] for label in control.labels if label in described}
    if isinstance(terms := files.get("terms") or None, Glossary):
        return Knowledge(names, descriptions, glossary=None if control.kind.has_labels else terms)
    return Knowledge(names, descriptions, terms)


class _Labels:
    """A control's labels, by whatever a person may write for them. An exact spelling wins, and then an alias."""

    def __init__(self, control: Control, strict: bool) -> None:
        self._strict, self._names = strict, dict.fromkeys([*control.titles, *control.labels])
        self._ways: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(4)]
        for label, title in zip(control.labels, control.titles or control.labels, strict=True):
            for way, written in zip(self._ways, (label, title, _loose(label), _loose(title)), strict=True):
                way[written].append(label)

    def find(self, written: str) -> str | None:
        written = written.strip()
        loose = _loose(written)
        spellings = zip(self._ways, (written, written, loose, loose), strict=True)
        found = next((way[spelling] for way, spelling in spellings if spelling in way), [])
        if len(found) == 1 or not self._strict:
            return found[0] if len(found) == 1 else None
        if found:
            raise WinnowError(f"the label {written!r} may mean {' or '.join(map(repr, found[:5]))}. Write one of them.")
        by_loose = {_loose(name): name for name in self._names}
        nearest = difflib.get_close_matches(loose[:200], by_loose, n=1)
        advice = f"Did you mean {by_loose[nearest[0]]}?" if nearest else excerpt(suggest("", self._names))
        raise WinnowError(f"the control has no label {excerpt(written, 60)!r}. {advice}")


def _loose(label: str) -> str:
    return " ".join(composed(label).casefold().split())


def _read_descriptions(path: Path, text: str, labels: _Labels) -> dict[str, str]:
    rows = tables.read_columns(path, text, "label", ["description"], _COLUMNS)
    if not (rows := [row for row in rows if row.get("description", "").strip()]):
        raise FileError(path, "there is no description in it. Add some, or remove the setting.")
    found: dict[str, str] = {}
    for row in rows:
        description = " ".join(row["description"].split())
        try:
            if len(description) > _LONGEST_DESCRIPTION:
                raise WinnowError(f"the description has more than {_LONGEST_DESCRIPTION:,} characters. Shorten it.")
            if (label := labels.find(row.get("label", ""))) and found.setdefault(label, description) != description:
                raise WinnowError(f"{label!r} has another description above. Put both into one row.")
        except WinnowError as error:
            raise FileError(path, str(error), row.line) from None
    return found
