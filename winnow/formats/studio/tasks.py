"""Label Studio's tasks and results as examples and answers, and back."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, TypeAlias

from winnow.core import Answer, Example, Span, Translation, translation_of
from winnow.core.segments import aligned
from winnow.formats.studio.controls import PATH_SEPARATOR, Layout, NoText
from winnow.formats.studio.span_edges import without_overlaps, without_stray_punctuation

Json: TypeAlias = Mapping[str, Any]

# The browser stores a line break inside a span as a backslash and an n.
_SPACING = re.compile(r"\s|\\[nr]")
_IMPORTING = timedelta(minutes=1)  # between a task and the annotations that were imported with it
COPIED = "a prediction that was copied into an annotation, which no person has updated since (annotation left out)"


class _Unusable(Exception):
    """An annotation that would teach something false. The message says why."""


@dataclass
class Annotated:
    """A project's tasks, sorted by what Winnow may do with them."""

    labelled: list[Example] = field(default_factory=list)
    pool: list[Example] = field(default_factory=list)  # untouched: no annotation and no skip
    set_aside: list[Example] = field(default_factory=list)  # skipped, or annotated unusably
    notes: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # what was not learned: task ids
    overruled: dict[int, list[Answer]] = field(default_factory=dict)  # other annotators' answers, by task
    skipped: int = 0
    counts: Counter[str] = field(default_factory=Counter)  # each label's uses, whether or not they are learned


def read_tasks(tasks: Iterable[Json], layout: Layout) -> Annotated:
    """Only what people submitted counts: never a skip, a draft, a prediction or a copy of one."""
    found = Annotated()
    for task in tasks:
        annotations, text = task.get("annotations") or [], ""
        submitted = sorted(submitted_by_people(task), key=_authority, reverse=True)
        if copied := any(is_copy(annotation, task) for annotation in annotations):
            found.notes[COPIED].append(task["id"])
        for annotation in submitted:
            found.counts.update(layout.spelling(label) for *_, label in marks(annotation.get("result") or [], layout))
        notes: set[str] = set()
        try:
            text = layout.read(task.get("data") or {})
            if submitted:
                answer = _answer(submitted[0].get("result") or [], text, layout, notes)
                found.labelled.append(Example(task["id"], text, answer))
                if others := _other_answers(submitted[1:], answer, text, layout):
                    found.overruled[task["id"]] = others
                    notes.add("annotators disagree (ground truth, or else the latest edit, is learned)")
            else:
                (found.set_aside if annotations else found.pool).append(Example(task["id"], text))
                found.skipped += bool(annotations) and not copied
        except (_Unusable, NoText) as reason:
            notes = {str(reason)}
            found.set_aside.append(Example(task["id"], text))
        for note in notes:
            found.notes[note].append(task["id"])
    if layout.type == "labels":
        found.labelled = without_stray_punctuation(found.labelled)
    return found


def submitted_by_people(task: Json) -> list[Json]:
    return [a for a in task.get("annotations") or [] if not a.get("was_cancelled") and not is_copy(a, task)]


def is_copy(annotation: Json, task: Json) -> bool:
    """Whether "Create Annotations From Predictions" made it, and nobody has updated it since."""
    if annotation.get("lead_time", 0) is not None or annotation.get("updated_by", 0) is not None:
        return False
    if annotation.get("parent_prediction"):
        return True
    # That link goes when the prediction is deleted. What else bears no person's mark was imported or propagated.
    if any(annotation.get(mark) for mark in ("ground_truth", "import_id", "parent_annotation", "was_cancelled")):
        return False
    try:
        made, imported = (datetime.fromisoformat(record["created_at"]) for record in (annotation, task))
        return made > imported + _IMPORTING
    except (KeyError, TypeError, ValueError):
        return False


def marks(result: Sequence[Json], layout: Layout) -> set[tuple[int, int, str]]:
    """What a result says in the control, untidied: each label or translation, with its offsets if it has any."""
    values = [r.get("value") for r in result if isinstance(r, Mapping) and r.get("from_name") == layout.control]
    return {
        (_offset(value.get("start")), _offset(value.get("end")), label)
        for value in values
        if isinstance(value, Mapping)
        for label in named_labels(value, "text" if layout.type == "textarea" else layout.type)
    }


def _other_answers(annotations: Sequence[Json], learned: Answer, text: str, layout: Layout) -> list[Answer]:
    answers = []
    for annotation in annotations:
        with suppress(_Unusable):
            answers.append(_answer(annotation.get("result") or [], text, layout, set()))
    return [answer for answer in dict.fromkeys(answers) if answer != learned]


