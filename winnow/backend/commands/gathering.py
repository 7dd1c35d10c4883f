"""`winnow dataset`: a project's labels, people's and Winnow's, as a file."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from winnow.backend.autolabel import telling
from winnow.backend.autolabel.standing import Standing, assess
from winnow.backend.environment import Environment
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit, visiting
from winnow.core.types import Progress, Unusable
from winnow.export import dataset
from winnow.export.dataset import About, Row
from winnow.formats.studio.authors import submitted_by_people
from winnow.formats.studio.config import served_control
from winnow.formats.studio.marks import marked_confidence
from winnow.formats.studio.results import read_result, write_result


def write_dataset(environment: Environment, project: int, path: Path, progress: Progress) -> list[str]:
    """Returns what was written, and then the warnings."""
    with visiting(environment, project, progress) as visit:
        dataset.check_target(path, served_control(visit.project["label_config"], visit.settings))
        visit.mirror.sync_whole()
        labels = ProjectLabels(visit)
        standing = assess(visit, labels, thorough=True)
        rows = sorted([*_peoples(labels), *_winnows(visit, labels, standing)], key=lambda row: row.id)
        about, split = _about(visit, labels, standing, rows), visit.settings.split
    progress("Writing the data set")
    warnings = dataset.write(path, rows, labels.control, about, split)
    own = sum(row.origin == "winnow" for row in rows)
    if own and about.promise is None:
        warnings.append("No audit covers Winnow's labels any longer, so the data card promises no bound.")
    left_out = [f"Left out: {count:,} task(s), {reason}." for reason, count in about.left_out.items()]
    wrote = f"{path} holds {len(rows):,} tasks: {len(rows) - own:,} labelled by people, and {own:,} by Winnow."
    return [f"{wrote} Its data card is {dataset.card_path(path)}.", *left_out, *warnings]


def _peoples(labels: ProjectLabels) -> Iterator[Row]:
    """As they were submitted: what Winnow tidies for its model's sake stays untidied."""
    for label in labels.annotated.labelled:
        task = labels.tasks[label.id]
        annotation = submitted_by_people(task)[0]
        result = annotation["result"] or []
        with suppress(Unusable):
            answer = read_result(result, label.text, labels.control, set())
            yield Row(label.id, label.text, task["data"], result, answer, "person", None, annotation)


def _winnows(visit: Visit, labels: ProjectLabels, standing: Standing | None) -> Iterator[Row]:
    control = labels.control
    stored = dict(zip(standing.stored.tasks, standing.stored.confidences, strict=True)) if standing else {}
    for document in labels.annotated.by_winnow:
        task = labels.tasks[document.id]
        annotation = task["annotations"][0]
        result, confidence, notes = annotation["result"] or [], marked_confidence(annotation), set[str]()
        with suppress(Unusable):  # the text or the config has changed under it
            answer = read_result(result, document.text, control, notes)
            confidence = stored.get(document.id) if confidence is None else confidence
            if not notes:
                yield Row(document.id, document.text, task["data"], result, answer, "winnow", confidence, annotation)
    if standing is None:
        return
    offered = {standing.stored.tasks[place]: standing.stored.answers[place] for place in standing.places}
    for task in visit.mirror.by_id(offered.keys() - standing.written):
        number, text = task["id"], control.source.text_of(task["data"])
        answer = control.kind.from_plain(offered[number])
        yield Row(
            number, text, task["data"], write_result(answer, text, control), answer, "winnow", stored[number], None
        )


def _about(visit: Visit, labels: ProjectLabels, standing: Standing | None, rows: list[Row]) -> About:
    written, own = {row.id for row in rows}, [row for row in rows if row.origin == "winnow"]
    annotated, skipped = len(labels.tasks.keys() - written), labels.annotated.skipped
    left_out = {
        "not labelled yet": len(set(visit.mirror.untouched()) - written),
        "skipped": skipped,
        "without a usable annotation": annotated - skipped,
    }
    bound = telling.bound(visit, labels, standing) if standing and own else None
    return About(
        title=visit.project["title"],
        project=visit.id,
        left_out={reason: count for reason, count in left_out.items() if count},
        promise=None if bound is None else telling.promise(bound),
        audit=telling.audit_result(standing) if standing and bound and standing.places else None,
        offer_classes=Counter(name for row in own for name in set(labels.control.kind.labels_of(row.answer))),
    )
