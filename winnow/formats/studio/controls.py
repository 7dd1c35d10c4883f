"""A control of a labeling config, and the labels that it offers."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from winnow.core.types import WinnowError
from winnow.formats.studio.hierarchy import PATH_SEPARATOR, joined, meant, steps_of, ticks
from winnow.formats.studio.sources import Json, Source, Text, shown, value_at
from winnow.formats.studio.visibility import Condition
from winnow.kinds import KINDS
from winnow.kinds.base import Kind, Problem

FIRST_TYPES = ("labels", "choices", "taxonomy", "textarea")  # all that the first release served, and only on Text
DEEPEST = 50
_MOST_LABELS = 5000


class Option(NamedTuple):
    title: str
    hint: str
    is_parent: bool = False


@dataclass(frozen=True)
class Surroundings:
    """The rest of the config."""

    tags: frozenset[str] | None = None  # the name of every tag; None for data that came without a config
    unread: tuple[str, ...] = ()  # other tags that show task data
    unserved: tuple[str, ...] = ()  # other controls


@dataclass(frozen=True)
class Control:
    name: str
    type: str  # as results spell it, which is its tag in lower case
    source: Source
    labels: tuple[str, ...]  # as results spell them, so an alias where there is one
    multiple: bool = False
    titles: tuple[str, ...] = ()  # the labels as annotators see them
    label_field: str | None = field(default=None, compare=False)  # where each task lists labels of its own
    listed: tuple[str, ...] = field(default=(), compare=False)  # with `label_field`: those that every task offers
    around: Surroundings = field(default=Surroundings(), compare=False)
    hints: Mapping[str, str] = field(default_factory=dict, compare=False)  # by label, for those that have one
    conditions: tuple[Condition, ...] = field(default=(), compare=False)  # of visibleWhen, its own and its Views'
    per_region: Condition | None = None  # with perRegion: the span controls, and their labels, of which it is asked
    nested: bool = False  # Choices with allowNested
    # Where an answer may stop at a parent: their titles, by label. One becomes a label when somebody has chosen it.
    parents: Mapping[str, str] | None = field(default=None, compare=False)

    @property
    def kind(self) -> Kind:
        """The classes of spans are learned as spans of their own, which `forms` puts onto their owners'."""
        return KINDS["labels" if self.per_region else self.type]

    @property
    def problem(self) -> Problem:
        return Problem(self.kind, self.labels, self.multiple and not self.per_region)

    @property
    def names(self) -> tuple[str, ...]:
        """What to call the labels in front of people. A taxonomy's leaves may share a title, so then their paths."""
        return self.titles if len(set(self.titles)) == len(self.labels) else self.labels

    @property
    def identity(self) -> list[Any]:
        """What a published queue depends on."""
        plain = [self.name, self.type, self.source.name, self.source.field, self.labels, self.multiple, self.titles]
        return plain if self.is_plain else [*plain, self.source.tag, self.source.options, self.nested]

    @property
    def is_plain(self) -> bool:
        """Whether the first stored formats can describe it."""
        return isinstance(self.source, Text) and not self.nested and self.type in FIRST_TYPES

    @property
    def has_paths(self) -> bool:
        return self.nested or self.type == "taxonomy"

    @property
    def has_open_labels(self) -> bool:
        """Whether the tasks can add to them."""
        return bool(self.label_field or self.parents)

    @property
    def data_keys(self) -> list[str]:
        """The keys of a task's data under which its text and its own labels lie."""
        return [
            key for path in [*self.source.paths, self.label_field or ""] for key in re.findall(r"[^.\[\]]+", path)[:1]
        ]

    def was_shown(self, result: Sequence[Json]) -> bool:
        """Whether an annotator with this result was asked. The editor drops a hidden control's answer at Submit."""
        if self.per_region:
            return bool(self.asked_of(result))
        return all(condition.holds(result) for condition in self.conditions)

    def asked_of(self, result: Sequence[Json]) -> list[Json]:
        """With `per_region`: the spans in a result for which it was shown. Its answer to each has the span's id."""
        spans = [
            part for part in result if isinstance(part, Mapping) and self.per_region and self.per_region.matches(part)
        ]
        return [span for span in spans if all(condition.holds(result, span) for condition in self.conditions)]

    def spelling(self, label: str) -> str:
        """The config's, for a label that differs only in how its accents are encoded."""
        if label in self.labels:
            return label
        return next((own for own in self.labels if composed(own) == composed(label)), label)

    def offered(self, data: Mapping[str, Any]) -> tuple[str, ...]:
        """The labels that this task's annotator can choose."""
        return (*self.listed, *(self.parents or ()), *self._own_options(data)) if self.label_field else self.labels

    def named_in(self, value: Json) -> list[str]:
        """The labels in a result's value, or what was written."""
        names = named_labels(value, self.type if self.kind.has_labels else "text")
        return meant(names, self.multiple) if self.nested else names

    def value_for(self, names: Sequence[str], offered: Sequence[str] | None = None) -> dict[str, Any]:
        """The other way."""
        if self.has_paths:
            ticked = ticks(names, offered or self.labels) if self.nested else names
            return {self.type: [steps_of(label) for label in ticked]}
        if self.type == "rating":
            return {self.type: int(names[0])}
        return {self.type if self.kind.has_labels else "text": list(names)}

    def fetching(self, fetch: Callable[[str], str]) -> Control:
        return replace(self, source=replace(self.source, fetch=fetch)) if self.source.by_url else self

    def with_labels_of(self, tasks: Iterable[Mapping[str, Any]]) -> Control:
        """With the labels that the tasks' data offer, and the parents at which their annotations stop."""
        if not self.has_open_labels:
            return self
        own, hints, parents, chosen = dict[str, str](), dict(self.hints), dict(self.parents or {}), set[str]()
        for task in tasks:
            offered = self._own_options(task["data"]) if self.label_field else {}
            own |= {label: option.title for label, option in offered.items() if not option.is_parent}
            parents |= {label: option.title for label, option in offered.items() if option.is_parent}
            hints |= hints_of(offered)
            chosen.update(self._chosen_in(task) if self.parents is not None else ())
        own |= {label: title for label, title in parents.items() if composed(label) in chosen}
        options = dict(zip(self.labels, self.titles, strict=True)) | dict(sorted(own.items()))
        check_count(options)
        return replace(self, labels=tuple(options), titles=tuple(options.values()), hints=hints)

    def with_labels(self, labels: tuple[str, ...]) -> Control:
        """As a model knows them, which may be from before the config or the tasks changed."""
        titles = dict(self.parents or {}) | dict(zip(self.labels, self.titles, strict=False))
        return replace(self, labels=labels, titles=tuple(titles.get(label, label) for label in labels))

    def _chosen_in(self, task: Json) -> Iterator[str]:
        for annotation in task.get("annotations") or []:
            for part in annotation.get("result") or []:
                if (
                    isinstance(part, Mapping)
                    and part.get("from_name") == self.name
                    and isinstance(value := part.get("value"), Mapping)
                ):
                    yield from map(composed, self.named_in(value))

    def _own_options(self, data: Mapping[str, Any]) -> dict[str, Option]:
        items = value_at(data, self.label_field or "")
        try:
            items = json.loads(items) if isinstance(items, str) else items  # as a table's cell holds them
        except (ValueError, RecursionError):
            return {}
        return dict(options_in(_as_element(items), self.has_paths))