def write_result(answer: Answer, text: str, layout: Layout, data: Json | None = None) -> list[dict[str, Any]]:
    """With the task's `data`, a label that the task does not offer is left out."""
    if layout.label_field and data is not None:
        offered, parts = layout.offered(data), list[Any](answer)
        answer = tuple(part for part in parts if (part.label if isinstance(part, Span) else part) in offered)
    region = {"from_name": layout.control, "to_name": layout.target, "type": layout.type}
    if draft := translation_of(answer):
        return [region | {"value": {"text": [draft]}}]
    if classes := [part for part in answer if isinstance(part, str)]:
        chosen = [label.split(PATH_SEPARATOR) for label in classes] if layout.type == "taxonomy" else classes
        return [region | {"value": {layout.type: chosen}}]
    return [
        region
        | {"value": {"start": span.start, "end": span.end, "text": text[span.start : span.end], "labels": [span.label]}}
        | ({} if span.confidence is None else {"score": round(span.confidence, 4)})
        for span in answer
        if isinstance(span, Span)
    ]


def named_labels(value: Json, result_type: str) -> list[str]:
    """The labels in one result's value."""
    named = value.get(result_type)
    return [
        PATH_SEPARATOR.join(map(str, label)) if isinstance(label, list) else str(label)
        for label in (named if isinstance(named, list) else [named] if named else [])
    ]


def _authority(annotation: Json) -> tuple[bool, str]:
    """Ground truth wins, and then the latest edit."""
    return bool(annotation.get("ground_truth")), str(annotation.get("updated_at") or "")


def _answer(result: Sequence[Json], text: str, layout: Layout, notes: set[str]) -> Answer:
    regions = [region for region in result if isinstance(region, Mapping) and region.get("type") == layout.type]
    if layout.tags is not None and any(str(region.get("from_name")) not in layout.tags for region in regions):
        raise _Unusable("made with a control that the config does not have (annotation left out)")
    values = [region.get("value") for region in regions if region.get("from_name") == layout.control]
    if not all(isinstance(value, Mapping) for value in values):
        raise _Unusable("a result without a value (annotation left out)")
    if layout.type == "textarea":
        return _translation([entry for value in values for entry in named_labels(value or {}, "text")], text, notes)
    labelled = [(v, list(map(layout.spelling, named_labels(v, layout.type)))) for v in values if v is not None]
    if any(label not in layout.labels for _, labels in labelled for label in labels):
        notes.add("a label that the config does not offer (label left out)")
    known = [(value, [label for label in labels if label in layout.labels]) for value, labels in labelled]
    if layout.type == "labels":
        if any(not labels for _, labels in labelled):
            notes.add("a span without a label (span left out)")
        return without_overlaps([_span(value, label, text) for value, labels in known for label in labels], text, notes)
    classes = tuple(sorted({label for _, labels in known for label in labels}))
    if not classes and (notes or not layout.multiple):
        raise _Unusable("no class of the config is chosen (annotation left out)")
    if len(classes) > 1 and not layout.multiple:
        raise _Unusable("several classes where one is allowed (annotation left out)")
    return classes


def _translation(entries: Sequence[str], source: str, notes: set[str]) -> Answer:
    """A text area keeps the draft above whatever is typed after it, so the last entry is the annotator's."""
    written = [entry.strip() for entry in entries if entry.strip()]
    if not written:
        raise _Unusable("an empty translation (annotation left out)")
    if len(set(written)) > 1:
        notes.add("several translations in one annotation (the last is learned)")
    if None in aligned(source, written[-1]):
        notes.add("a very long sentence that cannot be paired with its translation (sentence left out)")
    return (Translation(written[-1]),)


def _offset(written: Any) -> int:
    """Tools that pass through a table write 3 as 3.0 or "3". Anything else lies outside every text."""
    whole = re.fullmatch(r"([0-9]{1,12})(\.0*)?", str(written))
    return int(whole[1]) if whole else -1


def _span(value: Json, label: str, text: str) -> Span:
    start, end, stored = _offset(value.get("start")), _offset(value.get("end")), value.get("text")
    if not 0 <= start < end <= len(text):
        raise _Unusable("a span lies outside its text (annotation left out)")
    marked = text[start:end]
    if isinstance(stored, str) and _SPACING.sub("", stored) != _SPACING.sub("", marked):
        raise _Unusable("a span's offsets disagree with its text (annotation left out)")
    return Span(end - len(marked.lstrip()), start + len(marked.rstrip()), label)
