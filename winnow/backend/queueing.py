"""What goes into a project's queue, and when it needs more."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from winnow.backend import learners
from winnow.backend.client import LabelStudio, LabelStudioError
from winnow.backend.labels import ProjectLabels
from winnow.backend.offers import Offers
from winnow.backend.publishing import SAMPLING, Publisher
from winnow.backend.state import Manifest, ProjectFolder
from winnow.core import Example, Kind, Pick, Progress, Round, WinnowError
from winnow.evaluation import EVERY
from winnow.formats.results import marks, read_tasks, submitted_by_people, write_result
from winnow.rounds import Learner
from winnow.selection.pools import distinct_texts, fitting, weave
from winnow.settings import Settings
from winnow.text import excerpt

logger = logging.getLogger(__name__)
_UPCOMING = 10  # tasks that status shows
# Every queued text is translated whole, so the queue of a translation project is shorter.
DRAFTED_TOKENS, _FEWEST_DRAFTS = 1500, 10


@dataclass(frozen=True)
class Candidates:
    pool: Sequence[Example]  # without the evaluation tasks
    training: Sequence[Example]
    extent: list[int] | None  # the project's, if all that is left of it fits into one queue


class QueueKeeper:
    def __init__(
        self,
        client: LabelStudio,
        folder: ProjectFolder,
        manifest: Manifest,
        project: dict[str, Any],
        settings: Settings,
        labels: ProjectLabels,
        publisher: Publisher,
        progress: Progress,
    ) -> None:
        self._folder, self._manifest, self._project = folder, manifest, project
        self._layout, self._settings, self._progress = labels.layout, settings, progress
        self._labels, self._mirror, self._publisher = labels, labels.mirror, publisher
        self._client = client
        self.offers = Offers.read(folder)
        publisher.sampling_refused = self.offers.sampling_refused and project["sampling"] != SAMPLING

    def retake(self) -> None:
        """Label Studio drops the project's version when a backend is reconnected."""
        version = self._manifest.queue.version
        # Asking again for a mode that is refused would fire a webhook, and so another refresh, for ever.
        sampled = self._project["sampling"] == SAMPLING or self._publisher.sampling_refused
        if version and not (self._project["model_version"] == version and sampled):
            self._publisher.activate(version)

    def count_annotations(self) -> None:
        self.offers.count(self._labels.annotated.labelled, bool(self._publisher.waiting()), self._is_as_shown)
        self.offers.sampling_refused = self._publisher.sampling_refused
        self.offers.save(self._folder)

    def _is_as_shown(self, task: int) -> bool | None:
        """Whether a task's first annotation equals the prediction that was on the screen; None if that was empty."""
        first = min(submitted_by_people(self._labels.tasks[task]), key=lambda annotation: annotation["id"])
        rows = self._client.predictions.where(task=task) if first.get("parent_prediction") else []
        shown = marks({row["id"]: row["result"] for row in rows}[first.get("parent_prediction")], self._layout)
        return shown == marks(first["result"], self._layout) if shown else None

    def is_outdated(self) -> bool:
        return self.offers.is_outdated(self._labels.texts(self._publisher.waiting()))

    def summary(self) -> dict[str, Any]:
        def shown(tasks: Sequence[int]) -> list[dict[str, Any]]:
            return [{"task": task, "text": excerpt(text)} for task, text in self._labels.texts(tasks).items()]

        waiting, reasons, offers = self._publisher.waiting(), self._manifest.queue.reasons, self.offers
        upcoming = shown(waiting[:_UPCOMING])
        for entry in upcoming:
            task = str(entry["task"])
            entry |= {"reason": reasons.get(task), "alike": shown(offers.alike.get(task, []))}
        return {
            "waiting": waiting,
            "next": upcoming,
            "acceptance": offers.acceptance(),
            "sampling_refused": offers.sampling_refused,
            "bypassed": offers.queue_is_bypassed,
            "finished": self.is_finished,
            "kept_first": self._manifest.queue.kept_first,
        }

    def candidates(self) -> Candidates:
        self._labels.draw_evaluation(self._settings)
        pool, reserved = self._labels.pool(), set(self._manifest.evaluation)
        extent = self._mirror.extent() if len(pool) <= self._settings.queue_size else None
        return Candidates([example for example in pool if example.id not in reserved], self._labels.training(), extent)

    def choose(self, learner: Learner, candidates: Candidates) -> Round:
        """Touches nothing of the project's, so that the queue can be refilled meanwhile."""
        chosen = learner.choose(candidates.training, candidates.pool, self._settings.queue_size)
        if self._layout.problem.kind is Kind.TRANSLATION:
            text_of = {example.id: example.text for example in candidates.pool}
            affordable = fitting([text_of[pick.id] for pick in chosen.picks], DRAFTED_TOKENS)
            chosen = replace(chosen, picks=chosen.picks[: max(affordable, _FEWEST_DRAFTS)])
        return chosen

    @property
    def is_finished(self) -> bool:
        """Whether nothing is left to queue, and the queue is empty."""
        extent, publisher = self._mirror.extent(), self._publisher
        is_last = self._manifest.queue.exhausted_at == extent
        return bool(is_last and self._labels.tasks and not publisher.waiting() and not publisher.shared())

    def is_low(self) -> bool:
        queue = self._manifest.queue
        if queue.exhausted_at is not None:
            return queue.exhausted_at != self._mirror.extent()
        return len(self._publisher.waiting()) <= queue.refill_at

    def refill(self) -> None:
        """With the last good model or, if that cannot run, with none: the queue must not run dry."""
        fallback, candidates = learners.untrained_learner(self._folder, self._layout.problem), self.candidates()
        try:
            saved = learners.load_learner(self._folder, self._progress)
            learner = saved if saved is not None and saved.problem == self._layout.problem else fallback
            self.publish(learner, candidates, self.choose(learner, candidates))
        except LabelStudioError:
            raise
        except Exception as error:
            logger.warning("Project %d: refilling the queue without a model: %s", self._folder.id, error)
            self.publish(fallback, candidates, self.choose(fallback, candidates))

    def publish(self, learner: Learner, candidates: Candidates, chosen: Round) -> None:
        self._progress("Publishing the queue")
        self._labels.sync()  # people have gone on labelling meanwhile
        self.count_annotations()
        if self._publisher.failed_before:  # or each try would leave another version behind
            self.clean_up()
        queue, exhausted_at = (
            self._manifest.queue,
            candidates.extent if len(chosen.picks) == len(candidates.pool) else None,
        )
        front, back = self._publisher.around()
        wanted = [*front, *(pick.id for pick in chosen.picks), *self._manifest.evaluation]
        untouched = read_tasks(self._mirror.by_id(wanted), self._layout).pool
        free = {example.id for example in distinct_texts(untouched, excluding=self._labels.annotated.labelled)}
        labelled, size = len(self._labels.annotated.labelled), self._settings.queue_size
        picks = _arrange(self._manifest, chosen, front, back, free, labelled, size, exhausted_at is not None)
        data = {task["id"]: task["data"] for task in self._mirror.by_id(pick.id for pick in picks)}
        # A second annotator would be shown what the model learned from the first.
        blind = {*self._manifest.evaluation, *(example.id for example in self._labels.annotated.labelled)}
        texts = {pick.id: self._layout.text_of(data[pick.id]) for pick in picks if pick.id not in blind}
        answers = {task: p.answer for task, p in zip(texts, learner.suggest(list(texts.values())), strict=True)}
        results = {task: write_result(answers[task], text, self._layout, data[task]) for task, text in texts.items()}
        shown = answers if self._project.get("show_collab_predictions", True) else {}
        if picks and not self._publisher.publish(picks, results):
            if not self._publisher.publish(picks, {}):
                raise WinnowError("Label Studio dropped rows of the queue. Winnow will try again.")
            logger.warning(
                "Project %d: Label Studio refused the suggestions, so only the order applies", self._folder.id
            )
            shown = {}
        self.offers.publish(picks, texts, shown, self._mirror.extent()[1])
        self.offers.save(self._folder)
        queue.exhausted_at, queue.kept_first = exhausted_at, len(front)
        queue.refill_at = min(len(self._publisher.waiting()), self._settings.queue_size) // 2
        self._folder.save(self._manifest)

    def clean_up(self) -> None:
        if self._mirror.complete:  # a task that is not read yet would seem deleted, and lose its row
            self._publisher.clean_up()


def _arrange(
    manifest: Manifest,
    chosen: Round,
    front: Sequence[int],
    back: Sequence[int],
    free: Collection[int],
    labelled: int,
    size: int,
    is_last: bool,
) -> list[Pick]:
    """`front`, then the picks with an evaluation task in every tenth place, then `back`.

    Places are counted from the project's first annotation, so the share holds however often the
    queue is replaced.
    """
    wanted = set(free) - set(front)
    fresh = [pick for pick in chosen.picks if pick.id in wanted]
    evaluation = [Pick(task, "evaluation") for task in manifest.evaluation if task in wanted]
    if fresh and len(chosen.picks) < size:  # a short queue must not end in a run of evaluation tasks
        size = max(len(fresh) * EVERY // (EVERY - 1) + 1, size * is_last)
    first = (-1 - labelled - len(front)) % EVERY
    middle = weave(fresh, evaluation, EVERY, first)[:size]
    reasons = manifest.queue.reasons | {str(pick.id): pick.reason for pick in middle}
    order = dict.fromkeys([*front, *(pick.id for pick in middle), *back])
    alike = {pick.id: pick.alike for pick in chosen.picks}
    return [Pick(task, reasons[str(task)], alike.get(task, ())) for task in order]
