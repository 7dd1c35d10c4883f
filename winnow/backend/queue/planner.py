"""What goes into a project's queue, and when it needs more."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from winnow.backend.autolabel.standing import Standing, assess
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit
from winnow.backend.queue.ledger import Ledger
from winnow.backend.queue.publisher import Publisher
from winnow.backend.state import model_store
from winnow.backend.studio.client import LabelStudioError
from winnow.core.types import Document, Pick, Resources, Round, WinnowError
from winnow.formats.studio.results import write_result
from winnow.formats.studio.tasks import read_tasks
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
    lesson: Lesson
    extent: list[int] | None  # the project's, if all that is left of it fits into one queue
    spared: Sequence[int] = ()  # those of the pool that Winnow hopes to label itself, which come last


class QueueKeeper:
    def __init__(self, visit: Visit, labels: ProjectLabels) -> None:
        self._visit, self._manifest, self._settings, self._mirror = visit, visit.manifest, visit.settings, visit.mirror
        self._labels, self._control = labels, labels.control
        self.publisher = Publisher(visit, visit.settings.annotators)
        self.ledger = Ledger(visit.state.offers, visit.client, labels)

    def count_annotations(self) -> None:
        self.ledger.count(bool(self.publisher.waiting()))

    def candidates(self) -> Candidates:
        self._labels.draw_evaluation()
        pool, standing = self._labels.pool(), self.standing()
        reserved = {*self._manifest.evaluation, *_audit_waiting(standing)}
        extent = self._mirror.extent() if len(pool) <= self._settings.queue_size else None
        pool = [example for example in pool if example.id not in reserved]
        return Candidates(pool, self._labels.lesson(), extent, standing.spared if standing else ())

    def standing(self) -> Standing | None:
        return assess(self._visit, self._labels)

    def choose(self, team: Team, candidates: Candidates) -> Round:
        """Touches nothing of the project's, so that the queue can be refilled meanwhile."""
        size, spared = self._settings.queue_size, set(candidates.spared)
        text_of = {document.id: document.text for document in candidates.pool}
        chosen = team.selector.choose(candidates.lesson, [d for d in candidates.pool if d.id not in spared], size)
        last = [Pick(task, "uncertain") for task in candidates.spared if task in text_of]
        chosen = replace(chosen, picks=(*chosen.picks, *last[:size])[:size])
        affordable = fitting([text_of[pick.id] for pick in chosen.picks], self._control.kind.usual.queued_tokens)
        return replace(chosen, picks=chosen.picks[: max(affordable, _FEWEST_QUEUED)])

    @property
    def is_finished(self) -> bool:
        """Whether nothing is left to queue, and the queue is empty."""
        extent, publisher = self._mirror.extent(), self.publisher
        is_last = self._manifest.queue.exhausted_at == extent
        return bool(is_last and self._labels.tasks and not publisher.waiting() and not publisher.shared())

    def needs_refill(self) -> bool:
        queue, waiting = self._manifest.queue, self.publisher.waiting()
        low = (
            len(waiting) <= queue.refill_at
            if queue.exhausted_at is None
            else queue.exhausted_at != self._mirror.extent()
        )
        return low or queue.attempt != _stage(self.standing()) or self.ledger.is_outdated(waiting)

    def untrained_team(self) -> Team:
        """One that needs no file and no download: the last resort for keeping a queue filled."""
        settings = Settings(translator=LSTM, suggestions=self._settings.suggestions)
        return Team([self._control.problem], settings, Resources(self._visit.folder.features))

    def refill(self) -> None:
        """With the last good model or, if that cannot run, with none: the queue must not run dry."""
        if self._labels.has_outgrown_evaluation:  # the draw below hides that the score is no longer the pool's
            self._visit.folder.request_training()
        candidates, fallback = self.candidates(), self.untrained_team()
        try:
            saved = model_store.load_team(self._visit.folder, self._visit.progress)
            team = saved if saved is not None and saved.lead.problem == self._control.problem else fallback
            self.publish(team, candidates, self.choose(team, candidates))
        except LabelStudioError:
            raise
        except Exception as error:
            logger.warning("Project %d: refilling the queue without a model: %s", self._visit.id, error)
            self.publish(fallback, candidates, self.choose(fallback, candidates))

    def publish(self, team: Team, candidates: Candidates, chosen: Round) -> None:
        self._visit.progress("Publishing the queue")
        self._labels.sync()  # people have gone on labelling meanwhile
        self.count_annotations()
        if self.publisher.failed_before:  # or each try would leave another version behind
            self.publisher.clean_up()
        queue = self._manifest.queue
        exhausted_at = candidates.extent if len(chosen.picks) == len(candidates.pool) else None
        (front, back), standing = self.publisher.around(), self.standing()
        wanted = [*front, *(pick.id for pick in chosen.picks), *self._manifest.evaluation]
        untouched = read_tasks(self._mirror.by_id(wanted), self._control).pool
        free = {example.id for example in distinct_texts(untouched, excluding=self._labels.annotated.labelled)}
        labelled, size = len(self._labels.annotated.labelled), self._settings.queue_size
        evaluation, is_last = self._manifest.evaluation, exhausted_at is not None
        picks = arrange(chosen, evaluation, queue.reasons, (front, back), free, labelled, size, is_last)
        if audit := [Pick(task, "audit") for task in _audit_waiting(standing) if task not in front]:
            head = [*(pick for pick in picks if pick.id in front), *audit[:size]]
            taken = {pick.id for pick in head}
            rest = [pick for place, pick in enumerate(picks, len(head)) if place < size or pick.id in back]
            exhausted_at = exhausted_at if len(audit) + len(picks) <= size else None
            picks = [*head, *(pick for pick in rest if pick.id not in taken)]
        data = {task["id"]: task["data"] for task in self._mirror.by_id(pick.id for pick in picks)}
        # A second annotator would be shown what the model learned from the first.
        blind = {*self._manifest.blind, *(example.id for example in self._labels.annotated.labelled)}
        texts = {pick.id: self._control.source.text_of(data[pick.id]) for pick in picks if pick.id not in blind}
        suggested = team.lead.suggest(list(texts.values()), candidates.lesson.knowledge)
        answers = {task: suggestion.answer for task, suggestion in zip(texts, suggested, strict=True)}
        results = {task: write_result(answers[task], text, self._control, data[task]) for task, text in texts.items()}
        shown = answers if self._visit.prelabelling else {}
        if picks and not self.publisher.publish(picks, results):
            if not self.publisher.publish(picks, {}):
                raise WinnowError("Label Studio dropped rows of the queue. Winnow will try again.")
            logger.warning(
                "Project %d: Label Studio refused the suggestions, so only the order applies", self._visit.id
            )
            shown = {}
        self.ledger.offer(picks, texts, shown)
        queue.exhausted_at, queue.kept_first, queue.attempt = exhausted_at, len(front), _stage(standing)
        queue.refill_at = min(len(self.publisher.waiting()), self._settings.queue_size) // 2
        if len(audit) > size:  # the rest of it must come before anything that stands behind it
            queue.refill_at = len(self.publisher.waiting()) - size // 2


def _audit_waiting(standing: Standing | None) -> list[int]:
    return standing.waiting if standing and standing.phase == "auditing" else []


def _stage(standing: Standing | None) -> str | None:
    """It changes when the queue must."""
    return f"{standing.attempt.number} {standing.phase}" if standing else None
