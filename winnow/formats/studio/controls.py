"""The control that Winnow serves, and how a task's data gives its text and its labels."""

from __future__ import annotations

import dataclasses
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from typing import Any
from xml.etree.ElementTree import Element

from winnow.core import Kind, Problem, WinnowError

PATH_SEPARATOR = " > "  # between the levels of a taxonomy, in the name of a leaf
KINDS = {"labels": Kind.SPANS, "choices": Kind.CLASSES, "taxonomy": Kind.CLASSES, "textarea": Kind.TRANSLATION}
LONGEST_TEXT = 500_000  # characters
DEEPEST = 50
_MOST_LABELS = 5000
_EMBEDDED = re.compile(r"\$([\w.\[\]{}]+)", re.ASCII)  # among other words, exactly as Label Studio's editor reads it


class NoText(Exception):
    """A task whose text cannot be had. The message says why."""


def _aside(default: Any) -> Any:
    """A field that says nothing about what the model learns, so that it is no part of a layout's identity."""
    return dataclasses.field(default=default, compare=False, repr=False)


@dataclass(frozen=True)
class Layout:
    """The one control that Winnow serves, and the text that it labels."""

    control: str
    type: str  # as results spell it: labels, choices, taxonomy or textarea
    target: str  # the Text tag's name
    field: str  # where the text is in a task's data or, if it starts with a space, a template such as " $a: $b"
    labels: tuple[str, ...]  # as results spell them, so an alias where there is one
    multiple: bool = False
    titles: tuple[str, ...] = ()  # the labels as annotators see them
    tags: frozenset[str] | None = _aside(None)  # the name of every tag; None for data that came without a config
    unread: tuple[str, ...] = _aside(())  # other Text tags that show task data
    unserved: tuple[str, ...] = _aside(())  # other controls
    label_field: str | None = _aside(None)  # where each task lists labels of its own
    listed: tuple[str, ...] = _aside(())  # with `label_field`: the labels that every task offers
    by_url: bool = _aside(False)
    fetch: Callable[[str], str] | None = dataclasses.field(default=None, compare=False, repr=False)  # an address's text

    @property
    def names(self) -> tuple[str, ...]:
        """What to call the labels in front of people. A taxonomy's leaves may share a title, so then their paths."""
        return self.titles if len(set(self.titles)) == len(self.labels) else self.labels

    @property
    def problem(self) -> Problem:
        return Problem(KINDS[self.type], self.labels, self.multiple)

    @property
    def identity(self) -> list[Any]:
        """What a published queue depends on."""
        return [self.control, self.type, self.target, self.field, self.labels, self.multiple, self.titles]

    @property
    def _is_template(self) -> bool:
        return self.field.startswith(" ")  # exported folders store it so

    @property
    def data_keys(self) -> list[str]:
        """The keys of a task's data under which its text and its own labels lie."""
        paths = [*(_EMBEDDED.findall(self.field) if self._is_template else [self.field]), self.label_field or ""]
        return [key for path in paths for key in re.findall(r"[^.\[\]]+", path)[:1]]

    def text_of(self, data: Mapping[str, Any]) -> str:
        """Empty if the task has none."""
        try:
            return self.read(data)
        except NoText:
            return ""

    def read(self, data: Mapping[str, Any]) -> str:
        """The text as annotators see it. An uploaded text file's lines may arrive under `$undefined$`."""
        if self._is_template and data.get(self.field) is None:
            shown = [_shown(_at(data, name)) for name in _EMBEDDED.findall(self.field)]
            text = _EMBEDDED.sub(lambda name: _shown(_at(data, name[1])), self.field[1:]) * any(shown)
        else:
            value = _at(data, self.field)
            text = _shown(data.get("$undefined$") if value is None else value)
        if text.strip() and self.fetch:
            text = self.fetch(text.strip())
        if not text.strip():
            raise NoText(f"no text in the field {self.field.strip()!r}")
        if len(text) > LONGEST_TEXT:
            raise NoText(f"a text of more than {LONGEST_TEXT:,} characters (split it)")
        return text

    def spelling(self, label: str) -> str:
        """The config's, for a label that differs only in how its accents are encoded."""
        if label in self.labels:
            return label
        return next((own for own in self.labels if composed(own) == composed(label)), label)

    def offered(self, data: Mapping[str, Any]) -> tuple[str, ...]:
        """The labels that this task's annotator can choose."""
        return (*self.listed, *self._own_options(data)) if self.label_field else self.labels

    def with_labels_of(self, tasks: Iterable[Mapping[str, Any]]) -> Layout:
        """For labels that come from task data: with those of all the tasks."""
        if not self.label_field:
            return self
        own = {label: title for task in tasks for label, title in self._own_options(task["data"]).items()}
        options = dict(zip(self.labels, self.titles, strict=True)) | dict(sorted(own.items()))
        check_count(options)
        return replace(self, labels=tuple(options), titles=tuple(options.values()))

    def with_labels(self, labels: tuple[str, ...]) -> Layout:
        """As a model knows them, which may be from before the config or the tasks changed."""
        titles = dict(zip(self.labels, self.titles, strict=False))
        return replace(self, labels=labels, titles=tuple(titles.get(label, label) for label in labels))

    def data_for(self, text: str | float) -> dict[str, Any]:
        """The data of a new task."""
        if self._is_template:  # the text stands for the whole template
            return {self.field: text}
        data: Any = text
        for key in reversed(re.findall(r"[^.\[\]]+", self.field)):
            data = [*[None] * int(key), data] if f"[{key}]" in self.field and key.isdecimal() else {key: data}
        return data if isinstance(data, dict) else {self.field: text}

    def _own_options(self, data: Mapping[str, Any]) -> dict[str, str]:
        items = _at(data, self.label_field or "")
        try:
            items = json.loads(items) if isinstance(items, str) else items  # as a table's cell holds them
        except (ValueError, RecursionError):
            return {}
        return dict(options_in(_as_element(items), self.type == "taxonomy"))


