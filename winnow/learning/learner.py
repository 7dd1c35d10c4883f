"""What is learned for one control."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import cast

from winnow.core.knowledge import NOTHING, Knowledge
from winnow.core.protocols import Memory, Model, Obedient, Teacher
from winnow.core.types import Answer, Document, Label, Prediction, Resources, Snapshot
from winnow.kinds.base import Problem
from winnow.learning.panel import SHOWN, Panel, is_the_models
from winnow.learning.referee import Proposal, Referee
from winnow.learning.vetting import Distrust, distrust
from winnow.models.encoders.store import FeatureStore
from winnow.quality.folds import FOLDS
from winnow.settings import Settings

# Up to so many labels, all check the model each round. With terms or imported predictions, there is more to tell apart.
_CHECKED_LABELS, _CHECKED_WITH_KNOWLEDGE = 150, 500
_SEARCHED = 4000  # texts
_GROWTH = 1.25  # of the labels, after which a third of them check it again
_FEWEST_ANSWERS = 10  # below that, a model suggests only if it has learned from something else


@dataclass(frozen=True)
class Lesson:
    """What a control has to learn from."""

    labels: Sequence[Label]  # people's
    teachers: Sequence[Teacher] = ()
    knowledge: Knowledge = field(default_factory=Knowledge)
    is_optional: bool = False  # people mostly leave the control blank, so that a suggestion would be in their way
    awaited: Sequence[str] = ()  # texts on annotators' screens: the next ones need not teach the same

    @property
    def told(self) -> list[Answer]:
        return [answer for teacher in self.teachers for answer in teacher.told]


class Learner:
    def __init__(self, problem: Problem, settings: Settings, resources: Resources, features: FeatureStore) -> None:
        problem.kind.check(settings)
        self.problem, self.kind, self.settings = problem, problem.kind, settings
        self.resources, self.features = resources, features
        self.trained = self.suggests = False  # whether the model does; terms and imported predictions need no model
        # Without one, `suggests` holds for whole answers: a translator's, or those of a model of state format 1.
        self._referee: Referee | None = Referee(len(problem.labels)) if self.kind.has_labels else None
        self.distrust = Distrust()
        self.checked_on = 0  # labels
        self.is_optional = False

    @cached_property
    def model(self) -> Model:
        """Built on first use, because it imports torch and the first queue does not need it."""
        if not self.trained:
            self.features.fetch_larger()
        return self.new_model()

    def new_model(self) -> Model:
        return self.kind.new_model(self.problem, self.settings, self.resources, self.features)

    @property
    def takes_updates(self) -> bool:
        """Between rounds. The other models take too long."""
        return self.trained and self.kind.takes_updates and self.settings.model == "default"

    def knows_more(self, lesson: Lesson) -> bool:
        """Whether it has something to learn from besides people's labels."""
        return bool(lesson.told or self.kind.teachers(self.problem, self.settings, lesson.knowledge))

    def fit(self, lesson: Lesson, pool: Sequence[Document], checks: bool = True) -> None:
        """Unless it `checks`, a model that has been found fit to suggest is taken to be so still."""
        self.distrust = distrust(self.kind, lesson.labels, lesson.knowledge)
        lesson = replace(lesson, knowledge=self.distrust.applied(lesson.knowledge))
        self.trained = self._train(lambda: self.model, lesson, pool, thorough=True)
        setting, vouched = self.settings.suggestions, self.kind.vouches_for(self.model) if self.trained else None
        if vouched is not None or not self.kind.has_labels:
            self._referee = None
        elif setting == "auto" or lesson.knowledge.has_answers:
            vouched = (self.suggests and not checks) or self._check(lesson, pool)
        self.is_optional, is_welcome = lesson.is_optional, bool(vouched) and not lesson.is_optional
        self.suggests = self.trained and setting != "never" and (setting == "always" or is_welcome)

    def trial(self, lesson: Lesson, pool: Sequence[Document]) -> Model | None:
        """A quick model apart from the learner's own. None if there is too little to learn."""
        model = self.new_model()
        return model if self._train(lambda: model, lesson, pool, thorough=False) else None

    def suggest(
        self, texts: Sequence[str], knowledge: Knowledge = NOTHING, memory: Memory | None = None
    ) -> list[Prediction]:
        """What annotators are shown: each span or class that is more likely right than wrong, amended from memory."""
        if self.settings.suggestions == "never" or not texts:
            return [Prediction((), 0.0)] * len(texts)
        if memory is not None:
            return [*map(memory.recall, texts, self.suggest(texts, knowledge))]
        if self._referee is None or self.settings.suggestions == "always":
            return self._best(texts, knowledge, self.suggests, self.kind.shown)
        knowledge = self.distrust.applied(knowledge)
        panel = self._panel(knowledge, self.trained and (self.suggests or knowledge.has_answers))
        return [
            panel.decide([p for p in proposals if self.suggests or not is_the_models(p)], self._referee, SHOWN)
            for proposals in panel.proposals(texts)
        ]

    def answers(self, texts: Sequence[str], knowledge: Knowledge = NOTHING) -> list[Answer]:
        """The best that it has, whether or not they would be suggested."""
        return [p.answer for p in self._best(texts, knowledge, self.trained, lambda answer: answer)] if texts else []

    def scores(self, labels: Sequence[Label], knowledge: Knowledge = NOTHING) -> dict[str, float]:
        found = self.answers([label.text for label in labels], knowledge)
        return self.kind.scores([label.answer for label in labels], found)

    def evaluate(self, labels: Sequence[Label]) -> float:
        return self.scores(labels)["score"]

    def missing_labels(self, lesson: Lesson) -> list[str]:
        answers = [*(label.answer for label in lesson.labels), *lesson.told]
        seen = {name for answer in answers for name in self.kind.labels_of(answer)}
        return [name for name in self.problem.labels if name not in seen]

    def judgement(self) -> Snapshot:
        """All that it has learned besides its model."""
        facts = {"suggests": self.suggests, "checked_on": self.checked_on, "rejected": sorted(self.distrust.terms)}
        facts |= {"ignores_imported": self.distrust.imported, "is_optional": self.is_optional}
        return Snapshot({"referee": self._referee.weights} if self._referee else {}, facts)

    def restore(self, judgement: Snapshot, model: Snapshot | None) -> None:
        facts, weights = judgement.facts, judgement.arrays.get("referee")
        self.suggests, self.checked_on, self.trained = facts["suggests"], facts.get("checked_on", 0), model is not None
        self.distrust = Distrust(frozenset(map(tuple, facts.get("rejected", ()))), facts.get("ignores_imported", False))
        self.is_optional = facts.get("is_optional", False)
        self._referee = None if weights is None else Referee(len(self.problem.labels), weights)
        if model:
            self.model.restore(model)

    def _best(
        self, texts: Sequence[str], knowledge: Knowledge, with_model: bool, trim: Callable[[Answer], Answer]
    ) -> list[Prediction]:
        """The model's own answer, unless a term or an imported prediction has a say."""
        if with_model and knowledge.glossary:
            own = cast(Obedient, self.model).predict(texts, knowledge.glossary)
        else:
            own = self.model.predict(texts) if with_model else [Prediction((), 0.0)] * len(texts)
        own = [Prediction(trim(prediction.answer), prediction.confidence) for prediction in own]
        if not (knowledge := self.distrust.applied(knowledge)).has_answers:
            return own
        if self._referee is None:
            return [
                Prediction(theirs, 0.0) if (theirs := knowledge.imported.get(text)) else alone
                for text, alone in zip(texts, own, strict=True)
            ]
        return self._panel(knowledge, with_model).best(texts, own, self._referee)

    def _panel(self, knowledge: Knowledge, with_model: bool) -> Panel:
        return Panel(self.problem, self.model if with_model else None, knowledge)

    def _train(self, model: Callable[[], Model], lesson: Lesson, pool: Sequence[Document], thorough: bool) -> bool:
        # One seed for every round: the same start keeps the states close to those the filter learned on.
        seed, known = self.settings.seed, lesson.labels
        knowing = self.kind.teachers(self.problem, self.settings, lesson.knowledge)
        teachers: Sequence[Teacher] = [*knowing, *lesson.teachers]
        if thorough and (known or knowing):
            teachers = self.kind.thorough_teachers(self.problem, self.settings, lesson.knowledge, teachers)
        taught = [label for teacher in teachers for label in teacher.teach(model(), known, pool, seed)]
        if teachable := self.kind.can_learn([*known, *taught], model):
            model().fit([*known, *taught], seed, pool)
        return teachable

    def _check(self, lesson: Lesson, pool: Sequence[Document]) -> bool:
        """Teach the referee by cross-validation. Returns whether the model's answers may be suggested at all."""
        count, has_answers = len(lesson.labels), lesson.knowledge.has_answers
        many = count > (_CHECKED_WITH_KNOWLEDGE if has_answers else _CHECKED_LABELS)
        if many and self.suggests and self.checked_on <= count < _GROWTH * self.checked_on:
            return True
        labels, judged = self.kind.stratified(lesson.labels), list[tuple[Answer, list[Proposal]]]()
        for fold in range(min(count, 1 if many else FOLDS)):
            held, rest = labels[fold::FOLDS], [x for place, x in enumerate(labels) if place % FOLDS != fold]
            others = replace(lesson, labels=rest)
            model = self.trial(others, [*pool, *(label.document for label in held)]) if self.trained else None
            panel = Panel(self.problem, model, lesson.knowledge)
            judged += zip([x.answer for x in held], panel.proposals([x.text for x in held]), strict=True)
        self._referee = referee = Referee(len(self.problem.labels))
        referee.learn([p for _, some in judged for p in some], [p.part in said for said, some in judged for p in some])
        self.checked_on, panel = count, Panel(self.problem, None, NOTHING)
        if count + len(lesson.told) < _FEWEST_ANSWERS:
            return self._is_taught_enough(lesson.knowledge, pool)
        shown = [panel.decide(some, referee, SHOWN).answer for _, some in judged]
        return not self.kind.ignores_the_text([said for said, _ in judged], shown)

    def _is_taught_enough(self, knowledge: Knowledge, pool: Sequence[Document]) -> bool:
        if self.kind.teachers(self.problem, self.settings, replace(knowledge, terms=None, imported={})):
            return True
        terms, imported = knowledge.terms, knowledge.imported
        taught = (d for d in pool[:_SEARCHED] if imported.get(d.text) or (terms and terms.matches(d.text)))
        return len(list(islice(taught, _FEWEST_ANSWERS))) == _FEWEST_ANSWERS
