"""Working out what status shows of a project's tasks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from winnow.backend.autolabel import telling
from winnow.backend.project.control_labels import ControlLabels
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.next_step import phrase_advice
from winnow.backend.project.visit import Visit
from winnow.backend.queue.planner import QueueKeeper
from winnow.backend.state import model_store
from winnow.backend.state.facts import (
    Acceptance,
    Contradiction,
    ControlFacts,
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
from winnow.backend.studio.predictions import PredictionMirror
from winnow.core.text import excerpt
from winnow.core.types import Answer, Label, Prediction
from winnow.formats.studio.authors import submitted_by_people
from winnow.formats.studio.omissions import omissions
from winnow.kinds.base import Kind
from winnow.learning.vetting import rejections

_LISTED = 10


def summarise(visit: Visit, labels: ProjectLabels, queue: QueueKeeper, earlier: Summary) -> Summary:
    def shown(tasks: Sequence[int]) -> list[Excerpt]:
        return [Excerpt(task=task, text=excerpt(text)) for task, text in labels.texts(tasks).items()]

    offers = visit.state.offers
    waiting, standing, reasons = queue.publisher.listed(), queue.standing(), visit.manifest.queue.reasons
    without_text = earlier.without_text if labels.without_text is None else labels.without_text
    half_done = any(not task["is_labeled"] and submitted_by_people(task) for task in labels.tasks.values())
    answers = [answers_by_person(own) for own in labels.each]
    names = names_of({one for own in answers for given in own.values() for one in given}, earlier.names, visit.client)
    first, *others = (
        _of_control(visit, own, given, names.by_id, _imported(labels.predictions, own, earlier))
        for own, given in zip(labels.each, answers, strict=True)
    )
    phrases = PhraseCounts(
        project=visit.manifest.phrase_project,
        asked=len(labels.phrases.asked),
        answered=labels.phrases.done,
        ticked=sum(bool(phrase.answer) for phrase in labels.phrases.answered),
    )
    problems = [*(problem for own in labels.each for problem in own.given.problems), labels.predictions.problem]
    return Summary(
        **dict(first),
        others=others,
        title=visit.project["title"],
        prelabelling=visit.prelabelling,
        suggestions_setting=visit.settings.suggestions,
        tasks=labels.mirror.extent()[0],
        skipped=labels.annotated.skipped,
        finished=queue.is_finished and not (half_done or without_text or labels.url_texts.pending),
        labels_until_round=labels.until_round,
        phrases=phrases if phrases.asked else None,
        phrase_advice=phrase_advice(visit, labels),
        next=[
            Upcoming(**dict(one), reason=reasons.get(one.task), alike=shown(offers.alike.get(one.task, [])))
            for one in shown(waiting[:_LISTED])
        ],
        names=names,
        effort=effort(labels.tasks.values(), visit.project["maximum_annotations"] or 1),
        autolabel=telling.report(visit, labels, standing),
        autolabel_advice=telling.advice(visit, labels, standing),
        waiting=waiting,
        without_text=without_text,
        omissions=omissions(visit.project["label_config"], labels.form, labels.tasks.values()),
        stand_in=model_store.stands_in_for_marian(visit.folder, visit.settings),
        bypassed=queue.ledger.queue_is_bypassed,
        evaluation_size=visit.settings.evaluation_size,
        knowledge_problems=list(dict.fromkeys(filter(None, problems))),
        reading_predictions=not labels.predictions.complete,
        imported_from=labels.predictions.digest if labels.first.imported else earlier.imported_from,
    )


def _of_control(
    visit: Visit,
    labels: ControlLabels,
    answers: Mapping[int, Mapping[int, Answer]],
    names: Mapping[int, str],
    imported: ImportedPredictions | None,
) -> ControlFacts:
    control, annotated = labels.control, labels.annotated
    fate, contradictions = visit.state.offers.fate(labels.place, control.name), list(_contradictions(labels))
    rejected = rejections(control.kind, annotated.labelled, labels.given.knowledge.terms)
    unseen, disputes = unseen_answers(labels), {label.id: (label, other) for label, other in standing_disputes(labels)}
    return ControlFacts(
        control=control.name,
        metric=control.kind.metric,
        labelled=len(annotated.labelled),
        label_counts={label: annotated.counts[label] for label in control.labels},
        tick_counts=Counter(name for phrase in labels.phrases.answered for name in phrase.answer),
        not_learned=annotated.notes,
        advice=labels.findings.advice,
        acceptance=Acceptance(
            suggested=fate.accepted + fate.changed,
            accepted=fate.accepted,
            recently_suggested=len(fate.recent),
            recently_accepted=sum(fate.recent),
        ),
        disputed=[
            _disputed(control.kind, *disputes[task], annotator=names[next(iter(answers[task]))])
            for task in list(disputes)[:_LISTED]
        ],
        disputed_count=len(disputes),
        annotators=annotators(answers, unseen, disputes, names, comparable=control.kind.has_labels),
        breakdown=breakdown(labels, unseen),
        contradictions=contradictions[:_LISTED],
        contradiction_count=len(contradictions),
        imported=imported,
        rejected_terms=[RejectedTerm(**one._asdict()) for one in rejected[:_LISTED]],
    )


def _imported(predictions: PredictionMirror, labels: ControlLabels, earlier: Summary) -> ImportedPredictions | None:
    """All are counted only when they have changed, or a round has read them anyway. The blind tasks are few."""
    counted = next((own.imported for own in (earlier, *earlier.others) if own.control == labels.control.name), None)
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


def _contradictions(labels: ControlLabels) -> Iterator[Contradiction]:
    by_text: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for example in labels.annotated.labelled:
        for answer in (example.answer, *labels.annotated.overruled.get(example.id, ())):
            by_text[example.text.strip()].append((example.id, labels.control.kind.describe(answer, example.text)))
    for text, answers in by_text.items():
        if len(distinct := {said: task for task, said in reversed(answers)}) > 1:
            sayings = [Contradiction.Said(task=task, annotated=said) for said, task in distinct.items()]
            yield Contradiction(text=excerpt(text), answers=sayings)