def named_labels(value: Json, key: str) -> list[str]:
    named = value.get(key)
    return [
        joined(label) if isinstance(label, list) else shown(label) if key == "rating" else str(label)
        for label in (named if isinstance(named, list) else [named] if named else [])
    ]


def composed(label: str) -> str:
    return unicodedata.normalize("NFC", label)


def _as_element(items: Any, attributes: Mapping[str, str] | None = None, depth: int = 0) -> Element:
    """Labels in task data, as the tags that they stand for."""
    element = Element("Choice", dict(attributes or {}))
    for item in items if isinstance(items, list) and depth < DEEPEST else ():
        if isinstance(item, Mapping) and shown(item.get("value")):
            own = {key: shown(item.get(key)) for key in item if str(key).lower() in ("value", "alias", "hint")}
            element.append(_as_element(item.get("children"), own, depth + 1))
    return element


def hints_of(options: Mapping[str, Option]) -> dict[str, str]:
    return {label: option.hint for label, option in options.items() if option.hint}


def attribute(element: Element, name: str) -> str:
    """Label Studio reads attribute names in any case."""
    return next((value.strip() for key, value in element.attrib.items() if key.lower() == name.lower()), "")


def check_count(options: Sized) -> None:
    if len(options) > _MOST_LABELS:
        raise WinnowError(f"The control has {len(options):,} labels, and Winnow serves at most {_MOST_LABELS:,}.")


def options_in(parent: Element, has_paths: bool, path: str = "") -> Iterator[tuple[str, Option]]:
    """Each label as it is stored and as it is shown. Without paths, the editor shows no choice inside another."""
    for child in parent:
        if child.tag.lower() not in ("label", "choice") or not (title := value_of(child)):
            yield from options_in(child, has_paths, path)
            continue
        stored = child.get("alias") or title
        stored = path + joined([stored]) if has_paths else stored
        inner = list(options_in(child, True, stored + PATH_SEPARATOR)) if has_paths else []
        yield stored, Option(title, attribute(child, "hint"), is_parent=bool(inner))
        yield from inner


def value_of(element: Element) -> str:
    """What stands between a tag's opening and closing replaces its value."""
    written = next((value for key, value in element.attrib.items() if key.lower() == "value"), "")
    return ("" if len(element) else (element.text or "").strip()) or written
