"""What Winnow needs to know from a labeling config."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring

from defusedxml import DefusedXmlException, ElementTree

from winnow.core import Kind, Problem, WinnowError
from winnow.settings import Settings, suggest

PATH_SEPARATOR = " > "  # between the levels of a taxonomy, in the name of a leaf
_KINDS = {"labels": Kind.SPANS, "choices": Kind.CLASSES, "taxonomy": Kind.CLASSES, "textarea": Kind.TRANSLATION}
_VARIABLE = re.compile(r"\$([\w.\[\]-]+)")
_DEEPEST = 50


@dataclass(frozen=True)
class Layout:
    """The one control that Winnow serves, and the text that it labels."""

    control: str
    type: str  # as results spell it: labels, choices, taxonomy or textarea
    target: str  # the Text tag's name
    field: str  # where the text is in a task's data
    labels: tuple[str, ...]  # as results spell them, so an alias where there is one
    multiple: bool = False
    titles: tuple[str, ...] = ()  # the labels as annotators see them
    # The name of every tag in the config; None for data that came without one.
    tags: frozenset[str] | None = dataclasses.field(default=None, compare=False, repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        """What to call the labels in front of people. A taxonomy's leaves may share a title, so then their paths."""
        return self.titles if len(set(self.titles)) == len(self.labels) else self.labels

    @property
    def problem(self) -> Problem:
        return Problem(_KINDS[self.type], self.labels, self.multiple)

    def text_of(self, data: Mapping[str, Any]) -> str:
        """Empty if the task has none. An uploaded text file's lines may arrive under `$undefined$`."""
        value: Any = data.get(self.field, data.get("$undefined$"))
        if value is None:
            value = data
            for key in re.findall(r"[^.\[\]]+", self.field):
                container = {str(i): item for i, item in enumerate(value)} if isinstance(value, list) else value
                value = container.get(key) if isinstance(container, Mapping) else None
        return str(value) if isinstance(value, str | int | float) else ""


def served_layout(xml: str, settings: Settings) -> Layout:
    return parse_config(xml, settings.control, settings.translates)


def precedence(result_type: str, translates: bool) -> int:
    """Spans before classes. A text area is most often for comments, unless the settings are a translator's."""
    return {"labels": 1, "choices": 2, "taxonomy": 2, "textarea": 0 if translates else 3}.get(result_type, 4)


def parse_config(xml: str, control: str | None = None, translates: bool = False) -> Layout:
    """The control of that name, or else the evident one: by `precedence`, then the first."""
    try:
        root = ElementTree.fromstring(xml.strip(), forbid_dtd=True)
    except (ParseError, DefusedXmlException, UnicodeError) as error:
        raise WinnowError(f"The labeling config is not plain, valid XML ({error}).") from None
    named = {element.attrib["name"]: element for element in root.iter() if "name" in element.attrib}
    controls = {name: element for name, element in named.items() if _attribute(element, "toName")}
    if control is not None:
        if control not in controls:
            raise WinnowError(f"The labeling config has no control {control!r}. {suggest(control, controls)}")
        return _layout(controls[control], named)
    refusals = []
    for element in sorted(controls.values(), key=lambda element: precedence(element.tag.lower(), translates)):
        if refusals and element.tag.lower() == "textarea" and not translates:
            break  # a comment box beside something that cannot be served
        try:
            return _layout(element, named)
        except WinnowError as refusal:
            refusals.append(refusal)
    raise (
        refusals[0]
        if refusals
        else WinnowError("The labeling config needs a Text tag with Labels, Choices or a TextArea.")
    )


def write_config(layout: Layout) -> str:
    """A stock config for data that came without one."""
    view = Element("View")
    if layout.type == "textarea":
        SubElement(view, "Text", name=layout.target, value=f"${layout.field}")
        options = {"editable": "true", "maxSubmissions": "1", "rows": "3", "showSubmitButton": "true"}
        SubElement(view, "TextArea", name=layout.control, toName=layout.target, attrib=options)
        return tostring(view, encoding="unicode")
    tag, option = ("Labels", "Label") if layout.type == "labels" else ("Choices", "Choice")
    choice = {"choice": "multiple"} if layout.multiple else {}
    control = SubElement(view, tag, name=layout.control, toName=layout.target, attrib=choice)
    for label in layout.labels:
        SubElement(control, option, value=label)
    SubElement(view, "Text", name=layout.target, value=f"${layout.field}")
    return tostring(view, encoding="unicode")


def _layout(control: Element, named: Mapping[str, Element]) -> Layout:
    name, kind = control.attrib["name"], control.tag.lower()
    target = _attribute(control, "toName")
    text = named.get(target)
    where = f"The {control.tag} control {name!r}"
    if kind not in _KINDS:
        raise WinnowError(
            f"{where} is not supported. Winnow serves Labels, Choices, Taxonomy and TextArea on a Text tag."
        )
    if text is None:
        raise WinnowError(f"{where} must point to one Text tag, but its toName is {target!r}.")
    if text.tag.lower() != "text":
        raise WinnowError(f"{where} labels {text.tag}, which is not supported. Winnow needs a Text tag.")
    if _attribute(control, "perRegion") == "true":
        raise WinnowError(f"{where} is per region. Winnow serves controls that apply to the whole text.")
    if _attribute(text, "valueType") == "url":
        raise WinnowError(
            f"The Text tag {target!r} has valueType=url, which is not supported. Import the texts themselves."
        )
    variable = _VARIABLE.search(_attribute(text, "value"))
    if variable is None:
        raise WinnowError(f"The Text tag {target!r} shows no task data. Give it a value such as $text.")
    if kind == "labels" and variable.group() != _attribute(text, "value"):
        raise WinnowError(
            f"The Text tag {target!r} adds words around its data. Make its value just {variable.group()}."
        )
    if kind == "textarea":
        return Layout(name, kind, target, variable.group(1), (), tags=frozenset(named))
    if _attribute(control, "value").startswith("$") or _attribute(control, "apiUrl"):
        raise WinnowError(f"{where} takes its labels from elsewhere, which is not supported. List them in the config.")
    options = dict(_options(control, kind == "taxonomy"))
    if not options:
        raise WinnowError(f"{where} has no labels. Add some.")
    multiple = {
        "labels": False,
        "choices": _attribute(control, "choice") == "multiple",
        "taxonomy": _attribute(control, "maxUsages") != "1",
    }[kind]
    return Layout(
        name, kind, target, variable.group(1), tuple(options), multiple, tuple(options.values()), frozenset(named)
    )


def _options(parent: Element, nested: bool, path: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each label as it is stored and as it is shown. Of a taxonomy, the leaves."""
    if depth > _DEEPEST:
        raise WinnowError(f"The labeling config nests labels more than {_DEEPEST} deep. Flatten it.")
    for child in parent:
        is_option = child.tag.lower() in ("label", "choice") and "value" in child.attrib
        stored = path + (child.get("alias") or child.get("value", ""))
        inner = list(_options(child, nested, stored + PATH_SEPARATOR if nested and is_option else path, depth + 1))
        if is_option and not (nested and inner):
            yield stored, child.attrib["value"]
        yield from inner


def _attribute(element: Element, name: str) -> str:
    """Label Studio reads attribute names in any case."""
    return next((value.strip() for key, value in element.attrib.items() if key.lower() == name.lower()), "")
