"""How phrases are asked in Label Studio, and what the answers mean."""

from collections.abc import Collection
from xml.etree.ElementTree import Element, SubElement, tostring

from winnow.core.types import Label
from winnow.formats.studio.controls import Control
from winnow.formats.studio.sources import Json, Text
from winnow.formats.studio.tasks import read_tasks
from winnow.teachers.phrases import Phrases
from winnow.teachers.questions import Question

CANNOT_TELL, NONE = "winnow:cannot-tell", "winnow:none"
_CONTROL = "classes"
_HOTKEYS = "123456789qwertyiop"


def phrase_config(control: Control) -> str:
    """Text tags show their value as text, whatever markup it holds."""
    marks = control.kind.has_offsets
    header = "You would mark exactly this phrase as:" if marks else "A text that contains this phrase is probably:"
    view = Element("View")
    SubElement(view, "Style").text = ".phrase * { font-size: 32px; line-height: 48px } .contexts { opacity: 0.75 }"
    SubElement(view, "Header", value=header, size="5")
    for name in ("phrase", "contexts"):
        SubElement(SubElement(view, "View", className=name), "Text", name=name, value=f"${name}")
    how_many = "single-radio" if marks else "multiple"
    choices = SubElement(view, "Choices", name=_CONTROL, toName="phrase", choice=how_many, showInline="true")
    for place, (label, title) in enumerate(zip(control.labels, control.names, strict=True)):
        extras = {"alias": label} if label != title else {}
        SubElement(
            choices, "Choice", extras | ({"hotkey": _HOTKEYS[place]} if place < len(_HOTKEYS) else {}), value=title
        )
    for title, alias, key in [("None of these", NONE, "n")] * marks + [("Can't tell", CANNOT_TELL, "0")]:
        # The editor ticks every choice that has the same value.
        SubElement(choices, "Choice", value=title + " (no label)" * (title in control.names), alias=alias, hotkey=key)
    return tostring(view, encoding="unicode")


def phrase_task(question: Question) -> Json:
    return {"phrase": question.phrase, "contexts": "\n".join(question.contexts)}


def read_phrases(tasks: Collection[Json], control: Control) -> Phrases:
    """A skip counts as "Can't tell". To a tagger, that and "None of these" differ: only the second teaches."""
    offered = (*control.labels, NONE, CANNOT_TELL)
    marks = control.kind.has_offsets
    found = read_tasks(tasks, Control(_CONTROL, "choices", Text("phrase", "phrase"), offered, multiple=not marks))
    unsure = [label.document for label in found.labelled if CANNOT_TELL in label.answer] + found.set_aside
    sure = [Label(x.document, ()) if NONE in x.answer else x for x in found.labelled if CANNOT_TELL not in x.answer]
    if marks:
        return Phrases(control.labels, sure, found.pool, unsure)
    return Phrases(control.labels, [*sure, *(Label(phrase, ()) for phrase in unsure)], found.pool)
