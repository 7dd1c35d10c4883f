"""Reading and writing labeling configs."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from winnow.core.types import WinnowError
from winnow.formats.studio.controls import Control, Surroundings, attribute, check_count, hints_of, options_in
from winnow.formats.studio.layout import VARIABLE, Layout, is_set, tag_of
from winnow.formats.studio.sources import Text
from winnow.formats.studio.visibility import CHOICE_TYPES
from winnow.kinds import KINDS
from winnow.settings import Settings, suggest


class Refused(NamedTuple):
    """A control that cannot be learned."""

    name: str
    reason: str  # whole sentences, which name the control and say what to change


def served_control(xml: str, settings: Settings) -> Control:
    return parse_config(xml, settings.control, settings.translates)


def precedence(result_type: str, translates: bool) -> int:
    """Spans before classes. A text area is most often for comments, unless the settings are a translator's."""
    return {"labels": 1, "choices": 2, "taxonomy": 2, "textarea": 0 if translates else 3}.get(result_type, 4)


def parse_config(xml: str, wanted: str | None = None, translates: bool = False) -> Control:
    """The control of that name, or else the evident one: by `precedence`, then the first that always shows."""
    layout = Layout(xml)
    if wanted is not None:
        if wanted not in layout.controls:
            raise WinnowError(f"The labeling config has no control {wanted!r}. {suggest(wanted, layout.controls)}")
        return _alone(layout.controls[wanted], layout)
    refusals: list[WinnowError] = []
    for element in _in_order(layout, translates):
        if refusals and tag_of(element) == "textarea" and not translates:
            break  # a comment box beside something that cannot be served
        try:
            return _alone(element, layout)
        except WinnowError as refusal:
            refusals.append(refusal)
    raise (
        refusals[0]
        if refusals
        else WinnowError("The labeling config needs a Text tag with Labels, Choices or a TextArea.")
    )


def all_controls(xml: str, translates: bool = False) -> list[Control | Refused]:
    """Every control, as learnable or refused. The first learnable one is the evident one.

    One with `per_region` comes after those whose spans it is asked of, and is learnable only beside one of them.
    """
    layout, found = Layout(xml), dict[str, Control | Refused]()
    for element in sorted(_in_order(layout, translates), key=lambda element: is_set(element, "perRegion")):
        name = element.attrib["name"]
        try:
            found[name] = control = _control(element, layout)
            if control.type == "textarea" and not translates:
                raise WinnowError(f"{_called(element)} is free text, which Winnow learns only as a translation.")
            owners = control.per_region.controls if control.per_region else None
            if owners is not None and not any(isinstance(found.get(owner), Control) for owner in owners):
                raise WinnowError(f"{_called(element)} is per region, but of no spans that Winnow can learn.")
        except WinnowError as refusal:
            found[name] = Refused(name, str(refusal))
    return list(found.values())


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


def _in_order(layout: Layout, translates: bool) -> list[Element]:
    return sorted(layout.controls.values(), key=lambda e: (precedence(tag_of(e), translates), layout.is_follow_up(e)))


def _called(control: Element) -> str:
    return f"The {control.tag} control {control.attrib['name']!r}"


def _alone(element: Element, layout: Layout) -> Control:
    if (control := _control(element, layout)).per_region:
        raise WinnowError(f"{_called(element)} is per region, so it cannot be served without the control of its spans.")
    return control


def _control(control: Element, layout: Layout) -> Control:
    name, kind, target = control.attrib["name"], tag_of(control), attribute(control, "toName")
    where, named, is_per_region = _called(control), layout.named, is_set(control, "perRegion")
    if kind not in KINDS:
        raise WinnowError(
            f"{where} is not supported. Winnow serves Labels, Choices, Taxonomy and TextArea on a Text tag."
        )
    if "{{" in name:
        raise WinnowError(f"{where} is in a Repeater, which is not supported. Make each item a task.")
    if is_per_region and kind not in CHOICE_TYPES:
        raise WinnowError(f"{where} is per region, which is supported for Choices and Taxonomy only.")
    if kind == "taxonomy" and is_set(control, "labeling"):
        raise WinnowError(f"{where} labels spans (labeling=true), which is not supported. Use Labels for those.")
    if attribute(control, "apiUrl"):
        raise WinnowError(f"{where} takes its labels from apiUrl, which is not supported. List them in the config.")
    texts = _texts(where, kind, target, named)
    by_url = any(attribute(text, "valueType").lower() == "url" for text in texts)
    if by_url and len(texts) > 1:
        raise WinnowError(f"{where} points to several texts, one with valueType=url. Give it one toName.")
    options = dict(options_in(control, kind == "taxonomy"))
    label_field = VARIABLE.fullmatch(attribute(control, "value")) if kind != "textarea" else None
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
    source = Text(target, _field(texts, whole=KINDS[kind].has_offsets or is_per_region or by_url), by_url)
    labels, titles = tuple(options), tuple(option.title for option in options.values())
    own = label_field[1] if label_field else None
    return Control(
        name,
        kind,
        source,
        labels,
        multiple.get(kind, False),
        titles,
        own,
        labels,
        around,
        hints_of(options),
        conditions=layout.conditions(control),
        per_region=layout.regions(control) if is_per_region else None,
    )


def _texts(where: str, kind: str, target: str, named: Mapping[str, Element]) -> list[Element]:
    names = [name.strip() for name in target.split(",")]
    if not all(name in named for name in names) or (len(names) > 1 and kind not in ("choices", "taxonomy")):
        raise WinnowError(f"{where} must point to one Text tag, but its toName is {target!r}.")
    for name in names:
        if named[name].tag.lower() != "text":
            raise WinnowError(f"{where} labels {named[name].tag}, which is not supported. Winnow needs a Text tag.")
    if not any(VARIABLE.search(_value(named[name])) for name in names):
        raise WinnowError(f"The Text tag {target!r} shows no task data. Give it a value such as $text.")
    return [named[name] for name in names]


def _field(texts: Iterable[Element], whole: bool) -> str:
    """Offsets count the words around a variable too, so spans need the `whole` value. Otherwise they are noise."""
    value = "\n".join(map(_value, texts))
    variables = VARIABLE.findall(value)
    if len(variables) == 1 and (not whole or value.strip() == f"${variables[0]}"):
        return variables[0]
    return f" {value}"


def _value(text: Element) -> str:
    return next((value for key, value in text.attrib.items() if key.lower() == "value"), text.text or "")
