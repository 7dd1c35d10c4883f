"""Reading and writing labeling configs."""

import re
from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring

from defusedxml import DefusedXmlException, ElementTree

from winnow.core.types import WinnowError
from winnow.formats.studio.controls import DEEPEST, Control, Surroundings, attribute, check_count, hints_of, options_in
from winnow.formats.studio.sources import Text
from winnow.kinds import KINDS
from winnow.settings import Settings, suggest

_VARIABLE = re.compile(r"\$([\w.\[\]-]+)")
_LONGEST_CONFIG = 1_000_000


def served_control(xml: str, settings: Settings) -> Control:
    return parse_config(xml, settings.control, settings.translates)


def precedence(result_type: str, translates: bool) -> int:
    """Spans before classes. A text area is most often for comments, unless the settings are a translator's."""
    return {"labels": 1, "choices": 2, "taxonomy": 2, "textarea": 0 if translates else 3}.get(result_type, 4)


def parse_config(xml: str, wanted: str | None = None, translates: bool = False) -> Control:
    """The control of that name, or else the evident one: by `precedence`, then the first that always shows."""
    root = _parsed(xml)
    named = {element.attrib["name"]: element for element in root.iter() if "name" in element.attrib}
    controls = {name: element for name, element in named.items() if attribute(element, "toName")}
    if wanted is not None:
        if wanted not in controls:
            raise WinnowError(f"The labeling config has no control {wanted!r}. {suggest(wanted, controls)}")
        return _control(controls[wanted], named)
    refusals: list[WinnowError] = []
    # A control that shows only after another was answered is a follow-up question.
    follow_ups = {inner for outer in root.iter() if attribute(outer, "visibleWhen") for inner in outer.iter()}
    for element in sorted(controls.values(), key=lambda e: (precedence(e.tag.lower(), translates), e in follow_ups)):
        if refusals and element.tag.lower() == "textarea" and not translates:
            break  # a comment box beside something that cannot be served
        try:
            return _control(element, named)
        except WinnowError as refusal:
            refusals.append(refusal)
    raise (
        refusals[0]
        if refusals
        else WinnowError("The labeling config needs a Text tag with Labels, Choices or a TextArea.")
    )


def write_config(control: Control) -> str:
    """A stock config for data that came without one."""
    view = Element("View")
    if control.type == "textarea":
        SubElement(view, "Text", name=control.source.name, value=f"${control.source.field}")
        options = {"editable": "true", "maxSubmissions": "1", "rows": "3", "showSubmitButton": "true"}
        SubElement(view, "TextArea", name=control.name, toName=control.source.name, attrib=options)
        return tostring(view, encoding="unicode")
    tag, option = ("Labels", "Label") if control.type == "labels" else ("Choices", "Choice")
    choice = {"choice": "multiple"} if control.multiple else {}
    element = SubElement(view, tag, name=control.name, toName=control.source.name, attrib=choice)
    for label in control.labels:
        SubElement(element, option, value=label)
    SubElement(view, "Text", name=control.source.name, value=f"${control.source.field}")
    return tostring(view, encoding="unicode")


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


def _control(control: Element, named: Mapping[str, Element]) -> Control:
    name, kind, target = control.attrib["name"], control.tag.lower(), attribute(control, "toName")
    where = f"The {control.tag} control {name!r}"
    if kind not in KINDS:
        raise WinnowError(
            f"{where} is not supported. Winnow serves Labels, Choices, Taxonomy and TextArea on a Text tag."
        )
    if "{{" in name:
        raise WinnowError(f"{where} is in a Repeater, which is not supported. Make each item a task.")
    if attribute(control, "perRegion").lower() == "true":
        raise WinnowError(f"{where} is per region. Winnow serves controls that apply to the whole text.")
    if kind == "taxonomy" and attribute(control, "labeling").lower() == "true":
        raise WinnowError(f"{where} labels spans (labeling=true), which is not supported. Use Labels for those.")
    if attribute(control, "apiUrl"):
        raise WinnowError(f"{where} takes its labels from apiUrl, which is not supported. List them in the config.")
    texts = _texts(where, kind, target, named)
    by_url = any(attribute(text, "valueType").lower() == "url" for text in texts)
    if by_url and len(texts) > 1:
        raise WinnowError(f"{where} points to several texts, one with valueType=url. Give it one toName.")
    options = dict(options_in(control, kind == "taxonomy"))
    label_field = _VARIABLE.fullmatch(attribute(control, "value")) if kind != "textarea" else None
    if kind == "textarea":
        options = {}
    elif not options and not label_field:
        raise WinnowError(f"{where} has no labels. Add some.")
    check_count(options)
    multiple = {
        "choices": attribute(control, "choice") == "multiple",
        "taxonomy": attribute(control, "maxUsages") != "1",
    }
    around = Surroundings(
        frozenset(named),
        tuple(n for n, e in named.items() if e.tag.lower() == "text" and e not in texts and "$" in _value(e)),
        tuple(n for n, e in named.items() if attribute(e, "toName") and e is not control),
    )
    source = Text(target, _field(texts, whole=KINDS[kind].has_offsets or by_url), by_url)
    labels, titles = tuple(options), tuple(option.title for option in options.values())
    own = label_field[1] if label_field else None
    return Control(
        name, kind, source, labels, multiple.get(kind, False), titles, own, labels, around, hints_of(options)
    )


def _texts(where: str, kind: str, target: str, named: Mapping[str, Element]) -> list[Element]:
    names = [name.strip() for name in target.split(",")]
    if not all(name in named for name in names) or (len(names) > 1 and kind not in ("choices", "taxonomy")):
        raise WinnowError(f"{where} must point to one Text tag, but its toName is {target!r}.")
    for name in names:
        if named[name].tag.lower() != "text":
            raise WinnowError(f"{where} labels {named[name].tag}, which is not supported. Winnow needs a Text tag.")
    if not any(_VARIABLE.search(_value(named[name])) for name in names):
        raise WinnowError(f"The Text tag {target!r} shows no task data. Give it a value such as $text.")
    return [named[name] for name in names]


def _field(texts: Iterable[Element], whole: bool) -> str:
    """Offsets count the words around a variable too, so spans need the `whole` value. Otherwise they are noise."""
    value = "\n".join(map(_value, texts))
    variables = _VARIABLE.findall(value)
    if len(variables) == 1 and (not whole or value.strip() == f"${variables[0]}"):
        return variables[0]
    return f" {value}"


def _value(text: Element) -> str:
    return next((value for key, value in text.attrib.items() if key.lower() == "value"), text.text or "")
