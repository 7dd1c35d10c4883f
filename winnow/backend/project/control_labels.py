"""What one of a project's controls has been told."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from winnow.backend.project.knowledge import project_knowledge
from winnow.backend.project.visit import Visit
from winnow.backend.state.records import Findings
from winnow.backend.studio.predictions import PredictionMirror
from winnow.core.knowledge import Knowledge
from winnow.core.text import json_digest
from winnow.core.types import Label
from winnow.formats.studio.forms import Form
from winnow.formats.studio.imported import Imported
from winnow.formats.studio.sources import Json
from winnow.formats.studio.tasks import Annotated, is_mostly_blank
from winnow.learning.learner import Lesson
from winnow.quality import evaluation
from winnow.teachers.phrases import Phrases


class ControlLabels:
    def __init__(self, visit: Visit, form: Form, place: int, predictions: PredictionMirror) -> None:
        self._visit, self._manifest, self._predictions = visit, visit.manifest, predictions
        self.place, self.control, self._is_alone = place, form.controls[place], len(form.controls) == 1
        # Names, descriptions and terms. Unlike `knowledge`, these cost nothing to look at.
        self.given = project_knowledge(visit, self.control, form.vocabulary)
        self.imported: Imported | None = None  # known once `knowledge` has been asked for

    def take(self, tasks: Mapping[int, Json], annotated: Annotated, phrases: Phrases) -> None:
        self.tasks, self.annotated, self.phrases = tasks, annotated, phrases
        auditing = {task for attempt in self._manifest.attempts[-1:] if not attempt.closed for task in attempt.audit}
        self._learnable = [label for label in annotated.labelled if label.id not in auditing]
        self.answered, plain = [*self._learnable, *phrases.answered], self.control.kind.to_plain
        # Task ids are unique across projects, so phrases and documents can share one mapping.
        said = [(x, plain(x.answer)) for x in self._learnable] + [(x, list(x.answer)) for x in phrases.answered]
        self.digests = {label.id: json_digest([label.text, answer])[:12] for label, answer in said}

    @property
    def findings(self) -> Findings:
        first = self._visit.state.findings
        return first.others.setdefault(self.control.name, Findings()) if self.place else first

    @property
    def audited(self) -> set[int]:
        """Telling people which of these Winnow doubts would bend the audit its way."""
        return {task for attempt in self._manifest.attempts[-1:] if not attempt.void for task in attempt.audit}

    def training(self) -> list[Label]:
        """What a round may learn from: no running audit, no evaluation task and no copy of one."""
        reserved = {text.strip() for text in self.texts(self._manifest.evaluation).values()}
        return [example for example in self._learnable if example.text.strip() not in reserved]

    def evaluation(self) -> list[Label]:
        early = set(self._manifest.draw.early if self._manifest.draw else ())
        measured = set(evaluation.measured(self._manifest.evaluation, early, self.tasks))
        return [example for example in self.annotated.labelled if example.id in measured]

    def texts(self, tasks: Collection[int]) -> dict[int, str]:
        """In the order given, without the tasks that no longer exist."""
        return {task["id"]: self.control.source.text_of(task["data"]) for task in self._visit.mirror.by_id(tasks)}

    @property
    def knowledge(self) -> Knowledge:
        """With the predictions of the evaluation tasks too."""
        return replace(self.given.knowledge, imported=self.read_imported().answers)

    def read_imported(self) -> Imported:
        """Once for all the steps of a refresh, and only if one needs them: there may be one for every task."""
        if self.imported is None:
            self.imported = self._predictions.answers(self.control, self.place)
        return self.imported

    def lesson(self) -> Lesson:
        is_optional = not self._is_alone and is_mostly_blank(self.annotated, self.tasks.values())
        teachers = self.control.kind.phrase_teachers(self.phrases, self._visit.settings)
        return Lesson(self.training(), teachers, self.knowledge, is_optional)
