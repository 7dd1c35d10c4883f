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
from winnow.formats.studio.sources import Json, Source, shown, value_at
from winnow.formats.studio.visibility import Condition
from winnow.kinds import KINDS
from winnow.kinds.base import Kind, Problem

PATH_SEPARATOR = " > "  # between the levels of a taxonomy, in the name of a leaf
DEEPEST = 50
_MOST_LABELS = 5000


class Option(NamedTuple):
    title: str
    hint: str


@dataclass(frozen=True)
class Surroundings:
    """The rest of the config."""

    tags: frozenset[str] | None = None  # the name of every tag; None for data that came without a config
    unread: tuple[str, ...] = ()  # other Text tags that show task data
    unserved: tuple[str, ...] = ()  # other controls


@dataclass(frozen=True)
class Control:
    name: str
    type: str  # as results spell it: labels, choices, taxonomy or textarea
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

    @property
    def kind(self) -> Kind:
        return KINDS[self.type]

    @property
    def problem(self) -> Problem:
        return Problem(self.kind, self.labels, self.multiple)

    @property
    def names(self) -> tuple[str, ...]:
        """What to call the labels in front of people. A taxonomy's leaves may share a title, so then their paths."""
        return self.titles if len(set(self.titles)) == len(self.labels) else self.labels

    @property
    def identity(self) -> list[Any]:
        """What a published queue depends on."""
        return [self.name, self.type, self.source.name, self.source.field, self.labels, self.multiple, self.titles]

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
        return (*self.listed, *self._own_options(data)) if self.label_field else self.labels

    def fetching(self, fetch: Callable[[str], str]) -> Control:
        return replace(self, source=replace(self.source, fetch=fetch)) if self.source.by_url else self

    def with_labels_of(self, tasks: Iterable[Mapping[str, Any]]) -> Control:
        """For labels that come from task data: with those of all the tasks."""
        if not self.label_field:
            return self
        own, hints = dict[str, str](), dict(self.hints)
        for task in tasks:
            offered = self._own_options(task["data"])
            own |= {label: option.title for label, option in offered.items()}
            hints |= hints_of(offered)
        options = dict(zip(self.labels, self.titles, strict=True)) | dict(sorted(own.items()))
        check_count(options)
        return replace(self, labels=tuple(options), titles=tuple(options.values()), hints=hints)

    def with_labels(self, labels: tuple[str, ...]) -> Control:
        """As a model knows them, which may be from before the config or the tasks changed."""
        titles = dict(zip(self.labels, self.titles, strict=False))
        return replace(self, labels=labels, titles=tuple(titles.get(label, label) for label in labels))

    def _own_options(self, data: Mapping[str, Any]) -> dict[str, Option]:
        items = value_at(data, self.label_field or "")
        try:
            items = json.loads(items) if isinstance(items, str) else items  # as a table's cell holds them
        except (ValueError, RecursionError):
            return {}
        return dict(options_in(_as_element(items), self.type == "taxonomy"))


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


def options_in(parent: Element, nested: bool, path: str = "") -> Iterator[tuple[str, Option]]:
    """Each label as it is stored and as it is shown. Of a taxonomy, the leaves."""
    for child in parent:
        is_option = child.tag.lower() in ("label", "choice") and "value" in child.attrib
        stored = path + (child.get("alias") or child.get("value", ""))
        inner = list(options_in(child, nested, stored + PATH_SEPARATOR if nested and is_option else path))
        if is_option and not (nested and inner):
            yield stored, Option(child.attrib["value"], attribute(child, "hint"))
        yield from inner
