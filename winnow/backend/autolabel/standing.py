"""Where the last attempt stands. It is worked out anew from the tasks as they are, so an edit counts at once."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from winnow.backend.autolabel import obstacles
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit
from winnow.backend.state.attempts import Attempt, StoredAnswers
from winnow.backend.state.lineup import Lineup
from winnow.backend.state.records import IN_FLIGHT
from winnow.core.text import text_digest
from winnow.core.types import Answer, Unusable
from winnow.formats.studio.authors import submitted_by_people
from winnow.formats.studio.sources import Json
from winnow.quality.audit import Offer, largest_offer

Phase = Literal["auditing", "ready", "refused", "applied"]
_TEXTS_A_SECOND = 2000  # a large pool's texts are compared less often, but always before an offer is used
_REFUSAL_LASTS = 20  # labels, and a quarter more than there were
_NO_ANSWERS = StoredAnswers(tasks=[], texts=[], confidences=[], answers=[], population=0)


def config_digest(config: str) -> str:
    return text_digest("".join(config.split()))


@dataclass(frozen=True)
class Standing:
    attempt: Attempt
    stored: StoredAnswers
    verdicts: dict[int, bool]  # whether each audit task that is done counts as wrong
    untouched: frozenset[int]  # tasks, without those that are blind or may be open
    written: frozenset[int]  # tasks that have Winnow's annotation and nobody else's
    obstacle: str | None  # what forbids any offer

    @property
    def waiting(self) -> list[int]:
        return [task for task in self.attempt.audit if task not in self.verdicts]

    @cached_property
    def offer(self) -> Offer:
        """While tasks are `waiting`, the best that can come of the audit."""
        if self.obstacle:
            return Offer(0, 0, 0)
        tasks = self.stored.tasks[: self.stored.population]
        wrong = np.isin(tasks, [task for task, is_wrong in self.verdicts.items() if is_wrong])
        return largest_offer(wrong, np.isin(tasks, list(self._free)), self.attempt.ceilings, self.attempt.error)

    @property
    def phase(self) -> Phase:
        if self.attempt.applied and self.places_written:
            return "applied"
        return "refused" if not self.offer.tasks else "auditing" if self.waiting else "ready"

    @cached_property
    def places(self) -> list[int]:
        """Those of the offer's tasks in the stored answers."""
        if self.phase != "ready":
            return self.places_written if self.phase == "applied" else []
        return [place for place, task in enumerate(self.stored.tasks[: self.offer.reach]) if task in self._free]

    @cached_property
    def places_written(self) -> list[int]:
        return [place for place, task in enumerate(self.stored.tasks) if task in self.written]

    @property
    def most_wrong_applied(self) -> int | None:
        """By the audit's answers as they are now. One that has been deleted counts as wrong."""
        inside = set(self.attempt.audit).intersection(self.stored.tasks[: self.attempt.reach])
        wrong, ceilings = sum(self.verdicts.get(task, True) for task in inside), self.attempt.ceilings
        return ceilings[wrong] if wrong < len(ceilings) else None

    @property
    def spared(self) -> list[int]:
        """The open tasks that people should get last, in the order in which they should."""
        reach = {"auditing": self.attempt.expected, "ready": self.offer.reach}.get(self.phase, 0)
        return [task for task in reversed(self.stored.tasks[:reach]) if task in self._free and task in self.untouched]

    def at(self, error: float) -> "Standing":
        """The audit bounds a count, so the same one answers for any share."""
        return replace(self, attempt=self.attempt.model_copy(update={"error": error}))

    def without(self, tasks: Collection[int]) -> "Standing":
        return replace(self, untouched=self.untouched.difference(tasks))

    @cached_property
    def _free(self) -> frozenset[int]:
        return (self.untouched | self.written).difference(self.attempt.audit)


