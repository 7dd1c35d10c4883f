"""What people have told a project so far, sorted for a round."""

from collections.abc import Iterable

from winnow.backend.project.control_labels import ControlLabels
from winnow.backend.project.phrase_project import PhraseProject
from winnow.backend.project.serving import project_form
from winnow.backend.project.visit import Visit
from winnow.backend.state import model_store
from winnow.backend.state.lineup import Lineup
from winnow.backend.state.records import Draw
from winnow.backend.studio.predictions import PredictionMirror
from winnow.backend.studio.url_texts import UrlTexts
from winnow.core.text import json_digest
from winnow.core.types import Document, Label
from winnow.formats.studio.authors import is_copy
from winnow.formats.studio.forms import Form
from winnow.formats.studio.marks import began_as_winnows
from winnow.formats.studio.tasks import COPIED, NOT_ASKED, read_for_all, read_untouched, together
from winnow.learning.learner import Lesson
from winnow.quality import evaluation
from winnow.selection.pools import distinct_texts
from winnow.teachers.phrases import Phrases

_OUTGROWN = 1.25  # a pool that has grown so much needs a round at once, for its new evaluation tasks


class ProjectLabels:
    """Its documents and labels are those of all the controls together. `each` has one control's."""

    def __init__(self, visit: Visit, form: Form | None = None, hurry: bool = False) -> None:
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
        form = form or project_form(visit.folder, visit.project["label_config"], visit.settings)
        self.form = form.fetching(self.url_texts)
        if form.has_open_labels:
            untouched = self.mirror.tasks(False) if form.vocabulary.label_field else []
            self.form = self.form.with_labels_of([*self.mirror.tasks(True), *untouched])
        self.each = [ControlLabels(visit, self.form, place, self.predictions) for place in range(len(form.controls))]
        self.first = self.each[0]
        self._phrase_project = PhraseProject(visit, self.form)
        self._read(changed=True)

    @property
    def phrased(self) -> ControlLabels:
        return next(own for own in self.each if own.control is self._phrase_project.control)

    def sync(self) -> None:
        self._read(self.mirror.sync(self._hurry))

    def _read(self, changed: bool) -> None:
        if changed:
            self.tasks = {task["id"]: task for task in self.mirror.tasks(annotated=True)}
            self._remember_copies()
            self._annotated = read_for_all(self.tasks.values(), self.form)
            self.annotated = together(self.form, self._annotated)
            self._pool: list[Document] | None = None
        self.phrases = self._phrase_project.read()
        for own, annotated in zip(self.each, self._annotated, strict=True):
            own.take(self.tasks, annotated, self.phrases if own is self.phrased else Phrases(own.control.labels))
        tasks = dict.fromkeys(task for own in self.each for task in own.digests)
        self.digests = {task: ".".join(own.digests.get(task, "") for own in self.each) for task in tasks}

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

    @property
    def known(self) -> tuple[str | None, str | None]:
        """Digests of the names, descriptions and terms, and of the imported predictions."""
        given = [own.given.digest for own in self.each]
        return given[0] if len(given) == 1 else json_digest(given), self.predictions.digest

    def lessons(self) -> list[Lesson]:
        return [own.lesson() for own in self.each]

    def training(self) -> list[Label]:
        """The tasks that some control learns from."""
        return self._among(own.training() for own in self.each)

    def evaluation(self) -> list[Label]:
        return self._among(own.evaluation() for own in self.each)

    def whole(self, labels: Iterable[Label]) -> list[Label]:
        """Without those from before a control that people now answer was added."""
        early = {task for own in self.each if own.annotated.labelled for task in own.annotated.notes.get(NOT_ASKED, ())}
        return [label for label in labels if label.id not in early]

    def _among(self, each: Iterable[Iterable[Label]]) -> list[Label]:
        tasks = {label.id for labels in each for label in labels}
        return [label for label in self.annotated.labelled if label.id in tasks]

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
        taken = {*sample, *self.first.audited, *lineup.rows, *lineup.order, *lineup.former}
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
            untouched = read_untouched(self.mirror.tasks(annotated=False), self.form)
            self.without_text = untouched.notes
            own = set(self.annotated.by_winnow)
            set_aside = [other for other in self.annotated.set_aside if other not in own]
            self._pool = distinct_texts(untouched.pool, excluding=[*self.annotated.labelled, *set_aside])
        return self._pool

    def copies(self) -> list[int]:
        """The untouched tasks whose text is that of one that is labelled, or in the pool."""
        pool, untouched = self.pool(), read_untouched(self.mirror.tasks(annotated=False), self.form).pool
        known = {own.text.strip() for own in [*pool, *(label.document for label in self.annotated.labelled)]}
        originals = {document.id for document in pool}
        return [own.id for own in untouched if own.id not in originals and own.text.strip() in known]

    def texts(self, tasks: Iterable[int]) -> dict[int, str]:
        """In the order given, without the tasks that no longer exist."""
        return {task["id"]: self.form.text_of(task["data"]) for task in self.mirror.by_id(tasks)}

    def teachable(self) -> list[Document]:
        """The pool that a model may learn from."""
        reserved = {text.strip() for text in self.texts(self._manifest.evaluation).values()}
        texts = distinct_texts([*self.pool(), *self.annotated.by_winnow], excluding=self.annotated.labelled)
        return [document for document in texts if document.text.strip() not in reserved]

    def has_phrase_project(self) -> bool:
        return bool(self.phrases.asked) and self._phrase_project.exists()

    def find_phrases(self) -> None:
        if self._phrase_project.find():
            self.sync()

    def add_phrases(self, count: int) -> int:
        """Returns how many there were to add."""
        visit, own = self._visit, self.phrased
        team = model_store.resume(visit.folder, self.form.problems, visit.settings, visit.progress)
        questions = team.questions(own.place, own.control.names, own.training(), self.teachable(), self.phrases, count)
        if questions:
            self._phrase_project.add(questions)
        self.sync()
        return len(questions)
