"""`winnow autolabel`: store the model's answers, and put an audit of them at the head of the queue."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

from winnow.backend.autolabel import obstacles, prospects, telling
from winnow.backend.autolabel.standing import Standing, assess, config_digest
from winnow.backend.environment import Environment
from winnow.backend.jobs.refresh import catch_up
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit, visiting
from winnow.backend.queue import screens
from winnow.backend.state import model_store
from winnow.backend.state.attempts import Attempt, Refusal, StoredAnswers
from winnow.backend.state.facts import Autolabel
from winnow.backend.state.folder import ProjectFolder
from winnow.core.text import text_digest
from winnow.core.types import Label, Progress, WinnowError
from winnow.learning import handover
from winnow.learning.team import Team
from winnow.quality import audit
from winnow.quality.forecast import Outlook

_WORTH_REPLACING = 1.25  # times the offer that stands
_LIKELY = 0.7


class _Refused(WinnowError):
    pass


@dataclass(frozen=True)
class Begun:
    report: Autolabel
    remarks: list[str]


def begin(environment: Environment, project: int, error: float | None, progress: Progress) -> Begun:
    """An attempt that is under way stays, unless a new one promises far more."""
    folder = ProjectFolder(environment.state, project)
    if not folder.registered:
        raise WinnowError(
            f"Winnow does not serve project {project}, so it cannot queue an audit. Connect it, or set "
            "WINNOW_STATE_DIR as it is for `winnow serve`."
        )
    asked, error = error, error or prospects.USUAL_ERROR
    try:
        with visiting(environment, project, progress) as visit:
            labels, standing = _looked_at(visit)
            if standing and standing.phase in ("auditing", "ready"):
                error = asked or standing.attempt.error
            if standing and standing.phase == "auditing" and standing.attempt.error == error:
                return _begun(visit, labels, [])
            team, tasks = _team(visit, labels), prospects.open_tasks(visit, labels)
        # Without the lock, so that the queue is kept filled while a large pool is encoded.
        answers = handover.whole_answers(team, labels.form, tasks, labels.whole(labels.annotated.labelled))
        with visiting(environment, project, progress) as visit:
            return _draw(visit, team, answers, error)
    except _Refused as refusal:
        with visiting(environment, project, progress) as visit:
            count = len(visit.mirror.tasks(annotated=True))
            visit.manifest.refusal = Refusal(error=error, message=str(refusal), labels=count)
            catch_up(visit)
        raise


def _looked_at(visit: Visit) -> tuple[ProjectLabels, Standing | None]:
    visit.mirror.sync_whole()
    labels = ProjectLabels(visit)
    if obstacle := obstacles.written_answers(labels) or obstacles.other_controls(labels):
        raise _Refused(obstacle)
    labels.draw_evaluation()  # now, or new tasks would become blind with an answer stored for them
    standing = assess(visit, labels, thorough=True)
    if standing and standing.attempt.applying and standing.places_written:
        raise WinnowError("The last offer is only partly written. Run this with --apply or --undo first.")
    return labels, standing


def _team(visit: Visit, labels: ProjectLabels) -> Team:
    """A control may lack a model if people do not use it, or only after some answers to another."""
    team = model_store.load_team(visit.folder, visit.progress)
    advice = f"Label more tasks: `winnow status {visit.id}` says when to try."
    if team is None or not team.trained or team.problems != labels.form.problems:
        raise _Refused(f"There is no model for this labeling config yet. {advice}")
    for own, learner in zip(labels.each, team.learners, strict=True):
        if not (learner.trained or learner.is_optional or own.annotated.hidden) and own.annotated.counts:
            raise _Refused(f"There is no model for the control {own.control.name!r} yet. {advice}")
    return team


def _draw(visit: Visit, team: Team, answers: Sequence[Label], error: float) -> Begun:
    labels, standing = _looked_at(visit)
    manifest = visit.manifest
    if team.problems != labels.form.problems:
        raise WinnowError("The labeling config has just changed. Run this again after the next round.")
    is_unbegun = standing is not None and not (standing.verdicts or standing.attempt.aided or standing.attempt.closed)
    # An audit that nobody has answered has told nothing, so replacing it costs no risk.
    risk_left = prospects.risk_left(manifest, labels) + (manifest.attempts[-1].risk if is_unbegun else 0)
    answers = _still_open(visit, labels, answers)
    outlook = prospects.outlook(visit, labels, team, answers, len(answers), error, risk_left)
    plan = outlook.plan
    remarks = list(filter(None, [obstacles.disagreement(labels, error), obstacles.overlap(visit.project)]))
    if standing and not is_unbegun and standing.phase != "applied":
        kept = standing.at(error).offer.tasks
        if kept and plan.expected < _WORTH_REPLACING * kept:
            standing.attempt.error, manifest.refusal = error, None
            return _begun(visit, labels, [*remarks, "The audit that this project has serves, so none was added."])
    if not (ceilings := plan.ceilings(error)):
        raise _Refused(" ".join([_why_hopeless(outlook, len(answers), error, risk_left), *remarks]))
    number, plain = 1 + len(manifest.attempts), labels.form.to_plain
    stored = StoredAnswers(
        tasks=[label.id for label in answers],
        texts=[text_digest(label.text) for label in answers],
        confidences=[round(label.weight, 4) for label in answers],
        answers=[plain(label.answer) for label in answers],
        population=plan.population,
    )
    visit.folder.store_answers(number, stored)
    attempt = Attempt(
        number=number,
        control=",".join(labels.form.names),
        config=config_digest(visit.project["label_config"]),
        risk=plan.risk,
        risk_left=risk_left - plan.risk,
        # Unseeded: a draw that could be repeated could be tried until it suits.
        audit=random.SystemRandom().sample(stored.tasks[: plan.population], plan.size),
        ceilings=ceilings,
        expected=plan.expected,
        error=error,
    )
    manifest.attempts, manifest.refusal = [*manifest.attempts, attempt], None
    visit.state.commit()
    if standing and standing.phase == "ready":
        remarks.append(f"This takes the place of the offer of {standing.offer.tasks:,} tasks, which was not applied.")
    if plan.chance < _LIKELY:
        remarks.append(f"The chance of any offer is only about {plan.chance:.0%}. A larger --error would raise it.")
    if outlook.more_labels:
        remarks.append(f"After about {outlook.more_labels:,} more labels, Winnow could probably have taken more.")
    return _begun(visit, labels, [f"If the audit allows it: {telling.promise(error)}", *remarks])


def _still_open(visit: Visit, labels: ProjectLabels, answers: Sequence[Label]) -> list[Label]:
    """Without the tasks that may be on a screen with a suggestion, and the answers that cannot be written."""
    passed = screens.may_be_open(visit, screens.count(visit, visit.settings.annotators))
    texts = {task.id: task.text for task in prospects.open_tasks(visit, labels) if task.id not in passed}
    answers, form = [label for label in answers if texts.get(label.id) == label.text], labels.form
    if not form.vocabulary.label_field:
        return answers
    data = {task["id"]: task["data"] for task in visit.mirror.by_id(texts)}
    return [
        label
        for label in answers
        if form.write(form.split(label.answer), label.document, data[label.id])
        == form.write(form.split(label.answer), label.document)
    ]


def _why_hopeless(outlook: Outlook, tasks: int, error: float, risk: float) -> str:
    lead = f"An audit would hardly prove that at most {telling.percent(error)} are wrong"
    if not audit.ceilings(tasks, min(tasks // 2, math.ceil(10 / error)), error, risk):
        return f"{lead}, since only {tasks:,} tasks are open. Label them by hand, or allow a larger --error."
    more = f"about {outlook.more_labels:,} more tasks" if outlook.more_labels else "more tasks"
    return f"{lead}: the model is sure of too few of the {tasks:,} open tasks. Label {more}, or allow a larger --error."


def _begun(visit: Visit, labels: ProjectLabels, remarks: list[str]) -> Begun:
    catch_up(visit)
    labels.sync()
    report = telling.report(visit, labels, assess(visit, labels))
    assert report is not None
    return Begun(report, remarks)