def assess(visit: Visit, labels: ProjectLabels, thorough: bool = False) -> Standing | None:
    """None before the first attempt. It notes in the attempt what could not be found out later."""
    manifest = visit.manifest
    if manifest.refusal and len(labels.annotated.labelled) >= 1.25 * manifest.refusal.labels + _REFUSAL_LASTS:
        manifest.refusal = None
    if not manifest.attempts:
        return None
    attempt, untouched = manifest.attempts[-1], frozenset(visit.mirror.untouched())
    order = visit.folder.read(Lineup).order
    head = [task for task in order if task in untouched][: manifest.queue.kept_first + IN_FLIGHT]
    attempt.exposed = sorted(untouched.intersection([*attempt.exposed, *head]))
    stored = visit.folder.stored_answers(attempt.number)
    attempt.void = attempt.void or _why_void(visit, labels, attempt, stored, thorough)
    stored = stored or _NO_ANSWERS
    standing = Standing(
        attempt,
        stored,
        {} if attempt.void else _verdicts(visit, labels, attempt, stored),
        untouched.difference(attempt.exposed, manifest.evaluation),
        frozenset(label.id for label in labels.annotated.by_winnow),
        attempt.void or obstacles.other_controls(labels),
    )
    attempt.closed |= standing.phase != "auditing"
    if attempt.applied:
        attempt.most_wrong = standing.most_wrong_applied
    return standing


def _why_void(
    visit: Visit, labels: ProjectLabels, attempt: Attempt, stored: StoredAnswers | None, thorough: bool
) -> str | None:
    if stored is None:
        return "The file with Winnow's stored answers is missing or damaged."
    if attempt.config != config_digest(visit.project["label_config"]) or attempt.control != ",".join(labels.form.names):
        return "The labeling config, or the control that Winnow serves, has changed since the audit began."
    if not thorough and time.time() < attempt.texts_checked_at + len(stored.tasks) // _TEXTS_A_SECOND:
        return None
    if len(stored.tasks) >= _TEXTS_A_SECOND:
        attempt.texts_checked_at = time.time()
    texts = labels.texts(stored.tasks[: stored.population])
    for task, known in zip(stored.tasks, stored.texts, strict=True):
        is_unfetched = labels.form.by_url and not texts.get(task)
        if task in texts and not is_unfetched and text_digest(texts[task]) != known:
            return f"The text of task {task} has changed since the audit began."
    return None


def _verdicts(visit: Visit, labels: ProjectLabels, attempt: Attempt, stored: StoredAnswers) -> dict[int, bool]:
    """Whatever keeps a task from bearing Winnow out counts against it. So people cannot choose what is measured."""
    audit, existing = set(attempt.audit), visit.mirror.states(attempt.audit)
    answers = {task: answer for task, answer in zip(stored.tasks, stored.answers, strict=True) if task in audit}
    verdicts = dict.fromkeys(audit - existing.keys() if visit.mirror.complete else (), True)
    for number in audit & labels.tasks.keys():
        task, own = labels.tasks[number], labels.form.from_plain(answers[number])
        first = min(task["annotations"], key=lambda annotation: annotation["id"])
        verdicts[number] = (
            first not in submitted_by_people(task)
            or _was_aided(visit, labels, attempt, number, first)
            or not _says(first, task, own, labels)
        )
    return verdicts


def _was_aided(visit: Visit, labels: ProjectLabels, attempt: Attempt, task: int, annotation: Json) -> bool:
    if annotation["id"] not in attempt.aided:  # now, since the link goes when the prediction does
        parent = annotation["parent_prediction"]
        rows = visit.client.predictions.where(task=task) if parent else []
        regions = [region for region in annotation["result"] or [] if isinstance(region, dict)]
        attempt.aided[annotation["id"]] = any(
            row["id"] == parent and labels.form.said(row["result"]) for row in rows
        ) or any(str(region.get("origin")).startswith("prediction") for region in regions)
    return attempt.aided[annotation["id"]]


def _says(annotation: Json, task: Json, answer: Answer, labels: ProjectLabels) -> bool:
    """Just that: a part that Winnow cannot learn, such as a span inside another, is one that it lacks."""
    document, left_out = labels.form.document(task["id"], task["data"]), set[str]()
    try:
        theirs = labels.form.joined(labels.form.read(annotation["result"] or [], document, left_out))
    except Unusable:
        return False
    return set(theirs) == set(answer) and not left_out
