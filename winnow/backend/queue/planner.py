"""What goes into a project's queue, and when it needs more."""

import logging
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from winnow.backend.autolabel.standing import Standing, assess
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.remembering import memories_of
from winnow.backend.project.visit import Visit
from winnow.backend.queue.board import suggestion
from winnow.backend.queue.ledger import Ledger
from winnow.backend.queue.publisher import Publisher
from winnow.backend.state import model_store
from winnow.backend.state.lineup import Plan, Suggestion
from winnow.backend.studio.client import LabelStudioError
from winnow.core.text import json_digest
from winnow.core.types import Document, Pick, Resources, Round
from winnow.formats.studio.tasks import read_untouched
from winnow.learning.learner import Lesson
from winnow.learning.queueing import arrange
from winnow.learning.team import Team
from winnow.selection.pools import distinct_texts, fitting
from winnow.settings import LSTM, Settings

logger = logging.getLogger(__name__)
_FEWEST_QUEUED = 10


@dataclass(frozen=True)
class Candidates:
    pool: Sequence[Document]  # without the evaluation tasks
    lessons: Sequence[Lesson]
    extent: list[int] | None  # the project's, if all that is left of it fits into one queue
    spared: Sequence[int] = ()  # those of the pool that Winnow hopes to label itself, which come last
    on_screens: Sequence[int] = ()


