"""What people have told a project so far, sorted for a round."""

from collections.abc import Iterable
from dataclasses import replace

from winnow.backend.project.knowledge import project_knowledge
from winnow.backend.project.phrase_project import PhraseProject
from winnow.backend.project.visit import Visit
from winnow.backend.state.lineup import Lineup
from winnow.backend.state.records import Draw
from winnow.backend.studio.predictions import PredictionMirror
from winnow.backend.studio.url_texts import UrlTexts
from winnow.core.knowledge import Knowledge
from winnow.core.text import json_digest
from winnow.core.types import Document, Label
from winnow.formats.studio.authors import is_copy
from winnow.formats.studio.config import served_control
from winnow.formats.studio.controls import Control
from winnow.formats.studio.imported import Imported
from winnow.formats.studio.marks import began_as_winnows
from winnow.formats.studio.tasks import COPIED, NOT_ASKED, read_tasks
from winnow.learning.learner import Lesson
from winnow.quality import evaluation
from winnow.selection.pools import distinct_texts
from winnow.teachers.self_training import teachers_from

_OUTGROWN = 1.25  # a pool that has grown so much needs a round at once, for its new evaluation tasks


class ProjectLabels:
    def __init__(self, visit: Visit, control: Control | None = None, hurry: bool = False) -> None:
        """In a `hurry`, the pool may be only the start of a large one. The labels are always complete."""
        self._visit, self._manifest, self.mirror, self._hurry = visit, visit.manifest, visit.mirror, hurry
        self.url_texts = UrlTexts(visit.environment, visit.client, visit.folder.path)
        self.without_text: dict[str, list[int]] | None = None  # known once the pool has been read
        changed = self.mirror.sync(hurry, occasion=json_digest([visit.project["label_config"], visit.request]))
        if not changed and self.mirror.complete:  # while people submit, the counts always differ
            self.mirror.audit()
        self.predictions = PredictionMirror(
            visit.folder.path, visit.id, visit.client, self.mirror, visit.settings.prelabels
        )
        if self.predictions.sync() and self.mirror.complete:  # they may have come with tasks that are newer still
            self.mirror.sync(hurry)
        self.imported: Imported | None = None  # known once `knowledge` has been asked for
        control = control or served_control(visit.project["label_config"], visit.settings)
        self.control = control.fetching(self.url_texts)
        if control.has_open_labels:
            untouched = self.mirror.tasks(False) if control.label_field else []
            self.control = self.control.with_labels_of([*self.mirror.tasks(True), *untouched])
        # Names, descriptions and terms. Unlike `knowledge`, these cost nothing to look at.
        self.given = project_knowledge(visit, self.control)
        self._phrase_project = PhraseProject(visit, self.control)
        self._read(changed=True)

    def sync(self) -> None:
        self._read(self.mirror.sync(self._hurry))

    def _read(self, changed: bool) -> None:
        if changed:
            self.tasks = {task["id"]: task for task in self.mirror.tasks(annotated=True)}
            self._remember_copies()
            self.annotated = read_tasks(self.tasks.values(), self.control)
            self._pool: list[Document] | None = None
        self.phrases = self._phrase_project.read()
        auditing = {task for attempt in self._manifest.attempts[-1:] if not attempt.closed for task in attempt.audit}
        self._learnable = [label for label in self.annotated.labelled if label.id not in auditing]
        self.answered, plain = [*self._learnable, *self.phrases.answered], self.control.kind.to_plain
        # Task ids are unique across projects, so phrases and documents can share one mapping.
        self.digests = {label.id: json_digest([label.text, plain(label.answer)])[:12] for label in self.answered}

    def _remember_copies(self) -> None:
        """Deleting an old queue erases the link from a bulk copy to its prediction."""
        parents, copies = {(task, copy): parent for task, copy, parent in self._manifest.copies}, []
        for number, task in self.tasks.items():
            for annotation in task["annotations"]:
                if parent := parents.get((number, annotation["id"])):
                    annotation["parent_prediction"] = parent
                if is_copy(annotation, task) and annotation["parent_prediction"]:
                    copies.append((number, annotation["id"], annotation["parent_prediction"]))
        self._manifest.copies = copies

    @property
    def until_round(self) -> int:
        return max(0, self._visit.settings.retrain_every - len(self.digests.keys() - self._manifest.learned.keys()))

    def training(self) -> list[Label]:
        """What a round may learn from: no running audit, no evaluation task and no copy of one."""
        reserved = self._evaluation_texts()
        return [example for example in self._learnable if example.text.strip() not in reserved]

    def evaluation(self) -> list[Label]:
        early = set(self._manifest.draw.early if self._manifest.draw else ())
        measured = set(evaluation.measured(self._manifest.evaluation, early, self.tasks))
        return [example for example in self.annotated.labelled if example.id in measured]

    @property
    def audited(self) -> set[int]:
        """Telling people which of these Winnow doubts would bend the audit its way."""
        return {task for attempt in self._manifest.attempts[-1:] if not attempt.void for task in attempt.audit}

    def corrections(self) -> list[Label]:
        """Winnow's annotations that a person has saved since."""
        return [x for x in self.annotated.labelled if any(map(began_as_winnows, self.tasks[x.id]["annotations"]))]

    def draw_evaluation(self) -> None:
        """Give tasks that are new their share of the evaluation tasks, before a round picks the hard ones out."""
        manifest, settings, pool = self._manifest, self._visit.settings, self.pool()
        most, newest = settings.evaluation_size, self.mirror.extent()[1]
        if not self.mirror.complete or self.url_texts.pending:  # or the draw would favour the first tasks
            return
        notes, answered = self.annotated.notes, {label.id for label in self.annotated.labelled}
        spent = {*notes.get(NOT_ASKED, ()), *notes.get(COPIED, ())} - answered  # nobody will be asked about them now
        renew = not spent.isdisjoint(manifest.evaluation)
        sample = manifest.evaluation = [task for task in self.mirror.states(manifest.evaluation) if task not in spent]
        tasks = sorted([*self.tasks, *(example.id for example in pool)])
        known = evaluation.drawn_from(sample, sorted({*tasks, *sample}))
        draw = manifest.draw or Draw(newest=max(known, default=0), covered=len(known), most=most)
        # A task that has been queued may be on a screen with its suggestion.
        lineup = self._visit.folder.read(Lineup)
        taken = {*sample, *self.audited, *lineup.rows, *lineup.order, *lineup.former}
        free = [example for example in pool if example.id not in taken]
        new, old = [e for e in free if e.id > draw.newest], [e for e in free if e.id <= draw.newest]
        # Deleted tasks are stood for no longer.
        covered = min(draw.covered, sum(task <= draw.newest for task in tasks))
        # Their texts could not be read at the draw, or the import that had most of the sample has been deleted.
        if _OUTGROWN * len(sample) < min(most, len(old) // evaluation.EVERY):
            renew, covered = True, max(covered, len(old))
        if renew or most > draw.most:  # nothing is left to add from but what the rounds have passed over
            sample = [*sample, *evaluation.redraw([], 0, old, most, settings.seed)[len(sample) :]]
        if new or renew or most != draw.most:
            manifest.evaluation = evaluation.redraw(sample, covered, new, most, settings.seed)
        early = [task for task in manifest.evaluation if task in self.tasks] if new else draw.early
        manifest.draw = Draw(newest=newest, covered=covered + len(new), most=most, early=early)

    @property
    def has_outgrown_evaluation(self) -> bool:
        draw = self._manifest.draw
        if draw is None or not self._manifest.evaluation or self.url_texts.pending or not self.mirror.complete:
            return False
        return self.mirror.count_after(draw.newest) > (_OUTGROWN - 1) * draw.covered

    def pool(self) -> list[Document]:
        """The tasks that may be queued."""
        if self._pool is None:
            untouched = read_tasks(self.mirror.tasks(annotated=False), self.control)
            self.without_text = untouched.notes
            own = set(self.annotated.by_winnow)
            set_aside = [other for other in self.annotated.set_aside if other not in own]
            self._pool = distinct_texts(untouched.pool, excluding=[*self.annotated.labelled, *set_aside])
        return self._pool

    def copies(self) -> list[int]:
        """The untouched tasks whose text is that of one that is labelled, or in the pool."""
        pool, untouched = self.pool(), read_tasks(self.mirror.tasks(annotated=False), self.control).pool
        known = {own.text.strip() for own in [*pool, *(label.document for label in self.annotated.labelled)]}
        originals = {document.id for document in pool}
        return [own.id for own in untouched if own.id not in originals and own.text.strip() in known]

    def texts(self, tasks: Iterable[int]) -> dict[int, str]:
        """In the order given, without the tasks that no longer exist."""
        return {task["id"]: self.control.source.text_of(task["data"]) for task in self.mirror.by_id(tasks)}

    @property
    def knowledge(self) -> Knowledge:
        """With the predictions of the evaluation tasks too."""
        return replace(self.given.knowledge, imported=self.read_imported().answers)

    def read_imported(self) -> Imported:
        """Once for all the steps of a refresh, and only if one needs them: there may be one for every task."""
        if self.imported is None:
            self.imported = self.predictions.answers(self.control)
        return self.imported

    def lesson(self) -> Lesson:
        return Lesson(self.training(), teachers_from(self.phrases), self.knowledge)

    def teachable(self) -> list[Document]:
        """The pool that a model may learn from."""
        reserved = self._evaluation_texts()
        texts = distinct_texts([*self.pool(), *self.annotated.by_winnow], excluding=self.annotated.labelled)
        return [document for document in texts if document.text.strip() not in reserved]

    def find_phrases(self) -> None:
        if self._manifest.phrase_project is None and self._phrase_project.find():
            self.sync()

    def add_phrases(self, count: int) -> int:
        added = self._phrase_project.add(self.training(), self.teachable(), self.phrases, count)
        self.sync()
        return added

    def _evaluation_texts(self) -> set[str]:
        return {text.strip() for text in self.texts(self._manifest.evaluation).values()}
