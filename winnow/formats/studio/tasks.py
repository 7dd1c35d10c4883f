"""Label Studio's tasks as labels and documents."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from winnow.core.types import Answer, Document, Label, Unusable
from winnow.formats.studio.authors import is_copy, made_before, submitted_by_people
from winnow.formats.studio.controls import Control
from winnow.formats.studio.marks import is_winnows
from winnow.formats.studio.results import marks, read_result
from winnow.formats.studio.sources import Json, NoText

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
    skipped: int = 0
    counts: Counter[str] = field(default_factory=Counter)  # each label's uses, whether or not they are learned


def read_tasks(tasks: Collection[Json], control: Control) -> Annotated:
    """Only what people submitted counts: never a skip, a draft, a prediction, a copy of one or Winnow's own."""
    found, unasked = Annotated(), {*map(id, made_before(control.name, tasks))}
    for task in tasks:
        annotations, submitted, text = task.get("annotations") or [], submitted_by_people(task), ""
        if copied := any(is_copy(annotation, task) for annotation in annotations):
            found.notes[COPIED].append(task["id"])
        for annotation in submitted:
            found.counts.update(control.spelling(name) for *_, name in marks(annotation.get("result") or [], control))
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
            found.skipped += bool(annotations) and not (copied or notes or is_own)
        for note in notes:
            found.notes[note].append(task["id"])
    found.labelled = control.kind.tidied(found.labelled)
    return found


def _other_answers(annotations: Sequence[Json], learned: Answer, text: str, control: Control) -> list[Answer]:
    answers = []
    for annotation in annotations:
        with suppress(Unusable):
            answers.append(read_result(annotation.get("result") or [], text, control, set()))
    return [answer for answer in dict.fromkeys(answers) if answer != learned]
