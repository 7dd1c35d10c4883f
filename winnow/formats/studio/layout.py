"""A labeling config's tags, and what shows or hides each."""

import re
from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from winnow.core.types import WinnowError
from winnow.formats.studio.controls import DEEPEST, attribute, value_of
from winnow.formats.studio.visibility import CHOICE_TYPES, SPAN_TYPES, Condition
from winnow.kinds import KINDS

VARIABLE = re.compile(r"\$([\w.\[\]-]+)")
_LONGEST_CONFIG = 1_000_000
_CAN_HIDE = ("view", "choices", "taxonomy", "textarea")  # on other tags, the editor ignores visibleWhen


class Layout:
    def __init__(self, xml: str) -> None:
        self.root = _parsed(xml)
        self.named = {element.attrib["name"]: element for element in self.root.iter() if "name" in element.attrib}
        self.controls = {name: element for name, element in self.named.items() if _asks(element)}
        self._parents = {child: parent for parent in self.root.iter() for child in parent}

    def enclosing(self, element: Element) -> Iterator[Element]:
        """From the element itself outwards."""
        yield element
        while element in self._parents:
            yield (element := self._parents[element])

    def showing_data(self, besides: Collection[Element]) -> tuple[str, ...]:
        """The tags that show something of a task, each by its name or else by its field."""
        inside = {inner for element in besides for inner in element.iter()}
        return tuple(
            dict.fromkeys(
                element.get("name") or variable[0]
                for element in self.root.iter()
                if element not in inside and not _asks(element) and tag_of(element) != "style"
                if (variable := VARIABLE.search(value_of(element)))
            )
        )

    def is_follow_up(self, control: Element) -> bool:
        return any(attribute(outer, "visibleWhen") for outer in self.enclosing(control))

    def conditions(self, control: Element) -> tuple[Condition, ...]:
        found = (self._condition(outer) for outer in self.enclosing(control) if tag_of(outer) in _CAN_HIDE)
        return tuple(condition for condition in found if condition)

    def regions(self, control: Element) -> Condition:
        """The spans of which a control with perRegion is asked."""
        target = attribute(control, "toName")
        owners = [n for n in self._of_types(SPAN_TYPES) if attribute(self.controls[n], "toName") == target]
        labels = _labels(attribute(control, "whenLabelValue"))
        for condition in self.conditions(control):
            if set(condition.controls) <= set(self._of_types(SPAN_TYPES)):
                owners = [name for name in owners if name in condition.controls]
                labels = labels & condition.values if labels and condition.values else labels or condition.values
        return Condition(tuple(name for name in owners if labels is None or self._offers(name, labels)), labels)

    def _condition(self, element: Element) -> Condition | None:
        when, tag, choices = (attribute(element, key) for key in ("visibleWhen", "whenTagName", "whenChoiceValue"))
        if when == "region-selected":
            return Condition(
                (tag,) if tag else self._of_types(SPAN_TYPES), _labels(attribute(element, "whenLabelValue"))
            )
        if when in ("choice-selected", "choice-unselected"):
            controls = (tag,) if tag else self._of_types(("choices",))
            # A View heeds the value only beside a tag's name. A control's result is dropped at Submit without it too.
            values = (
                self._stored(controls, choices.split(",")) if choices and (tag or tag_of(element) != "view") else None
            )
            others = tuple(name for name in controls if name != element.get("name"))
            return Condition(others, values, negated=when == "choice-unselected")
        return Condition(self._of_types(CHOICE_TYPES), frozenset([choices])) if choices and not when else None

    def _of_types(self, types: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name, element in self.controls.items() if tag_of(element) in types)

    def _stored(self, controls: tuple[str, ...], values: list[str]) -> frozenset[str]:
        """A condition may name a choice by its value, where results have its alias."""
        options = [option for name in controls if name in self.named for option in self.named[name].iter()]
        return frozenset(values) | {o.attrib["alias"] for o in options if o.get("alias") and value_of(o) in values}

    def _offers(self, name: str, labels: frozenset[str]) -> bool:
        control = self.controls[name]
        stored = {option.get("alias") or value_of(option) for option in control.iter()}
        return bool(attribute(control, "value") or labels & stored)


def tag_of(element: Element) -> str:
    return element.tag.lower()


def _asks(element: Element) -> bool:
    return tag_of(element) in KINDS or (bool(attribute(element, "toName")) and tag_of(element) != "filter")


def is_set(element: Element, name: str) -> bool:
    return attribute(element, name).lower() == "true"


def _labels(written: str) -> frozenset[str] | None:
    """A label may itself hold a comma."""
    return frozenset([written, *written.split(",")]) if written else None


def _parsed(xml: str) -> Element:
    if len(xml) > _LONGEST_CONFIG:
        raise WinnowError(f"The labeling config has more than {_LONGEST_CONFIG:,} characters. Shorten it.")
    try:
        root = ElementTree.fromstring(xml.strip(), forbid_dtd=True)
    except (ParseError, DefusedXmlException, ValueError, LookupError) as error:
        raise WinnowError(f"The labeling config is not plain, valid XML ({error}).") from None
    level = [root]
    for _ in range(DEEPEST):
        level = [child for parent in level for child in parent]
    if level:
        raise WinnowError(f"The labeling config nests tags more than {DEEPEST} deep. Flatten it.")
    return root
