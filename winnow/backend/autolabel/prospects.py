"""What an attempt would bring, worked out between rounds."""

from collections.abc import Sequence

import numpy as np

from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit
from winnow.backend.state.attempts import Prospect
from winnow.backend.state.records import Manifest
from winnow.core.types import Document, Label
from winnow.formats.studio.tasks import read_untouched
from winnow.learning import handover
from winnow.learning.team import Team
from winnow.quality import audit, forecast

USUAL_ERROR = 0.05
_FEWEST_LABELS, _GROWTH = 40, 1.05


def wanted_error(manifest: Manifest) -> float:
    """The last that was asked for."""
    last = manifest.refusal or (manifest.attempts[-1] if manifest.attempts else None)
    return last.error if last else USUAL_ERROR


def risk_left(manifest: Manifest, labels: ProjectLabels) -> float:
    if not manifest.attempts and labels.annotated.by_winnow:  # the record of that attempt has been lost
        return audit.RISK * (1 - forecast.LARGEST_STAKE)
    return manifest.attempts[-1].risk_left if manifest.attempts else audit.RISK


def open_tasks(visit: Visit, labels: ProjectLabels) -> list[Document]:
    """Copies too, but not the evaluation tasks."""
    pool = read_untouched(visit.mirror.tasks(annotated=False), labels.form).pool
    blind = set(visit.manifest.evaluation)
    return [document for document in pool if document.id not in blind]


def note_outcomes(visit: Visit, labels: ProjectLabels, team: Team) -> None:
    """Before a round teaches the last model its new labels, they show how far its confidence can be trusted."""
    findings = visit.state.findings
    if not (team.trained and labels.form.has_labels):
        findings.outcomes = []
        return
    new = [label for label in labels.whole(labels.training()) if label.id not in visit.manifest.learned]
    findings.outcomes = handover.latest(findings.outcomes, handover.outcomes(team, labels.form, new))


def outlook(
    visit: Visit,
    labels: ProjectLabels,
    team: Team,
    answers: Sequence[Label],
    tasks: int,
    error: float,
    risk: float,
) -> forecast.Outlook:
    outcomes = [
        *visit.state.findings.outcomes,
        *handover.outcomes(team, labels.form, labels.whole(labels.evaluation())),
    ]
    confidences, count = np.array([label.weight for label in answers]), len(labels.annotated.labelled)
    return forecast.outlook(confidences, tasks, outcomes, count, error, risk)


def is_stale(visit: Visit, labels: ProjectLabels) -> bool:
    manifest, known, count = visit.manifest, visit.state.findings.prospect, len(labels.annotated.labelled)
    if not labels.form.has_labels or count < _FEWEST_LABELS or manifest.encoding:
        return False
    if known is None or (known.error, known.attempts) != (wanted_error(manifest), len(manifest.attempts)):
        return True
    is_newer = known.round != manifest.rounds and not known.labels <= count < _GROWTH * known.labels
    return is_newer or not 1 / _GROWTH < (1 + len(visit.mirror.untouched())) / (1 + known.untouched) < _GROWTH


def renew(visit: Visit, labels: ProjectLabels, team: Team) -> None:
    """From a fair sample of the open tasks."""
    manifest, tasks = visit.manifest, open_tasks(visit, labels)
    error = wanted_error(manifest)
    answers = handover.whole_answers(team, labels.form, handover.sample(tasks), labels.whole(labels.annotated.labelled))
    found = outlook(visit, labels, team, answers, len(tasks), error, risk_left(manifest, labels))
    visit.state.findings.prospect = Prospect(
        round=manifest.rounds,
        labels=len(labels.annotated.labelled),
        untouched=len(visit.mirror.untouched()),
        tasks=len(tasks),
        error=error,
        attempts=len(manifest.attempts),
        is_due=found.is_due,
        audit_size=found.plan.size,
        expected=found.plan.expected,
        more_labels=found.more_labels,
        expected_then=found.expected_then,
    )
