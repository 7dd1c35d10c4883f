"""Label Studio's tasks as labels and documents."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from winnow.core.types import Answer, Document, Label, Unusable
from winnow.formats.studio.authors import is_copy, last_edit, made_before, submitted_by_people
from winnow.formats.studio.controls import Control
from winnow.formats.studio.forms import Form, mentions
from winnow.formats.studio.marks import is_winnows
from winnow.formats.studio.results import marks, read_result
from winnow.formats.studio.sources import Json, NoText

_LATELY, _FEWEST_BLANKS = 20, 5  # annotations
_LEFT_OUT = " (annotation left out)"
COPIED = "a prediction that was copied into an annotation, which no person has updated since" + _LEFT_OUT
NOT_ASKED = "made before anybody used this control, so it may not have been asked" + _LEFT_OUT


@dataclass
class Annotated:
    """A project's tasks, sorted by what Winnow may do with them."""

    labelled: list[Label] = field(default_factory=list)
    pool: list[Document] = field(default_factory=list)  # untouched: no annotation and no skip
    set_aside: list[Document] = field(default_factory=list)  # skipped, or annotated unusably
    by_winnow: list[Document] = field(default_factory=list)  # those set aside that have only Winnow's annotation
    notes: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # what was not learned: task ids
    overruled: dict[int, list[Answer]] = field(default_factory=dict)  # other annotators' answers, by task
    hidden: set[int] = field(default_factory=set)  # tasks whose other answers hid the control, so it was not asked
    skipped: int = 0
    counts: Counter[str] = field(default_factory=Counter)  # each label's uses, whether or not they are learned


def read_tasks(tasks: Collection[Json], control: Control, are_new: bool = False) -> Annotated:
    """Only what people submitted counts: never a skip, a draft, a prediction, a copy of one or Winnow's own.

    Annotations that `are_new` were made under the present config.
    """
    found, unasked = Annotated(), set() if are_new else {*map(id, made_before(control.name, tasks))}
    for task in tasks:
        annotations, submitted, text = task.get("annotations") or [], submitted_by_people(task), ""
        if copied := any(is_copy(annotation, task) for annotation in annotations):
            found.notes[COPIED].append(task["id"])
        for annotation in submitted:
            found.counts.update(control.spelling(name) for *_, name in marks(annotation.get("result") or [], control))
        shown = [annotation for annotation in submitted if _was_shown(control, annotation)]
        if is_hidden := bool(submitted) and shown[:1] != submitted[:1]:
            found.hidden.add(task["id"])
        submitted = [] if is_hidden else shown
        asked, notes = [annotation for annotation in submitted if id(annotation) not in unasked], set[str]()
        try:
            text = control.source.read(task.get("data") or {})
            answer = read_result((asked or submitted)[0].get("result") or [], text, control, notes) if submitted else ()
        except (Unusable, NoText) as reason:
            asked, notes = [], {f"{reason}{_LEFT_OUT * isinstance(reason, Unusable)}"}
        if asked:
            found.labelled.append(Label(Document(task["id"], text), answer))
            if others := _other_answers(asked[1:], answer, text, control):
                found.overruled[task["id"]] = others
                notes.add("annotators disagree (ground truth, or else the latest edit, is learned)")
        else:
            notes = notes or ({NOT_ASKED} if submitted else set())
            (found.set_aside if annotations or notes else found.pool).append(Document(task["id"], text))
            if is_own := bool(annotations) and all(map(is_winnows, annotations)):
                found.by_winnow.append(Document(task["id"], text))
            found.skipped += bool(annotations) and not (copied or notes or is_own or is_hidden)
        for note in notes:
            found.notes[note].append(task["id"])
    found.labelled = control.kind.tidied(found.labelled)
    return found


def read_for_all(tasks: Collection[Json], form: Form, are_new: bool = False) -> list[Annotated]:
    return [read_tasks(tasks, control, are_new) for control in form.controls]


def read_untouched(tasks: Collection[Json], form: Form) -> Annotated:
    """Where only the pool counts, which may be large: each text is read once, however many controls it has."""
    readers = {control.source: control for control in form.controls}
    found = {source: read_tasks(tasks, control) for source, control in readers.items()}
    return together(form, [found[control.source] for control in form.controls])


def together(form: Form, each: Sequence[Annotated]) -> Annotated:
    """A task is labelled, or in the pool, if it is so for any control. Its label holds the joint answer."""
    if len(each) == 1:
        return each[0]
    answers = [{label.id: label.answer for label in own.labelled} for own in each]
    texts = [{one.id: one.text for one in (*own.pool, *own.set_aside, *_documents(own.labelled))} for own in each]
    labelled, pool = {task for own in answers for task in own}, {one.id for own in each for one in own.pool}
    found, by_winnow = Annotated(skipped=max(own.skipped for own in each)), {one.id for one in each[0].by_winnow}
    for task in sorted(texts[0]):
        document = Document.of(task, [own.get(task, "") for own in texts])
        if task in labelled:
            found.labelled.append(Label(document, form.joined([own.get(task) for own in answers])))
        else:
            (found.pool if task in pool else found.set_aside).append(document)
        if task in by_winnow:
            found.by_winnow.append(document)
    for note in dict.fromkeys(note for own in each for note in own.notes):
        if lost := {task for own in each for task in own.notes.get(note, ())} - labelled - pool:
            found.notes[note] = sorted(lost)
    return found


def is_mostly_blank(found: Annotated, tasks: Collection[Json]) -> bool:
    """Whether people have lately passed the control over more often than not, as they do an optional flag."""
    latest = sorted((t for t in tasks if t["id"] not in found.hidden and submitted_by_people(t)), key=last_edit)
    answered = {label.id for label in found.labelled}
    blanks = [task["id"] not in answered for task in latest[-_LATELY:]]
    return sum(blanks) >= max(_FEWEST_BLANKS, len(blanks) // 2 + 1)


def _documents(labels: Sequence[Label]) -> list[Document]:
    return [label.document for label in labels]


def _was_shown(control: Control, annotation: Json) -> bool:
    """An answer shows that it was, also in a file that has lost the other controls' answers."""
    result = annotation.get("result") or []
    return control.was_shown(result) or mentions(result, control)


def _other_answers(annotations: Sequence[Json], learned: Answer, text: str, control: Control) -> list[Answer]:
    answers = []
    for annotation in annotations:
        with suppress(Unusable):
            answers.append(read_result(annotation.get("result") or [], text, control, set()))
    return [answer for answer in dict.fromkeys(answers) if answer != learned]
