"""People's answers beside those of a model that had not learned from them."""

from collections.abc import Iterator

from winnow.backend.project.control_labels import ControlLabels
from winnow.backend.state.facts import Breakdown, Confusion, LabelQuality
from winnow.core.metrics import FEWEST_TO_TELL, Tally
from winnow.core.types import Answer, Label, Prediction
from winnow.quality.confusions import compare

_USES_TO_TELL = 20  # of the average label, among the evaluation tasks
_CONFUSIONS, _EXAMPLES = 10, 5


def standing_disputes(labels: ControlLabels) -> Iterator[tuple[Label, Prediction]]:
    """Those that nobody has corrected, the strongest first."""
    labelled = {label.id: label for label in _open_to_review(labels)}
    for task, annotation, predicted, strength in labels.findings.disputes:
        if task in labelled and labels.digests[task] == annotation:
            yield labelled[task], Prediction(labels.control.kind.from_plain(predicted), strength)


def unseen_answers(labels: ControlLabels) -> dict[int, Answer]:
    """For labelled tasks: the last model's on the evaluation tasks, and second opinions on the others."""
    findings = labels.findings
    stored = findings.unseen | (findings.checkpoints[-1][1] if findings.checkpoints else {})
    read = labels.control.kind.from_plain
    return {label.id: read(stored[label.id]) for label in _open_to_review(labels) if label.id in stored}


def breakdown(labels: ControlLabels, unseen: dict[int, Answer]) -> Breakdown | None:
    """On the evaluation tasks alone once they are enough, since only they stand for the pool."""
    kind, names = labels.control.kind, labels.control.labels
    answered = [label for label in labels.annotated.labelled if label.id in unseen]
    drawn = [label for label in labels.evaluation() if label.id in unseen]
    uses = sum(len(kind.labels_of(label.answer)) for label in drawn)
    used = drawn if len(drawn) >= FEWEST_TO_TELL and uses >= _USES_TO_TELL * len(names) else answered
    if not kind.has_labels or len(used) < FEWEST_TO_TELL:
        return None
    found = compare(kind, ((label.id, label.answer, unseen[label.id]) for label in used))
    return Breakdown(
        evaluation_tasks=len(drawn),
        other_tasks=len(used) - len(drawn),
        labels={name: _quality(found.labels.get(name, Tally(0, 0, 0))) for name in names},
        confusions=[
            Confusion(**mistake._asdict(), count=len(tasks), tasks=list(dict.fromkeys(reversed(tasks)))[:_EXAMPLES])
            for mistake, tasks in list(found.mistakes.items())[:_CONFUSIONS]
        ],
    )


def _open_to_review(labels: ControlLabels) -> Iterator[Label]:
    """An audit's answers must stay unaided: whoever saw the model's beside one might change it to match."""
    audited = labels.audited
    return (label for label in labels.annotated.labelled if label.id not in audited)


def _quality(tally: Tally) -> LabelQuality:
    precision, recall = (round(100 * tally.correct / n, 1) if n else None for n in (tally.predicted, tally.expected))
    return LabelQuality(
        annotated=tally.expected, predicted=tally.predicted, right=tally.correct, precision=precision, recall=recall
    )