class QueueKeeper:
    def __init__(self, visit: Visit, labels: ProjectLabels) -> None:
        self._visit, self._manifest, self._settings, self._mirror = visit, visit.manifest, visit.settings, visit.mirror
        self._labels, self._form = labels, labels.form
        self.publisher = Publisher(visit, labels.form)
        self.ledger = Ledger(visit, labels)

    def count_annotations(self) -> None:
        self.ledger.count(bool(self.publisher.waiting()))

    def candidates(self) -> Candidates:
        self._labels.draw_evaluation()
        pool, standing = self._labels.pool(), self.standing()
        reserved = {*self._manifest.evaluation, *_audit_waiting(standing)}
        extent = self._mirror.extent() if len(pool) <= self._settings.queue_size else None
        pool = [example for example in pool if example.id not in reserved]
        on_screens = self.publisher.waiting()[: self.publisher.screens]
        return Candidates(pool, self._labels.lessons(), extent, standing.spared if standing else (), on_screens)

    def standing(self) -> Standing | None:
        return assess(self._visit, self._labels)

    def choose(self, team: Team, candidates: Candidates) -> Round:
        """Touches nothing of the project's, so that the queue can be refilled meanwhile."""
        size, spared = self._settings.queue_size, set(candidates.spared)
        text_of = {document.id: document.text for document in candidates.pool}
        pool = [document for document in candidates.pool if document.id not in spared]
        chosen = team.choose(candidates.lessons, pool, size, self._form, candidates.on_screens)
        last = [Pick(task, "uncertain") for task in candidates.spared if task in text_of]
        chosen = replace(chosen, picks=(*chosen.picks, *last[:size])[:size])
        tokens = min(control.kind.usual.queued_tokens for control in self._form.controls)
        affordable = fitting([text_of[pick.id] for pick in chosen.picks], tokens)
        return replace(chosen, picks=chosen.picks[: max(affordable, _FEWEST_QUEUED)])

    @property
    def is_finished(self) -> bool:
        """Whether nothing is left to queue, and the queue is empty."""
        extent, publisher = self._mirror.extent(), self.publisher
        is_last = self._manifest.queue.exhausted_at == extent
        return bool(is_last and self._labels.tasks and not publisher.planned() and not publisher.shared())

    def needs_refill(self) -> bool:
        queue, waiting = self._manifest.queue, self.publisher.planned()
        low = (
            len(waiting) <= queue.refill_at
            if queue.exhausted_at is None
            else queue.exhausted_at != self._mirror.extent()
        )
        return low or queue.attempt != _stage(self.standing()) or bool(self.publisher.outdated())

    def untrained_team(self) -> Team:
        """One that needs no file and no download: the last resort for keeping a queue filled."""
        settings = Settings(translator=LSTM, suggestions=self._settings.suggestions)
        return Team(self._form.problems, settings, Resources(self._visit.folder.features))

    def refill(self) -> None:
        """With the last good model or, if that cannot run, with none: the queue must not run dry."""
        if self._labels.has_outgrown_evaluation:  # the draw below hides that the score is no longer the pool's
            self._visit.folder.request_training()
        candidates, fallback = self.candidates(), self.untrained_team()
        try:
            saved = model_store.load_team(self._visit.folder, self._visit.progress)
            team = saved if saved is not None and saved.problems == self._form.problems else fallback
            self.publish(team, candidates, self.choose(team, candidates), self._manifest.learned)
        except LabelStudioError:
            raise
        except Exception as error:
            logger.warning("Project %d: refilling the queue without a model: %s", self._visit.id, error)
            self.publish(fallback, candidates, self.choose(fallback, candidates), ())

    def publish(self, team: Team, candidates: Candidates, chosen: Round, taught: Collection[int]) -> None:
        """`taught` are the tasks that the team has learned from."""
        self._visit.progress("Publishing the queue")
        synced_at = self._visit.client.clock
        self._labels.sync()  # people have gone on labelling meanwhile
        self.count_annotations()
        queue = self._manifest.queue
        exhausted_at = candidates.extent if len(chosen.picks) == len(candidates.pool) else None
        front, standing = self.publisher.front(), self.standing()
        wanted = [*front, *(pick.id for pick in chosen.picks), *self._manifest.evaluation]
        untouched = read_untouched(self._mirror.by_id(wanted), self._form).pool
        free = {example.id for example in distinct_texts(untouched, excluding=self._labels.annotated.labelled)}
        labelled, size = len(self._labels.annotated.labelled), self._settings.queue_size
        evaluation, is_last = self._manifest.evaluation, exhausted_at is not None
        picks = arrange(chosen, evaluation, queue.reasons, front, free, labelled, size, is_last)
        if is_last:
            copies = [Pick(task, "copy") for task in self._labels.copies() if task not in front]
            exhausted_at = exhausted_at if not copies or len(picks) + len(copies) <= size else None
            picks += copies[: max(size - len(picks), 0)]
        if audit := [Pick(task, "audit") for task in _audit_waiting(standing) if task not in front]:
            head = [*picks[: len(front)], *audit[:size]]
            taken = {pick.id for pick in head}
            exhausted_at = exhausted_at if len(audit) + len(picks) <= size else None
            picks = [*head, *(pick for pick in picks[: max(size - len(head), 0)] if pick.id not in taken)]
        plan = self._plan(team, picks, candidates.lessons, taught)
        plan.synced_at = synced_at.isoformat()
        self.publisher.publish(plan, self._basis(team))
        self.ledger.offer(picks)
        waiting = set(self.publisher.waiting())
        queue.reasons = {task: why for task, why in queue.reasons.items() if task in waiting}
        queue.reasons |= {pick.id: pick.reason for pick in picks}
        queue.exhausted_at, queue.kept_first, queue.attempt = exhausted_at, len(front), _stage(standing)
        queue.refill_at = min(len(self.publisher.planned()), size) // 2

    def _basis(self, team: Team) -> str:
        """When one of these changes, no earlier suggestion may stay, or none is worth keeping."""
        settings = self._settings.model_dump(exclude={"annotators", "retrain_every"})
        models = [fact for learner in team.learners for fact in (learner.trained, learner.suggests)]
        return json_digest([self._form.identity, settings, self._labels.known, *models, len(self._manifest.attempts)])

    def _plan(self, team: Team, picks: Sequence[Pick], lessons: Sequence[Lesson], taught: Collection[int]) -> Plan:
        form, labels, blind = self._form, self._labels, self._manifest.blind
        data = {task["id"]: task["data"] for task in self._mirror.by_id(pick.id for pick in picks)}
        documents = [form.document(task, own) for task, own in data.items() if task not in blind]
        memories = memories_of((own.annotated for own in labels.each), labels.tasks, form, self._settings)
        suggestions, knowledge = {task: Suggestion() for task in data}, [lesson.knowledge for lesson in lessons]
        for one, own in zip(documents, team.suggest(documents, knowledge, memories), strict=True):
            suggestions[one.id] = suggestion(form.write([p.answer for p in own], one, data[one.id]), one.text, form)
        imported, *more_imported = (
            {d.id: control.kind.to_plain(known.imported[d.text]) for d in view if d.text in known.imported}
            for place, (control, known) in enumerate(zip(form.controls, knowledge, strict=True))
            for view in [[document.read_by(place) for document in documents]]
        )
        return Plan(
            name=uuid.uuid4().hex[:8],
            suggestions=suggestions,
            blind=sorted(blind),
            doubted=[pick.id for pick in picks if pick.reason == "uncertain"],
            imported=imported,
            more_imported=more_imported,
            taught=sorted(taught) if any(learner.takes_updates for learner in team.learners) else None,
            screens=self.publisher.screens,
        )


def _audit_waiting(standing: Standing | None) -> list[int]:
    return standing.waiting if standing and standing.phase == "auditing" else []


def _stage(standing: Standing | None) -> str | None:
    """It changes when the queue must."""
    return f"{standing.attempt.number} {standing.phase}" if standing else None
