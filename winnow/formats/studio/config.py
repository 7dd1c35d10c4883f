"""Reading and writing labeling configs."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.sax.saxutils import escape

from winnow.core.types import WinnowError
from winnow.formats.studio.controls import (
    FIRST_TYPES,
    Control,
    Option,
    Surroundings,
    attribute,
    check_count,
    hints_of,
    options_in,
    value_of,
)
from winnow.formats.studio.layout import VARIABLE, Layout, is_set, tag_of
from winnow.formats.studio.sources import EMBEDDED, SOURCES, HyperText, Paragraphs, Source, Text, offset
from winnow.formats.studio.visibility import CHOICE_TYPES, SPAN_TYPES
from winnow.kinds import KINDS
from winnow.settings import suggest

_MOST_STARS = 100


class _Misread(WinnowError):
    """Refuses a control that the first release accepted. No other may take its place unasked."""


class Refused(NamedTuple):
    """A control that cannot be learned."""

    name: str
    reason: str  # whole sentences, which name the control and say what to change


def precedence(result_type: str, translates: bool) -> int:
    """Spans before classes. A text area is most often for comments, unless the settings are a translator's.

    The types of the first release come first, so that what it served stays the first control.
    """
    order = {"labels": 1, "choices": 2, "taxonomy": 2, "hypertextlabels": 3, "paragraphlabels": 3, "rating": 4}
    return (0 if translates else 5) if result_type == "textarea" else order.get(result_type, 6)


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
        except _Misread:
            raise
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
                raise WinnowError(
                    f"{_called(element)} is free text. Winnow learns translations (with the setting languages), "
                    "but no summaries, answers or comments."
                )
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
    """First those that the first release could serve, so that a project keeps the control that it chose."""

    def rank(element: Element) -> tuple[bool, int, bool]:
        kind, is_on_text = tag_of(element), all(tag_of(shown) == Text.tag for shown in _targets(element, layout))
        if is_on_text and kind in FIRST_TYPES and (translates or kind != "textarea"):
            return False, precedence(kind, translates), layout.is_follow_up(element)
        return True, precedence("labels" if kind in SPAN_TYPES else kind, translates), layout.is_follow_up(element)

    return sorted(layout.controls.values(), key=rank)


def _targets(control: Element, layout: Layout) -> list[Element]:
    names = [name.strip() for name in attribute(control, "toName").split(",")]
    return [layout.named[name] for name in names] if all(name in layout.named for name in names) else []


def _called(control: Element) -> str:
    return f"The {control.tag} control {control.attrib['name']!r}"


def _alone(element: Element, layout: Layout) -> Control:
    if (control := _control(element, layout)).per_region:
        raise WinnowError(f"{_called(element)} is per region, so it cannot be served without the control of its spans.")
    return control


def _control(control: Element, layout: Layout) -> Control:
    _check_tag(control)
    kind, is_per_region, texts = tag_of(control), is_set(control, "perRegion"), _texts(control, layout)
    nested = kind == "choices" and is_set(control, "allowNested")
    multiple = {
        "choices": attribute(control, "choice") == "multiple",
        "taxonomy": attribute(control, "maxUsages") != "1",
    }
    stops_at_parents = not multiple[kind] if nested else kind == "taxonomy" and not is_set(control, "leafsOnly")
    options = _options(control, has_paths=nested or kind == "taxonomy")
    leaves = {label: option.title for label, option in options.items() if not option.is_parent}
    label_field = VARIABLE.fullmatch(attribute(control, "value")) if kind not in ("textarea", "rating") else None
    if KINDS[kind].has_labels and not leaves and not label_field:
        raise WinnowError(f"{_called(control)} has no labels. Add some.")
    check_count(leaves)
    _check_unmistakable(control, texts)
    others = tuple(name for name, element in layout.controls.items() if element is not control)
    return Control(
        control.attrib["name"],
        kind,
        _source(attribute(control, "toName"), texts, whole=KINDS[kind].has_offsets or is_per_region),
        tuple(leaves),
        multiple.get(kind, False),
        tuple(leaves.values()),
        label_field[1] if label_field else None,
        tuple(leaves),
        Surroundings(frozenset(layout.named), layout.showing_data(besides=texts), others),
        hints_of(options),
        conditions=layout.conditions(control),
        per_region=layout.regions(control) if is_per_region else None,
        nested=nested,
        parents={label: o.title for label, o in options.items() if o.is_parent} if stops_at_parents else None,
    )


def _check_tag(control: Element) -> None:
    where, kind = _called(control), tag_of(control)
    if kind not in KINDS:
        raise WinnowError(
            f"{where} is not supported. Winnow serves Labels, HyperTextLabels, ParagraphLabels, Choices, Taxonomy, "
            "Rating and TextArea."
        )
    if "{{" in control.attrib["name"]:
        raise WinnowError(f"{where} is in a Repeater, which is not supported. Make each item a task.")
    if is_set(control, "perRegion") and kind not in CHOICE_TYPES:
        raise WinnowError(f"{where} is per region, which is supported for Choices and Taxonomy only.")
    if kind == "taxonomy" and is_set(control, "labeling"):
        raise WinnowError(f"{where} labels spans (labeling=true), which is not supported. Use Labels for those.")
    if attribute(control, "apiUrl"):
        raise WinnowError(f"{where} takes its labels from apiUrl, which is not supported. List them in the config.")


def _check_unmistakable(control: Element, texts: Sequence[Element]) -> None:
    """That annotators see what the task and the config say."""
    where = _called(control)
    for text in texts:
        if (encoding := attribute(text, "encoding")) not in ("", "none"):
            raise _Misread(
                f"{where} labels a text with encoding={encoding}, which is not supported. Import the decoded texts."
            )
        if attribute(text, "resolver"):
            raise _Misread(
                f"{where} labels a text with a resolver, which is not supported. Import the texts themselves."
            )
    for option in control.iter():
        if tag_of(option) in ("label", "choice") and not option.get("alias") and EMBEDDED.search(value_of(option)):
            raise _Misread(
                f"{where} has the label {value_of(option)!r}, which the editor fills in from each task. That is not "
                'supported. List each task\'s labels in one field, and give the control value="$field".'
            )


def _options(control: Element, has_paths: bool) -> dict[str, Option]:
    if tag_of(control) != "rating":
        return dict(options_in(control, has_paths)) if KINDS[tag_of(control)].has_labels else {}
    if not 1 < (most := offset(attribute(control, "maxRating") or 5)) <= _MOST_STARS:
        raise WinnowError(f"{_called(control)} needs a maxRating from 2 to {_MOST_STARS}.")
    return {str(stars): Option(str(stars), "") for stars in range(1, most + 1)}


def _texts(control: Element, layout: Layout) -> list[Element]:
    where, target, texts = _called(control), attribute(control, "toName"), _targets(control, layout)
    kind = KINDS[tag_of(control)]
    if not texts or (len(texts) > 1 and (kind.has_offsets or not kind.has_labels)):
        raise WinnowError(f"{where} must point to one Text tag, but its toName is {target!r}.")
    for text in texts:
        if tag_of(text) not in SOURCES:
            raise WinnowError(
                f"{where} labels {text.tag}, which is not supported. Winnow needs Text, HyperText or Paragraphs."
            )
        if tag_of(text) != Text.tag and not kind.has_labels:
            raise WinnowError(f"{where} is free text about {text.tag}. Winnow writes only translations of a Text tag.")
        if len(texts) > 1 and tag_of(text) != Text.tag:
            raise WinnowError(f"{where} points to several tags, one of them {text.tag}. Give it one toName.")
        if len(texts) > 1 and _is_by_url(text):
            raise WinnowError(f"{where} points to several texts, one with valueType=url. Give it one toName.")
    if not any(VARIABLE.search(_shown_by(text)) for text in texts):
        raise WinnowError(f"The {texts[0].tag} tag {target!r} shows no task data. Give it a value such as $text.")
    return texts


def _source(name: str, texts: Sequence[Element], whole: bool) -> Source:
    """Offsets count the words around a variable too, so spans need the `whole` value. Otherwise they are noise."""
    text, value = texts[0], "\n".join(map(_shown_by, texts))
    by_url, variables = _is_by_url(text), VARIABLE.findall(value)
    is_alone = (value.strip() if by_url else value) == f"${variables[0]}"
    whole = whole or by_url or tag_of(text) == HyperText.tag
    field = variables[0] if is_alone or (len(variables) == 1 and not whole) else f" {value}"
    if tag_of(text) == Paragraphs.tag:
        keys = attribute(text, "nameKey") or "author", attribute(text, "textKey") or "text"
        return Paragraphs(name, variables[0], by_url, None, *keys, by_time=is_set(text, "contextScroll"))
    if tag_of(text) == HyperText.tag:
        return HyperText(name, field, by_url, inline=is_set(text, "inline"))
    return Text(name, field, by_url)


def _is_by_url(text: Element) -> bool:
    return attribute(text, "valueType").lower() == "url"


def _shown_by(text: Element) -> str:
    """HyperText may hold HTML."""
    inner = escape(text.text or "") + "".join(tostring(child, encoding="unicode") for child in text)
    return inner.strip() if len(text) and tag_of(text) == HyperText.tag else value_of(text)
