"""Classes of a whole text. An answer holds their names in alphabetical order."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from winnow.core import metrics
from winnow.core.protocols import Model
from winnow.core.types import Answer, Label, Region, Resources, Unusable
from winnow.kinds import intervals
from winnow.kinds.base import Defaults, Kind, Problem
from winnow.models.encoders import hub
from winnow.models.encoders.store import FeatureStore
from winnow.settings import Settings

_LEAST_KAPPA = 0.25


class Classes(Kind):
    name, metric = "classes", "macro F1"
    usual = Defaults("margin", "cosine", "max-volume")
    takes_phrases = True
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

        return Classifier(
            problem.labels, features.sentences(settings.encoder), bool(settings.encoder), resources.progress
        )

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

    def stratified(self, labels: Sequence[Label]) -> Sequence[Label]:
        return sorted(labels, key=lambda label: label.answer)

    def saves_work(self, expected: Sequence[Answer], suggested: Sequence[Answer]) -> bool:
        """It must also beat answers that ignore the text, by Cohen's kappa.

        Accuracy would not do: on a very uneven pool, a good model hardly beats the commonest class.
        """
        counts, mentions = metrics.tally(expected, suggested), Counter(name for answer in expected for name in answer)
        by_chance = sum(mentions[name] for answer in suggested for name in answer) / max(len(expected), 1)
        beats_chance = counts.correct - by_chance > _LEAST_KAPPA * (
            (counts.predicted + counts.expected) / 2 - by_chance
        )
        return beats_chance and super().saves_work(expected, suggested)


CLASSES = Classes()
