"""`winnow dataset`: a project's labels, people's and Winnow's, as a file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from winnow.backend.autolabel import telling
from winnow.backend.autolabel.standing import Standing, assess
from winnow.backend.environment import Environment
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.serving import project_form
from winnow.backend.project.visit import Visit, visiting
from winnow.core.types import Answer, Document, Progress, Unusable
from winnow.export import dataset
from winnow.export.dataset import About, Row
from winnow.formats.studio.authors import submitted_by_people
from winnow.formats.studio.forms import Form
from winnow.formats.studio.marks import marked_confidence
from winnow.formats.studio.results import read_result
from winnow.formats.studio.sources import Json


def write_dataset(environment: Environment, project: int, path: Path, progress: Progress) -> list[str]:
    """Returns what was written, and then the warnings."""
    with visiting(environment, project, progress) as visit:
        dataset.check_target(path, *project_form(visit.folder, visit.project["label_config"]).controls)
        visit.mirror.sync_whole()
        labels = ProjectLabels(visit)
        standing = assess(visit, labels, thorough=True)
        rows = sorted([*_peoples(labels), *_winnows(visit, labels, standing)], key=lambda row: row.id)
        about, split = _about(visit, labels, standing, rows), visit.settings.split
    progress("Writing the data set")
    warnings = dataset.write(path, rows, labels.form.first, about, split, labels.form.controls[1:])
    own = sum(row.origin == "winnow" for row in rows)
    if own and about.promise is None:
        warnings.append("No audit covers Winnow's labels any longer, so the data card promises no bound.")
    left_out = [f"Left out: {count:,} task(s), {reason}." for reason, count in about.left_out.items()]
    wrote = f"{path} holds {len(rows):,} tasks: {len(rows) - own:,} labelled by people, and {own:,} by Winnow."
    return [f"{wrote} Its data card is {dataset.card_path(path)}.", *left_out, *warnings]


def _peoples(labels: ProjectLabels) -> Iterator[Row]:
    """As they were submitted: what Winnow tidies for its model's sake stays untidied."""
    answered = [{label.id for label in own.annotated.labelled} for own in labels.each]
    for label in labels.annotated.labelled:
        task, answers = labels.tasks[label.id], list[Answer | None]()
        annotation = submitted_by_people(task)[0]
        result = annotation["result"] or []
        for place, control in enumerate(labels.form.controls):
            answers.append(None)
            with suppress(Unusable):
                if label.id in answered[place]:
                    answers[-1] = read_result(result, label.document.read_by(place).text, control, set())
        if any(answer is not None for answer in answers):
            yield _row(label.document, task, result, answers, "person", None, annotation)


def _winnows(visit: Visit, labels: ProjectLabels, standing: Standing | None) -> Iterator[Row]:
    form = labels.form
    stored = dict(zip(standing.stored.tasks, standing.stored.confidences, strict=True)) if standing else {}
    for document in labels.annotated.by_winnow:
        task = labels.tasks[document.id]
        annotation = task["annotations"][0]
        result, confidence, notes = annotation["result"] or [], marked_confidence(annotation), set[str]()
        with suppress(Unusable):  # the text or the config has changed under it
            answers = _asked(form, form.read(result, document, notes), document)
            confidence = stored.get(document.id) if confidence is None else confidence
            if not notes:
                yield _row(document, task, result, answers, "winnow", confidence, annotation)
    if standing is None:
        return
    offered = {standing.stored.tasks[place]: standing.stored.answers[place] for place in standing.places}
    for task in visit.mirror.by_id(offered.keys() - standing.written):
        document, own = form.document(task["id"], task["data"]), form.split(form.from_plain(offered[task["id"]]))
        yield _row(document, task, form.write(own, document), _asked(form, own, document), "winnow", stored[task["id"]])


def _asked(form: Form, answers: Sequence[Answer], document: Document) -> list[Answer | None]:
    """Of Winnow's. Where a control needs a class, having none means that it was left blank."""
    pairs = zip(form.asked(answers, document), form.controls, strict=True)
    return [answer if answer or control.multiple or control.kind.has_offsets else None for answer, control in pairs]


def _row(
    document: Document,
    task: Json,
    result: Sequence[Json],
    answers: Sequence[Answer | None],
    origin: Literal["person", "winnow"],
    confidence: float | None,
    annotation: Json | None = None,
) -> Row:
    (text, answer), *others = ((document.read_by(place).text, answer) for place, answer in enumerate(answers))
    return Row(document.id, text, task["data"], result, answer, origin, confidence, annotation, others)


def _about(visit: Visit, labels: ProjectLabels, standing: Standing | None, rows: list[Row]) -> About:
    written, own = {row.id for row in rows}, [row for row in rows if row.origin == "winnow"]
    annotated, skipped = len(labels.tasks.keys() - written), labels.annotated.skipped
    left_out = {
        "not labelled yet": len(set(visit.mirror.untouched()) - written),
        "skipped": skipped,
        "without a usable annotation": annotated - skipped,
    }
    bound = telling.bound(visit, labels, standing) if standing and own else None
    answers = [labels.form.joined([row.answer, *(answer for _, answer in row.others)]) for row in own]
    return About(
        title=visit.project["title"],
        project=visit.id,
        left_out={reason: count for reason, count in left_out.items() if count},
        promise=None if bound is None else telling.promise(bound),
        audit=telling.audit_result(standing) if standing and bound and standing.places else None,
        offer_classes=Counter(name for answer in answers for name in set(labels.form.labels_of(answer))),
    )
