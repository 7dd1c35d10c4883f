"""What is learned for one control."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from winnow.core.knowledge import Knowledge
from winnow.core.protocols import Model, Teacher
from winnow.core.types import Answer, Document, Label, Prediction, Resources
from winnow.kinds.base import Problem
from winnow.models.encoders.store import FeatureStore
from winnow.quality.folds import FOLDS, out_of_fold
from winnow.settings import Settings

_CHECKED_LABELS = 150
_FEWEST_CHECKED = 10  # with fewer labels, as many answers that were told to a teacher are taken on trust


@dataclass(frozen=True)
class Lesson:
    """What a control has to learn from."""

    labels: Sequence[Label]  # people's
    teachers: Sequence[Teacher] = ()
    knowledge: Knowledge = field(default_factory=Knowledge)

    @property
    def told(self) -> list[Answer]:
        return [answer for teacher in self.teachers for answer in teacher.told]


class Learner:
    def __init__(self, problem: Problem, settings: Settings, resources: Resources, features: FeatureStore) -> None:
        problem.kind.check(settings)
        self.problem, self.kind, self.settings = problem, problem.kind, settings
        self.resources, self.features = resources, features
        self.trained = self.suggests = False

    @cached_property
    def model(self) -> Model:
        """Built on first use, because it imports torch and the first queue does not need it."""
        return self.new_model()

    def new_model(self) -> Model:
        return self.kind.new_model(self.problem, self.settings, self.resources, self.features)

    def fit(self, lesson: Lesson, pool: Sequence[Document]) -> None:
        self.trained = self._train(lambda: self.model, lesson, pool)
        self.suggests = self.trained and self.settings.suggestions != "never" and self._worth_suggesting(lesson, pool)

    def trial(self, lesson: Lesson, pool: Sequence[Document]) -> Model | None:
        """A model apart from the learner's own. None if there is too little to learn."""
        model = self.new_model()
        return model if self._train(lambda: model, lesson, pool) else None

    def suggest(self, texts: Sequence[str]) -> list[Prediction]:
        """What annotators are shown: nothing, while suggestions would cost more than they save."""
        if not self.suggests or not texts:
            return [Prediction((), 0.0)] * len(texts)
        return [Prediction(self.kind.shown(p.answer), p.confidence) for p in self.model.predict(texts)]

    def answers(self, texts: Sequence[str]) -> list[Answer]:
        """The model's own, whether or not they would be suggested."""
        return [p.answer for p in self.model.predict(texts)] if self.trained and texts else [()] * len(texts)

    def scores(self, labels: Sequence[Label]) -> dict[str, float]:
        return self.kind.scores([label.answer for label in labels], self.answers([label.text for label in labels]))

    def evaluate(self, labels: Sequence[Label]) -> float:
        return self.scores(labels)["score"]

    def missing_labels(self, lesson: Lesson) -> list[str]:
        answers = [*(label.answer for label in lesson.labels), *lesson.told]
        seen = {name for answer in answers for name in self.kind.labels_of(answer)}
        return [name for name in self.problem.labels if name not in seen]

    def _train(self, model: Callable[[], Model], lesson: Lesson, pool: Sequence[Document]) -> bool:
        # One seed for every round: the same start keeps the states close to those the filter learned on.
        seed, known = self.settings.seed, lesson.labels
        labels = [
            *known,
            *(label for teacher in lesson.teachers for label in teacher.teach(model(), known, pool, seed)),
        ]
        if teachable := self.kind.can_learn(labels, model):
            model().fit(labels, seed, pool)
        return teachable

    def _worth_suggesting(self, lesson: Lesson, pool: Sequence[Document]) -> bool:
        """By cross-validation. A model that has passed is checked again only while it rests on few labels."""
        if self.settings.suggestions == "always":
            return True
        if (vouched := self.kind.vouches_for(self.model)) is not None:
            return vouched
        many = len(lesson.labels) > _CHECKED_LABELS
        if self.suggests and many:
            return True
        if lesson.teachers and len(lesson.labels) < _FEWEST_CHECKED:
            return len(lesson.told) >= _FEWEST_CHECKED
        labels, expected, suggested = self.kind.stratified(lesson.labels), [], []
        folds = [number % FOLDS for number in range(len(labels))]
        for model, held in out_of_fold(
            lambda rest: self.trial(Lesson(rest, lesson.teachers), pool), labels, folds, many
        ):
            expected += [label.answer for label in held]
            suggested += [self.kind.shown(p.answer) for p in model.predict([label.text for label in held])]
        return self.kind.saves_work(expected, suggested)