def composed(label: str) -> str:
    return unicodedata.normalize("NFC", label)


def _at(data: Mapping[str, Any], path: str) -> Any:
    if data.get(path) is not None:
        return data[path]
    value: Any = data
    for key in re.findall(r"[^.\[\]]+", path):
        container = {str(i): item for i, item in enumerate(value)} if isinstance(value, list) else value
        value = container.get(key) if isinstance(container, Mapping) else None
    return value


def _shown(value: Any) -> str:
    """As a browser writes it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    return str(value) if isinstance(value, str | int) else ""


def _as_element(items: Any, attributes: Mapping[str, str] | None = None, depth: int = 0) -> Element:
    """Labels in task data, as the tags that they stand for."""
    element = Element("Choice", dict(attributes or {}))
    for item in items if isinstance(items, list) and depth < DEEPEST else ():
        if isinstance(item, Mapping) and _shown(item.get("value")):
            own = {key: _shown(item.get(key)) for key in ("value", "alias")}
            element.append(_as_element(item.get("children"), own, depth + 1))
    return element


def check_count(options: Sized) -> None:
    if len(options) > _MOST_LABELS:
        raise WinnowError(f"The control has {len(options):,} labels, and Winnow serves at most {_MOST_LABELS:,}.")


def options_in(parent: Element, nested: bool, path: str = "") -> Iterator[tuple[str, str]]:
    """Each label as it is stored and as it is shown. Of a taxonomy, the leaves."""
    for child in parent:
        is_option = child.tag.lower() in ("label", "choice") and "value" in child.attrib
        stored = path + (child.get("alias") or child.get("value", ""))
        inner = list(options_in(child, nested, stored + PATH_SEPARATOR if nested and is_option else path))
        if is_option and not (nested and inner):
            yield stored, child.attrib["value"]
        yield from inner
