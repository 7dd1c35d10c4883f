"""Working out what status shows of a project's tasks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from winnow.backend.autolabel import telling
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit
from winnow.backend.queue.planner import QueueKeeper
from winnow.backend.state import model_store
from winnow.backend.state.facts import (
    Acceptance,
    Contradiction,
    Disputed,
    Excerpt,
    ImportedPredictions,
    PhraseCounts,
    RejectedTerm,
    Summary,
    Upcoming,
)
from winnow.backend.status.agreement import blind_check
from winnow.backend.status.annotators import annotators, answers_by_person, names_of
from winnow.backend.status.effort import effort
from winnow.backend.status.mistakes import breakdown, standing_disputes, unseen_answers
from winnow.core.text import excerpt
from winnow.core.types import Label, Prediction
from winnow.formats.studio.authors import submitted_by_people
from winnow.kinds.base import Kind
from winnow.learning.vetting import rejections

_LISTED = 10


def summarise(visit: Visit, labels: ProjectLabels, queue: QueueKeeper, earlier: Summary) -> Summary:
    def shown(tasks: Sequence[int]) -> list[Excerpt]:
        return [Excerpt(task=task, text=excerpt(text)) for task, text in labels.texts(tasks).items()]

    control, annotated, offers = labels.control, labels.annotated, visit.state.offers
    waiting, standing = queue.publisher.listed(), queue.standing()
    without_text = earlier.without_text if labels.without_text is None else labels.without_text
    half_done = any(not task["is_labeled"] and submitted_by_people(task) for task in labels.tasks.values())
    contradictions, reasons = list(_contradictions(labels)), visit.manifest.queue.reasons
    rejected = rejections(control.kind, annotated.labelled, labels.given.knowledge.terms)
    answers, unseen = answers_by_person(labels), unseen_answers(visit.state.findings, labels)
    names = names_of({person for given in answers.values() for person in given}, earlier.names, visit.client)
    disputes = {label.id: (label, other) for label, other in standing_disputes(visit.state.findings, labels)}
    phrases = PhraseCounts(
        project=visit.manifest.phrase_project,
        asked=len(labels.phrases.asked),
        answered=len(labels.phrases.answered),
        ticked=len(labels.phrases.told),
    )
    return Summary(
        title=visit.project["title"],
        control=control.name,
        metric=control.kind.metric,
        prelabelling=visit.prelabelling,
        suggestions_setting=visit.settings.suggestions,
        tasks=labels.mirror.extent()[0],
        labelled=len(annotated.labelled),
        skipped=annotated.skipped,
        finished=queue.is_finished and not (half_done or without_text or labels.url_texts.pending),
        labels_until_round=labels.until_round,
        label_counts={label: annotated.counts[label] for label in control.labels},
        tick_counts=Counter(name for answer in labels.phrases.told for name in answer),
        not_learned=annotated.notes,
        phrases=phrases if phrases.asked else None,
        advice=visit.state.findings.advice,
        acceptance=Acceptance(
            suggested=offers.accepted + offers.changed,
            accepted=offers.accepted,
            recently_suggested=len(offers.recent),
            recently_accepted=sum(offers.recent),
        ),
        next=[
            Upcoming(**dict(one), reason=reasons.get(one.task), alike=shown(offers.alike.get(one.task, [])))
            for one in shown(waiting[:_LISTED])
        ],
        disputed=[
            _disputed(control.kind, *disputes[task], annotator=names.by_id[next(iter(answers[task]))])
            for task in list(disputes)[:_LISTED]
        ],
        disputed_count=len(disputes),
        annotators=annotators(answers, unseen, disputes, names.by_id, comparable=control.kind.has_labels),
        breakdown=breakdown(labels, unseen),
        names=names,
        effort=effort(labels.tasks.values(), visit.project["maximum_annotations"] or 1),
        contradictions=contradictions[:_LISTED],
        contradiction_count=len(contradictions),
        imported=_imported(labels, earlier),
        rejected_terms=[RejectedTerm(**one._asdict()) for one in rejected[:_LISTED]],
        autolabel=telling.report(visit, labels, standing),
        autolabel_advice=telling.advice(visit, labels, standing),
        waiting=waiting,
        without_text=without_text,
        unread_texts=list(control.around.unread),
        unserved=list(control.around.unserved),
        stand_in=model_store.stands_in_for_marian(visit.folder, visit.settings),
        bypassed=queue.ledger.queue_is_bypassed,
        evaluation_size=visit.settings.evaluation_size,
        knowledge_problems=[*labels.given.problems, *filter(None, [labels.predictions.problem])],
        reading_predictions=not labels.predictions.complete,
        imported_from=labels.predictions.digest if labels.imported else earlier.imported_from,
    )


def _imported(labels: ProjectLabels, earlier: Summary) -> ImportedPredictions | None:
    """All are counted only when they have changed, or a round has read them anyway. The blind tasks are few."""
    predictions, counted = labels.predictions, earlier.imported
    if labels.imported or (predictions.complete and predictions.digest != earlier.imported_from):
        found = labels.read_imported()
        versions, passed_over = dict(found.versions.most_common()), dict(found.passed_over.most_common())
        counted = ImportedPredictions(versions=versions, tasks=found.versions.total(), passed_over=passed_over)
    if counted is None or not (counted.versions or counted.passed_over):
        return None
    blind = labels.evaluation()
    theirs = predictions.answers_of([label.id for label in blind], labels.control, counted.versions)
    return counted.model_copy(update={"blind": blind_check(labels.control.kind, blind, theirs)})


def _disputed(kind: Kind, label: Label, other: Prediction, annotator: str) -> Disputed:
    return Disputed(
        task=label.id,
        text=excerpt(label.text),
        annotated=kind.describe(label.answer, label.text),
        predicted=kind.describe(other.answer, label.text),
        strength=round(other.confidence, 3),
        annotator=annotator,
    )


def _contradictions(labels: ProjectLabels) -> Iterator[Contradiction]:
    by_text: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for example in labels.annotated.labelled:
        for answer in (example.answer, *labels.annotated.overruled.get(example.id, ())):
            by_text[example.text.strip()].append((example.id, labels.control.kind.describe(answer, example.text)))
    for text, answers in by_text.items():
        if len(distinct := {said: task for task, said in reversed(answers)}) > 1:
            sayings = [Contradiction.Said(task=task, annotated=said) for said, task in distinct.items()]
            yield Contradiction(text=excerpt(text), answers=sayings)
