"""Classes of a whole text. An answer holds their names in alphabetical order."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from winnow.core import metrics
from winnow.core.knowledge import IMPORTED, TERMS, Knowledge, Match
from winnow.core.protocols import Model, Teacher
from winnow.core.types import Answer, Array, Label, Prediction, Region, Resources, Unusable
from winnow.kinds import intervals
from winnow.kinds.base import Defaults, Kind, Problem
from winnow.models.encoders import hub
from winnow.models.encoders.store import FeatureStore
from winnow.selection.phrases import contexts
from winnow.selection.terms import project_terms
from winnow.settings import Settings
from winnow.teachers.first_step import Stage, Step, first_step
from winnow.teachers.guesses import Guesses
from winnow.teachers.names import Names
from winnow.teachers.phrases import Phrases
from winnow.teachers.questions import Inquiry, Question
from winnow.teachers.waves import next_phrases

_MONOTONOUS = 0.85  # of the suggestions have one answer
_LEAST_KAPPA = 0.25


class Classes(Kind):
    name, metric = "classes", "macro F1"
    usual = Defaults("margin", "variance", "max-volume", clustering="cosine")
    takes_phrases = takes_updates = True
    is_quick = True
    stray_changes = 2  # through a rare class

    def read(self, regions: Sequence[Region], text: str, problem: Problem, notes: set[str]) -> Answer:
        classes = tuple(sorted({name for region in regions for name in region.names}))
        if not classes and (notes or not problem.multiple):
            raise Unusable("no class of the config is chosen")
        if len(classes) > 1 and not problem.multiple:
            raise Unusable("several classes where one is allowed")
        return classes

    def write(self, answer: Answer) -> list[Region]:
        return [Region(answer)] if answer else []

    def score(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> float:
        correct = Counter(c for truth, guess in zip(expected, predicted, strict=True) for c in set(truth) & set(guess))
        mentions = Counter(label for answer in (*expected, *predicted) for label in answer)
        return sum(200 * correct[label] / count for label, count in mentions.items()) / max(len(mentions), 1)

    def estimate(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> float:
        return intervals.of_classes(expected, predicted).score

    def interval(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> list[float]:
        return intervals.of_classes(expected, predicted).interval

    def estimates(self, expected: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, Any]:
        from scipy.stats import binomtest  # slow to import

        right = binomtest(len(expected) - metrics.differing(expected, predicted), len(expected))
        ends = [100 * float(end) for end in right.proportion_ci()]
        return super().estimates(expected, predicted) | {"accuracy": 100 * right.k / right.n, "accuracy_interval": ends}

    def distance(self, some: Sequence[Answer], others: Sequence[Answer]) -> float:
        return 100 * metrics.differing(some, others) / len(some)

    def new_model(self, problem: Problem, settings: Settings, resources: Resources, features: FeatureStore) -> Model:
        from winnow.models.classification.classifier import Classifier

        encoder = features.sentences(settings.encoder)
        return Classifier(problem.labels, problem.multiple, encoder, bool(settings.encoder), resources.progress)

    def download(self, settings: Settings, features: FeatureStore) -> str:
        hub.fetch(name := features.sentence_model(settings.encoder), features.progress)
        return name

    def tuned(
        self, problem: Problem, settings: Settings, labels: Sequence[Label], features: FeatureStore, folder: Path
    ) -> Settings:
        from winnow.models.classification.tuning import tune_sentence_encoder

        base = features.sentence_model(settings.encoder)
        tune_sentence_encoder(base, problem.labels, problem.multiple, labels, folder, settings.seed, features.progress)
        return settings.changed(encoder=str(folder))

    def teachers(self, problem: Problem, settings: Settings, knowledge: Knowledge) -> list[Teacher]:
        names, terms = Names(problem.labels, knowledge), knowledge.terms
        found: list[Teacher] = [names] if names.say_anything else []
        if terms:
            found.append(Guesses(TERMS, lambda text: self.matched(terms.matches(text))))
        return found + [Guesses(IMPORTED, knowledge.imported.get)] * bool(knowledge.imported)

    def questions(self, inquiry: Inquiry, count: int) -> list[Question]:
        known, pool = inquiry.known, inquiry.pool
        phrases = next_phrases(inquiry.names, known, pool, inquiry.so_far, count, inquiry.resources, inquiry.model)
        shown = contexts(project_terms(known, pool), phrases)
        return [*map(Question, phrases, shown)]

    def phrase_teachers(self, phrases: Phrases, settings: Settings) -> list[Teacher]:
        return [phrases] if phrases.asked else []

    def next_step(self, problem: Problem, stage: Stage) -> Step:
        return first_step(len(problem.labels), stage)

    def matched(self, matches: Sequence[Match]) -> Answer:
        return tuple(sorted({match.label for match in matches}))

    def label_chances(self, model: Any, texts: Sequence[str]) -> Array:
        return model.label_chances(texts)

    def chances(self, model: Any, texts: Sequence[str], others: Sequence[Answer]) -> list[dict[Any, float]]:
        return model.chances(texts, others)

    def stratified(self, labels: Sequence[Label]) -> Sequence[Label]:
        return sorted(labels, key=lambda label: label.answer)

    def objections(self, model: Any, labels: Sequence[Label]) -> list[Prediction]:
        return model.objections(labels)

    def ignores_the_text(self, expected: Sequence[Answer], suggested: Sequence[Answer]) -> bool:
        """By Cohen's kappa, since on a very uneven pool a good model hardly beats the commonest class."""
        pairs = [(truth, guess) for truth, guess in zip(expected, suggested, strict=True) if guess]
        if len(pairs) < metrics.FEWEST_TO_TELL:
            return False
        truths, guesses = zip(*pairs, strict=True)
        is_monotonous = max(Counter(guesses).values()) >= _MONOTONOUS * len(guesses)
        return is_monotonous and metrics.kappa(truths, guesses, luck=1) <= _LEAST_KAPPA


CLASSES = Classes()
